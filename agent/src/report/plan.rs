//! What a run is about to measure.

use std::collections::BTreeSet;
use std::time::Duration;

use trustbench_measure::Profile;

use super::layout::{field, paragraph};
use crate::catalog::needs_tpm;
use crate::experiment::Experiment;
use crate::plan::{Plan, Planned};
use crate::units::{size, wall_time};

pub fn render(plan: &Plan, profile: Profile, experiment: &Experiment) -> String {
    let count = plan.steps().count();
    let length = match experiment.samples {
        Some(1) => "1 sample each".to_owned(),
        Some(samples) => format!("{samples} samples each"),
        None => format!("each as long as in the {} profile", profile.name()),
    };
    let mut text = field("Plan", &format!("{count} series, {length}"));
    text += &grids(plan, experiment);
    text += &field("Estimate", &estimate(plan, experiment));
    let why = "the profile does not measure them in this way";
    match plan.steps().filter(|each| each.is_custom).count() {
        0 => text,
        custom if custom == count => text + &field("Ranking", &format!("none: {why}")),
        custom => text + &field("Ranking", &format!("all but {custom} series: {why}")),
    }
}

/// A line for each grid, with the metrics that share it.
fn grids(plan: &Plan, experiment: &Experiment) -> String {
    let all = || plan.steps().map(|each| &each.step.series);
    let grid_of = |metric: &str| {
        let lists = experiment.lists().into_iter().filter_map(|(name, _)| {
            let own = all().filter(|series| series.metric == metric);
            let values: BTreeSet<_> = own.filter_map(|series| series.number(name)).collect();
            let spell =
                |value: u64| if name == "concurrency" { value.to_string() } else { size(value) };
            let values: Vec<_> = values.into_iter().map(spell).collect();
            (!values.is_empty()).then(|| format!("{name} {}", values.join(", ")))
        });
        lists.collect::<Vec<_>>().join(" × ")
    };
    let metrics: BTreeSet<_> = all().map(|series| series.metric.as_str()).collect();
    let varied: Vec<_> = (metrics.into_iter().filter(|metric| experiment.varies(metric)))
        .map(|metric| (metric, grid_of(metric)))
        .collect();
    let line = |group: &[(&str, String)]| {
        let metrics: Vec<_> = group.iter().map(|(metric, _)| *metric).collect();
        paragraph(&" ".repeat(11), &format!("{}: {}", metrics.join(", "), group[0].1))
    };
    varied.chunk_by(|a, b| a.1 == b.1).map(line).collect()
}

fn estimate(plan: &Plan, experiment: &Experiment) -> String {
    let expected: Duration = plan.steps().map(Planned::expected_time).sum();
    let has_tpm = plan.steps().any(|each| needs_tpm(&each.step.series));
    let basis = match (has_tpm, experiment.samples) {
        (false, _) => "on an idle machine",
        (true, None) => "or less with a fast TPM",
        (true, Some(_)) => "with a typical TPM; chips differ tenfold either way",
    };
    let about = format!("about {} {basis}", wall_time(expected.max(Duration::from_secs(1))));
    match experiment.budget {
        Some(budget) if budget < expected => {
            format!("{about}, which --budget cuts to {}", wall_time(budget))
        }
        Some(budget) => format!("{about}, and --budget ends it by {}", wall_time(budget)),
        None => about,
    }
}
