//! What a host can run.

use anyhow::Result;
use console::style;
use trustbench_measure::Finding;

use super::layout::paragraph;
use super::{Format, export};

pub fn render(findings: &[Finding], format: Format) -> Result<String> {
    match format {
        Format::Table => Ok(text(findings)),
        Format::Json => export::json(&findings),
        Format::Csv => export::csv(&["subject", "ready", "detail", "remedy"], findings),
    }
}

fn text(findings: &[Finding]) -> String {
    let width = findings.iter().map(|finding| finding.subject.len()).max().unwrap_or(0);
    let mut text = String::new();
    for Finding { subject, ready, detail, remedy } in findings {
        let mark = if *ready { style("ok").green() } else { style("no").yellow() };
        text += &paragraph(&format!("{mark}  {subject:<width$}  "), detail);
        if let Some(remedy) = remedy {
            text += &paragraph(&format!("    {:width$}  Fix: ", ""), remedy);
        }
    }
    text
}
