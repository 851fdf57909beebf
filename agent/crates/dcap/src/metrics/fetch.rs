//! `dcap.verify-fetch`, which must stay a light load on someone else's service.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use trustbench_measure::{Measurement, Status, Step, Warning, sample_concurrently, timed};

use super::verify::{caveats, check};
use crate::pcs::{Lookup, MAX_PAUSE, REQUEST_TIMEOUT, wait_until};
use crate::{Collateral, FetchError, OwnQuote, PcsAddress, Root, Verdict, Verifier, plan};

/// Intel's service is shared by everyone. A cache is the user's own to load.
const MAX_WORKERS_AT_INTEL: usize = 4;
const MAX_SAMPLES_AT_INTEL: u32 = 100;

/// How often one sample is started again after a pause.
const MAX_RETRIES: u32 = 2;

/// One sweep, which stops adding load once the service has objected or failed.
#[derive(Default)]
pub struct Sweep {
    stopped: Option<&'static str>,
}

/// The pause that the service asked for. It holds for all workers.
#[derive(Clone, Copy)]
struct Pause {
    since: Instant,
    length: Duration,
    /// It was too long, or one of too many, so no further request is made.
    is_final: bool,
}

#[derive(Default)]
struct Worker {
    retries: u64,
    verdict: Option<Verdict>,
}

impl Sweep {
    pub fn measure(
        &mut self,
        step: &Step,
        (pcs, root, quote): (&PcsAddress, Root, &OwnQuote),
        warnings: &mut Vec<Warning>,
    ) -> Measurement {
        if let Some(reason) = self.stopped {
            return Measurement::skipped(&step.series, reason);
        }
        if let Some(reason) = objection(step, pcs) {
            return Measurement::skipped(&step.series, reason);
        }
        let fetch_and_verify = || {
            let collateral = pcs.fetch_now(&Lookup::of(&quote.bytes)?, REQUEST_TIMEOUT)?;
            Ok(fetched_verifier(root, collateral, quote).verify(&quote.bytes))
        };
        let pause = Mutex::new(None);
        let mut workers: Vec<_> = (0..plan::workers(step)).map(|_| Worker::default()).collect();
        let samples = sample_concurrently(step.budget, &mut workers, |worker| {
            let (duration, outcome) = politely(&pause, &mut worker.retries, fetch_and_verify)
                .map_err(|error| error.to_string())?;
            worker.verdict = Some(check(outcome, quote)?);
            Ok::<_, String>(duration)
        });

        let measurement = Measurement {
            retries: workers.iter().map(|worker| worker.retries).sum(),
            ..samples.into_measurement(&step.series)
        };
        let verdict = workers.iter().find_map(|worker| worker.verdict.as_ref());
        warnings.extend(verdict.into_iter().flat_map(caveats));
        if pause.into_inner().is_ok_and(|pause| pause.is_some()) {
            self.stop_for_throttling(warnings);
        } else if measurement.status == Status::Failed {
            self.stopped = Some("it failed at a lower concurrency");
        }
        measurement
    }

    pub fn stop_for_throttling(&mut self, warnings: &mut Vec<Warning>) {
        self.stopped = Some("the collateral service asked for fewer requests");
        warnings.push(Warning {
            code: "pcs-throttled".to_owned(),
            message: "The collateral service asked for fewer requests. Its pauses are not in the \
                      samples, but they lower the throughput."
                .to_owned(),
            remedy: "Try again later, or name a PCCS of your own.".to_owned(),
        });
    }
}

pub fn objection(step: &Step, pcs: &PcsAddress) -> Option<String> {
    let limit = if plan::workers(step) > MAX_WORKERS_AT_INTEL {
        format!("{MAX_WORKERS_AT_INTEL} at once")
    } else if step.budget.samples > MAX_SAMPLES_AT_INTEL {
        format!("{MAX_SAMPLES_AT_INTEL} samples")
    } else {
        return None;
    };
    pcs.is_intel.then(|| format!("at most {limit} against Intel's service"))
}

/// `--at` usually goes with an old collateral file, while a service hands out today's.
pub fn fetched_verifier(root: Root, collateral: Collateral, quote: &OwnQuote) -> Verifier {
    let at = quote.at.filter(|at| collateral.validity().is_some_and(|times| times.contains(at)));
    Verifier::new(root, collateral, at)
}

/// Times the one call of `fetch` that was not told to wait, outside every pause.
fn politely<T>(
    shared: &Mutex<Option<Pause>>,
    retries: &mut u64,
    fetch: impl Fn() -> Result<T, FetchError>,
) -> Result<(Duration, T), FetchError> {
    let latest = || shared.lock().expect("nothing panics while holding it");
    let mut retries_left = MAX_RETRIES;
    loop {
        let pause = *latest();
        if let Some(Pause { since, length, is_final }) = pause
            && (is_final || !wait_until(since + length))
        {
            return Err(FetchError::Throttled(length));
        }
        let (duration, outcome) = timed(&fetch);
        let Err(FetchError::Throttled(asked)) = outcome else { return Ok((duration, outcome?)) };
        let mut pause = latest();
        let length = pause.map_or(asked, |earlier| earlier.length.max(asked));
        let is_final =
            retries_left == 0 || length > MAX_PAUSE || pause.is_some_and(|pause| pause.is_final);
        *pause = Some(Pause { since: Instant::now(), length, is_final });
        if !is_final {
            retries_left -= 1;
            *retries += 1;
        }
    }
}
