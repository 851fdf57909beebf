//! Whether two groups of runs differ by more than runs differ among themselves.
//!
//! Each run gives a series one figure, and Student's t-test compares the logarithms of those.
//! Three runs can agree by luck, and among many series some will. So the variance between runs is
//! taken as no less than the noise within them, nor than is usual for series of the same kind.

use statrs::statistics::{Data, Median, Statistics};
use trustbench_measure::Measurement;

use crate::catalog::SuiteName;
use crate::method::ranked_ms;
use crate::significance::{Difference, Estimate, estimate, p_value};

/// Series of one suite whose times are within this factor meet much the same noise.
const ALIKE_WITHIN: f64 = 3.0;

/// One series over the runs of both sides. Times are natural logarithms.
pub struct Spread {
    suite: Option<SuiteName>,
    level: f64,
    shift: f64,
    shift_of_means: Option<f64>,
    /// Of one run's figure.
    variance: f64,
    runs: [f64; 2],
}

impl Spread {
    /// `None` unless both sides have a run, and one has two.
    pub fn new(sides: [&[&Measurement]; 2]) -> Option<Self> {
        let runs = sides.map(|side| side.len() as f64);
        if runs.contains(&0.0) || freedom(runs) < 1.0 {
            return None;
        }
        let figures = sides.map(|side| side.iter().filter_map(|run| ranked_ms(run)).map(f64::ln));
        let [before, after]: [Vec<_>; 2] = figures.map(Iterator::collect);
        let squares = |side: &[f64]| side.population_variance() * side.len() as f64;
        let between = (squares(&before) + squares(&after)) / freedom(runs);

        let estimates: [Vec<Estimate>; 2] =
            sides.map(|side| side.iter().filter_map(|run| estimate(&run.samples_ns)).collect());
        let within = estimates.iter().flatten().map(|each| each.variance).mean();
        let means = estimates.map(|side| side.iter().map(|each| each.mean).mean());
        let level = before.mean();
        Some(Self {
            suite: SuiteName::of(&sides[0][0].series),
            level,
            shift: after.mean() - level,
            // The mean of nothing is not a number, which `max` passes over.
            shift_of_means: Some(means[1] - means[0]).filter(|shift| shift.is_finite()),
            variance: between.max(within),
            runs,
        })
    }

    /// `all` has the spread of every series in the comparison.
    pub fn difference<'a>(&self, all: impl Iterator<Item = &'a Self>) -> Option<Difference> {
        let alike = all.filter(|other| {
            other.suite == self.suite && (other.level - self.level).abs() <= ALIKE_WITHIN.ln()
        });
        let usual = Data::new(alike.map(|other| other.variance).collect::<Vec<_>>()).median();
        let variance = self.variance.max(usual) * (1.0 / self.runs[0] + 1.0 / self.runs[1]);
        Some(Difference {
            ratio: self.shift_of_means.unwrap_or(self.shift).exp(),
            p_value: p_value(self.shift, variance, freedom(self.runs))?,
        })
    }
}

fn freedom([before, after]: [f64; 2]) -> f64 {
    before + after - 2.0
}
