//! Whether two series of timings differ by more than their own noise.
//!
//! Neighbouring samples share the machine's state, so tests that take them as independent find
//! differences everywhere. This is the method of batch means: each series is cut into a few
//! consecutive batches, and Welch's t-test compares those. Means, unlike medians, also move
//! smoothly when a polling driver rounds every sample to a millisecond.

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::statistics::Statistics;

use crate::statistics::Sorted;

/// More batches would be shorter, and so less independent of each other.
const BATCHES: usize = 5;

/// This share of the samples is trimmed from either end, so that stalls do not decide.
const TRIM_ONE_IN: usize = 10;

/// Samples have four significant digits, so even identical ones are this uncertain.
const MIN_RELATIVE_ERROR: f64 = 1e-3;

pub struct Difference {
    /// After over before, of the trimmed geometric means.
    pub ratio: f64,
    /// Two-sided.
    pub p_value: f64,
}

/// `None` where a series has fewer samples than there are batches.
pub fn difference(before: &[u64], after: &[u64]) -> Option<Difference> {
    let (before, after) = (estimate(before)?, estimate(after)?);
    let shift = after.mean - before.mean;
    let variance = before.variance + after.variance;
    let freedom = (BATCHES - 1) as f64 * variance.powi(2)
        / (before.variance.powi(2) + after.variance.powi(2));
    Some(Difference { ratio: shift.exp(), p_value: p_value(shift, variance, freedom)? })
}

/// Student's, two-sided, for a shift whose estimate has this variance.
pub fn p_value(shift: f64, variance: f64, freedom: f64) -> Option<f64> {
    let error = variance.sqrt().max(MIN_RELATIVE_ERROR);
    Some(2.0 * StudentsT::new(0.0, 1.0, freedom).ok()?.sf(shift.abs() / error))
}

/// A 95% interval for the median, in nanoseconds. It is the sign test's, widened to that of the
/// batches' medians where the timings drift. `None` below six samples.
pub fn median_interval(samples: &[u64]) -> Option<[f64; 2]> {
    let sorted = Sorted::new(samples)?;
    let [low, high] = sorted.median_bounds()?;
    let log_median = |batch| Some(Sorted::new(batch)?.percentile(50.0).ln());
    let medians: Vec<_> = batches(samples).map(log_median).collect::<Option<_>>()?;
    let quantile = StudentsT::new(0.0, 1.0, (BATCHES - 1) as f64).ok()?.inverse_cdf(0.975);
    let factor = (quantile * (medians.variance() / BATCHES as f64).sqrt()).exp();
    let median = sorted.percentile(50.0);
    Some([low.min(median / factor), high.max(median * factor)])
}

/// Holm's correction: adjusted values below 0.05 hold no false alarm, 19 times in 20.
pub fn adjust_for_many_tests(mut p_values: Vec<&mut f64>) {
    p_values.sort_by(|a, b| a.total_cmp(b));
    let count = p_values.len();
    let mut highest = 0.0_f64;
    for (rank, p_value) in p_values.into_iter().enumerate() {
        highest = highest.max(*p_value * (count - rank) as f64).min(1.0);
        *p_value = highest;
    }
}

/// The trimmed mean logarithm of a series, and the variance of that mean.
pub struct Estimate {
    pub mean: f64,
    pub variance: f64,
}

pub fn estimate(samples: &[u64]) -> Option<Estimate> {
    let count = Some(samples.len()).filter(|&count| count >= BATCHES)?;
    let logs: Vec<f64> = samples.iter().map(|&sample| (sample as f64).ln()).collect();
    let mut sorted = logs.clone();
    sorted.sort_by(f64::total_cmp);
    let kept = &sorted[count / TRIM_ONE_IN..count - count / TRIM_ONE_IN];
    // As in Yuen's test, the spread is that of the clamped samples, widened for what was trimmed.
    let clamped = |log: &f64| log.clamp(kept[0], kept[kept.len() - 1]);
    let batch_mean = |batch: &[f64]| batch.iter().map(clamped).mean();
    let widening = (count as f64 / kept.len() as f64).powi(2);
    let variance = batches(&logs).map(batch_mean).variance() * widening / BATCHES as f64;
    Some(Estimate { mean: kept.mean(), variance: variance.max(MIN_RELATIVE_ERROR.powi(2)) })
}

fn batches<T>(all: &[T]) -> impl Iterator<Item = &[T]> {
    let start = |batch| batch * all.len() / BATCHES;
    (0..BATCHES).map(move |batch| &all[start(batch)..start(batch + 1)])
}

#[cfg(test)]
mod tests {
    use proptest::prelude::RngExt;
    use proptest::test_runner::{RngAlgorithm, TestRng};

    use super::*;

    /// Timings around `millis` that keep 90% of their last deviation, with rare tenfold stalls.
    fn drifting(rng: &mut TestRng, millis: f64, quantum_ns: u64) -> Vec<u64> {
        let mut deviation = 0.0;
        let mut next = || {
            deviation = 0.9 * deviation + rng.random_range(-0.05..0.05);
            let stall = if rng.random_bool(0.02) { 10.0 } else { 1.0 };
            ((millis * 1e6 * (1.0 + deviation) * stall) as u64).next_multiple_of(quantum_ns)
        };
        (0..350).map(|_| next()).skip(50).collect()
    }

    fn alarms_in_2000(after_millis: f64, quantum_ns: u64) -> usize {
        let rng = &mut TestRng::from_seed(RngAlgorithm::XorShift, b"any sixteen byte");
        let is_alarm = |_: &u32| {
            let before = drifting(rng, 3.0, quantum_ns);
            difference(&before, &drifting(rng, after_millis, quantum_ns)).unwrap().p_value < 0.05
        };
        (0..2000).filter(is_alarm).count()
    }

    #[test]
    fn autocorrelated_and_quantised_noise_raises_about_one_alarm_in_twenty() {
        for quantum_ns in [1, 1_000_000] {
            let alarms = alarms_in_2000(3.0, quantum_ns);
            assert!(alarms <= 160, "{alarms} in 2000 at a quantum of {quantum_ns} ns");
        }
    }

    #[test]
    fn a_real_change_is_found_in_the_same_noise() {
        assert!(alarms_in_2000(3.45, 1) >= 1800);
    }

    #[test]
    fn the_interval_holds_the_true_median_although_timings_drift() {
        let rng = &mut TestRng::from_seed(RngAlgorithm::XorShift, b"any sixteen byte");
        let intervals = (0..400).map(|_| median_interval(&drifting(rng, 3.0, 1)).unwrap());
        let holding = intervals.filter(|[low, high]| (low..=high).contains(&&3e6)).count();
        assert!((360..400).contains(&holding), "{holding} of 400");
    }

    #[test]
    fn constant_series_compare_and_short_ones_do_not() {
        assert_eq!(difference(&[3000; 5], &[3000; 9]).unwrap().p_value, 1.0);
        assert!(difference(&[3000; 5], &[4000; 5]).unwrap().p_value < 1e-9);
        assert!(difference(&[3000; 4], &[4000; 50]).is_none());
    }

    #[test]
    fn holms_correction_steps_down_and_keeps_the_order() {
        let mut p_values = [0.1875, 0.0625, 0.125, 0.5, 0.75];
        adjust_for_many_tests(p_values.iter_mut().collect());
        assert_eq!(p_values, [0.5625, 0.3125, 0.5, 1.0, 1.0]);
    }
}
