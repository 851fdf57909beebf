//! What changed between two results, or two groups of them.

use anyhow::Result;
use console::style;

use super::document::{self, Block};
use super::layout::{field, heading, paragraph, table};
use super::run::describe_run;
use super::{Format, export, stalls};
use crate::comparison::{Change, Comparison, FactChange, Verdict};
use crate::result_file::ResultFile;
use crate::units::{label, latency, number, statistic_mark};

#[rustfmt::skip]
const CSV_COLUMNS: [&str; 10] = [
    "metric", "params", "statistic", "before_ms", "after_ms", "ratio", "p_value", "verdict",
    "runs_before", "runs_after",
];
const HEADER: [&str; 6] = ["Series", "before", "after", "ratio", "p", "verdict"];
const SIDES: [&str; 2] = ["Before", "After"];

/// A gate's report also says whether it passed.
pub fn render(
    comparison: &Comparison,
    sides: [&[ResultFile]; 2],
    is_gate: bool,
    format: Format,
) -> Result<String> {
    let outcome = is_gate.then(|| outcome(comparison));
    match format {
        Format::Table => Ok(text(comparison, sides, outcome)),
        Format::Json => export::json(comparison),
        Format::Csv => export::csv(&CSV_COLUMNS, &comparison.series),
        Format::Markdown | Format::Latex => {
            Ok(document::render(&blocks(comparison, sides, outcome), format))
        }
    }
}

/// Whether the gate passed, and why.
pub fn outcome(comparison: &Comparison) -> String {
    let slower = count(comparison, &[Verdict::Slower]);
    let broken = count(comparison, &[Verdict::OnlyBefore, Verdict::Intermittent]);
    let faults = [(slower, "slower"), (broken, "failing or missing")];
    let faults = faults.iter().filter(|(count, _)| *count > 0);
    let faults: Vec<_> = faults.map(|(count, fault)| format!("{count} series {fault}")).collect();
    let may_be_slower = |change: &&Change| {
        matches!(change.verdict, Verdict::Unclear | Verdict::TooFewSamples)
            && change.ratio > Some(1.0)
    };
    let doubtful = comparison.series.iter().filter(may_be_slower).count();
    let is_compared = comparison.series.iter().any(|change| change.ratio.is_some());
    let outcome = match (comparison.has_regressed, is_compared) {
        (true, _) => format!("Gate failed: {}.", faults.join(", ")),
        (false, true) if doubtful == 0 => "Gate passed: no series is clearly slower.".to_owned(),
        (false, true) => format!(
            "Gate passed: no series is clearly slower, though noise could hide it in {doubtful}."
        ),
        (false, false) => "Gate passed, but no series could be compared.".to_owned(),
    };
    match comparison.sees_run_to_run_noise || !is_compared {
        true => outcome,
        false => outcome + " With one run a side, it cannot see run-to-run noise.",
    }
}

fn text(comparison: &Comparison, sides: [&[ResultFile]; 2], outcome: Option<String>) -> String {
    let overview = |(title, side): (&str, _)| {
        let titles = [title].into_iter().chain(std::iter::repeat(""));
        titles.zip(describe(side)).map(|(title, line)| field(title, &line)).collect::<String>()
    };
    let mut sections = vec![SIDES.into_iter().zip(sides).map(overview).collect()];
    let fact =
        |change: &FactChange| paragraph(&format!("  {:.60}: ", change.fact), &values(change));
    sections.push(match comparison.facts.as_slice() {
        [] => "No recorded fact about the host, TPM or agent differs.\n".to_owned(),
        facts => heading("What differs") + &facts.iter().map(fact).collect::<String>(),
    });
    let rows: Vec<_> = comparison.series.iter().filter_map(row).collect();
    if !rows.is_empty() {
        sections.push(table(&HEADER, &rows));
    }
    for (title, labels) in one_sided(comparison) {
        sections.push(heading(title) + &paragraph("  ", &labels));
    }
    sections.extend(stalls::compared(&comparison.stalls));
    sections.push(paragraph("", &conclusion(comparison)));
    sections.extend(outcome.map(|outcome| paragraph("", &outcome)));
    sections.join("\n")
}

