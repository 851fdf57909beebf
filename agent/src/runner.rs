//! Runs suites so that every step ends in one measurement, whatever happens.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Instant;

use trustbench_measure::{
    Collected, Measurement, Recorder, Status, Step, Suite, Warning, interrupt,
};

use crate::allowance::{Allowance, NO_TIME_LEFT};
use crate::plan::{Plan, Planned};
use crate::progress::Progress;

/// With a deadline, steps are shortened or left out to meet it.
pub fn run(plan: Plan, deadline: Option<Instant>) -> Collected {
    let mut runner = Runner {
        collected: Collected::default(),
        progress: Progress::start(plan.steps(), deadline),
        pending: plan.steps().cloned().collect(),
        allowance: deadline.map(Allowance::until),
    };
    for (suite, steps) in plan.jobs {
        runner.run_suite(suite, &steps);
    }
    runner.collected.warnings.extend(runner.allowance.and_then(|allowance| allowance.warning()));
    runner.collected
}

struct Runner {
    collected: Collected,
    progress: Progress,
    /// The steps that have no measurement yet.
    pending: Vec<Planned>,
    allowance: Option<Allowance>,
}

impl Runner {
    fn run_suite(&mut self, suite: &mut dyn Suite, planned: &[Planned]) {
        self.progress.next_suite(planned);
        let steps: Vec<_> = planned.iter().map(|each| each.step.clone()).collect();
        // Unwinding runs the suite's own clean-up. The panic's message may hold a path, so it is
        // printed but not published.
        let has_crashed = !steps.is_empty()
            && !interrupt::requested()
            && catch_unwind(AssertUnwindSafe(|| suite.run(&steps, self))).is_err();
        for Step { series, .. } in &steps {
            if self.pending.iter().all(|each| each.step.series != *series) {
                continue;
            }
            let measurement = if has_crashed {
                Measurement::failed(series, "the suite crashed, which is a bug")
            } else if interrupt::requested() {
                Measurement::skipped(series, "interrupted")
            } else if let Some(allowance) = &mut self.allowance {
                allowance.note_left_out(series);
                Measurement::skipped(series, NO_TIME_LEFT)
            } else {
                Measurement::failed(series, "the suite left it out, which is a bug")
            };
            self.record(measurement);
        }
    }

    /// Holds a measurement to the count that was asked for, and says if it is not the profile's.
    fn settle(&mut self, planned: &Planned, mut measurement: Measurement) -> Measurement {
        if measurement.status != Status::Ok {
            return measurement;
        }
        if let Some(count) = planned.exactly {
            measurement = measurement.thinned(count as usize);
        }
        let is_shortened = (self.allowance.as_mut())
            .is_some_and(|allowance| allowance.note_if_shortened(planned, &measurement));
        Measurement { custom: planned.is_custom || is_shortened, ..measurement }
    }
}

impl Recorder for Runner {
    fn admit(&mut self, step: &Step) -> Option<Step> {
        match &mut self.allowance {
            Some(allowance) => allowance.grant(step, &self.pending),
            None => Some(step.clone()),
        }
    }

    fn begin(&mut self, step: &Step) {
        self.progress.begin(step);
    }

    fn record(&mut self, mut measurement: Measurement) {
        let is_its_step = |each: &Planned| measurement.series.fulfils(&each.step.series);
        if let Some(index) = self.pending.iter().position(is_its_step) {
            let planned = self.pending.remove(index);
            measurement = self.settle(&planned, measurement);
            self.progress.finish(&planned.step.series, measurement.status);
        }
        self.collected.record(measurement);
    }

    fn warn(&mut self, warning: Warning) {
        // The TPM and task suites can meet the same condition.
        if self.collected.warnings.iter().all(|earlier| earlier.code != warning.code) {
            self.collected.warn(warning);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use trustbench_measure::{Budget, Finding, Profile, Series, sample};

    use super::*;

    struct PanicsAt(&'static str);

    impl Suite for PanicsAt {
        fn plan(&self, _: Profile) -> Vec<Step> {
            Vec::new()
        }

        fn run(&mut self, steps: &[Step], recorder: &mut dyn Recorder) {
            for Step { series, budget } in steps {
                assert_ne!(series.metric, self.0);
                let samples = sample(*budget, || Ok::<_, String>(Duration::from_millis(1)));
                recorder.record(samples.into_measurement(series));
            }
        }

        fn diagnose(&mut self) -> Vec<Finding> {
            Vec::new()
        }
    }

    #[test]
    fn a_panic_fails_the_rest_of_its_own_suite_only() {
        let budget = Budget { warmup: 0, samples: 1, time: Duration::from_secs(1) };
        let planned = |name: &&str| Planned {
            step: Step { series: Series::new(name), budget },
            is_custom: false,
            exactly: None,
            sample_time: budget.time,
        };
        let steps = |names: &[&str]| names.iter().map(planned).collect();
        let (first, second) = (&mut PanicsAt("b"), &mut PanicsAt("b"));
        let jobs = vec![(first as _, steps(&["a", "b", "c"])), (second as _, steps(&["d"]))];
        let collected = run(Plan { jobs }, None);
        let statuses: Vec<_> = collected.measurements.iter().map(|each| each.status).collect();
        assert_eq!(statuses, [Status::Ok, Status::Failed, Status::Failed, Status::Ok]);
    }
}
