//! A collateral service on loopback, after version 4 of Intel's API and the PCCS's extra route.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Instant;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dcap_qvl::QuoteCollateralV3;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{ServerConfig, ServerConnection, StreamOwned, SupportedProtocolVersion};

use super::MINT;
use crate::PcsAddress;

#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// CRLs in DER, and the root's at a place of its own.
    Intel,
    /// HTTPS with a self-signed certificate, and the root's CRL in hex.
    Pccs,
    /// Ignores `encoding`, and uses the TCB header's name from version 3.
    OlderPccs,
}

/// What becomes of the next request, in place of its answer.
#[derive(Clone)]
pub enum Fault {
    /// A status with at most one header line.
    Status(u16, String),
    /// These bytes, then the connection closes.
    Raw(Vec<u8>),
    Silence,
}

pub struct State {
    pub collateral: QuoteCollateralV3,
    pub script: VecDeque<Fault>,
    pub requests: Vec<(Instant, String)>,
    pub connections: usize,
    form: Form,
}

pub struct PcsMock {
    pub address: PcsAddress,
    state: Arc<Mutex<State>>,
}

impl PcsMock {
    pub fn start(form: Form, script: impl IntoIterator<Item = Fault>) -> Self {
        Self::start_with(form, (form == Form::Pccs).then(self_signed), script)
    }

    pub fn start_with(
        form: Form,
        tls: Option<Arc<ServerConfig>>,
        script: impl IntoIterator<Item = Fault>,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let base = format!("{scheme}://{}", listener.local_addr().unwrap());
        let mut address: PcsAddress = base.parse().unwrap();
        if form == Form::Intel {
            address.is_intel = true;
            address.root_crl_url = format!("{base}/IntelSGXRootCA.der");
        }
        let state = Arc::new(Mutex::new(State {
            collateral: MINT.collateral().unwrap(),
            script: script.into_iter().collect(),
            requests: Vec::new(),
            connections: 0,
            form,
        }));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, tls) = (shared.clone(), tls.clone());
                state.lock().unwrap().connections += 1;
                thread::spawn(move || match tls.map(ServerConnection::new) {
                    Some(tls) => serve(StreamOwned::new(tls.unwrap(), stream), &state),
                    None => serve(stream, &state),
                });
            }
        });
        Self { address, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

pub fn response(status: u16, header: &str, body: &[u8]) -> Vec<u8> {
    let header = if header.is_empty() { "Request-ID: 0" } else { header };
    let head = format!("HTTP/1.1 {status} X\r\n{header}\r\nContent-Length: {}\r\n\r\n", body.len());
    [head.as_bytes(), body].concat()
}

fn serve(stream: impl Read + Write, state: &Mutex<State>) -> io::Result<()> {
    let mut stream = BufReader::new(stream);
    loop {
        let lines = stream.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
            return Ok(());
        };
        let mut state = state.lock().unwrap();
        state.requests.push((Instant::now(), target.to_owned()));
        let reply = match state.script.pop_front() {
            None => state.answer(target),
            Some(Fault::Status(status, header)) => response(status, &header, b""),
            Some(Fault::Raw(bytes)) => return stream.get_mut().write_all(&bytes),
            Some(Fault::Silence) => continue,
        };
        stream.get_mut().write_all(&reply)?;
    }
}

impl State {
    fn answer(&self, target: &str) -> Vec<u8> {
        let (form, collateral) = (self.form, &self.collateral);
        let issued = |header: &str, chain: &str, body: &[u8]| {
            let chain = utf8_percent_encode(chain, NON_ALPHANUMERIC);
            response(200, &format!("{header}-Issuer-Chain: {chain}"), body)
        };
        let signed = |member: &str, document: &str, signature: &[u8]| {
            format!(r#"{{"{member}":{document},"signature":"{}"}}"#, hex::encode(signature))
        };
        match target.replacen("/certification/v4", "", 1).as_str() {
            "/sgx/pckcrl?ca=platform&encoding=der" => {
                let der = &collateral.pck_crl;
                let pem = format!(
                    "-----BEGIN X509 CRL-----\n{}\n-----END X509 CRL-----\n",
                    STANDARD.encode(der)
                );
                let body = if form == Form::OlderPccs { pem.as_bytes() } else { der };
                issued("SGX-PCK-CRL", &collateral.pck_crl_issuer_chain, body)
            }
            "/tdx/tcb?fmspc=747275737462" => {
                let header = if form == Form::OlderPccs { "SGX-TCB-Info" } else { "TCB-Info" };
                let body = signed("tcbInfo", &collateral.tcb_info, &collateral.tcb_info_signature);
                issued(header, &collateral.tcb_info_issuer_chain, body.as_bytes())
            }
            "/tdx/qe/identity" => {
                let signature = &collateral.qe_identity_signature;
                let body = signed("enclaveIdentity", &collateral.qe_identity, signature);
                issued(
                    "SGX-Enclave-Identity",
                    &collateral.qe_identity_issuer_chain,
                    body.as_bytes(),
                )
            }
            "/IntelSGXRootCA.der" if form == Form::Intel => {
                response(200, "", &collateral.root_ca_crl)
            }
            "/sgx/rootcacrl" if form != Form::Intel => {
                response(200, "", hex::encode(&collateral.root_ca_crl).as_bytes())
            }
            _ => response(404, "", b""),
        }
    }
}

fn self_signed() -> Arc<ServerConfig> {
    let made = rcgen::generate_simple_self_signed(["pccs".to_owned()]).unwrap();
    let key = made.signing_key.serialize_der().try_into().unwrap();
    tls_config(made.cert.der().clone(), key, &rustls::version::TLS13)
}

/// The certificate is not looked at, so it may be of version 1, or for another key.
#[allow(deprecated, reason = "ring has no post-quantum algorithms, which a mock does not need")]
pub fn tls_config(
    certificate: CertificateDer<'static>,
    key: PrivateKeyDer<'static>,
    version: &'static SupportedProtocolVersion,
) -> Arc<ServerConfig> {
    let provider = rustls::crypto::ring::default_provider();
    let key = provider.key_provider.load_private_key(key).unwrap();
    let identity = SingleCertAndKey::from(CertifiedKey::new(vec![certificate], key));
    let builder =
        ServerConfig::builder_with_provider(provider.into()).with_protocol_versions(&[version]);
    Arc::new(builder.unwrap().with_no_client_auth().with_cert_resolver(Arc::new(identity)))
}
