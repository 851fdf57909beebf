//! Shares out the time that `--budget` leaves, and keeps account of what that cut.
//!
//! Each step gets its share when it starts, so what one step saves or overruns goes to the rest.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use trustbench_measure::{Budget, Measurement, Series, Step, Warning};

use crate::plan::Planned;
use crate::units::label;

pub const NO_TIME_LEFT: &str = "--budget left no time for it";

/// A warning is one sentence, so it names only this many series. The result marks them all.
const MOST_NAMED: usize = 6;

pub struct Allowance {
    deadline: Instant,
    /// Those that were granted less time than they had.
    squeezed: BTreeSet<Series>,
    shortened: Vec<String>,
    left_out: Vec<String>,
}

impl Allowance {
    pub fn until(deadline: Instant) -> Self {
        Self { deadline, squeezed: BTreeSet::new(), shortened: Vec::new(), left_out: Vec::new() }
    }

    /// `pending` has every step that is still to be measured, this one too.
    pub fn grant(&mut self, step: &Step, pending: &[Planned]) -> Option<Step> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        let time = share(left, step, pending)?;
        if time < step.budget.time {
            self.squeezed.insert(step.series.clone());
        }
        Some(Step { series: step.series.clone(), budget: Budget { time, ..step.budget } })
    }

    pub fn note_if_shortened(&mut self, planned: &Planned, measurement: &Measurement) -> bool {
        let Step { series, budget } = &planned.step;
        let taken = measurement.samples_ns.len();
        let attempts = taken as u64 + measurement.failures;
        let is_shortened = self.squeezed.contains(series) && attempts < budget.samples.into();
        if is_shortened {
            self.shortened.push(format!("{} ({taken} of {})", label(series), budget.samples));
        }
        is_shortened
    }

    pub fn note_left_out(&mut self, series: &Series) {
        self.left_out.push(label(series));
    }

    pub fn warning(&self) -> Option<Warning> {
        let cuts = [("cut the samples of", &self.shortened), ("left out", &self.left_out)];
        let cuts: Vec<_> = (cuts.into_iter().filter(|(_, series)| !series.is_empty()))
            .map(|(verb, series)| format!("--budget {verb} {}.", listed(series)))
            .collect();
        (!cuts.is_empty()).then(|| Warning {
            code: "budget-cut".into(),
            message: cuts.join(" "),
            remedy: "Allow more time, or choose fewer series. One that was cut is not ranked."
                .into(),
        })
    }
}

/// The step's part of what is `left`, or `None` where even a warm-up and one sample would not fit.
fn share(left: Duration, step: &Step, pending: &[Planned]) -> Option<Duration> {
    let planned = pending.iter().find(|each| each.step.series == step.series)?;
    let all: Duration = pending.iter().map(Planned::expected_time).sum();
    (planned.sample_time * 2 < left)
        .then(|| left.mul_f64(planned.expected_time().div_duration_f64(all)).min(step.budget.time))
}

fn listed(series: &[String]) -> String {
    let named = series[..series.len().min(MOST_NAMED)].join(", ");
    match series.len().saturating_sub(MOST_NAMED) {
        0 => format!("{} series: {named}", series.len()),
        more => format!("{} series: {named} and {more} more", series.len()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_is_shared_by_need_and_never_past_a_steps_own() {
        let seconds = Duration::from_secs;
        let pending = [("a", 10), ("b", 30)].map(|(name, samples)| Planned {
            step: Step {
                series: Series::new(name),
                budget: Budget { warmup: 0, samples, time: seconds(60) },
            },
            is_custom: false,
            exactly: None,
            sample_time: seconds(1),
        });
        let shares = [2, 20, 1000].map(|left| share(seconds(left), &pending[0].step, &pending));
        assert_eq!(shares, [None, Some(seconds(5)), Some(seconds(60))]);
    }
}
