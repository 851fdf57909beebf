//! Which steps a run takes.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, bail};
use trustbench_measure::{Profile, Series, Step, Suite};

use crate::catalog::{self, METRICS, SuiteName, with_defaults};
use crate::exit::UsageError;
use crate::experiment::{Experiment, takes};
use crate::limits;

pub struct Plan<'a> {
    pub jobs: Vec<(&'a mut dyn Suite, Vec<Planned>)>,
}

#[derive(Clone)]
pub struct Planned {
    pub step: Step,
    /// Its series or its budget is not the profile's.
    pub is_custom: bool,
    /// The number of samples that the user asked for.
    pub exactly: Option<u32>,
    /// The suite's guess.
    pub sample_time: Duration,
}

impl Planned {
    pub fn expected_time(&self) -> Duration {
        let budget = self.step.budget;
        (self.sample_time * (budget.warmup + budget.samples)).min(budget.time)
    }
}

impl<'a> Plan<'a> {
    /// Refuses what a suite or a result cannot take. It measures nothing.
    pub fn new(
        selection: &Selection,
        experiment: &Experiment,
        suites: impl IntoIterator<Item = (SuiteName, &'a mut dyn Suite)>,
    ) -> Result<Self> {
        let mut jobs = Vec::new();
        for (name, suite) in suites {
            let steps = design(selection.steps(name, suite), experiment, suite)?;
            jobs.push((suite, steps));
        }
        let plan = Self { jobs };
        plan.check_lists_are_used(experiment)?;
        plan.check_size()?;
        Ok(plan)
    }

    pub fn steps(&self) -> impl Iterator<Item = &Planned> {
        self.jobs.iter().flat_map(|(_, steps)| steps)
    }

    /// Refuses a plan whose quotes would not fit in the evidence.
    pub fn check_chain(&self) -> Result<()> {
        let (metric, most) = (limits::CHAINED_METRIC, limits::MAX_CHAIN);
        let is_too_long = |step: &Step| step.series.metric == metric && step.budget.samples > most;
        if self.steps().any(|planned| is_too_long(&planned.step)) {
            bail!(UsageError(format!(
                "the evidence holds a quote for each sample of {metric}, and at most {most}. Take \
                 fewer --samples, choose other metrics, or add --no-evidence"
            )));
        }
        Ok(())
    }

    fn check_lists_are_used(&self, experiment: &Experiment) -> Result<()> {
        for (name, _) in experiment.lists().into_iter().filter(|(_, values)| !values.is_empty()) {
            if !self.steps().any(|planned| takes(&planned.step.series.metric, name)) {
                let others: Vec<_> =
                    catalog::measured_names().filter(|each| takes(each, name)).collect();
                bail!(UsageError(format!(
                    "none of the chosen metrics takes --{name}. These do: {}",
                    others.join(", ")
                )));
            }
        }
        Ok(())
    }

    fn check_size(&self) -> Result<()> {
        let series = self.steps().count();
        if series > limits::MEASUREMENTS {
            bail!(UsageError(format!(
                "the plan is past a result's limit of {} series. Shorten the lists, or choose \
                 fewer metrics with --only",
                limits::MEASUREMENTS
            )));
        }
        let samples: u64 = self.steps().map(|each| u64::from(each.step.budget.samples)).sum();
        if samples > limits::SAMPLES_PER_RUN {
            bail!(UsageError(format!(
                "the plan has {samples} samples in {series} series, past a result's limit of {} \
                 samples. With these series, --samples can be at most {}",
                limits::SAMPLES_PER_RUN,
                limits::SAMPLES_PER_RUN / series as u64
            )));
        }
        Ok(())
    }
}

/// Applies the experiment to the steps that the profile has for one suite.
fn design(
    usual: Vec<Step>,
    experiment: &Experiment,
    suite: &mut dyn Suite,
) -> Result<Vec<Planned>> {
    let mut planned = Vec::new();
    for mut step in varied(&usual, experiment) {
        let series = with_defaults(&step.series);
        let in_profile = usual.iter().find(|each| with_defaults(&each.series) == series);
        if let Some(profiles_own) = in_profile {
            step = profiles_own.clone();
        }
        let sample_time = suite.sample_time(&step);
        if let Some(samples) = experiment.samples {
            step.budget = step.budget.counted(samples);
        }
        // A profile's own series that a device cannot take is recorded as such, and no mistake.
        let is_asked_for = experiment.varies(&series.metric) || experiment.samples.is_some();
        if let Some(limit) = is_asked_for.then(|| suite.objection(&step)).flatten() {
            bail!(UsageError(format!(
                "cannot measure {}: {limit}. --suite or --only can leave a metric out",
                step.series
            )));
        }
        let is_custom = in_profile.is_none() || experiment.samples.is_some();
        planned.push(Planned { step, is_custom, exactly: experiment.samples, sample_time });
    }
    Ok(planned)
}

/// Replaces the sweep of each metric that the experiment varies by its grid, with the budget of
/// the metric's first step. A series stays next to its baseline, as the two may be interleaved.
fn varied(usual: &[Step], experiment: &Experiment) -> Vec<Step> {
    let family = |series: &Series| catalog::baseline(series).unwrap_or(series.clone()).metric;
    let is_varied = |step: &&Step| experiment.varies(&step.series.metric);
    let (mut steps, mut seen) = (Vec::new(), BTreeSet::new());
    for step in usual {
        if !is_varied(&step) {
            steps.push(step.clone());
            continue;
        }
        let relatives = usual.iter().filter(|other| family(&other.series) == family(&step.series));
        let mut grid: Vec<_> = (relatives.filter(is_varied))
            .flat_map(|Step { series, budget }| {
                experiment.grid(series).into_iter().map(|series| Step { series, budget: *budget })
            })
            .filter(|step| seen.insert(step.series.clone()))
            .collect();
        grid.sort_by(|a, b| a.series.params.cmp(&b.series.params));
        steps.extend(grid);
    }
    steps
}

pub struct Selection<'a> {
    profile: Profile,
    suites: &'a [SuiteName],
    only: &'a [String],
    left_out: &'a [&'a str],
}

