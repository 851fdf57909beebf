//! Several results side by side, and the samples of any number of them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Result, bail};
use serde::Serialize;
use trustbench_measure::{Params, Series, Status};

use super::columns::{Column, by_suite, legend};
use super::document::{self, Block};
use super::layout::{field, paragraph, table};
use super::run::{self, describe_course, describe_host, describe_tpm};
use super::{Format, export};
use crate::catalog::{Statistic, with_defaults};
use crate::exit::UsageError;
use crate::method::{NS_PER_MS, ranked_ms};
use crate::payload::Payload;
use crate::summary::{Summary, summarise};
use crate::terminal::inert;
use crate::units::{label, latency, statistic_mark};

#[rustfmt::skip]
const SAMPLE_COLUMNS: [&str; 10] = [
    "label", "file", "metric", "params", "bytes", "chunk", "concurrency", "index", "sample_ns",
    "sample_ms",
];

pub struct Run<'a> {
    file: String,
    payload: &'a Payload,
}

impl<'a> Run<'a> {
    pub fn new(path: &Path, payload: &'a Payload) -> Self {
        Self { file: inert(&path.to_string_lossy()), payload }
    }

    fn label(&self) -> &str {
        self.payload.context.label.as_ref().unwrap_or(&self.file)
    }
}

/// A record of a long table, with the run that it is from.
#[derive(Serialize)]
struct From<'a, T> {
    label: &'a str,
    file: &'a str,
    #[serde(flatten)]
    record: T,
}

pub fn render(runs: &[Run], format: Format) -> Result<String> {
    match (runs, format) {
        (_, Format::Csv) => {
            let summaries = runs.iter().flat_map(|run| {
                summarise(&run.payload.measurements).into_iter().map(move |each| from(run, each))
            });
            export::csv(&[run::CSV_COLUMNS, &["label", "file"]].concat(), summaries)
        }
        ([only], _) => run::render(only.payload, format),
        (_, Format::Json) => {
            let each = |run: &Run| {
                let mut object: serde_json::Value =
                    serde_json::from_str(&run::render(run.payload, format)?)?;
                object["file"] = run.file.as_str().into();
                Ok(object)
            };
            export::json(&runs.iter().map(each).collect::<Result<Vec<_>>>()?)
        }
        (_, Format::Table) => Ok(text(runs)),
        (_, Format::Markdown | Format::Latex) => {
            let conditions = conditions(runs).map(|(name, text)| format!("Run {name}: {text}"));
            let mut blocks = vec![Block::List(conditions.collect())];
            blocks.extend(side_by_side(runs));
            Ok(document::render(&blocks, format))
        }
    }
}

/// A row for each sample, in time order within its series.
pub fn samples(runs: &[Run], format: Format) -> Result<String> {
    #[derive(Clone, Serialize)]
    struct Sample {
        metric: String,
        params: Params,
        bytes: Option<u64>,
        chunk: Option<u64>,
        concurrency: Option<u64>,
        index: usize,
        sample_ns: u64,
        sample_ms: f64,
    }

    let samples = runs.iter().flat_map(|run| {
        let measured = run.payload.measurements.iter().filter(|each| each.status == Status::Ok);
        measured.flat_map(move |measurement| {
            let series = with_defaults(&measurement.series);
            measurement.samples_ns.iter().enumerate().map(move |(index, &sample_ns)| {
                let [bytes, chunk, concurrency] =
                    ["bytes", "chunk", "concurrency"].map(|name| series.number(name));
                let Series { metric, params } = series.clone();
                let sample_ms = sample_ns as f64 / NS_PER_MS;
                from(
                    run,
                    Sample {
                        metric,
                        params,
                        bytes,
                        chunk,
                        concurrency,
                        index,
                        sample_ns,
                        sample_ms,
                    },
                )
            })
        })
    });
    match format {
        Format::Table | Format::Csv => export::csv(&SAMPLE_COLUMNS, samples),
        Format::Json => export::json(&samples.collect::<Vec<_>>()),
        Format::Markdown | Format::Latex => {
            bail!(UsageError("--samples prints csv or json".into()))
        }
    }
}

