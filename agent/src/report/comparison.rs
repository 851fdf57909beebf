//! Two results, side by side.

use anyhow::Result;
use console::style;

use super::layout::{field, heading, paragraph, table};
use super::run::describe_run;
use super::units::{label, latency, number};
use super::{Format, export, stalls};
use crate::catalog::Statistic;
use crate::comparison::{Change, Comparison, FactChange, Verdict};
use crate::payload::RunContext;

const CSV_COLUMNS: [&str; 8] =
    ["metric", "params", "statistic", "before_ms", "after_ms", "ratio", "p_value", "verdict"];

pub fn render(comparison: &Comparison, runs: [&RunContext; 2], format: Format) -> Result<String> {
    match format {
        Format::Table => Ok(text(comparison, runs)),
        Format::Json => export::json(comparison),
        Format::Csv => export::csv(&CSV_COLUMNS, &comparison.series),
    }
}

fn text(comparison: &Comparison, [before, after]: [&RunContext; 2]) -> String {
    let mut sections = vec![overview("Before", before) + &overview("After", after)];
    sections.push(match comparison.facts.as_slice() {
        [] => "No recorded fact about the host, TPM or agent differs.\n".to_owned(),
        facts => heading("What differs") + &facts.iter().map(fact).collect::<String>(),
    });
    let rows: Vec<_> = comparison.series.iter().filter_map(row).collect();
    if !rows.is_empty() {
        sections.push(table(&["Series", "before", "after", "ratio", "p", "verdict"], &rows));
    }
    let labels = |verdict| {
        let changes = comparison.series.iter().filter(|change| change.verdict == verdict);
        changes.map(|change| label(&change.series)).collect::<Vec<_>>()
    };
    for (verdict, when) in [(Verdict::OnlyBefore, "before"), (Verdict::OnlyAfter, "after")] {
        let labels = labels(verdict);
        if !labels.is_empty() {
            let title = heading(&format!("Measured only {when}"));
            sections.push(title + &paragraph("  ", &labels.join(", ")));
        }
    }
    sections.extend(stalls::compared(&comparison.stalls));
    let count = |verdict| labels(verdict).len();
    let conclusion = format!(
        "{} slower, {} faster, {} the same, {} unclear. A change counts if it is over {}% and p, \
         corrected for the number of series, is under 0.05. Noise between runs can be \
         larger than within one, so confirm a change with another pair.",
        count(Verdict::Slower),
        count(Verdict::Faster),
        count(Verdict::Same) + count(Verdict::Tie),
        count(Verdict::Unclear) + count(Verdict::TooFewSamples),
        comparison.threshold_percent,
    );
    let nothing = "No series was measured in both results.";
    sections.push(paragraph("", if rows.is_empty() { nothing } else { &conclusion }));
    sections.join("\n")
}

fn overview(title: &str, run: &RunContext) -> String {
    let warnings =
        run.warnings.iter().map(|warning| field("", &format!("Warning: {}", warning.message)));
    field(title, &describe_run(run)) + &warnings.collect::<String>()
}

fn fact(FactChange { fact, before, after }: &FactChange) -> String {
    let [before, after] = [before, after].map(|value| value.as_deref().unwrap_or("(none)"));
    paragraph(&format!("  {fact:.60}: "), &format!("{before} → {after}"))
}

fn row(change: &Change) -> Option<Vec<String>> {
    let verdict = match change.verdict {
        Verdict::Slower => style("slower").red(),
        Verdict::Faster => style("faster").green(),
        Verdict::Same => style("same"),
        Verdict::Tie => style("tie (polling)"),
        Verdict::Unclear => style("unclear").yellow(),
        Verdict::TooFewSamples => style("too few").yellow(),
        Verdict::OnlyBefore | Verdict::OnlyAfter => return None,
    };
    let p_value =
        change.p_value.map(|p| if p < 0.001 { "<0.001".into() } else { format!("{p:.3}") });
    let statistic = match change.statistic {
        Statistic::Median => "",
        Statistic::P5 => " (p5)",
        Statistic::Rate => " (1/rate)",
    };
    Some(vec![
        label(&change.series) + statistic,
        latency(change.before_ms?),
        latency(change.after_ms?),
        format!("{}×", number(change.ratio?)),
        p_value.unwrap_or_default(),
        verdict.to_string(),
    ])
}
