//! Fetching collateral through version 4 of Intel's PCS API, which a PCCS also serves.

mod address;
mod error;
mod tls;

use std::collections::BTreeMap;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use dcap_qvl::QuoteCollateralV3;
use dcap_qvl::intel::{extract_cert_chain, parse_pck_extension, pck_ca};
use dcap_qvl::quote::Quote;
use percent_encoding::percent_decode;
use rustls::pki_types::CertificateRevocationListDer;
use rustls::pki_types::pem::PemObject;
use serde_json::value::RawValue;
use trustbench_measure::interrupt;
use ureq::Agent;
use ureq::http::{HeaderMap, StatusCode};
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};

use crate::Collateral;
use crate::input::MAX_INPUT_BYTES;
pub use address::{AddressError, PcsAddress};
pub use error::FetchError;
pub use tls::NamedCertificates;

pub const REQUEST_TIMEOUT: Duration = Duration::from_secs(10);

/// A longer pause is honoured by not asking again.
pub const MAX_PAUSE: Duration = Duration::from_secs(5);

/// For a 429 that names no pause, and the least for one that does.
const MIN_PAUSE: Duration = Duration::from_secs(1);

impl PcsAddress {
    /// From now on the service must show one of these, or one that they issued for its name.
    pub fn trusting(self, certificates: Option<NamedCertificates>) -> Self {
        Self { certificates, ..self }
    }

    /// Fetches the collateral of `quote` once, sitting out one short pause if asked to.
    pub fn fetch(&self, quote: &[u8]) -> Result<Collateral, FetchError> {
        let fetch = || self.fetch_now(&Lookup::of(quote)?, REQUEST_TIMEOUT);
        match fetch() {
            Err(FetchError::Throttled(pause))
                if pause <= MAX_PAUSE && wait_until(Instant::now() + pause) =>
            {
                fetch()
            }
            outcome => outcome,
        }
    }

    /// Four requests in turn on a new connection, as a verifier with no cache makes them.
    pub(crate) fn fetch_now(
        &self,
        Lookup { tee, ca, fmspc }: &Lookup,
        timeout: Duration,
    ) -> Result<Collateral, FetchError> {
        let agent = self.agent(timeout);
        let get = |part, tee: &str, route: &str| {
            Reply::get(&agent, part, &format!("{}/{tee}/certification/v4/{route}", self.base))
        };
        let pck_crl = get("PCK CRL", "sgx", &format!("pckcrl?ca={ca}&encoding=der"))?;
        let tcb = get("TCB info", tee, &format!("tcb?fmspc={fmspc}"))?;
        let qe = get("QE identity", tee, "qe/identity")?;
        let root_crl = Reply::get(&agent, "root CA CRL", &self.root_crl_url)?;
        let (tcb_info, tcb_info_signature) = tcb.signed_document("tcbInfo")?;
        let (qe_identity, qe_identity_signature) = qe.signed_document("enclaveIdentity")?;
        Ok(Collateral(QuoteCollateralV3 {
            pck_crl_issuer_chain: pck_crl.chain("SGX-PCK-CRL-Issuer-Chain")?,
            root_ca_crl: root_crl.revocation_list()?,
            pck_crl: pck_crl.revocation_list()?,
            // Some caches still use the header's name from version 3.
            tcb_info_issuer_chain: tcb
                .chain("TCB-Info-Issuer-Chain")
                .or_else(|_| tcb.chain("SGX-TCB-Info-Issuer-Chain"))?,
            tcb_info,
            tcb_info_signature,
            qe_identity_issuer_chain: qe.chain("SGX-Enclave-Identity-Issuer-Chain")?,
            qe_identity,
            qe_identity_signature,
            pck_certificate_chain: None,
        }))
    }

