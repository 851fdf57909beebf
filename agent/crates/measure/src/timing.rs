//! The timing loop: warm up, then keep raw samples until the count or the time runs out.

use std::cell::Cell;
use std::fmt::Display;
use std::sync::Barrier;
use std::sync::atomic::{AtomicU32, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Measurement, Series, interrupt};

/// A device that fails this often in a row is not going to recover.
const MAX_CONSECUTIVE_FAILURES: u32 = 3;

/// Warm-up gets at most this fraction of the time, so that slow chips still give samples.
const WARMUP_TIME_DIVISOR: u32 = 5;

/// An attempt that outlasts its whole budget, and the fastest one this many times over, met a freeze.
const FREEZE_FACTOR: u32 = 10;

/// Freezes are not charged to a budget, up to this much in all. Otherwise one would end a short
/// series, and could leave it nothing to be held against.
const FREEZE_ALLOWANCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    pub warmup: u32,
    pub samples: u32,
    /// No attempt starts after this, warm-up included, except the first one that is kept.
    /// A freeze does not count towards it.
    pub time: Duration,
}

impl Budget {
    /// The time of a budget that only its count bounds. It is finite, so that times can be added.
    pub const ENDLESS: Duration = Duration::from_secs(365 * 24 * 60 * 60);

    /// The same with this many samples, however long they take, and a warm-up in proportion.
    pub fn counted(self, samples: u32) -> Self {
        Self { warmup: self.warmup.min(samples.div_ceil(5)), samples, time: Self::ENDLESS }
    }
}

/// What a timing loop saw.
#[derive(Clone, Debug, Default)]
pub struct Samples {
    pub durations: Vec<Duration>,
    pub failures: u64,
    pub last_error: Option<String>,
    /// Set by concurrent loops, whose samples overlap.
    pub elapsed: Option<Duration>,
}

impl Samples {
    pub fn into_measurement(self, series: &Series) -> Measurement {
        let measurement = if !self.durations.is_empty() {
            Measurement {
                elapsed_ns: self.elapsed.map(round_ns),
                ..Measurement::ok(series, self.durations.into_iter().map(round_ns).collect())
            }
        } else if let Some(error) = self.last_error {
            Measurement::failed(series, error)
        } else {
            Measurement::skipped(series, "interrupted")
        };
        Measurement { failures: self.failures, ..measurement }
    }
}

/// Runs `work` and says how long it took.
pub fn timed<T>(work: impl FnOnce() -> T) -> (Duration, T) {
    let start = Instant::now();
    let outcome = work();
    (start.elapsed(), outcome)
}

/// Samples `attempt`, which times its own measured region and checks the answer outside it.
pub fn sample<E: Display>(
    budget: Budget,
    mut attempt: impl FnMut() -> Result<Duration, E>,
) -> Samples {
    let start = Instant::now();
    let (mut fastest, frozen) = (Duration::MAX, Cell::new(Duration::ZERO));
    let mut attempt = || {
        attempt().inspect(|&duration| {
            let is_freeze = duration > budget.time.max(fastest.saturating_mul(FREEZE_FACTOR));
            if is_freeze && frozen.get() + duration <= FREEZE_ALLOWANCE {
                frozen.set(frozen.get() + duration);
            }
            fastest = fastest.min(duration);
        })
    };
    warm_up(budget, start, &mut attempt);
    let spent = |now: Instant| (now - start).saturating_sub(frozen.get());
    let tally = collect(budget, spent, &AtomicU32::new(0), &mut attempt);
    merge(vec![tally], None)
}

/// Samples one thread per worker in a closed loop. The budget is shared, but every worker
/// makes at least one attempt, or the stated concurrency would not have been reached.
pub fn sample_concurrently<W: Send, E: Display>(
    budget: Budget,
    workers: &mut [W],
    attempt: impl Fn(&mut W) -> Result<Duration, E> + Sync,
) -> Samples {
    let start = Instant::now();
    if let Some(first) = workers.first_mut() {
        warm_up(budget, start, &mut || attempt(first));
    }
    let started = AtomicU32::new(0);
    let all_spawned = Barrier::new(workers.len());
    let tallies: Vec<Tally> = thread::scope(|scope| {
        let threads: Vec<_> = workers
            .iter_mut()
            .map(|worker| {
                scope.spawn(|| {
                    all_spawned.wait();
                    collect(budget, |now| now - start, &started, &mut || attempt(worker))
                })
            })
            .collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    let first = tallies.iter().map(|tally| tally.began).min();
    let last = tallies.iter().map(|tally| tally.ended).max();
    merge(tallies, first.zip(last).map(|(first, last)| last - first))
}

/// Nanoseconds to four significant digits: further ones are noise that does not compress. Never zero.
pub fn round_ns(duration: Duration) -> u64 {
    let nanos = u64::try_from(duration.as_nanos()).unwrap_or(u64::MAX).max(1);
    let step = 10_u64.pow(nanos.ilog10().saturating_sub(3));
    nanos.saturating_add(step / 2) / step * step
}

/// One thread's share of a measurement.
struct Tally {
    began: Instant,
    ended: Instant,
    finished: Vec<(Instant, Duration)>,
    failures: u64,
    last_error: Option<String>,
}

fn warm_up<E>(budget: Budget, start: Instant, attempt: &mut impl FnMut() -> Result<Duration, E>) {
    for _ in 0..budget.warmup {
        let out_of_time = start.elapsed() >= budget.time / WARMUP_TIME_DIVISOR;
        // An error that lasts will be met again, and counted, by the loop that follows.
        if out_of_time || interrupt::requested() || attempt().is_err() {
            return;
        }
    }
}

fn collect<E: Display>(
    budget: Budget,
    spent: impl Fn(Instant) -> Duration,
    started: &AtomicU32,
    attempt: &mut impl FnMut() -> Result<Duration, E>,
) -> Tally {
    let began = Instant::now();
    let mut tally =
        Tally { began, ended: began, finished: Vec::new(), failures: 0, last_error: None };
    let mut failures_in_a_row = 0;
    while !interrupt::requested() && failures_in_a_row < MAX_CONSECUTIVE_FAILURES {
        let within_budget = started.fetch_add(1, Ordering::Relaxed) < budget.samples
            && spent(tally.ended) < budget.time;
        let is_first = tally.finished.is_empty() && tally.failures == 0;
        if !within_budget && !is_first {
            break;
        }
        let outcome = attempt();
        tally.ended = Instant::now();
        match outcome {
            Ok(duration) => {
                tally.finished.push((tally.ended, duration));
                failures_in_a_row = 0;
            }
            Err(error) => {
                // A profile counts attempts, but a user who names a count wants that many samples.
                started.fetch_sub((budget.time == Budget::ENDLESS).into(), Ordering::Relaxed);
                tally.failures += 1;
                tally.last_error = Some(format!("{error:#}"));
                failures_in_a_row += 1;
            }
        }
    }
    tally
}

fn merge(tallies: Vec<Tally>, elapsed: Option<Duration>) -> Samples {
    let mut samples = Samples { elapsed, ..Samples::default() };
    let mut finished = Vec::new();
    for tally in tallies {
        finished.extend(tally.finished);
        samples.failures += tally.failures;
        samples.last_error = tally.last_error.or(samples.last_error);
    }
    finished.sort_by_key(|&(at, _)| at);
    samples.durations = finished.into_iter().map(|(_, duration)| duration).collect();
    samples
}
