//! What `agent/fuzz` calls: the readers of quotes, reports and certificates.

use std::sync::LazyLock;

use crate::azure::report::{ParavisorReport, attestation_key};
use crate::certificates::Certificate;
use crate::snp::{OwnReport, Report};
use crate::{Collateral, QuoteFile};

static STANDARD: LazyLock<OwnReport> = LazyLock::new(OwnReport::standard);

/// The first byte chooses a reader, and the rest is what it reads. Beside panics, it looks for
/// a changed report or certificate that still verifies.
pub fn read_evidence(input: &[u8]) {
    let Some((choice, bytes)) = input.split_first() else { return };
    let verifies = |own: &OwnReport| {
        matches!(own.verifier().map(|made| made?.verify(&own.report)), Some(Ok(())))
    };
    match choice % 8 {
        0 => drop(QuoteFile::parse(bytes)),
        1 => drop(Collateral::parse(bytes)),
        2 => drop((ParavisorReport::parse(bytes), attestation_key(bytes))),
        3 => {
            let Ok(report) = Report::parse(bytes) else { return };
            let own = OwnReport { report, ..STANDARD.clone() };
            assert!(!verifies(&own) || own.report.signed_part() == STANDARD.report.signed_part());
        }
        _ => {
            let Ok(certificates) = Certificate::all_in(bytes) else { return };
            let own = OwnReport { certificates, ..STANDARD.clone() };
            assert!(!verifies(&own) || own.certificates[0].der == STANDARD.certificates[0].der);
        }
    }
}
