//! The few lines that end a result.

use super::Format;
use super::layout::{field, heading, paragraph};
use crate::payload::Payload;
use crate::verdict::{Words, conclude};

/// Nothing but a table ends in sentences. JSON holds the same as a member.
pub fn offline(payload: &Payload, format: Format) -> String {
    if format != Format::Table {
        return String::new();
    }
    let conclusion = conclude(payload);
    let basis = format!("Published figures and advisories as of {}.", conclusion.references_dated);
    let mut text = lines("", &conclusion.words, None);
    text.extend(conclusion.platform.map(|_| field("Basis", &basis)));
    text
}

/// Leaves out the lines that were `shown` a moment ago.
pub fn from_server(words: &Words, shown: Option<&Words>) -> String {
    lines("The server's verdict: ", words, shown)
}

fn lines(lead: &str, words: &Words, shown: Option<&Words>) -> String {
    let new = words.lines.iter().filter(|line| !shown.is_some_and(|all| all.lines.contains(line)));
    let headline = heading(paragraph("", &format!("{lead}{}", words.headline)).trim_end());
    format!("\n{headline}{}", new.map(|line| field(&line.topic, &line.text)).collect::<String>())
}
