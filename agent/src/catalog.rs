//! The server's metric catalogue, compiled in, so that both describe a metric alike.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::sync::LazyLock;

use clap::ValueEnum;
use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use serde::Deserialize;
use trustbench_measure::{Param, Series};

/// Below this Jaro-Winkler similarity, a suggestion is more likely to mislead than to help.
const MIN_SIMILARITY: f64 = 0.8;

pub static METRICS: LazyLock<BTreeMap<String, Metric>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../backend/trustbench/catalog/metrics.toml"))
        .expect("the compiled-in catalogue is valid")
});

#[derive(Deserialize)]
pub struct Metric {
    pub suite: SuiteName,
    pub title: String,
    subject: String,
    unit: String,
    #[serde(default)]
    statistic: Statistic,
    #[serde(default)]
    pub erratic: bool,
    #[serde(default)]
    pub keyless: bool,
    /// Old results still show it, but nothing measures it.
    #[serde(default)]
    pub retired: bool,
    pub baseline: Option<String>,
    pub bytes_per_operation: Option<u64>,
    #[serde(default)]
    pub params: BTreeMap<String, Parameter>,
}

#[derive(Deserialize)]
pub struct Parameter {
    pub default: Param,
    /// Left out of a series at its default.
    #[serde(default)]
    implied: bool,
    #[cfg(test)]
    pub values: Vec<Param>,
}

/// In running order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, ValueEnum, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum SuiteName {
    Tpm,
    Dcap,
    Tls,
    Task,
}

impl SuiteName {
    /// `None` for a metric from a newer agent.
    pub fn of(series: &Series) -> Option<Self> {
        METRICS.get(&series.metric).map(|metric| metric.suite)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::Tpm => "TPM",
            Self::Dcap => "DCAP",
            Self::Tls => "TLS",
            Self::Task => "Tasks",
        }
    }
}

/// The figure of a run that is ranked.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Statistic {
    #[default]
    Median,
    P5,
    /// Elapsed time over operations, for a metric that is ranked by its throughput.
    Rate,
}

impl Statistic {
    /// The median for a metric from a newer agent.
    pub fn of(metric: &str) -> Self {
        match METRICS.get(metric) {
            Some(metric) if metric.unit == "ops/s" => Self::Rate,
            Some(metric) => metric.statistic,
            None => Self::Median,
        }
    }
}

pub fn needs_tpm(series: &Series) -> bool {
    METRICS.get(&series.metric).is_some_and(|metric| metric.subject == "tpm")
}

/// The series with its defaults spelled out, which is how two files' series are matched.
pub fn with_defaults(series: &Series) -> Series {
    let mut series = series.clone();
    for (name, parameter) in METRICS.get(&series.metric).iter().flat_map(|metric| &metric.params) {
        let value = series.params.entry(name.clone()).or_insert_with(|| parameter.default.clone());
        if parameter.implied && *value == parameter.default {
            series.params.remove(name);
        }
    }
    series
}

/// The service's name for the series, such as `tpm.hash.sha256?bytes=256`.
pub fn key(series: &Series) -> String {
    with_defaults(series).to_string().replacen(' ', "?", 1).replace(' ', "&")
}

/// The series that this one is shown as a multiple of.
pub fn baseline(series: &Series) -> Option<Series> {
    let name = METRICS.get(&series.metric)?.baseline.as_ref()?;
    let known = &METRICS.get(name)?.params;
    let mut params = series.params.clone();
    params.retain(|name, _| known.contains_key(name));
    Some(with_defaults(&Series { metric: name.clone(), params }))
}

/// Accepts a metric's name, and offers the names to shell completion.
#[derive(Clone)]
pub struct MetricParser;

impl TypedValueParser for MetricParser {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new()
            .try_map(|name| known_name(name.trim()))
            .parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(measured_names().map(PossibleValue::new)))
    }
}

pub fn measured_names() -> impl Iterator<Item = &'static str> {
    METRICS.iter().filter(|(_, metric)| !metric.retired).map(|(name, _)| name.as_str())
}

fn known_name(name: &str) -> Result<String, String> {
    match METRICS.get(name) {
        Some(metric) if metric.retired => return Err("that metric is retired".to_owned()),
        Some(_) => return Ok(name.to_owned()),
        None => {}
    }
    let name = name.to_lowercase();
    let names = measured_names;
    let mut close: Vec<_> = names().filter(|known| known.contains(&name)).collect();
    if close.is_empty() {
        let similarity = |known: &str| strsim::jaro_winkler(known, &name);
        let best = names().max_by(|a, b| similarity(a).total_cmp(&similarity(b)));
        close.extend(best.filter(|known| similarity(known) >= MIN_SIMILARITY));
    }
    Err(match close.as_slice() {
        [] => format!("no such metric. There are: {}", names().collect::<Vec<_>>().join(", ")),
        close => format!("no such metric. Did you mean {}?", close.join(" or ")),
    })
}
