use std::time::Duration;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trustbench_measure::{
    Budget, Measurement, Samples, Series, Status, round_ns, sample, sample_concurrently,
};

const AMPLE: Budget = Budget { warmup: 2, samples: 5, time: Duration::from_secs(600) };

fn micros(count: u64) -> Result<Duration, &'static str> {
    Ok(Duration::from_micros(count))
}

#[test]
fn warm_up_is_dropped_and_order_is_kept() {
    let mut calls = 0;
    let samples = sample(AMPLE, || {
        calls += 1;
        micros(100 - calls)
    });
    let measurement = samples.into_measurement(&Series::new("m"));
    assert_eq!(measurement.samples_ns, [97_000, 96_000, 95_000, 94_000, 93_000]);
    assert_eq!(measurement.elapsed_ns, None);
}

#[test]
fn a_spent_budget_still_gives_one_sample() {
    let samples = sample(Budget { time: Duration::ZERO, ..AMPLE }, || micros(1));
    assert_eq!(samples.durations.len(), 1);
}

#[test]
fn failures_are_counted_apart_from_samples() {
    let mut outcomes = [micros(1), Err("busy"), micros(2), Err("busy"), micros(3)].into_iter();
    let samples = sample(Budget { warmup: 0, ..AMPLE }, || outcomes.next().unwrap());
    let measurement = samples.into_measurement(&Series::new("m"));
    assert_eq!((measurement.status, measurement.failures), (Status::Ok, 2));
    assert_eq!(measurement.samples_ns, [1000, 2000, 3000]);
}

#[test]
fn a_lasting_error_ends_the_loop_and_becomes_the_reason() {
    let samples = sample(Budget { samples: 1000, ..AMPLE }, || Err::<Duration, _>("no answer"));
    let measurement = samples.into_measurement(&Series::new("m"));
    assert_eq!((measurement.status, measurement.failures), (Status::Failed, 3));
    assert_eq!(measurement.reason.as_deref(), Some("no answer"));
}

#[test]
fn every_concurrent_worker_takes_part() {
    let mut calls = [0; 8];
    let samples = sample_concurrently(Budget { warmup: 0, ..AMPLE }, &mut calls, |count| {
        *count += 1;
        micros(1)
    });
    assert!(calls.iter().all(|&count| count >= 1), "{calls:?}");
    assert_eq!(samples.durations.len(), calls.iter().sum::<usize>());
    assert!(samples.elapsed.is_some());
}

#[test]
fn a_measurement_reads_the_contract_form() {
    let text =
        r#"{"metric":"dcap.generate","params":{"concurrency":1},"status":"skipped","reason":"no"}"#;
    let series = Series::new("dcap.generate").with("concurrency", 1);
    assert_eq!(
        serde_json::from_str::<Measurement>(text).unwrap(),
        Measurement::skipped(&series, "no")
    );
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn rounding_keeps_four_digits(mantissa in 1..1_000_000_u64, exponent in 0..7_u32, rest in 0..1000_u64) {
        let nanos = mantissa * 10_u64.pow(exponent) + rest;
        let rounded = round_ns(Duration::from_nanos(nanos));
        prop_assert!(rounded.abs_diff(nanos) * 2_000 <= nanos);
        prop_assert!(rounded.to_string().trim_end_matches('0').len() <= 4);
    }
}

#[test]
fn a_counted_budget_gives_its_count_although_attempts_fail() {
    let budget = Budget { warmup: 0, samples: 1, time: Duration::ZERO }.counted(5);
    let mut attempts = 0;
    let samples = sample(budget, || {
        attempts += 1;
        if attempts % 2 == 0 { Err("lost") } else { Ok(Duration::from_nanos(attempts)) }
    });
    assert_eq!((samples.durations.len(), samples.failures), (5, 4));
}

#[test]
fn thinning_keeps_the_spread_and_the_rate() {
    let durations = (1..=12).map(Duration::from_nanos).collect();
    let samples =
        Samples { durations, elapsed: Some(Duration::from_nanos(60)), ..Samples::default() };
    let thinned = samples.into_measurement(&Series::new("m")).thinned(4);
    assert_eq!((thinned.samples_ns, thinned.elapsed_ns), (vec![2, 5, 8, 11], Some(20)));
}
