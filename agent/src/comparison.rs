//! What changed between two results.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use trustbench_measure::{Measurement, Series};

use crate::catalog::{self, Statistic};
use crate::method::{ranked_ms, within_polling_gap};
use crate::payload;
use crate::result_file::ResultFile;
use crate::significance::{adjust_for_many_tests, difference};
use crate::stalls::{self, Stalls};
use crate::summary::by_series;

/// The chance of any false alarm in a whole comparison.
const ALPHA: f64 = 0.05;

/// These differ between any two runs, or have a place of their own in the report.
const NOT_COMPARED: [&str; 5] = ["started_at", "finished_at", "nonce", "host.load", "warnings."];

#[derive(Serialize)]
pub struct Comparison {
    pub threshold_percent: f64,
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
    OnlyBefore,
    OnlyAfter,
}

impl Comparison {
    pub fn new(before: &ResultFile, after: &ResultFile, threshold_percent: f64) -> Result<Self> {
        let is_polled = [before, after].iter().all(|file| {
            file.payload.context.tpm_text("transport").is_some_and(|name| name != "socket")
        });
        let rules = Rules { factor: 1.0 + threshold_percent / 100.0, is_polled };
        let facts = changed_facts(
            &payload::facts(&before.envelope.payload)?,
            &payload::facts(&after.envelope.payload)?,
        );
        let series = changes(&before.payload.measurements, &after.payload.measurements, &rules);
        let stalls = StallChange {
            before: stalls::find(&before.payload.measurements),
            after: stalls::find(&after.payload.measurements),
        };
        Ok(Self { threshold_percent, facts, series, stalls })
    }
}

struct Rules {
    factor: f64,
    is_polled: bool,
}

fn changes(before: &[Measurement], after: &[Measurement], rules: &Rules) -> Vec<Change> {
    let (old, new) = (by_series(before), by_series(after));
    let mut seen = BTreeSet::new();
    let mut changes: Vec<_> = (before.iter().chain(after))
        .map(|measurement| catalog::with_defaults(&measurement.series))
        .filter(|series| seen.insert(series.clone()))
        .filter_map(|series| {
            change(old.get(&series).copied(), new.get(&series).copied(), series, rules)
        })
        .collect();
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

/// Judges size alone. Significance follows once every series has been tested.
fn change(
    before: Option<&Measurement>,
    after: Option<&Measurement>,
    series: Series,
    rules: &Rules,
) -> Option<Change> {
    let (before_ms, after_ms) = (before.and_then(ranked_ms), after.and_then(ranked_ms));
    let ratio = before_ms.zip(after_ms).map(|(before, after)| after / before);
    let tested = ratio.and_then(|_| difference(&before?.samples_ns, &after?.samples_ns));
    let is_polled = rules.is_polled && catalog::needs_tpm(&series);
    let direction = |ratio: f64| match ratio {
        ratio if ratio > rules.factor => Verdict::Slower,
        ratio if ratio < 1.0 / rules.factor => Verdict::Faster,
        _ => Verdict::Same,
    };
    let verdict = match (before_ms, after_ms, &tested) {
        (None, None, _) => return None,
        (Some(_), None, _) => Verdict::OnlyBefore,
        (None, Some(_), _) => Verdict::OnlyAfter,
        (.., None) => Verdict::TooFewSamples,
        (Some(before), Some(after), Some(tested)) => match direction(after / before) {
            Verdict::Same => Verdict::Same,
            _ if is_polled && within_polling_gap(before, after) => Verdict::Tie,
            // A median can jump a polling step when a few samples move, so the mean must agree.
            verdict if verdict == direction(tested.ratio) => verdict,
            _ => Verdict::Unclear,
        },
    };
    let (statistic, p_value) = (Statistic::of(&series.metric), tested.map(|tested| tested.p_value));
    Some(Change { series, statistic, before_ms, after_ms, ratio, p_value, verdict })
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
