//! The run that is being judged.

use std::collections::BTreeMap;

use trustbench_measure::{Profile, Status};

use super::naming::{Identity, Platform};
use crate::catalog::{self, METRICS};
use crate::method::{NS_PER_MS, ranked_ms};
use crate::payload::Payload;

pub struct Machine {
    pub platform: Platform,
    pub firmware: String,
    pub transport: String,
    pub is_quick: bool,
    pub is_passthrough: bool,
    /// Its ranked figures, by the service's name for the series.
    pub times_ms: BTreeMap<String, f64>,
    /// What the resource manager added to each figure, where that is known.
    pub swaps_ms: BTreeMap<String, f64>,
    pub failures: usize,
}

impl Machine {
    pub fn new(payload: &Payload, identity: &Identity) -> Self {
        let (context, platform) = (&payload.context, identity.platform());
        let of_tpm = || payload.measurements.iter().filter(|each| catalog::needs_tpm(&each.series));
        let (mut times_ms, mut swaps_ms) = (BTreeMap::new(), BTreeMap::new());
        for measurement in of_tpm() {
            let metric = &METRICS[&measurement.series.metric];
            let Some(time) = ranked_ms(measurement).filter(|_| !metric.erratic) else { continue };
            let key = catalog::key(&measurement.series);
            if let Some(swap) = measurement.swap_ns.or(metric.keyless.then_some(0)) {
                swaps_ms.insert(key.clone(), swap as f64 / NS_PER_MS);
            }
            times_ms.insert(key, time);
        }
        Self {
            firmware: identity.firmware(),
            transport: context.tpm_text("transport").unwrap_or_default().to_owned(),
            is_quick: context.profile == Profile::Quick,
            is_passthrough: context.host.facts.guest && platform.is_hardware(),
            failures: of_tpm().filter(|each| each.status == Status::Failed).count(),
            platform,
            times_ms,
            swaps_ms,
        }
    }

    pub fn is_managed(&self) -> bool {
        self.transport == "resource-manager"
    }

    pub fn is_windows(&self) -> bool {
        self.transport == "tbs"
    }

    /// The figures that machines which used their device directly can judge.
    pub fn direct_times_ms(&self) -> BTreeMap<&str, f64> {
        let times = self.times_ms.iter().filter_map(|(series, time)| {
            let swap = if self.is_managed() { *self.swaps_ms.get(series)? } else { 0.0 };
            (swap < *time).then(|| (series.as_str(), time - swap))
        });
        times.collect()
    }
}
