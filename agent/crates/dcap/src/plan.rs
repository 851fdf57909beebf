//! Which series each profile measures, and for how long.

use std::time::Duration;

use trustbench_measure::{Budget, Profile, Series, Step};

use crate::Provider;

const FULL_SWEEP: &[u64] = &[1, 2, 4, 8, 16, 32, 64, 128];
const STANDARD_SWEEP: &[u64] = &[1, 4, 16];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Metric {
    Verify,
    VerifyCached,
    VerifyFetch,
    VerifyReport,
    Generate(Provider),
    GenerateOnAzure,
    FsBaseline,
}

impl Metric {
    /// In running order.
    pub const ALL: [Self; 8] = [
        Self::Verify,
        Self::VerifyCached,
        Self::VerifyFetch,
        Self::VerifyReport,
        Self::Generate(Provider::Tdx),
        Self::Generate(Provider::Snp),
        Self::GenerateOnAzure,
        Self::FsBaseline,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Verify => "dcap.verify",
            Self::VerifyCached => "dcap.verify-cached",
            Self::VerifyFetch => "dcap.verify-fetch",
            Self::VerifyReport => "snp.verify",
            Self::Generate(Provider::Tdx) => "dcap.generate",
            Self::Generate(Provider::Snp) => "snp.generate",
            Self::GenerateOnAzure => "azure.generate",
            Self::FsBaseline => "dcap.fs-baseline",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|metric| metric.name() == name)
    }

    pub fn verifies(self) -> bool {
        matches!(self, Self::Verify | Self::VerifyCached | Self::VerifyFetch | Self::VerifyReport)
    }

    /// One step for each concurrency of `series`, lowest first.
    pub fn sweep(self, profile: Profile, series: Series) -> Vec<Step> {
        let sweep = match (profile, self) {
            // A TPM takes one command at a time.
            (_, Self::GenerateOnAzure) => {
                return vec![Step { series, budget: self.budget(profile, 1) }];
            }
            (Profile::Full, _) => FULL_SWEEP,
            (Profile::Quick, Self::Verify) => &[1, 4],
            (Profile::Quick, _) | (_, Self::VerifyFetch) => &[1],
            (Profile::Standard, _) => STANDARD_SWEEP,
        };
        let step = |&workers: &u64| Step {
            series: series.clone().with("concurrency", workers),
            budget: self.budget(profile, workers as u32),
        };
        sweep.iter().map(step).collect()
    }

    fn budget(self, profile: Profile, workers: u32) -> Budget {
        // Samples and milliseconds for the quick, standard and full profiles.
        let (warmup, by_profile) = match self {
            Self::Verify => (20, [(200, 200), (800, 800), (2000, 3000)]),
            Self::VerifyCached => (20, [(200, 150), (800, 500), (2000, 3000)]),
            Self::VerifyFetch => (0, [(1, 400), (5, 2500), (10, 10_000)]),
            Self::VerifyReport => (10, [(100, 150), (600, 800), (2000, 3000)]),
            Self::GenerateOnAzure => (1, [(5, 200), (30, 1500), (200, 10_000)]),
            Self::Generate(_) => (1, [(10, 300), (100, 1200), (500, 10_000)]),
            Self::FsBaseline => (3, [(50, 100), (200, 300), (1000, 2000)]),
        };
        let (samples, milliseconds) = by_profile[profile as usize];
        // With only a few operations each, starting and stopping would distort the throughput.
        let is_brief = matches!(self, Self::Verify | Self::VerifyCached | Self::VerifyReport);
        let per_worker = if is_brief { 32 } else { 1 };
        Budget {
            warmup,
            samples: (workers * per_worker).max(samples),
            time: Duration::from_millis(milliseconds),
        }
    }
}

pub fn workers(step: &Step) -> usize {
    step.series.number("concurrency").map_or(1, |workers| workers as usize)
}
