//! `snp.verify`.

use trustbench_measure::{Measurement, Step, Warning, sample_concurrently, timed};

use super::verify::debug_warning;
use crate::plan;
use crate::snp::OwnReport;

pub const NO_CERTIFICATE: &str =
    "the SEV-SNP report has no certificate: give snp.verify its VCEK or VLEK with --collateral";

pub fn measure(step: &Step, own: &OwnReport, warnings: &mut Vec<Warning>) -> Measurement {
    let verifier = match own.verifier() {
        None => return Measurement::skipped(&step.series, NO_CERTIFICATE),
        Some(Err(rejection)) => return Measurement::failed(&step.series, rejection),
        Some(Ok(verifier)) => verifier,
    };
    warnings.extend(own.report.is_debuggable().then(|| debug_warning("report")));
    sample_concurrently(step.budget, &mut vec![(); plan::workers(step)], |()| {
        let (duration, outcome) = timed(|| verifier.verify(&own.report));
        outcome.map(|()| duration)
    })
    .into_measurement(&step.series)
}
