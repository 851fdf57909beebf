//! The rows and columns of a suite's table, whatever it is printed as.

use std::collections::BTreeMap;

use trustbench_measure::Series;

use crate::catalog::{Statistic, SuiteName};
use crate::summary::{MIB, Summary};
use crate::units::{label, latency, number};

#[derive(Clone, Copy)]
pub enum Column {
    /// Filled only where it is the ranked figure.
    P5,
    Median,
    Interval,
    P95,
    Count,
    Rate,
    Cpu,
    TimeAdded,
    ThroughputLost,
    TimesBaseline,
}

impl Column {
    pub fn title(self) -> &'static str {
        match self {
            Self::P5 => "p5",
            Self::Median => "median",
            Self::Interval => "95% CI",
            Self::P95 => "p95",
            Self::Count => "n",
            Self::Rate => "rate",
            Self::Cpu => "CPU ms/MiB",
            Self::TimeAdded => "overhead",
            Self::ThroughputLost => "lost",
            Self::TimesBaseline => "vs base",
        }
    }

    pub fn cell(self, summary: &Summary) -> Option<String> {
        let figures = summary.figures.as_ref()?;
        let is_tls = SuiteName::of(&summary.series) == Some(SuiteName::Tls);
        Some(match self {
            Self::P5 if Statistic::of(&summary.series.metric) != Statistic::P5 => return None,
            Self::P5 => latency(figures.p5_ms),
            Self::Median => latency(figures.median_ms),
            Self::Interval => {
                let (low, high) =
                    (latency(figures.median_ci_low_ms?), latency(figures.median_ci_high_ms?));
                let unit = &high[high.find(' ')?..];
                format!("{}–{high}", low.trim_end_matches(unit))
            }
            Self::P95 => latency(figures.p95_ms),
            Self::Count => summary.n.to_string(),
            Self::Rate => match figures.bytes_per_s {
                Some(bytes) if is_tls => format!("{} MiB/s", number(bytes / MIB)),
                Some(bytes) => format!("{} kB/s", number(bytes / 1e3)),
                None => format!("{} op/s", number(figures.ops_per_s)),
            },
            Self::Cpu => number(figures.cpu_ms_per_mib?),
            Self::TimeAdded => format!("{:+.0}%", figures.time_added_percent?),
            Self::ThroughputLost => format!("{:.0}%", figures.throughput_lost_percent?),
            Self::TimesBaseline if is_tls => return None,
            Self::TimesBaseline => format!("{}×", number(figures.times_baseline?)),
        })
    }
}

/// Each suite's title and members in running order, and last those that this agent does not know.
pub fn by_suite<T>(all: &[T], series: impl Fn(&T) -> &Series) -> Vec<(&'static str, Vec<&T>)> {
    let mut suites = BTreeMap::<_, Vec<_>>::new();
    for member in all {
        let suite = SuiteName::of(series(member));
        suites.entry((suite.is_none(), suite)).or_default().push(member);
    }
    let titled = |((_, suite), members): ((_, Option<_>), _)| {
        (suite.map_or("Other", SuiteName::title), members)
    };
    suites.into_iter().map(titled).collect()
}

/// The header, and a row for each series that has samples.
pub fn suite_rows<'a>(
    title: &'a str,
    summaries: &[&Summary],
    columns: &[Column],
) -> (Vec<&'a str>, Vec<Vec<String>>) {
    let row = |summary: &&Summary| {
        let cells = columns.iter().map(|column| column.cell(summary).unwrap_or_default());
        [label(&summary.series)].into_iter().chain(cells).collect()
    };
    (
        [title].into_iter().chain(columns.iter().map(|column| column.title())).collect(),
        summaries.iter().filter(|each| each.figures.is_some()).map(row).collect(),
    )
}

/// Explains the marks that the tables of these series have.
pub fn legend<'a>(measured: impl Iterator<Item = &'a Summary>) -> impl Iterator<Item = String> {
    let measured: Vec<_> = measured.collect();
    let is_concurrent = measured.iter().any(|each| label(&each.series).contains('×'));
    let is_nested = measured.iter().any(|each| Column::TimeAdded.cell(each).is_some());
    let custom = measured.iter().filter(|each| each.custom).count();
    let unranked = format!(
        "{custom} of {} series were not measured as the profile defines them, so no board ranks them.",
        measured.len()
    );
    [
        is_concurrent.then(|| "×N: N operations at a time.".to_owned()),
        is_nested.then(|| {
            "A second layer of TLS adds time (overhead), and so throughput is lost.".to_owned()
        }),
        (custom > 0).then_some(unranked),
    ]
    .into_iter()
    .flatten()
}
