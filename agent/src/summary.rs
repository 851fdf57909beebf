//! The figures that a measurement's samples give.

use std::collections::BTreeMap;

use serde::Serialize;
use statrs::statistics::Statistics;
use trustbench_measure::{Measurement, Series, Status};
use trustbench_tls::nested_overhead_percent;

use crate::catalog::{self, METRICS, SuiteName};
use crate::method::{NS_PER_MS, ops_per_s, ranked_ms, sorted};
use crate::significance::median_interval;

pub const MIB: f64 = 1_048_576.0;

#[derive(Serialize)]
pub struct Summary {
    #[serde(flatten)]
    pub series: Series,
    pub status: Status,
    pub reason: Option<String>,
    pub n: usize,
    pub failures: u64,
    pub retries: u64,
    pub custom: bool,
    #[serde(flatten)]
    pub figures: Option<Figures>,
}

#[derive(Serialize)]
pub struct Figures {
    pub median_ms: f64,
    pub mean_ms: f64,
    pub min_ms: f64,
    pub p5_ms: f64,
    pub p95_ms: f64,
    pub p99_ms: f64,
    pub max_ms: f64,
    pub ops_per_s: f64,
    pub bytes_per_s: Option<f64>,
    pub cpu_ms_per_mib: Option<f64>,
    pub wire_bytes_per_byte: Option<f64>,
    /// How many times as long as its baseline an operation takes.
    pub times_baseline: Option<f64>,
    pub stdev_ms: Option<f64>,
    pub median_ci_low_ms: Option<f64>,
    pub median_ci_high_ms: Option<f64>,
    /// What a second layer of TLS costs, said in the two ways that people say it.
    pub time_added_percent: Option<f64>,
    pub throughput_lost_percent: Option<f64>,
}

pub fn summarise(measurements: &[Measurement]) -> Vec<Summary> {
    let by_series = by_series(measurements);
    let summary = |measurement: &Measurement| {
        let baseline = catalog::baseline(&measurement.series).and_then(|key| by_series.get(&key));
        Summary {
            series: measurement.series.clone(),
            status: measurement.status,
            reason: measurement.reason.clone(),
            n: measurement.samples_ns.len(),
            failures: measurement.failures,
            retries: measurement.retries,
            custom: measurement.custom,
            figures: figures(measurement, baseline.copied()),
        }
    };
    measurements.iter().map(summary).collect()
}

pub fn by_series(measurements: &[Measurement]) -> BTreeMap<Series, &Measurement> {
    measurements.iter().map(|each| (catalog::with_defaults(&each.series), each)).collect()
}

fn figures(measurement: &Measurement, baseline: Option<&Measurement>) -> Option<Figures> {
    let sorted = sorted(measurement)?;
    let millis = |percent| sorted.percentile(percent) / NS_PER_MS;
    let count = measurement.samples_ns.len() as f64;
    let ops_per_s = ops_per_s(measurement)?;
    let app_bytes = measurement.app_bytes.filter(|&bytes| bytes > 0).map(|bytes| bytes as f64);
    let per_app_byte = |total: Option<u64>| Some(total? as f64 / app_bytes?);
    let bytes_each = app_bytes.map(|bytes| bytes / count).or_else(|| {
        let series = catalog::with_defaults(&measurement.series);
        let fixed = || METRICS.get(&series.metric)?.bytes_per_operation;
        series.number("bytes").or_else(fixed).map(|bytes| bytes as f64)
    });
    let times_baseline = baseline.and_then(|baseline| times_baseline(measurement, baseline));
    let nested =
        times_baseline.filter(|_| SuiteName::of(&measurement.series) == Some(SuiteName::Tls));
    let interval = median_interval(&measurement.samples_ns);
    let all_ms = measurement.samples_ns.iter().map(|&nanos| nanos as f64 / NS_PER_MS);
    Some(Figures {
        median_ms: millis(50.0),
        mean_ms: sorted.sum() / count / NS_PER_MS,
        min_ms: millis(0.0),
        p5_ms: millis(5.0),
        p95_ms: millis(95.0),
        p99_ms: millis(99.0),
        max_ms: millis(100.0),
        ops_per_s,
        bytes_per_s: bytes_each.map(|bytes| bytes * ops_per_s),
        cpu_ms_per_mib: per_app_byte(measurement.cpu_ns).map(|nanos| nanos * MIB / NS_PER_MS),
        wire_bytes_per_byte: per_app_byte(measurement.wire_bytes),
        times_baseline,
        stdev_ms: (count > 1.0).then(|| all_ms.std_dev()),
        median_ci_low_ms: interval.map(|[low, _]| low / NS_PER_MS),
        median_ci_high_ms: interval.map(|[_, high]| high / NS_PER_MS),
        time_added_percent: nested.map(|times| 100.0 * (times - 1.0)),
        throughput_lost_percent: nested.map(|times| 100.0 * (1.0 - 1.0 / times)),
    })
}

fn times_baseline(measurement: &Measurement, baseline: &Measurement) -> Option<f64> {
    let metric = METRICS.get(&measurement.series.metric)?;
    let paired = (metric.suite == SuiteName::Tls)
        .then(|| nested_overhead_percent(&baseline.samples_ns, &measurement.samples_ns));
    match paired.flatten() {
        Some(percent) => Some(1.0 + percent / 100.0),
        None => Some(ranked_ms(measurement)? / ranked_ms(baseline)?),
    }
}
