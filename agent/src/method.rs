//! The rules that the agent shares with the service. One file of cases holds both to them.

use std::sync::LazyLock;

use serde::Deserialize;
use trustbench_measure::{Measurement, Status};

use crate::catalog::Statistic;
use crate::statistics::Sorted;

pub const NS_PER_MS: f64 = 1e6;
const MS_PER_S: f64 = 1e3;

pub static CONSTANTS: LazyLock<Constants> = LazyLock::new(|| {
    toml::from_str(include_str!("../../backend/trustbench/method/constants.toml"))
        .expect("the compiled-in constants are valid")
});

#[derive(Deserialize)]
pub struct Constants {
    pub polling_gap_ms: f64,
    pub stall_factor: f64,
    pub stall_excess_ms: f64,
    pub verdict: VerdictRule,
}

#[derive(Deserialize)]
pub struct VerdictRule {
    pub band: (f64, f64),
    pub indicative_band: (f64, f64),
    pub far_factor: f64,
    pub far_peers: usize,
    pub least_doubt: f64,
    pub firmware_peers: usize,
    pub one_firmware_families: Vec<String>,
    pub landmarks: Vec<String>,
    pub unlock: String,
    pub disturbances: Vec<String>,
}

/// The figure that a series is ranked by, as the time of one operation.
pub fn ranked_ms(measurement: &Measurement) -> Option<f64> {
    let percentile = |percent| Some(sorted(measurement)?.percentile(percent) / NS_PER_MS);
    match Statistic::of(&measurement.series.metric) {
        Statistic::Median => percentile(50.0),
        Statistic::P5 => percentile(5.0),
        Statistic::Rate => Some(MS_PER_S / ops_per_s(measurement)?),
    }
}

/// TPM drivers poll, so a gap this small on real hardware says nothing about the chip.
pub fn within_polling_gap(one_ms: f64, other_ms: f64) -> bool {
    (one_ms - other_ms).abs() < CONSTANTS.polling_gap_ms
}

pub fn ops_per_s(measurement: &Measurement) -> Option<f64> {
    let sum = sorted(measurement)?.sum();
    let elapsed_ns = measurement.elapsed_ns.map_or(sum, |nanos| nanos as f64);
    Some(measurement.samples_ns.len() as f64 * (NS_PER_MS * MS_PER_S) / elapsed_ns)
}

pub fn sorted(measurement: &Measurement) -> Option<Sorted> {
    Sorted::new(&measurement.samples_ns).filter(|_| measurement.status == Status::Ok)
}

#[cfg(test)]
pub mod tests {
    use serde_json::Value;

    use super::*;

    pub fn cases(rule: &str) -> Vec<Value> {
        let all: Value =
            serde_json::from_str(include_str!("../../backend/tests/method/cases.json")).unwrap();
        all[rule].as_array().filter(|cases| !cases.is_empty()).unwrap().clone()
    }

    #[test]
    fn the_ranked_figure_is_the_services() {
        for case in cases("ranked_figure") {
            let figure = ranked_ms(&Measurement::deserialize(&case["measurement"]).unwrap());
            let error = figure.unwrap() / case["ranked_ms"].as_f64().unwrap() - 1.0;
            assert!(error.abs() < 1e-9, "{}: {figure:?}", case["name"]);
        }
    }

    #[test]
    fn the_polling_gap_is_the_services() {
        for case in cases("polling") {
            let [one, other] = ["one_ms", "other_ms"].map(|name| case[name].as_f64().unwrap());
            assert_eq!(within_polling_gap(one, other), case["within"], "{}", case["name"]);
        }
    }
}
