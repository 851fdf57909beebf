//! Verifying the attestation reports of AMD SEV-SNP guests.
//!
//! virtee's `sev` crate does this with OpenSSL or a second cryptography stack, reads no dates and
//! lacks the keys that certify clouds. So the fields are read here, and ring checks the signatures.

mod amd_keys;
mod chain;
mod report;
mod verifier;

use crate::certificates::Certificate;
use crate::{time, vector};
pub use chain::Authorities;
pub use report::Report;
pub use verifier::{ReportRejection, ReportVerifier};

/// A well-formed report. Whether it verifies is a result of the run.
#[derive(Clone, Debug)]
pub struct OwnReport {
    pub(crate) report: Report,
    /// The value of the `vector` parameter.
    pub(crate) kind: &'static str,
    /// The VCEK or VLEK, and perhaps its issuers. Empty if no file was named.
    pub(crate) certificates: Vec<Certificate>,
    pub(crate) authorities: Authorities,
    pub(crate) at: Option<u64>,
}

impl OwnReport {
    pub(crate) fn new(report: Report) -> Self {
        let (kind, authorities) = (report.kind(), Authorities::amd());
        Self { kind, report, certificates: Vec::new(), authorities, at: None }
    }

    /// The standard vector, which every host verifies. `dcap-mint --snp` wrote these files.
    pub(crate) fn standard() -> Self {
        const SOUND: &str = "the embedded vector is well-formed";
        let certificate = |der: &[u8]| Certificate::from_der(der).expect(SOUND);
        Self {
            report: Report::parse(include_bytes!("../../vector/snp/report.bin")).expect(SOUND),
            kind: vector::NAME,
            certificates: vec![certificate(include_bytes!("../../vector/snp/vcek.der"))],
            authorities: Authorities::only(&certificate(include_bytes!(
                "../../vector/snp/ask.der"
            ))),
            at: Some(time::OF_STANDARD_VECTORS),
        }
    }

    /// None without a certificate. Any issuers that came with it are checked here, once.
    pub(crate) fn verifier(&self) -> Option<Result<ReportVerifier, ReportRejection>> {
        let at = self.at.unwrap_or_else(time::now);
        let make = || ReportVerifier::new(&self.authorities, &self.certificates, at);
        (!self.certificates.is_empty()).then(make)
    }
}
