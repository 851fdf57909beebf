//! A progress bar with the time remaining, or a line per step where there is no terminal.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressState, ProgressStyle};
use trustbench_measure::{Series, Status, Step, interrupt};

use crate::plan::Planned;
use crate::terminal;
use crate::units;

/// Drawing competes with what is being timed, so it is rare.
const REDRAW_EVERY: Duration = Duration::from_secs(1);
const TEMPLATE: &str = "{bar:20.cyan/blue} {pos}/{len} {left:<17} {wide_msg}";

pub struct Progress {
    bar: ProgressBar,
    estimate: Estimate,
    deadline: Option<Instant>,
    last_finish: Instant,
    expected_end: Arc<Mutex<Instant>>,
}

impl Progress {
    pub fn start<'a>(steps: impl Iterator<Item = &'a Planned>, deadline: Option<Instant>) -> Self {
        let times: Vec<_> = steps.map(Planned::expected_time).collect();
        let estimate = Estimate { later_suites: times.iter().sum(), ..Estimate::default() };
        let expected_end = Arc::new(Mutex::new(Instant::now() + estimate.remaining()));
        let end = Arc::clone(&expected_end);
        let left = move |_: &ProgressState, out: &mut dyn Write| {
            let end = *end.lock().unwrap_or_else(PoisonError::into_inner);
            let _ = out.write_str(&time_left(end.saturating_duration_since(Instant::now())));
        };
        let style = ProgressStyle::with_template(TEMPLATE).expect("the template is valid");
        let bar = ProgressBar::new(times.len() as u64)
            .with_style(style.with_key("left", left))
            .with_finish(ProgressFinish::AndClear);
        if !bar.is_hidden() {
            bar.enable_steady_tick(REDRAW_EVERY);
        }
        Self { bar, estimate, deadline, last_finish: Instant::now(), expected_end }
    }

    pub fn next_suite(&mut self, steps: &[Planned]) {
        self.estimate.next_suite(steps);
    }

    pub fn begin(&mut self, step: &Step) {
        let allowed = self.deadline.map(|end| end.saturating_duration_since(Instant::now()));
        let remaining = self.estimate.remaining().min(allowed.unwrap_or(Duration::MAX));
        *self.expected_end.lock().unwrap_or_else(PoisonError::into_inner) =
            Instant::now() + remaining;
        self.bar.set_message(units::label(&step.series));
        if self.bar.is_hidden() {
            let (number, total) = (self.bar.position() + 1, self.bar.length().unwrap_or(0));
            terminal::say(format!("[{number}/{total}] {} ({})", step.series, time_left(remaining)));
        }
    }

    pub fn finish(&mut self, series: &Series, status: Status) {
        let took = std::mem::replace(&mut self.last_finish, Instant::now()).elapsed();
        self.estimate.finish(series, (status == Status::Ok).then_some(took));
        self.bar.inc(1);
    }
}

fn time_left(remaining: Duration) -> String {
    if interrupt::requested() {
        return "cleaning up".to_owned();
    }
    format!("{} left", units::wall_time(remaining.max(Duration::from_secs(1))))
}

/// The plan's times are guesses. So the rest of a suite is expected to be as much faster or
/// slower than its guesses as the suite has been so far, within each step's own time limit.
#[derive(Default)]
struct Estimate {
    pending: BTreeMap<Series, Planned>,
    later_suites: Duration,
    expected: Duration,
    used: Duration,
}

impl Estimate {
    fn next_suite(&mut self, steps: &[Planned]) {
        let pending = steps.iter().map(|each| (each.step.series.clone(), each.clone())).collect();
        let later_suites =
            self.later_suites.saturating_sub(steps.iter().map(Planned::expected_time).sum());
        *self = Self { pending, later_suites, ..Self::default() };
    }

    /// A step without samples says nothing about the pace.
    fn finish(&mut self, series: &Series, took: Option<Duration>) {
        if let (Some(planned), Some(took)) = (self.pending.remove(series), took) {
            self.expected += planned.expected_time();
            self.used += took;
        }
    }

    fn remaining(&self) -> Duration {
        let pace =
            if self.expected.is_zero() { 1.0 } else { self.used.div_duration_f64(self.expected) };
        let time = |each: &Planned| each.expected_time().mul_f64(pace).min(each.step.budget.time);
        self.pending.values().map(time).sum::<Duration>() + self.later_suites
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
        let steps = ["a", "b", "c"].map(|name| Planned {
            step: Step { series: Series::new(name), budget },
            is_custom: false,
            exactly: None,
            sample_time: budget.time,
        });
        let mut estimate = Estimate { later_suites: seconds(50), ..Estimate::default() };
        estimate.next_suite(&steps);
        estimate.finish(&steps[0].step.series, None);
        assert_eq!(estimate.remaining(), seconds(40));
        estimate.finish(&steps[1].step.series, Some(seconds(5)));
        assert_eq!(estimate.remaining(), seconds(25));
    }
}
