//! The flags with which a user designs a run of their own.

use std::collections::BTreeSet;
use std::time::Duration;

use clap::Args;
use trustbench_measure::Series;

use crate::catalog::METRICS;
use crate::limits;
use crate::terminal::inert;

/// Each worker has a thread or two and up to three open files, and a process may often open 1,024.
const MAX_CONCURRENCY: u64 = 256;
const LONGEST_BUDGET: Duration = Duration::from_secs(24 * 60 * 60);
const HEADING: &str = "Your own experiment";

#[derive(Args, Default)]
pub struct Experiment {
    /// Payload sizes, such as 3KiB,96KiB. Every combination of the lists is measured
    #[arg(long, value_name = "SIZE,...", value_delimiter = ',', value_parser = size,
          help_heading = HEADING)]
    pub bytes: Vec<u64>,

    /// Sizes of each write of an upload
    #[arg(long, value_name = "SIZE,...", value_delimiter = ',', value_parser = size,
          help_heading = HEADING)]
    pub chunk: Vec<u64>,

    /// Numbers of operations at a time, such as 1,3
    #[arg(long, value_name = "N,...", value_delimiter = ',', value_parser = concurrency,
          help_heading = HEADING)]
    pub concurrency: Vec<u64>,

    /// Take exactly this many samples of each series, however long that takes
    #[arg(long, value_name = "N", value_parser = samples, help_heading = HEADING)]
    pub samples: Option<u32>,

    /// Fit the run into this time, such as 2m, and say what was cut
    #[arg(long, value_name = "TIME", value_parser = budget, help_heading = HEADING)]
    pub budget: Option<Duration>,

    /// Name the run in its file, in tables and on its page
    #[arg(long, value_name = "TEXT", value_parser = label, help_heading = HEADING)]
    pub label: Option<String>,
}

impl Experiment {
    /// The parameters that can be chosen, each with its values from the lowest up.
    pub fn lists(&self) -> [(&'static str, BTreeSet<u64>); 3] {
        [("bytes", &self.bytes), ("chunk", &self.chunk), ("concurrency", &self.concurrency)]
            .map(|(name, values)| (name, values.iter().copied().collect()))
    }

    pub fn varies(&self, metric: &str) -> bool {
        self.lists().iter().any(|(name, values)| !values.is_empty() && takes(metric, name))
    }

    /// The cross product of the lists around `series`, where a parameter without one has its
    /// default. It ends just past the limit of a run, so that a vast product costs nothing.
    pub fn grid(&self, series: &Series) -> Vec<Series> {
        let mut grid = vec![series.clone()];
        for (name, values) in self.lists() {
            let Some(parameter) = METRICS[&series.metric].params.get(name) else { continue };
            let mut values: Vec<_> = values.into_iter().map(Into::into).collect();
            if values.is_empty() {
                values.push(parameter.default.clone());
            }
            let product = grid.iter().flat_map(|series| {
                values.iter().map(move |value| series.clone().with(name, value.clone()))
            });
            grid = product.take(limits::MEASUREMENTS + 1).collect();
        }
        grid
    }
}

pub fn takes(metric: &str, parameter: &str) -> bool {
    METRICS[metric].params.contains_key(parameter)
}

fn size(text: &str) -> Result<u64, &'static str> {
    let bytes = parse_size::parse_size(text.trim()).ok().filter(|&bytes| bytes > 0);
    bytes.ok_or("expected a size of one byte or more, such as 1500, 3KiB or 16MiB")
}

fn concurrency(text: &str) -> Result<u64, String> {
    let count = text.trim().parse().ok().filter(|count| (1..=MAX_CONCURRENCY).contains(count));
    count.ok_or(format!("expected a whole number from 1 to the limit of {MAX_CONCURRENCY}"))
}

fn samples(text: &str) -> Result<u32, String> {
    let most = limits::SAMPLES_PER_MEASUREMENT;
    let count = text.trim().parse().ok().filter(|count| (1..=most).contains(count));
    count.ok_or(format!("expected a whole number from 1 to a result's limit of {most} a series"))
}

fn budget(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text)
        .ok()
        .filter(|time| (Duration::from_secs(1)..=LONGEST_BUDGET).contains(time))
        .ok_or("expected a time from 1s to 24h, with its unit, such as 2m")
}

fn label(text: &str) -> Result<String, String> {
    let (text, most) = (text.trim(), limits::LABEL_CHARACTERS);
    if (1..=most).contains(&text.chars().count()) && inert(text) == text {
        return Ok(text.to_owned());
    }
    Err(format!("expected one line of 1 to {most} characters, without control characters"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_read_as_people_write_them() {
        let sizes = ["1500", "3KiB", " 3 kib", "3kB", "1.5MiB", "1GiB"].map(|text| size(text).ok());
        assert_eq!(sizes, [1500, 3072, 3072, 3000, 3 << 19, 1 << 30].map(Some));
        for text in ["", "0", "0KiB", "-1", "KiB", "3 cats", "99999999999999999999"] {
            assert!(size(text).is_err(), "{text}");
        }
    }
}
