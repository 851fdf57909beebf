//! A progress bar with the time remaining, or a line per step where there is no terminal.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use trustbench_measure::{Measurement, Series, Status, Step, interrupt};

use crate::report::units;
use crate::terminal;

/// Drawing competes with what is being timed, so it is rare.
const REDRAW_EVERY: Duration = Duration::from_secs(1);
const TEMPLATE: &str = "{bar:20.cyan/blue} {pos}/{len} {left:<17} {wide_msg}";

pub struct Progress {
    bar: ProgressBar,
    estimate: Estimate,
    last_finish: Instant,
    expected_end: Arc<Mutex<Instant>>,
}

impl Progress {
    pub fn start<'a>(steps: impl Iterator<Item = &'a Step>) -> Self {
        let budgets: Vec<_> = steps.map(|step| step.budget.time).collect();
        let estimate = Estimate { later_suites: budgets.iter().sum(), ..Estimate::default() };
        let expected_end = Arc::new(Mutex::new(Instant::now() + estimate.remaining()));
        let end = Arc::clone(&expected_end);
        let left = move |_: &ProgressState, out: &mut dyn Write| {
            let end = *end.lock().unwrap_or_else(PoisonError::into_inner);
            let _ = out.write_str(&time_left(end.saturating_duration_since(Instant::now())));
        };
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::new(budgets.len() as u64)
            .with_style(style.with_key("left", left))
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(REDRAW_EVERY);
        }
        Self { bar, estimate, last_finish: Instant::now(), expected_end }
    }

    pub fn next_suite(&mut self, steps: &[Step]) {
        self.estimate.next_suite(steps);
    }

    pub fn begin(&mut self, step: &Step) {
        let remaining = self.estimate.remaining();
        *self.expected_end.lock().unwrap_or_else(PoisonError::into_inner) =
            Instant::now() + remaining;
        self.bar.set_message(units::label(&step.series));
        if self.bar.is_hidden() {
            let (number, total) = (self.bar.position() + 1, self.bar.length().unwrap_or(0));
            terminal::say(format!("[{number}/{total}] {} ({})", step.series, time_left(remaining)));
        }
    }

    pub fn finish(&mut self, measurement: &Measurement) {
        let took = std::mem::replace(&mut self.last_finish, Instant::now()).elapsed();
        self.estimate
            .finish(&measurement.series, (measurement.status == Status::Ok).then_some(took));
        self.bar.inc(1);
    }
}

fn time_left(remaining: Duration) -> String {
    if interrupt::requested() {
        return "cleaning up".to_owned();
    }
    format!("{} left", units::wall_time(remaining.max(Duration::from_secs(1))))
}

/// A step on fast hardware reaches its count of samples long before its time is up. So the rest
/// of a suite is expected to use the share of its budget that the suite has used so far.
#[derive(Default)]
struct Estimate {
    pending: BTreeMap<Series, Duration>,
    later_suites: Duration,
    budgeted: Duration,
    used: Duration,
}

impl Estimate {
    fn next_suite(&mut self, steps: &[Step]) {
        let pending: BTreeMap<_, _> =
            steps.iter().map(|step| (step.series.clone(), step.budget.time)).collect();
        let later_suites = self.later_suites.saturating_sub(pending.values().sum());
        *self = Self { pending, later_suites, ..Self::default() };
    }

    /// A step without samples says nothing about the pace.
    fn finish(&mut self, series: &Series, took: Option<Duration>) {
        let planned = self.pending.keys().find(|planned| series.fulfils(planned)).cloned();
        let budget = planned.and_then(|planned| self.pending.remove(&planned));
        if let (Some(budget), Some(took)) = (budget, took) {
            self.budgeted += budget;
            self.used += took;
        }
    }

    fn remaining(&self) -> Duration {
        let pace =
            if self.budgeted.is_zero() { 1.0 } else { self.used.div_duration_f64(self.budgeted) };
        self.pending.values().sum::<Duration>().mul_f64(pace.min(1.0)) + self.later_suites
    }
}

#[cfg(test)]
mod tests {
    use trustbench_measure::Budget;

    use super::*;

    #[test]
    fn the_pace_of_a_suite_applies_to_that_suite_alone() {
        let seconds = Duration::from_secs;
        let budget = Budget { warmup: 0, samples: 1, time: seconds(10) };
        let steps = ["a", "b", "c"].map(|name| Step { series: Series::new(name), budget });
        let mut estimate = Estimate { later_suites: seconds(50), ..Estimate::default() };
        estimate.next_suite(&steps);
        estimate.finish(&steps[0].series, None);
        assert_eq!(estimate.remaining(), seconds(40));
        estimate.finish(&steps[1].series, Some(seconds(5)));
        assert_eq!(estimate.remaining(), seconds(25));
    }
}