    fn agent(&self, timeout: Duration) -> Agent {
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(tls::provider())
            // A PCCS installs itself on localhost with a self-signed certificate. That is no
            // weaker than plain HTTP there, and all collateral is checked against Intel's root.
            .disable_verification(self.is_loopback)
            .build();
        let config = Agent::config_builder()
            .user_agent(concat!("trustbench-agent/", env!("CARGO_PKG_VERSION")))
            .timeout_global(Some(timeout))
            .http_status_as_error(false)
            // A redirect would lead to an address that the user did not name.
            .max_redirects(0)
            .proxy(self.proxy.clone())
            .tls_config(tls)
            .build();
        let Some(named) = self.certificates.clone() else { return config.into() };
        let plain = ().chain(ConnectProxyConnector::default()).chain(TcpConnector::default());
        Agent::with_parts(config, plain.chain(named), DefaultResolver::default())
    }
}

/// All that the service learns about a quote: its kind, its issuing CA and its platform's model.
pub struct Lookup {
    tee: &'static str,
    ca: &'static str,
    fmspc: String,
}

impl Lookup {
    pub fn of(quote: &[u8]) -> Result<Self, FetchError> {
        let lookup = || {
            let quote = Quote::parse(quote).ok()?;
            let pck = extract_cert_chain(&quote).ok()?.into_iter().next()?;
            Some(Self {
                tee: if quote.header.is_sgx() { "sgx" } else { "tdx" },
                ca: pck_ca(&pck).ok()?.as_id_str(),
                fmspc: hex::encode_upper(parse_pck_extension(&pck).ok()?.fmspc),
            })
        };
        lookup().ok_or(FetchError::NoPckChain)
    }
}

/// Sleeps until `deadline`. False if the user interrupted.
pub fn wait_until(deadline: Instant) -> bool {
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        if interrupt::requested() {
            return false;
        }
        thread::sleep(left.min(Duration::from_millis(50)));
    }
    true
}

struct Reply {
    part: &'static str,
    headers: HeaderMap,
    body: Vec<u8>,
}

impl Reply {
    fn get(agent: &Agent, part: &'static str, url: &str) -> Result<Self, FetchError> {
        let (head, body) = agent.get(url).call()?.into_parts();
        match (head.status, retry_after(&head.headers)) {
            (StatusCode::OK, _) => {
                let body = body.into_with_config().limit(MAX_INPUT_BYTES).read_to_vec()?;
                Ok(Self { part, headers: head.headers, body })
            }
            (StatusCode::TOO_MANY_REQUESTS, pause)
            | (StatusCode::SERVICE_UNAVAILABLE, pause @ Some(_)) => {
                Err(FetchError::Throttled(pause.unwrap_or_default().max(MIN_PAUSE)))
            }
            (status, _) => Err(FetchError::Status { status: status.as_u16(), part }),
        }
    }

    fn chain(&self, header: &str) -> Result<String, FetchError> {
        self.headers
            .get(header)
            .and_then(|value| percent_decode(value.as_bytes()).decode_utf8().ok())
            .map(String::from)
            .ok_or(FetchError::Malformed(self.part))
    }

    /// Intel sends DER or PEM; a PCCS may send DER in hex.
    fn revocation_list(&self) -> Result<Vec<u8>, FetchError> {
        const DER_SEQUENCE: u8 = 0x30;
        let der = hex::decode(self.body.trim_ascii())
            .ok()
            .or_else(|| {
                Some(CertificateRevocationListDer::from_pem_slice(&self.body).ok()?.to_vec())
            })
            .unwrap_or_else(|| self.body.clone());
        der.starts_with(&[DER_SEQUENCE]).then_some(der).ok_or(FetchError::Malformed(self.part))
    }

    /// The member's exact text, which is what was signed, and the signature.
    fn signed_document(&self, member: &str) -> Result<(String, Vec<u8>), FetchError> {
        let split = || {
            let members: BTreeMap<String, &RawValue> = serde_json::from_slice(&self.body).ok()?;
            let signature = hex::decode(members.get("signature")?.get().trim_matches('"')).ok()?;
            Some((members.get(member)?.get().to_owned(), signature))
        };
        split().ok_or(FetchError::Malformed(self.part))
    }
}

/// The header holds either seconds or a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let value = headers.get("Retry-After")?.to_str().ok()?.trim();
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}
