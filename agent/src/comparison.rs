//! What changed between two results, or between two groups of them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use statrs::statistics::Statistics;
use trustbench_measure::{Measurement, Series, Status};

use crate::catalog::{self, Statistic};
use crate::method::{ranked_ms, within_polling_gap};
use crate::payload;
use crate::result_file::ResultFile;
use crate::significance::{Difference, adjust_for_many_tests, difference};
use crate::spread::Spread;
use crate::stalls::{self, Stalls};
use crate::summary::by_series;

/// The chance of any false alarm in a whole comparison.
const ALPHA: f64 = 0.05;

/// These differ between any two runs, or have a place of their own in the report.
const NOT_COMPARED: &[&str] =
    &["started_at", "finished_at", "nonce", "label", "host.load", "warnings."];

#[derive(Serialize)]
pub struct Comparison {
    pub threshold_percent: f64,
    /// False where some series had only one run a side.
    pub sees_run_to_run_noise: bool,
    /// A series is slower, or worked before and does not now.
    pub has_regressed: bool,
    pub facts: Vec<FactChange>,
    pub series: Vec<Change>,
    pub stalls: StallChange,
}

#[derive(Serialize)]
pub struct StallChange {
    pub before: Option<Stalls>,
    pub after: Option<Stalls>,
}

#[derive(Serialize)]
pub struct FactChange {
    pub fact: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

#[derive(Serialize)]
pub struct Change {
    #[serde(flatten)]
    pub series: Series,
    pub statistic: Statistic,
    pub before_ms: Option<f64>,
    pub after_ms: Option<f64>,
    pub ratio: Option<f64>,
    /// Corrected for the number of series tested.
    pub p_value: Option<f64>,
    pub verdict: Verdict,
    /// How many runs have samples of it.
    pub runs_before: usize,
    pub runs_after: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Slower,
    Faster,
    /// Too small to matter.
    Same,
    /// Large enough to matter, but within what a TPM driver's polling adds.
    Tie,
    /// Large enough to matter, but noise could explain it.
    Unclear,
    TooFewSamples,
    /// Every earlier run has samples of it, and only some of the later ones.
    Intermittent,
    OnlyBefore,
    OnlyAfter,
}

impl Verdict {
    pub fn is_regression(self) -> bool {
        matches!(self, Self::Slower | Self::Intermittent | Self::OnlyBefore)
    }
}

impl Comparison {
    pub fn new(sides: [&[ResultFile]; 2], threshold_percent: f64) -> Result<Self> {
        let is_polled = sides.into_iter().flatten().all(|file| {
            file.payload.context.tpm_text("transport").is_some_and(|name| name != "socket")
        });
        let rules = Rules { factor: 1.0 + threshold_percent / 100.0, is_polled };
        let series = changes(sides, &rules);
        let [before, after] =
            sides.map(|side| stalls::find(side.iter().flat_map(|file| &file.payload.measurements)));
        Ok(Self {
            stalls: StallChange { before, after },
            threshold_percent,
            sees_run_to_run_noise: sides.iter().any(|side| side.len() > 1)
                && series.iter().all(|each| (each.runs_before, each.runs_after) != (1, 1)),
            has_regressed: series.iter().any(|each| each.verdict.is_regression()),
            facts: changed_facts(&facts_of(sides[0])?, &facts_of(sides[1])?),
            series,
        })
    }
}

struct Rules {
    factor: f64,
    is_polled: bool,
}

/// One series in the runs that have samples of it.
struct Observed<'a> {
    series: Series,
    before: Vec<&'a Measurement>,
    after: Vec<&'a Measurement>,
    is_intermittent: bool,
    spread: Option<Spread>,
}

fn changes(sides: [&[ResultFile]; 2], rules: &Rules) -> Vec<Change> {
    let all = observe(sides);
    let tested = |each: &Observed| match &each.spread {
        Some(spread) => spread.difference(all.iter().filter_map(|other| other.spread.as_ref())),
        None => difference(&each.before.first()?.samples_ns, &each.after.first()?.samples_ns),
    };
    let mut changes: Vec<_> =
        all.iter().filter_map(|each| change(each, tested(each), rules)).collect();
    adjust_for_many_tests(
        changes.iter_mut().filter_map(|change| change.p_value.as_mut()).collect(),
    );
    for change in &mut changes {
        let is_claimed = matches!(change.verdict, Verdict::Slower | Verdict::Faster);
        if is_claimed && change.p_value.is_some_and(|p_value| p_value >= ALPHA) {
            change.verdict = Verdict::Unclear;
        }
    }
    changes
}

