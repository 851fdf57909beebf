//! Tests that put a stand-in or a test root behind the suite, which only this crate can do.

mod caching;
#[cfg(unix)]
mod certificates;
mod fetching;
#[cfg(target_os = "linux")]
mod generating;
mod inputs;
mod pcs_mock;
#[cfg(unix)]
mod reports;
#[cfg(target_os = "linux")]
mod throttling;
#[cfg(target_os = "linux")]
mod tsm_fuse;
#[cfg(target_os = "linux")]
mod tsm_kernel;

use std::sync::LazyLock;
use std::time::Duration;

use trustbench_dcap_mint::{Mint, STANDARD_PPID};
use trustbench_measure::{Budget, Collected, Series, Step, Suite};

use crate::{DcapSuite, ReportData};

static MINT: LazyLock<Mint> = LazyLock::new(|| Mint::new().unwrap());

fn minted_quote(report_data: &ReportData) -> Vec<u8> {
    MINT.quote(report_data, &STANDARD_PPID).unwrap()
}

/// Bounded by its count alone, so that a busy machine changes nothing.
fn step(metric: &str, workers: u64, samples: u32) -> Step {
    Step {
        series: Series::new(metric).with("concurrency", workers),
        budget: Budget { warmup: 0, samples, time: Duration::from_secs(3600) },
    }
}

fn run(suite: &mut DcapSuite, steps: &[Step]) -> Collected {
    let mut collected = Collected::default();
    suite.run(steps, &mut collected);
    assert_eq!(collected.measurements.len(), steps.len());
    collected
}

fn reason(run: &Collected, step: usize) -> &str {
    run.measurements[step].reason.as_deref().unwrap_or_default()
}

fn warning_codes(run: &Collected) -> Vec<&str> {
    run.warnings.iter().map(|warning| warning.code.as_str()).collect()
}
