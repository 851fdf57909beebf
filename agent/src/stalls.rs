//! A stall is one TPM command that takes far longer than the others of its series.
//!
//! The service's twin is `backend/trustbench/method/stalls.py`.

use serde::Serialize;
use trustbench_measure::{Measurement, Series, Status};

use crate::catalog::{self, METRICS, SuiteName};
use crate::method::{CONSTANTS, NS_PER_MS};

#[derive(Serialize)]
pub struct Stalls {
    pub count: usize,
    pub longest_ms: Option<f64>,
    /// Those that stalled, the longest stall first.
    pub series: Vec<SeriesStalls>,
}

#[derive(Serialize)]
pub struct SeriesStalls {
    #[serde(flatten)]
    pub series: Series,
    pub count: usize,
    pub longest_ms: f64,
    pub usual_ms: f64,
}

/// `None` without samples of a TPM command, since nothing can be said then.
pub fn find<'a>(measurements: impl IntoIterator<Item = &'a Measurement>) -> Option<Stalls> {
    let mut commands = measurements.into_iter().filter(|each| shows_stalls(each)).peekable();
    commands.peek()?;
    let mut series: Vec<_> = commands.filter_map(stalls_in).collect();
    series.sort_by(|one, other| other.longest_ms.total_cmp(&one.longest_ms));
    Some(Stalls {
        count: series.iter().map(|each| each.count).sum(),
        longest_ms: series.first().map(|each| each.longest_ms),
        series,
    })
}

/// The lower median, so that one stall among two samples does not pass for usual.
pub fn usual_ms(mut samples_ns: Vec<u64>) -> Option<f64> {
    let middle = samples_ns.len().checked_sub(1)? / 2;
    Some(*samples_ns.select_nth_unstable(middle).1 as f64 / NS_PER_MS)
}

pub fn is_stall(sample_ms: f64, usual_ms: f64) -> bool {
    sample_ms > (usual_ms * CONSTANTS.stall_factor).max(usual_ms + CONSTANTS.stall_excess_ms)
}

/// Whether each sample is a single TPM command that ought to take a steady time.
fn shows_stalls(measurement: &Measurement) -> bool {
    let metric = METRICS.get(&measurement.series.metric);
    measurement.status == Status::Ok
        && metric.is_some_and(|metric| metric.suite == SuiteName::Tpm && !metric.erratic)
}

fn stalls_in(measurement: &Measurement) -> Option<SeriesStalls> {
    let usual_ms = usual_ms(measurement.samples_ns.clone())?;
    let samples_ms = measurement.samples_ns.iter().map(|&nanos| nanos as f64 / NS_PER_MS);
    let stalls = samples_ms.filter(|&sample_ms| is_stall(sample_ms, usual_ms));
    Some(SeriesStalls {
        longest_ms: stalls.clone().reduce(f64::max)?,
        count: stalls.count(),
        series: catalog::with_defaults(&measurement.series),
        usual_ms,
    })
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;

    use super::*;
    use crate::method::tests::cases;

    #[test]
    fn the_stalls_are_the_services() {
        #[derive(Debug, PartialEq, Deserialize)]
        struct Stalled {
            metric: String,
            count: usize,
            longest_ms: f64,
            usual_ms: f64,
        }

        for case in cases("stalls") {
            let measurements = Vec::<Measurement>::deserialize(&case["measurements"]).unwrap();
            let found = find(&measurements).map(|stalls| stalls.series).unwrap_or_default();
            let [found, expected] = [&serde_json::to_value(found).unwrap(), &case["stalled"]]
                .map(|list| Vec::<Stalled>::deserialize(list).unwrap());
            assert_eq!(found, expected, "{}", case["name"]);
        }
    }
}
