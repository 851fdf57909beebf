//! Summaries of samples.

use statrs::distribution::{Binomial, DiscreteCDF};

/// Samples in ascending order. Never empty.
pub struct Sorted(Vec<u64>);

impl Sorted {
    pub fn new(samples: &[u64]) -> Option<Self> {
        let mut sorted = samples.to_vec();
        sorted.sort_unstable();
        (!sorted.is_empty()).then_some(Self(sorted))
    }

    pub fn percentile(&self, percent: f64) -> f64 {
        interpolate(self.0.len(), percent, |rank| self.0[rank] as f64)
    }

    /// The samples between which the true median lies 19 times in 20, were they independent.
    pub fn median_bounds(&self) -> Option<[f64; 2]> {
        let count = self.0.len();
        let below = Binomial::new(0.5, count as u64).ok()?;
        let ranks = 0..count as u64 / 2;
        let outside = ranks.collect::<Vec<_>>().partition_point(|&rank| below.cdf(rank) <= 0.025);
        Some([self.0[outside.checked_sub(1)?] as f64, self.0[count - outside] as f64])
    }

    pub fn sum(&self) -> f64 {
        self.0.iter().map(|&sample| sample as f64).sum()
    }
}

pub fn percentile_of(ascending: &[f64], percent: f64) -> f64 {
    interpolate(ascending.len(), percent, |rank| ascending[rank])
}

/// Linearly between ranks, as numpy does by default, and so the server.
fn interpolate(count: usize, percent: f64, at: impl Fn(usize) -> f64) -> f64 {
    let rank = (count - 1) as f64 * percent / 100.0;
    let (below, above) = (at(rank.floor() as usize), at(rank.ceil() as usize));
    below + (above - below) * rank.fract()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn percentiles_are_numpys() {
        let sorted = Sorted::new(&[40, 10, 1000, 20]).unwrap();
        for (percent, numpy) in [(5.0, 11.5), (50.0, 30.0), (95.0, 856.0), (99.0, 971.2)] {
            assert!((sorted.percentile(percent) - numpy).abs() < 1e-9, "{percent}");
        }
    }

    #[test]
    fn the_medians_bounds_are_those_of_the_sign_test() {
        let bounds = |count| Sorted::new(&(1..=count).collect::<Vec<_>>()).unwrap().median_bounds();
        assert_eq!([5, 6, 100].map(bounds), [None, Some([1.0, 6.0]), Some([40.0, 61.0])]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn percentiles_rise_from_the_least_sample_to_the_greatest(
            samples in prop::collection::vec(1..1_u64 << 50, 1..50),
        ) {
            let sorted = Sorted::new(&samples).unwrap();
            let all: Vec<_> = (0..=100).map(|percent| sorted.percentile(percent.into())).collect();
            prop_assert!(all.is_sorted());
            prop_assert_eq!(all[0], *samples.iter().min().unwrap() as f64);
            prop_assert_eq!(all[100], *samples.iter().max().unwrap() as f64);
        }
    }
}
