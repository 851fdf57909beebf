//! Which steps a run takes.

use anyhow::{Result, bail};
use trustbench_measure::{Profile, Step, Suite};

use crate::catalog::{METRICS, SuiteName};
use crate::exit::UsageError;

pub struct Selection<'a> {
    profile: Profile,
    suites: &'a [SuiteName],
    only: &'a [String],
}

impl<'a> Selection<'a> {
    /// An empty list stands for all of them.
    pub fn new(profile: Profile, suites: &'a [SuiteName], only: &'a [String]) -> Result<Self> {
        let is_in_suites =
            |name: &String| suites.is_empty() || suites.contains(&METRICS[name].suite);
        if let Some(name) = only.iter().find(|name| !is_in_suites(name)) {
            bail!(UsageError(format!("--only names {name}, but --suite leaves its suite out")));
        }
        Ok(Self { profile, suites, only })
    }

    pub fn steps(&self, name: SuiteName, suite: &dyn Suite) -> Vec<Step> {
        if !self.suites.is_empty() && !self.suites.contains(&name) {
            return Vec::new();
        }
        if self.only.is_empty() {
            return suite.plan(self.profile);
        }
        // A metric that the profile leaves out comes from the shortest profile that has it.
        let mut steps: Vec<Step> = Vec::new();
        for profile in [self.profile].into_iter().chain(Profile::ALL) {
            let mut found = suite.plan(profile);
            found.retain(|Step { series, .. }| {
                self.only.contains(&series.metric)
                    && steps.iter().all(|step| step.series.metric != series.metric)
            });
            steps.extend(found);
        }
        steps
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use trustbench_tls::peer::PeerSuite;

    use super::*;
    use crate::args::Setup;
    use crate::catalog::with_defaults;
    use crate::suites::Suites;

    /// These depend on the host or on the user's own quote, so no profile sweeps them.
    const NOT_SWEPT: [&str; 2] = ["vector", "attester"];

    fn planned() -> Vec<(SuiteName, Profile, Vec<Step>)> {
        let state = tempfile::tempdir().unwrap();
        let mut suites = Suites::new(&Setup::default(), state.path(), Vec::new()).unwrap();
        let mut peer = PeerSuite::new(String::new(), format!("tbp_{:064}", 0).parse().unwrap());
        let mut plans = Vec::new();
        for (name, suite) in suites.all().into_iter().chain([(SuiteName::Tls, &mut peer as _)]) {
            plans.extend(Profile::ALL.map(|profile| (name, profile, suite.plan(profile))));
        }
        plans
    }

    #[test]
    fn every_planned_series_is_in_the_catalogue_and_planned_once() {
        for (suite, profile, steps) in planned() {
            let mut seen = BTreeSet::new();
            for Step { series, .. } in steps {
                let metric = METRICS.get(&series.metric).unwrap_or_else(|| panic!("{series}"));
                assert_eq!(metric.suite, suite, "{series}");
                for (name, value) in &series.params {
                    let known = metric.params.get(name);
                    assert!(known.is_some_and(|known| known.values.contains(value)), "{series}");
                }
                assert!(seen.insert(with_defaults(&series)), "{series} twice in {profile:?}");
            }
        }
    }

    #[test]
    fn every_metric_and_value_of_the_catalogue_is_planned() {
        let steps = planned().into_iter().flat_map(|(.., steps)| steps);
        let all: Vec<_> = steps.map(|step| with_defaults(&step.series)).collect();
        for (metric, entry) in METRICS.iter() {
            assert!(all.iter().any(|series| series.metric == *metric), "no profile runs {metric}");
            // A metric that this host cannot run is planned once, so its suite answers for a sweep.
            let in_suite = || all.iter().filter(|each| METRICS[&each.metric].suite == entry.suite);
            let swept = entry.params.iter().filter(|(name, _)| !NOT_SWEPT.contains(&name.as_str()));
            for (name, param) in swept {
                for value in &param.values {
                    let is_planned = in_suite().any(|each| each.params.get(name) == Some(value));
                    assert!(is_planned, "no profile runs {metric} {name}={value}");
                }
            }
        }
    }
}
