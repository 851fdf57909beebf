//! Why collateral could not be fetched, in words that never include the address.

use std::io::ErrorKind;
use std::time::Duration;

use rustls::CertificateError;

#[derive(Clone, Debug, thiserror::Error)]
pub enum FetchError {
    #[error("the quote carries no PCK certificate chain, so its collateral cannot be looked up")]
    NoPckChain,
    #[error("the collateral service asked for a pause of {} s", .0.as_secs())]
    Throttled(Duration),
    #[error("the collateral service answered HTTP {status} for the {part}")]
    Status { status: u16, part: &'static str },
    #[error("the collateral service sent a {0} that cannot be read")]
    Malformed(&'static str),
    #[error("the collateral service {0}")]
    Transport(&'static str),
}

impl From<ureq::Error> for FetchError {
    fn from(error: ureq::Error) -> Self {
        Self::Transport(match error {
            ureq::Error::Timeout(_) => "did not answer in time",
            ureq::Error::HostNotFound => "has a name that does not resolve",
            ureq::Error::BodyExceedsLimit(_) | ureq::Error::LargeResponseHeader(..) => {
                "sent a reply over the size limit"
            }
            ureq::Error::Protocol(_) => "does not speak HTTP at that address",
            ureq::Error::Tls(_) => tls_cause(None),
            ureq::Error::Rustls(error) => tls_cause(Some(&error)),
            ureq::Error::Io(error) => match error.kind() {
                ErrorKind::InvalidData => {
                    tls_cause(error.get_ref().and_then(|cause| cause.downcast_ref()))
                }
                ErrorKind::ConnectionRefused => "refused the connection",
                ErrorKind::UnexpectedEof | ErrorKind::ConnectionReset => "broke off its reply",
                _ => "could not be reached",
            },
            _ => "could not be reached",
        })
    }
}

fn tls_cause(error: Option<&rustls::Error>) -> &'static str {
    use CertificateError::*;
    match error {
        Some(rustls::Error::InvalidCertificate(cause)) => match cause {
            Expired | ExpiredContext { .. } => "has a TLS certificate that has expired",
            NotValidYet | NotValidYetContext { .. } => {
                "has a TLS certificate that is not valid yet"
            }
            NotValidForName | NotValidForNameContext { .. } => {
                "has a TLS certificate for another host name; use that name in --pcs, or give \
                 the certificate itself with --pcs-certificate"
            }
            _ => {
                "has a TLS certificate that is not trusted; give that certificate, or its \
                 authority's, with --pcs-certificate"
            }
        },
        Some(rustls::Error::InvalidMessage(_)) => "does not speak TLS at that address; try http://",
        _ => "failed the TLS handshake",
    }
}