fn from<'a, T>(run: &'a Run, record: T) -> From<'a, T> {
    From { label: run.label(), file: &run.file, record }
}

/// Each run's label, with its file where another run has the same.
fn names(runs: &[Run]) -> Vec<String> {
    let name = |run: &Run| {
        let is_shared =
            runs.iter().any(|other| other.label() == run.label() && other.file != run.file);
        if is_shared { format!("{} ({})", run.label(), run.file) } else { run.label().to_owned() }
    };
    runs.iter().map(name).collect()
}

fn conditions(runs: &[Run]) -> impl Iterator<Item = (String, String)> {
    let describe = |run: &Run| {
        let context = &run.payload.context;
        let mut parts = vec![describe_course(context), describe_host(&context.host.facts)];
        parts.extend(describe_tpm(context).map(|tpm| format!("TPM {tpm}")));
        parts.extend(context.warnings.iter().map(|warning| format!("warning {}", warning.code)));
        parts.join("; ")
    };
    names(runs).into_iter().zip(runs.iter().map(describe))
}

fn text(runs: &[Run]) -> String {
    let mut sections = vec![
        conditions(runs).map(|(name, text)| format!("{name}\n") + &field("", &text)).collect(),
    ];
    for block in side_by_side(runs) {
        sections.push(match block {
            Block::Table { header, rows } => {
                table(&header.iter().map(String::as_str).collect::<Vec<_>>(), &rows)
            }
            Block::Headline(text) | Block::Note(text) => paragraph("", &text),
            Block::List(items) => items.iter().map(|item| paragraph("", item)).collect(),
        });
    }
    sections.retain(|section: &String| !section.trim().is_empty());
    sections.join("\n")
}

/// A table for each suite with a column for each run, then the two costs of nested TLS.
fn side_by_side(runs: &[Run]) -> Vec<Block> {
    let summaries: Vec<_> = runs.iter().map(|run| summarise(&run.payload.measurements)).collect();
    let mut found = BTreeMap::<_, Vec<Option<(&Summary, Option<f64>)>>>::new();
    for (column, (run, summaries)) in runs.iter().zip(&summaries).enumerate() {
        for (summary, measurement) in summaries.iter().zip(&run.payload.measurements) {
            let row = found.entry(with_defaults(&summary.series)).or_insert(vec![None; runs.len()]);
            row[column] = Some((summary, ranked_ms(measurement)));
        }
    }
    let measured = || summaries.iter().flatten().filter(|each| each.figures.is_some());
    let mut seen = BTreeSet::new();
    let mut series: Vec<_> = measured().map(|each| with_defaults(&each.series)).collect();
    series.retain(|each| seen.insert(each.clone()));

    let header = |title: &str| [vec![title.to_owned()], names(runs)].concat();
    let times = |series: &&Series| {
        let cells = found[series].iter().map(|cell| match cell {
            Some((_, Some(millis))) => latency(*millis),
            Some((summary, None)) => format!("{:?}", summary.status).to_lowercase(),
            None => "–".to_owned(),
        });
        [label(series) + statistic_mark(Statistic::of(&series.metric))]
            .into_iter()
            .chain(cells)
            .collect()
    };
    let mut blocks: Vec<_> = (by_suite(&series, |series| series).into_iter())
        .map(|(suite, members)| Block::table(&header(suite), members.iter().map(times).collect()))
        .collect();
    for (title, column) in
        [("Time added", Column::TimeAdded), ("Throughput lost", Column::ThroughputLost)]
    {
        let costs = series.iter().filter_map(|series| {
            let cells: Vec<_> =
                found[series].iter().map(|cell| column.cell(cell.as_ref()?.0)).collect();
            let shown = cells.iter().map(|cell| cell.clone().unwrap_or("–".to_owned()));
            cells
                .iter()
                .any(Option::is_some)
                .then(|| [label(series)].into_iter().chain(shown).collect())
        });
        blocks.push(Block::table(&header(title), costs.collect()));
    }
    let meaning = "Each time is the median of one operation, unless its row names another figure.";
    blocks.push(Block::List([meaning.to_owned()].into_iter().chain(legend(measured())).collect()));
    blocks
}
