//! The seam between the command line and the suites.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Budget, Measurement, Series};

/// A family of metrics. Making a suite never fails: what it cannot do becomes a reason.
pub trait Suite {
    /// Every series of this profile, in running order.
    fn plan(&self, profile: Profile) -> Vec<Step>;

    /// The limit that a step of the user's own design goes past, if any. It may ask the device.
    fn objection(&mut self, _: &Step) -> Option<String> {
        None
    }

    /// A guess at the time that one sample takes, from a step with a profile's budget.
    fn sample_time(&self, step: &Step) -> Duration {
        step.budget.time / step.budget.samples
    }

    /// Records one measurement for each of `steps` that the recorder admits.
    /// After an interrupt it cleans up and returns, and the caller marks the rest as skipped.
    fn run(&mut self, steps: &[Step], recorder: &mut dyn Recorder);

    /// What this host can run and what would fix the rest. Measures and changes nothing.
    fn diagnose(&mut self) -> Vec<Finding>;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Profile {
    Quick,
    #[default]
    Standard,
    Full,
}

impl Profile {
    /// From the shortest to the longest.
    pub const ALL: [Self; 3] = [Self::Quick, Self::Standard, Self::Full];

    pub fn name(self) -> &'static str {
        match self {
            Self::Quick => "quick",
            Self::Standard => "standard",
            Self::Full => "full",
        }
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub series: Series,
    pub budget: Budget,
}

/// Receives a suite's progress and results.
pub trait Recorder {
    /// The step with the time that it may take if it starts now, or `None` if there is none left.
    fn admit(&mut self, step: &Step) -> Option<Step> {
        Some(step.clone())
    }

    fn begin(&mut self, step: &Step);
    fn record(&mut self, measurement: Measurement);
    fn warn(&mut self, warning: Warning);
}

/// Something that may have moved the results. Published with the run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Warning {
    /// Stable and in kebab case, for programs.
    pub code: String,
    pub message: String,
    pub remedy: String,
}

/// One line of `doctor`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Finding {
    pub subject: String,
    pub ready: bool,
    pub detail: String,
    pub remedy: Option<String>,
}

/// A recorder that only keeps what it is given.
#[derive(Debug, Default)]
pub struct Collected {
    pub measurements: Vec<Measurement>,
    pub warnings: Vec<Warning>,
}

impl Recorder for Collected {
    fn begin(&mut self, _: &Step) {}

    fn record(&mut self, measurement: Measurement) {
        self.measurements.push(measurement);
    }

    fn warn(&mut self, warning: Warning) {
        self.warnings.push(warning);
    }
}