/// Every series, in the order in which the files first name it.
fn observe<'a>(sides: [&'a [ResultFile]; 2]) -> Vec<Observed<'a>> {
    let runs: [Vec<_>; 2] =
        sides.map(|side| side.iter().map(|file| by_series(&file.payload.measurements)).collect());
    let observed = |series: Series| {
        let [before, after]: [Vec<&'a Measurement>; 2] = runs.each_ref().map(|side| {
            let found = side.iter().filter_map(|run| run.get(&series).copied());
            found.filter(|measurement| measurement.status == Status::Ok).collect()
        });
        let is_intermittent = before.len() == sides[0].len() && after.len() < sides[1].len();
        Observed { spread: Spread::new([&before, &after]), series, before, after, is_intermittent }
    };
    let mut seen = BTreeSet::new();
    (sides.into_iter().flatten().flat_map(|file| &file.payload.measurements))
        .map(|measurement| catalog::with_defaults(&measurement.series))
        .filter(|series| seen.insert(series.clone()))
        .map(observed)
        .collect()
}

/// Judges size alone. Significance follows once every series has been tested.
fn change(observed: &Observed, tested: Option<Difference>, rules: &Rules) -> Option<Change> {
    let Observed { series, before, after, .. } = observed;
    let (before_ms, after_ms) = (typical_ms(before), typical_ms(after));
    let is_polled = rules.is_polled && catalog::needs_tpm(series);
    let direction = |ratio: f64| match ratio {
        ratio if ratio > rules.factor => Verdict::Slower,
        ratio if ratio < 1.0 / rules.factor => Verdict::Faster,
        _ => Verdict::Same,
    };
    let verdict = match (before_ms, after_ms, &tested) {
        (None, None, _) => return None,
        (Some(_), None, _) => Verdict::OnlyBefore,
        (None, Some(_), _) => Verdict::OnlyAfter,
        _ if observed.is_intermittent => Verdict::Intermittent,
        (.., None) => Verdict::TooFewSamples,
        (Some(before), Some(after), Some(tested)) => match direction(after / before) {
            Verdict::Same => Verdict::Same,
            _ if is_polled && within_polling_gap(before, after) => Verdict::Tie,
            // A median can jump a polling step when a few samples move, so the mean must agree.
            verdict if verdict == direction(tested.ratio) => verdict,
            _ => Verdict::Unclear,
        },
    };
    Some(Change {
        series: series.clone(),
        statistic: Statistic::of(&series.metric),
        before_ms,
        after_ms,
        ratio: before_ms.zip(after_ms).map(|(before, after)| after / before),
        p_value: tested.map(|tested| tested.p_value),
        verdict,
        runs_before: before.len(),
        runs_after: after.len(),
    })
}

fn typical_ms(runs: &[&Measurement]) -> Option<f64> {
    match runs {
        [] => None,
        [only] => ranked_ms(only),
        runs => Some(runs.iter().filter_map(|run| ranked_ms(run)).geometric_mean()),
    }
}

/// Each fact with all the values that a side's runs give it.
fn facts_of(side: &[ResultFile]) -> Result<BTreeMap<String, String>> {
    let mut facts = BTreeMap::<_, BTreeSet<_>>::new();
    for file in side {
        for (name, value) in payload::facts(&file.envelope.payload)? {
            facts.entry(name).or_default().insert(value);
        }
    }
    let joined = |(name, values): (_, BTreeSet<_>)| (name, Vec::from_iter(values).join(" or "));
    Ok(facts.into_iter().map(joined).collect())
}

fn changed_facts(
    before: &BTreeMap<String, String>,
    after: &BTreeMap<String, String>,
) -> Vec<FactChange> {
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    names
        .into_iter()
        .filter(|name| !NOT_COMPARED.iter().any(|prefix| name.starts_with(prefix)))
        .map(|name| FactChange {
            fact: name.clone(),
            before: before.get(name).cloned(),
            after: after.get(name).cloned(),
        })
        .filter(|change| change.before != change.after)
        .collect()
}