/// The answer comes first, and regressions head the table, because a reviewer reads no further.
fn blocks(
    comparison: &Comparison,
    sides: [&[ResultFile]; 2],
    outcome: Option<String>,
) -> Vec<Block> {
    let mut changes: Vec<_> = comparison.series.iter().collect();
    changes.sort_by_key(|change| !change.verdict.is_regression());
    let missing = one_sided(comparison).map(|(title, labels)| format!("{title}: {labels}"));
    let facts = comparison
        .facts
        .iter()
        .map(|change| format!("Differs in {}: {}", change.fact, values(change)));
    let runs = (SIDES.into_iter().zip(sides)).flat_map(|(title, side)| {
        describe(side).into_iter().map(move |line| format!("{title}: {line}"))
    });
    vec![
        Block::Headline(outcome.unwrap_or_default()),
        Block::Note(conclusion(comparison)),
        Block::List(missing.collect()),
        Block::table(&HEADER, changes.into_iter().filter_map(row).collect()),
        Block::Note(stalls::in_a_line(&comparison.stalls).unwrap_or_default()),
        Block::List(facts.chain(runs).collect()),
    ]
}

/// A line for each run, and then for each kind of warning that any of them has.
fn describe(side: &[ResultFile]) -> Vec<String> {
    let runs = || side.iter().map(|file| &file.payload.context);
    let mut seen = std::collections::BTreeSet::new();
    let warnings =
        runs().flat_map(|run| &run.warnings).filter(|warning| seen.insert(&warning.code));
    runs()
        .map(describe_run)
        .chain(warnings.map(|each| format!("Warning: {}", each.message)))
        .collect()
}

fn one_sided(comparison: &Comparison) -> impl Iterator<Item = (&'static str, String)> {
    let titles = [
        (Verdict::OnlyBefore, "Measured only before"),
        (Verdict::OnlyAfter, "Measured only after"),
    ];
    titles.into_iter().filter_map(|(verdict, title)| {
        let changes = comparison.series.iter().filter(|change| change.verdict == verdict);
        let labels: Vec<_> = changes.map(|change| label(&change.series)).collect();
        (!labels.is_empty()).then(|| (title, labels.join(", ")))
    })
}

fn conclusion(comparison: &Comparison) -> String {
    if comparison.series.iter().all(|change| change.ratio.is_none()) {
        return "No series was measured in both results.".to_owned();
    }
    let intermittent = match count(comparison, &[Verdict::Intermittent]) {
        0 => String::new(),
        count => format!(", {count} failing or missing in some later runs"),
    };
    let noise = match comparison.sees_run_to_run_noise {
        true => "p is judged by the spread between runs; more runs settle what is unclear.",
        false => {
            "One run a side cannot show run-to-run noise, which can be larger than that within a \
             run, so confirm a change with more runs (--before, --after)."
        }
    };
    format!(
        "{} slower, {} faster, {} the same, {} unclear{intermittent}. A change counts if it is \
         over {}% and p, corrected for the number of series, is under 0.05. {noise}",
        count(comparison, &[Verdict::Slower]),
        count(comparison, &[Verdict::Faster]),
        count(comparison, &[Verdict::Same, Verdict::Tie]),
        count(comparison, &[Verdict::Unclear, Verdict::TooFewSamples]),
        comparison.threshold_percent,
    )
}

fn count(comparison: &Comparison, verdicts: &[Verdict]) -> usize {
    comparison.series.iter().filter(|change| verdicts.contains(&change.verdict)).count()
}

fn values(FactChange { before, after, .. }: &FactChange) -> String {
    let [before, after] = [before, after].map(|value| value.as_deref().unwrap_or("(none)"));
    format!("{before} → {after}")
}

fn row(change: &Change) -> Option<Vec<String>> {
    let verdict = match change.verdict {
        Verdict::Slower => style("slower").red(),
        Verdict::Faster => style("faster").green(),
        Verdict::Same => style("same"),
        Verdict::Tie => style("tie (polling)"),
        Verdict::Unclear => style("unclear").yellow(),
        Verdict::TooFewSamples => style("too few").yellow(),
        Verdict::Intermittent => style("intermittent").red(),
        Verdict::OnlyBefore | Verdict::OnlyAfter => return None,
    };
    let p_value =
        change.p_value.map(|p| if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") });
    Some(vec![
        label(&change.series) + statistic_mark(change.statistic),
        latency(change.before_ms?),
        latency(change.after_ms?),
        format!("{}×", number(change.ratio?)),
        p_value.unwrap_or_default(),
        verdict.to_string(),
    ])
}
