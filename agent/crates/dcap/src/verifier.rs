//! Verifying a quote against collateral that is already in memory.

use std::sync::Arc;

use dcap_qvl::quote::{Report, TDAttributes};
use dcap_qvl::verify::QuoteVerifier;

use crate::signature_cache::{self, CachingConfig, Signature};
use crate::{Collateral, ReportData, input, quote, time};

/// Where certificate chains must end.
#[derive(Clone, Copy, Debug)]
pub enum Root<'a> {
    Intel,
    /// A certificate in DER, for minted quotes.
    Test(&'a [u8]),
}

pub struct Verifier {
    engine: Engine,
    collateral: Collateral,
    at: u64,
}

enum Engine {
    Full(QuoteVerifier),
    Cached(QuoteVerifier<CachingConfig>, Arc<[Signature]>),
}

/// What a genuine quote says. The caller still has to judge its status and report data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Intel's name for the platform's patch level, such as `UpToDate`.
    pub status: String,
    pub advisories: Vec<String>,
    pub report_data: ReportData,
    /// The host can read or profile the guest or enclave.
    pub is_debuggable: bool,
    /// Another trust domain, such as one for migration, has rights over this one.
    pub has_service_td: bool,
}

#[derive(Clone, Debug, thiserror::Error)]
#[error("the quote was rejected: {0}")]
pub struct Rejection(String);

impl Verifier {
    /// Verifies as of the Unix time `at`, or of this call.
    pub fn new(root: Root, collateral: Collateral, at: Option<u64>) -> Self {
        let verifier = match root {
            Root::Intel => QuoteVerifier::new_prod(),
            Root::Test(certificate) => QuoteVerifier::new(certificate.to_vec()),
        };
        // Such quotes take as long as any other to verify, so they are timed, with a caveat.
        let verifier = verifier.allow_debug(true).allow_service_td(true);
        Self { engine: Engine::Full(verifier), collateral, at: at.unwrap_or_else(time::now) }
    }

    /// Verifies `quote` in full, and from then on takes the collateral's signatures as checked.
    pub fn cached(self, quote: &[u8]) -> Result<Self, Rejection> {
        let Engine::Full(verifier) = self.engine else { return Ok(self) };
        let verifier = verifier.with_config();
        let (outcome, mut signatures) =
            signature_cache::record(|| verifier.verify(quote, &self.collateral.0, self.at));
        signatures.retain(|signature| signature.covers_part_of(&self.collateral));
        let cached = Self { engine: Engine::Cached(verifier, signatures.into()), ..self };
        outcome.map_err(|error| cached.rejection(&format!("{error:#}")))?;
        Ok(cached)
    }

    pub fn verify(&self, quote: &[u8]) -> Result<Verdict, Rejection> {
        let report = match &self.engine {
            Engine::Full(verifier) => verifier.verify(quote, &self.collateral.0, self.at),
            Engine::Cached(verifier, known) => signature_cache::trusting(known, || {
                verifier.verify(quote, &self.collateral.0, self.at)
            }),
        }
        .map_err(|error| self.rejection(&format!("{error:#}")))?;
        Ok(Verdict {
            report_data: quote::report_data(&report.report),
            is_debuggable: is_debuggable(&report.report),
            has_service_td: has_service_td(&report.report),
            status: report.status,
            advisories: report.advisory_ids,
        })
    }

    /// Collateral lasts a month, so the usual cause is the time, and the fix is worth spelling out.
    fn rejection(&self, cause: &str) -> Rejection {
        let cause = input::printable(cause);
        let Some(validity) = self.collateral.validity().filter(|times| !times.contains(&self.at))
        else {
            return Rejection(cause);
        };
        Rejection(format!("{cause}; its collateral {}", time::advice(&validity, self.at)))
    }
}

impl Verdict {
    pub fn is_up_to_date(&self) -> bool {
        self.status == "UpToDate"
    }
}

fn is_debuggable(report: &Report) -> bool {
    const SGX_DEBUG: u8 = 1 << 1;
    match report {
        Report::SgxEnclave(report) => report.attributes[0] & SGX_DEBUG != 0,
        _ => td_attributes(report).is_some_and(|attributes| attributes.tud != 0),
    }
}

fn has_service_td(report: &Report) -> bool {
    report.as_td15().is_some_and(|report| report.mr_service_td != [0; 48])
        || td_attributes(report).is_some_and(|attributes| attributes.sec.servtd_ext)
}

fn td_attributes(report: &Report) -> Option<TDAttributes> {
    TDAttributes::parse(report.as_td10()?.td_attributes).ok()
}