impl<'a> Selection<'a> {
    /// An empty list stands for all of them.
    pub fn new(profile: Profile, suites: &'a [SuiteName], only: &'a [String]) -> Result<Self> {
        let is_in_suites =
            |name: &String| suites.is_empty() || suites.contains(&METRICS[name].suite);
        if let Some(name) = only.iter().find(|name| !is_in_suites(name)) {
            bail!(UsageError(format!("--only names {name}, but --suite leaves its suite out")));
        }
        Ok(Self { profile, suites, only, left_out: &[] })
    }

    /// These metrics of the profile are then run only where `only` names them.
    pub fn without(self, left_out: &'a [&'a str]) -> Self {
        Self { left_out, ..self }
    }

    pub fn steps(&self, name: SuiteName, suite: &dyn Suite) -> Vec<Step> {
        if !self.suites.is_empty() && !self.suites.contains(&name) {
            return Vec::new();
        }
        if self.only.is_empty() {
            let mut steps = suite.plan(self.profile);
            steps.retain(|step| !self.left_out.contains(&step.series.metric.as_str()));
            return steps;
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
    use trustbench_tls::peer::PeerSuite;

    use super::*;
    use crate::args::Setup;
    use crate::suites::Suites;

    /// These depend on the host or on the user's own quote, so no profile sweeps them.
    const NOT_SWEPT: [&str; 3] = ["vector", "attester", "bank"];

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
                assert_eq!((metric.suite, metric.retired), (suite, false), "{series}");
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
        for (metric, entry) in METRICS.iter().filter(|(_, entry)| !entry.retired) {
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
