//! One series in one run, as it is written to a result file.

use std::collections::BTreeMap;
use std::fmt;

use serde::{Deserialize, Serialize};

/// A metric with its parameters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Series {
    pub metric: String,
    #[serde(default)]
    pub params: Params,
}

impl Series {
    pub fn new(metric: &str) -> Self {
        Self { metric: metric.to_owned(), params: Params::new() }
    }

    pub fn with(mut self, name: &str, value: impl Into<Param>) -> Self {
        self.params.insert(name.to_owned(), value.into());
        self
    }

    /// Whether this is what was planned, perhaps with a parameter that only the device could tell.
    pub fn fulfils(&self, planned: &Self) -> bool {
        let has = |(name, value)| self.params.get::<String>(name) == Some(value);
        self.metric == planned.metric && planned.params.iter().all(has)
    }

    pub fn number(&self, name: &str) -> Option<u64> {
        match self.params.get(name)? {
            Param::Number(number) => Some(*number),
            Param::Text(_) => None,
        }
    }
}

impl fmt::Display for Series {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.metric)?;
        self.params.iter().try_for_each(|(name, value)| write!(f, " {name}={value}"))
    }
}

pub type Params = BTreeMap<String, Param>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Param {
    Number(u64),
    Text(String),
}

impl From<u64> for Param {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

impl From<&str> for Param {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl fmt::Display for Param {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// Not attempted: the host, its settings or the user ruled it out.
    Skipped,
    /// The device does not implement the operation.
    Unsupported,
    /// Attempted, and no attempt gave a correct answer.
    Failed,
}

/// Raw samples, or the reason there are none.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Measurement {
    #[serde(flatten)]
    pub series: Series,
    pub status: Status,
    /// Published with the run, so it must not hold a path, host name or address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// In time order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub samples_ns: Vec<u64>,
    #[serde(default)]
    pub failures: u64,
    #[serde(default, skip_serializing_if = "is_zero")]
    pub retries: u64,
    /// The time in which the samples' work was done, where it is not their sum.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub elapsed_ns: Option<u64>,
    /// Processor time of both ends, over all samples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cpu_ns: Option<u64>,
    /// Application bytes moved, over all samples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub app_bytes: Option<u64>,
    /// Bytes written to sockets by both ends, over all samples.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wire_bytes: Option<u64>,
    /// What each sample paid for a resource manager to reload and save its key, where known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub swap_ns: Option<u64>,
    /// Not measured as the run's profile defines it, and so never ranked.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub custom: bool,
}

impl Measurement {
    pub fn skipped(series: &Series, reason: impl fmt::Display) -> Self {
        Self::without_samples(series, Status::Skipped, reason)
    }

    pub fn unsupported(series: &Series, reason: impl fmt::Display) -> Self {
        Self::without_samples(series, Status::Unsupported, reason)
    }

    pub fn failed(series: &Series, reason: impl fmt::Display) -> Self {
        Self::without_samples(series, Status::Failed, reason)
    }

    /// At most `count` samples, evenly spaced, with their share of each total. Workers that run
    /// at once finish together, and so can overshoot a count.
    pub fn thinned(self, count: usize) -> Self {
        let all = self.samples_ns.len();
        if all <= count {
            return self;
        }
        let middle_of = |part| self.samples_ns[(2 * part + 1) * all / (2 * count)];
        let share = |total: u64| (u128::from(total) * count as u128).div_ceil(all as u128) as u64;
        Self {
            samples_ns: (0..count).map(middle_of).collect(),
            elapsed_ns: self.elapsed_ns.map(share),
            cpu_ns: self.cpu_ns.map(share),
            app_bytes: self.app_bytes.map(share),
            wire_bytes: self.wire_bytes.map(share),
            ..self
        }
    }

    pub(crate) fn ok(series: &Series, samples_ns: Vec<u64>) -> Self {
        Self {
            series: series.clone(),
            status: Status::Ok,
            reason: None,
            samples_ns,
            failures: 0,
            retries: 0,
            elapsed_ns: None,
            cpu_ns: None,
            app_bytes: None,
            wire_bytes: None,
            swap_ns: None,
            custom: false,
        }
    }

    fn without_samples(series: &Series, status: Status, reason: impl fmt::Display) -> Self {
        Self { status, reason: Some(reason.to_string()), ..Self::ok(series, Vec::new()) }
    }
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
