//! One result, as tables for a paper or a pull request.

use super::columns::{Column, by_suite, legend, suite_rows};
use super::document::Block;
use super::run::{describe_host, describe_run, describe_tpm};
use crate::payload::RunContext;
use crate::summary::Summary;
use crate::units::label;

/// A page is narrow, and a paper wants the uncertainty of each figure.
const COLUMNS: &[Column] = {
    use Column::*;
    &[P5, Median, Interval, Count, Rate, TimeAdded, ThroughputLost, TimesBaseline]
};

pub fn blocks(context: &RunContext, summaries: &[Summary]) -> Vec<Block> {
    let mut blocks = vec![Block::List(conditions(context))];
    for (suite, members) in by_suite(summaries, |summary| &summary.series) {
        let title =
            context.label.as_ref().map_or(suite.to_owned(), |label| format!("{suite}: {label}"));
        let (header, rows) = suite_rows(&title, &members, COLUMNS);
        blocks.push(Block::table(&header, rows));
    }
    let measured = summaries.iter().filter(|each| each.figures.is_some());
    blocks.push(Block::List(legend(measured).collect()));
    blocks.push(Block::List(summaries.iter().filter_map(without_samples).collect()));
    blocks
}

fn conditions(context: &RunContext) -> Vec<String> {
    let mut lines = vec![
        format!("Run: {}", describe_run(context)),
        format!("Host: {}", describe_host(&context.host.facts)),
    ];
    lines.extend(describe_tpm(context).map(|tpm| format!("TPM: {tpm}")));
    lines.extend(context.warnings.iter().map(|warning| format!("Warning: {}", warning.message)));
    lines
}

fn without_samples(Summary { series, reason, figures, .. }: &Summary) -> Option<String> {
    let reason = reason.as_deref().unwrap_or("no reason given");
    figures.is_none().then(|| format!("Not measured: {} ({reason})", label(series)))
}
