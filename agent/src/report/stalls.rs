//! Stalls in a result, and in two results.

use super::layout::{field, heading, paragraph, table};
use crate::PROGRAM;
use crate::comparison::StallChange;
use crate::stalls::{SeriesStalls, Stalls};
use crate::units::{label, latency};

/// Such as "no stalls" or "2 stalls, the longest 871 ms".
pub fn tally(count: usize, longest_ms: Option<f64>) -> String {
    match (count, longest_ms.map(latency)) {
        (_, None) => "no stalls".to_owned(),
        (1, Some(longest)) => format!("1 stall, of {longest}"),
        (_, Some(longest)) => format!("{count} stalls, the longest {longest}"),
    }
}

/// Only a result that has stalls gets a section for them.
pub fn section(stalls: &Stalls) -> Option<String> {
    let row = |each: &SeriesStalls| {
        let (longest, usual) = (latency(each.longest_ms), latency(each.usual_ms));
        vec![label(&each.series), each.count.to_string(), longest, usual]
    };
    let rows: Vec<_> = stalls.series.iter().map(row).collect();
    let note = format!(
        "{}. A stall is one command that took far longer than usual. To see how often they come, \
         run `{PROGRAM} watch`.",
        tally(stalls.count, Some(stalls.longest_ms?))
    );
    Some(table(&["Stalls", "count", "longest", "usual"], &rows) + &paragraph("  ", &note))
}

/// Nothing where neither side timed a TPM command.
pub fn compared(StallChange { before, after }: &StallChange) -> Option<String> {
    before.as_ref().or(after.as_ref())?;
    Some(heading("Stalls") + &field("  Before", &side(before)) + &field("  After", &side(after)))
}

/// The same as a sentence, where either side stalled.
pub fn in_a_line(StallChange { before, after }: &StallChange) -> Option<String> {
    let has_stalled = before.iter().chain(after).any(|stalls| stalls.count > 0);
    has_stalled.then(|| format!("Before: {}. After: {}.", side(before), side(after)))
}

fn side(stalls: &Option<Stalls>) -> String {
    stalls.as_ref().map_or("no TPM command was timed".to_owned(), |s| tally(s.count, s.longest_ms))
}
