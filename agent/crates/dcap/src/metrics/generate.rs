//! `dcap.generate` and `snp.generate`.

use std::path::Path;
use std::time::Duration;

use ring::rand::{SystemRandom, generate};
use trustbench_measure::{
    Budget, Measurement, Samples, Status, Step, Warning, sample_concurrently,
};

use crate::claimed_dir::ClaimedDir;
use crate::tsm::{Closure, Turnstile};
use crate::{Provider, Quoter, ReportData, plan};

/// How far past a whole second a latency may be and still look like a driver's sleep.
const POLLING_SLACK: Duration = Duration::from_millis(100);

const THROTTLED: &str = "the host throttles reports, and asking on could disable this guest's key";

/// One sweep. The kernel makes one report at a time and every other attestation in the guest
/// queues behind ours, so each step is sized by the one before.
#[derive(Default)]
pub struct Sweep {
    time_per_report: Duration,
    stopped: Option<&'static str>,
}

impl Sweep {
    pub fn measure(
        &mut self,
        step: &Step,
        root: &Path,
        provider: Provider,
        warnings: &mut Vec<Warning>,
    ) -> Measurement {
        let workers = plan::workers(step);
        if let Some(reason) = self.stopped {
            return Measurement::skipped(&step.series, reason);
        }
        if self.time_per_report * workers as u32 > step.budget.time {
            let reason = "one report for each worker would take longer than this profile allows";
            return Measurement::skipped(&step.series, reason);
        }
        ClaimedDir::sweep(root);
        let opened: Result<Vec<_>, _> =
            (0..workers).map(|_| Quoter::open_in(root, provider)).collect();
        let mut quoters = match opened {
            Ok(quoters) => quoters,
            Err(error) if error.rules_out_host() => {
                return Measurement::skipped(&step.series, error);
            }
            Err(error) => return Measurement::failed(&step.series, error),
        };

        let (samples, closure) = match provider {
            Provider::Tdx => (sample_freely(step.budget, &mut quoters), None),
            Provider::Snp => sample_in_turn(step.budget, &mut quoters),
        };

        let reports = samples.durations.len() as u32;
        self.time_per_report =
            samples.elapsed.and_then(|elapsed| elapsed.checked_div(reports)).unwrap_or_default();
        if provider == Provider::Tdx && workers == 1 && looks_like_polling(&samples.durations) {
            warnings.push(polling_warning());
        }
        let measurement = match &closure {
            Some(Closure::Throttled) if reports == 0 => {
                Measurement::skipped(&step.series, THROTTLED)
            }
            _ => samples.into_measurement(&step.series),
        };
        self.stopped = match closure {
            Some(Closure::Throttled) => Some(THROTTLED),
            None if measurement.status != Status::Failed => None,
            _ => Some("it failed at a lower concurrency"),
        };
        warnings.extend(closure.map(closure_warning));
        Measurement { retries: quoters.iter().map(Quoter::retries).sum(), ..measurement }
    }
}

fn sample_freely(budget: Budget, quoters: &mut [Quoter]) -> Samples {
    sample_concurrently(budget, quoters, |quoter| {
        quoter.timed_quote(&nonce()).map(|(time, _)| time)
    })
}

fn sample_in_turn(budget: Budget, quoters: &mut [Quoter]) -> (Samples, Option<Closure>) {
    let turnstile = Turnstile::default();
    let mut samples = sample_concurrently(budget, quoters, |quoter| {
        let nonce = nonce();
        turnstile.pass(|| quoter.timed_quote(&nonce).map(|(time, _)| time)).ok_or("not asked")
    });
    // The loop counts the requests that were called off as failures, but at most one has failed.
    let closure = turnstile.closure();
    (samples.failures, samples.last_error) = match &closure {
        Some(Closure::Failed(error)) => (1, Some(error.clone())),
        _ => (0, None),
    };
    (samples, closure)
}

/// The kernel would answer a repeated request from its cache.
fn nonce() -> ReportData {
    generate(&SystemRandom::new()).expect("the system gives random bytes").expose()
}

/// Whether a quarter or more of the latencies lie just above a whole number of seconds.
pub fn looks_like_polling(latencies: &[Duration]) -> bool {
    let is_just_above = |latency: &&Duration| {
        latency.as_secs() > 0 && latency.subsec_nanos() < POLLING_SLACK.subsec_nanos()
    };
    !latencies.is_empty() && latencies.iter().filter(is_just_above).count() * 4 >= latencies.len()
}

fn polling_warning() -> Warning {
    Warning {
        code: "tdx-whole-second-polling".to_owned(),
        message: "Quotes took just over a whole number of seconds. The guest's driver sleeps a \
                  second at a time while it waits, so this probably measures the kernel, not the \
                  hardware."
            .to_owned(),
        remedy: "Try a guest kernel whose tdx_guest driver polls more often.".to_owned(),
    }
}

fn closure_warning(closure: Closure) -> Warning {
    let (code, message, remedy) = match closure {
        Closure::Throttled => (
            "snp-throttled",
            "A report took two seconds or more, as it does when the host throttles requests. No \
             more were asked for, because Linux disables the guest's key after a minute of that."
                .to_owned(),
            "Ask the host's operator about its limit on guest requests.",
        ),
        Closure::Failed(error) => (
            "snp-stopped",
            format!("No more reports were asked for after one failed: {error}."),
            "Look for VMPCK in the kernel's log. If it is disabled, restart the guest.",
        ),
    };
    Warning { code: code.to_owned(), message, remedy: remedy.to_owned() }
}
