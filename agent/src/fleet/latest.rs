//! How the daemon's latest run and delivery went, kept for `status`.

use std::fmt;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use trustbench_measure::{Measurement, Status};

use super::{FleetFolder, log};

const FILE: &str = "latest.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Latest {
    pub run: Option<(SystemTime, Tally)>,
    /// With the address of the run's page.
    pub delivery: Option<(SystemTime, String)>,
    /// Why the last attempt to measure gave no run.
    pub run_error: Option<String>,
    /// Why the last attempt to deliver failed.
    pub delivery_error: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Tally {
    pub series: usize,
    pub measured: usize,
    pub failed: usize,
    /// The first reason that a series gave, if none was measured.
    pub cause: Option<String>,
}

impl Latest {
    /// Nothing depends on this record, so a damaged one starts afresh.
    pub fn load(folder: &FleetFolder) -> Self {
        folder.read(FILE).ok().flatten().unwrap_or_default()
    }

    pub fn update(folder: &FleetFolder, change: impl FnOnce(&mut Self)) {
        let mut latest = Self::load(folder);
        change(&mut latest);
        if let Err(error) = folder.write(FILE, &latest) {
            log(format!("{error:#}"));
        }
    }
}

impl Tally {
    pub fn of(all: &[Measurement]) -> Self {
        let count = |status| all.iter().filter(|each| each.status == status).count();
        let measured = count(Status::Ok);
        let cause = all.iter().find_map(|each| each.reason.clone()).filter(|_| measured == 0);
        Self { series: all.len(), measured, failed: count(Status::Failed), cause }
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} series measured, {} failed", self.measured, self.series, self.failed)
    }
}
