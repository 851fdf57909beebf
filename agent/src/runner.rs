//! Runs suites so that every step ends in one measurement, whatever happens.

use std::panic::{AssertUnwindSafe, catch_unwind};

use trustbench_measure::{Collected, Measurement, Recorder, Step, Suite, Warning, interrupt};

use crate::progress::Progress;

pub fn run(jobs: Vec<(&mut dyn Suite, Vec<Step>)>) -> Collected {
    let progress = Progress::start(jobs.iter().flat_map(|(_, steps)| steps));
    let mut runner = Runner { collected: Collected::default(), progress };
    for (suite, steps) in jobs {
        runner.run_suite(suite, &steps);
    }
    runner.collected
}

struct Runner {
    collected: Collected,
    progress: Progress,
}

impl Runner {
    fn run_suite(&mut self, suite: &mut dyn Suite, steps: &[Step]) {
        self.progress.next_suite(steps);
        // Unwinding runs the suite's own clean-up. The panic's message may hold a path, so it is
        // printed but not published.
        let has_crashed = !steps.is_empty()
            && !interrupt::requested()
            && catch_unwind(AssertUnwindSafe(|| suite.run(steps, self))).is_err();
        for Step { series, .. } in steps {
            if self.collected.measurements.iter().any(|done| done.series.fulfils(series)) {
                continue;
            }
            self.record(match (has_crashed, interrupt::requested()) {
                (true, _) => Measurement::failed(series, "the suite crashed, which is a bug"),
                (false, true) => Measurement::skipped(series, "interrupted"),
                (false, false) => {
                    Measurement::failed(series, "the suite left it out, which is a bug")
                }
            });
        }
    }
}

impl Recorder for Runner {
    fn begin(&mut self, step: &Step) {
        self.progress.begin(step);
    }

    fn record(&mut self, measurement: Measurement) {
        self.progress.finish(&measurement);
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

    use trustbench_measure::{Budget, Finding, Profile, Series, Status, sample};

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
        let steps = |names: &[&str]| {
            names.iter().map(|name| Step { series: Series::new(name), budget }).collect()
        };
        let collected = run(vec![
            (&mut PanicsAt("b"), steps(&["a", "b", "c"])),
            (&mut PanicsAt("b"), steps(&["d"])),
        ]);
        let statuses: Vec<_> = collected.measurements.iter().map(|each| each.status).collect();
        assert_eq!(statuses, [Status::Ok, Status::Failed, Status::Failed, Status::Ok]);
    }
}
