//! JSON and CSV.

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

pub fn json(value: &impl Serialize) -> Result<String> {
    Ok(serde_json::to_string_pretty(value)? + "\n")
}

/// A row for each record, with the members that `columns` names as JSON would have them.
pub fn csv(columns: &[&str], records: impl IntoIterator<Item = impl Serialize>) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(columns)?;
    for record in records {
        let record = serde_json::to_value(record)?;
        writer.write_record(columns.iter().map(|column| cell(&record[column])))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => not_a_formula(text),
        Value::Object(members) => {
            let pairs = members.iter().map(|(name, value)| format!("{name}={}", cell(value)));
            not_a_formula(&pairs.collect::<Vec<_>>().join(" "))
        }
        value => value.to_string(),
    }
}

/// Where the list separator is a semicolon, a spreadsheet starts a cell after each of those too.
fn not_a_formula(text: &str) -> String {
    let guard = |part: &str| {
        let is_formula = part.trim_start_matches([' ', '"']).starts_with(['=', '+', '-', '@']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    text.split_inclusive(';').map(guard).collect()
}
