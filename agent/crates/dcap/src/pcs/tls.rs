//! TLS to a collateral service whose certificate the user has named.
//!
//! Intel's installer gives a PCCS a self-signed X.509 v1 certificate without a host name. No path
//! validation accepts that, and ureq takes no other verifier, so the connection is made here.

use std::io::{Read, Write};
use std::path::Path;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, RootCertStore,
    SignatureScheme, StreamOwned,
};
use ureq::unversioned::transport::{
    Buffers, ConnectionDetails, Connector, Either, LazyBuffers, NextTimeout, Transport,
    TransportAdapter,
};

use crate::certificates::Certificate;
use crate::input::{self, LoadError};

/// A service's own certificate, or that of the authority that issued it.
#[derive(Clone, Debug)]
pub struct NamedCertificates {
    certificates: Vec<Certificate>,
    algorithms: WebPkiSupportedAlgorithms,
}

pub fn provider() -> Arc<CryptoProvider> {
    #[allow(deprecated, reason = "ring, which is not post-quantum, is the agent's one library")]
    Arc::new(rustls::crypto::ring::default_provider())
}

impl NamedCertificates {
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        let certificates = input::load("certificate", path, Certificate::all_in)?;
        Ok(Self { certificates, algorithms: provider().signature_verification_algorithms })
    }

    /// By the certificate's key alone, because rustls's own check cannot read a v1 certificate.
    fn check_handshake(
        &self,
        message: &[u8],
        presented: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let certificate =
            Certificate::from_der(presented).or(Err(CertificateError::BadEncoding))?;
        let of_scheme =
            self.algorithms.mapping.iter().filter(|(scheme, _)| *scheme == signed.scheme);
        let is_valid = of_scheme.flat_map(|(_, algorithms)| *algorithms).any(|algorithm| {
            algorithm
                .verify_signature(certificate.public_key(), message, signed.signature())
                .is_ok()
        });
        Ok(is_valid
            .then(HandshakeSignatureValid::assertion)
            .ok_or(CertificateError::BadSignature)?)
    }
}

impl ServerCertVerifier for NamedCertificates {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer,
        intermediates: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        // The user has said that this very certificate is the service's, so its names add nothing.
        if let Some(named) = self.certificates.iter().find(|named| named.der == **presented) {
            return match (named.validity(), now.as_secs()) {
                (validity, now) if now < *validity.start() => Err(CertificateError::NotValidYet)?,
                (validity, now) if now > *validity.end() => Err(CertificateError::Expired)?,
                _ => Ok(ServerCertVerified::assertion()),
            };
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(self.certificates.iter().map(|named| named.der[..].into()));
        let presented = ParsedCertificate::try_from(presented)?;
        let algorithms = self.algorithms.all;
        verify_server_cert_signed_by_trust_anchor(
            &presented,
            &roots,
            intermediates,
            now,
            algorithms,
        )?;
        verify_server_name(&presented, name).map(|()| ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.check_handshake(message, presented, signed)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        presented: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.check_handshake(message, presented, signed)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

impl<Plain: Transport> Connector<Plain> for NamedCertificates {
    type Out = Either<Plain, Tls>;

    fn connect(
        &self,
        details: &ConnectionDetails,
        chained: Option<Plain>,
    ) -> Result<Option<Self::Out>, ureq::Error> {
        let plain = match chained {
            Some(plain) if details.needs_tls() => plain,
            other => return Ok(other.map(Either::A)),
        };
        let config = ClientConfig::builder_with_provider(provider())
            .with_safe_default_protocol_versions()?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(self.clone()))
            .with_no_client_auth();
        let host = details.uri.host().unwrap_or_default().trim_matches(['[', ']']).to_owned();
        let name = host.try_into().or(Err(ureq::Error::HostNotFound))?;
        let mut connection = ClientConnection::new(Arc::new(config), name)?;
        let mut socket = TransportAdapter::new(plain.boxed(), details.current_time.clone());
        socket.set_timeout(details.timeout);
        connection.complete_io(&mut socket)?;
        let sizes = details.config;
        let buffers = LazyBuffers::new(sizes.input_buffer_size(), sizes.output_buffer_size());
        Ok(Some(Either::B(Tls { stream: StreamOwned::new(connection, socket), buffers })))
    }
}

pub struct Tls {
    stream: StreamOwned<ClientConnection, TransportAdapter>,
    buffers: LazyBuffers,
}

impl std::fmt::Debug for Tls {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Tls")
    }
}

impl Transport for Tls {
    fn buffers(&mut self) -> &mut dyn Buffers {
        &mut self.buffers
    }

    fn transmit_output(&mut self, amount: usize, timeout: NextTimeout) -> Result<(), ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        Ok(self.stream.write_all(&self.buffers.output()[..amount])?)
    }

    fn await_input(&mut self, timeout: NextTimeout) -> Result<bool, ureq::Error> {
        self.stream.sock.set_timeout(timeout);
        let received = self.stream.read(self.buffers.input_append_buf())?;
        self.buffers.input_appended(received);
        Ok(received > 0)
    }

    fn is_open(&mut self) -> bool {
        self.stream.sock.get_mut().is_open()
    }

    fn is_tls(&self) -> bool {
        true
    }
}
