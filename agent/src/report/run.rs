//! One result.

use std::collections::BTreeMap;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;
use trustbench_measure::{Status, Warning};

use super::columns::{Column, by_suite, legend, suite_rows};
use super::layout::{field, heading, narrowed_table, paragraph};
use super::{Format, document, export, paper};
use crate::host::Host;
use crate::payload::{Payload, RunContext};
use crate::stalls::{self, Stalls};
use crate::summary::{Summary, summarise};
use crate::units::{label, wall_time};
use crate::verdict::{Conclusion, conclude};

#[rustfmt::skip]
pub(super) const CSV_COLUMNS: &[&str] = &[
    "metric", "params", "status", "n", "failures", "retries", "median_ms", "mean_ms", "min_ms",
    "p5_ms", "p95_ms", "p99_ms", "max_ms", "ops_per_s", "bytes_per_s", "cpu_ms_per_mib",
    "wire_bytes_per_byte", "times_baseline", "reason", "stdev_ms", "median_ci_low_ms",
    "median_ci_high_ms", "time_added_percent", "throughput_lost_percent", "custom",
];

pub fn render(payload: &Payload, format: Format) -> Result<String> {
    #[derive(Serialize)]
    struct Summarised<'a> {
        #[serde(flatten)]
        context: &'a RunContext,
        measurements: Vec<Summary>,
        stalls: Option<Stalls>,
        conclusion: Conclusion,
    }

    let (context, measurements) = (&payload.context, summarise(&payload.measurements));
    let stalls = stalls::find(&payload.measurements);
    match format {
        Format::Table => Ok(text(context, &measurements, stalls.as_ref())),
        Format::Json => export::json(&Summarised {
            context,
            measurements,
            stalls,
            conclusion: conclude(payload),
        }),
        Format::Csv => export::csv(CSV_COLUMNS, &measurements),
        Format::Markdown | Format::Latex => {
            Ok(document::render(&paper::blocks(context, &measurements), format))
        }
    }
}

pub fn describe_host(host: &Host) -> String {
    let place = host.hypervisor.as_deref().unwrap_or("an unknown hypervisor");
    let parts = [
        Some(host.cpu.brand.clone()),
        host.cpu
            .threads
            .map(|count| format!("{count} thread{}", if count == 1 { "" } else { "s" })),
        host.os.as_ref().zip(host.kernel.as_ref()).map(|(os, kernel)| format!("{os} {kernel}")),
        host.guest.then(|| format!("guest of {place}")),
        host.paravisor.as_ref().map(|kind| format!("confidential ({})", kind.to_uppercase())),
        host.instance_type.clone(),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

pub fn describe_tpm(context: &RunContext) -> Option<String> {
    context.tpm.as_ref()?;
    let fact = |name| context.tpm_text(name).unwrap_or("unknown");
    let route = match fact("transport") {
        "device" => "through the kernel device",
        "resource-manager" => "through the kernel's resource manager",
        "socket" => "software, over a socket",
        other => other,
    };
    Some(format!("{}, firmware {}, {route}", fact("manufacturer"), fact("firmware")))
}

pub fn describe_run(context: &RunContext) -> String {
    let label = context.label.as_ref().map(|label| format!("{label}, ")).unwrap_or_default();
    label + &describe_course(context)
}

pub fn describe_course(context: &RunContext) -> String {
    let time = |text| humantime::parse_rfc3339_weak(text).ok();
    let took = time(&context.started_at)
        .and_then(|start| time(&context.finished_at)?.duration_since(start).ok())
        .map(|took| format!(", took {}", wall_time(took)));
    let ending = if context.interrupted { ", interrupted" } else { "" };
    let (profile, start) = (context.profile.name(), &context.started_at);
    format!("{profile} profile, {start}{}{ending}", took.unwrap_or_default())
}

pub fn warning(warning: &Warning) -> String {
    paragraph("  ", &warning.message) + &paragraph("    Fix: ", &warning.remedy)
}

fn text(context: &RunContext, summaries: &[Summary], stalls: Option<&Stalls>) -> String {
    let mut sections = vec![overview(context)];
    for (suite, members) in by_suite(summaries, |summary| &summary.series) {
        sections.extend(suite_table(suite, &members));
    }
    let measured = summaries.iter().filter(|each| each.figures.is_some());
    let legend: String = legend(measured).map(|line| paragraph("", &line)).collect();
    sections.extend((!legend.is_empty()).then_some(legend));
    sections.extend(without_samples(summaries));
    sections.extend(stalls.and_then(super::stalls::section));
    if !context.warnings.is_empty() {
        sections
            .push(heading("Warnings") + &context.warnings.iter().map(warning).collect::<String>());
    }
    sections.join("\n")
}

fn overview(context: &RunContext) -> String {
    let mut text = field("Run", &describe_run(context));
    text += &field("Host", &describe_host(&context.host.facts));
    text.extend(describe_tpm(context).map(|tpm| field("TPM", &tpm)));
    text + &field("Signed by", &BASE64_STANDARD.encode(&context.host.public_key))
}

fn suite_table(title: &str, summaries: &[&Summary]) -> Option<String> {
    use Column::*;
    let columns = [P5, Median, P95, Count, Rate, Cpu, TimeAdded, ThroughputLost, TimesBaseline];
    let (header, rows) = suite_rows(title, summaries, &columns);
    let mut text = narrowed_table(&header, rows, &[P95.title(), Cpu.title()]);
    let measured = || summaries.iter().filter(|each| each.figures.is_some());
    for Summary { series, failures, retries, .. } in measured() {
        if *failures > 0 || *retries > 0 {
            let counts = format!("{failures} failed and {retries} resent, not among the samples");
            text += &paragraph("  ", &format!("{}: {counts}", label(series)));
        }
    }
    measured().next().map(|_| text)
}

/// A section for each status, in which each reason is given once.
fn without_samples(summaries: &[Summary]) -> impl Iterator<Item = String> {
    let mut series_per_metric = BTreeMap::<_, usize>::new();
    for summary in summaries {
        *series_per_metric.entry(&summary.series.metric).or_default() += 1;
    }
    let titles = [
        (Status::Skipped, "Skipped"),
        (Status::Unsupported, "Unsupported"),
        (Status::Failed, "Failed"),
    ];
    titles.into_iter().filter_map(move |(status, title)| {
        let mut by_reason = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
        for Summary { series, reason, .. } in summaries.iter().filter(|each| each.status == status)
        {
            let metrics =
                by_reason.entry(reason.as_deref().unwrap_or("no reason given")).or_default();
            metrics.entry(&series.metric).or_default().push(series);
        }
        let mut text = String::new();
        for (reason, metrics) in by_reason {
            let names = metrics.into_iter().flat_map(|(metric, series)| {
                let is_whole_metric = series.len() == series_per_metric[metric];
                if is_whole_metric {
                    vec![metric.clone()]
                } else {
                    series.into_iter().map(label).collect()
                }
            });
            text += &paragraph("  ", reason);
            text += &paragraph("    ", &names.collect::<Vec<_>>().join(", "));
        }
        (!text.is_empty()).then(|| heading(title) + &text)
    })
}
