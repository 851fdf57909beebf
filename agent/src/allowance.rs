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
    let needs: Vec<_> = pending.iter().map(Planned::expected_time).collect();
    let spare = || left.mul_f64(planned.expected_time().div_duration_f64(needs.iter().sum()));
    let time = ceiling(left, needs.clone()).unwrap_or_else(spare);
    (planned.sample_time * 2 < left).then_some(time.min(step.budget.time))
}

/// The most that any step may take if all are to fit, or `None` where they fit as they are.
/// Cutting only the longest keeps the most series whole.
fn ceiling(mut left: Duration, mut needs: Vec<Duration>) -> Option<Duration> {
    needs.sort();
    for (index, &need) in needs.iter().enumerate() {
        let even = left / (needs.len() - index) as u32;
        if need > even {
            return Some(even);
        }
        left -= need;
    }
    None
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
    fn the_longest_steps_are_cut_first_and_none_gets_more_than_its_own_time() {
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
        let shares = |step| [2, 12, 30, 1000].map(|left| share(seconds(left), step, &pending));
        let expected = [None, Some(6), Some(20), Some(60)].map(|time| time.map(seconds));
        assert_eq!(shares(&pending[1].step), expected);
        assert_eq!(share(seconds(80), &pending[0].step, &pending), Some(seconds(20)));
    }
}
