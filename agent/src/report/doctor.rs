//! What a host can run.

use anyhow::Result;
use console::style;
use trustbench_measure::Finding;

use super::document::{self, Block};
use super::layout::paragraph;
use super::{Format, export};

pub fn render(findings: &[Finding], format: Format) -> Result<String> {
    match format {
        Format::Table => Ok(text(findings)),
        Format::Markdown | Format::Latex => {
            let row = |Finding { subject, ready, detail, remedy }: &Finding| {
                let ready = if *ready { "ok" } else { "no" };
                vec![
                    subject.clone(),
                    ready.into(),
                    detail.clone(),
                    remedy.clone().unwrap_or_default(),
                ]
            };
            let table = Block::table(
                &["Subject", "ready", "detail", "remedy"],
                findings.iter().map(row).collect(),
            );
            Ok(document::render(&[table], format))
        }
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
