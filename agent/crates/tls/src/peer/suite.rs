//! The `tls.remote.*` metrics. They time a network, so they are never pooled with loopback's.

use anyhow::{Result, anyhow, bail};
use trustbench_measure::{Budget, Finding, Measurement, Profile, Recorder, Series, Step, Suite};

use super::caller::Call;
use super::token::Token;
use crate::interleave::interleave;
use crate::lane::Round;
use crate::payload::Scrutiny;
use crate::plan::{KIB, MIB, budget, objection};
use crate::suite::{run_in_groups, size};
use crate::upload::Upload;

pub const METRIC_PREFIX: &str = "tls.remote.";
const ROUND_TRIP: &str = "tls.remote.round-trip";
const HANDSHAKE: &str = "tls.remote.handshake";
const SINGLE: &str = "tls.remote.single";
const NESTED: &str = "tls.remote.nested";

pub struct PeerSuite {
    peer: String,
    token: Token,
}

impl PeerSuite {
    /// `peer` is a name or an address, with its port.
    pub fn new(peer: String, token: Token) -> Self {
        Self { peer, token }
    }
}

impl Suite for PeerSuite {
    fn plan(&self, profile: Profile) -> Vec<Step> {
        // Counts are low, because bytes between hosts can cost money.
        let (usual, large_samples) = match profile {
            Profile::Quick => (budget(30, 1000), None),
            Profile::Standard => (budget(100, 4000), Some(10)),
            Profile::Full => (budget(300, 10_000), Some(30)),
        };
        let usual = Budget { warmup: 2, ..usual };
        let small = [KIB, 64 * KIB, MIB].map(|bytes| (bytes, usual));
        let large = large_samples.map(|samples| (16 * MIB, Budget { samples, ..usual }));
        let short = Budget { time: usual.time / 2, ..usual };
        let mut steps = Vec::from(
            [ROUND_TRIP, HANDSHAKE]
                .map(|metric| Step { series: Series::new(metric), budget: short }),
        );
        for (bytes, budget) in small.into_iter().chain(large) {
            let step = |metric| Step { series: Series::new(metric).with("bytes", bytes), budget };
            steps.extend([SINGLE, NESTED].map(step));
        }
        steps
    }

    fn objection(&mut self, step: &Step) -> Option<String> {
        objection(&step.series)
    }

    fn run(&mut self, steps: &[Step], recorder: &mut dyn Recorder) {
        let mut call = Call::open(&self.peer, &self.token).map_err(|error| format!("{error:#}"));
        run_in_groups(steps, recorder, |group| measure(&mut call, group));
        if let Ok(call) = call {
            call.close();
        }
    }

    /// A token works once, so there is nothing to try beforehand.
    fn diagnose(&mut self) -> Vec<Finding> {
        Vec::new()
    }
}

/// After a failure the two ends are out of step, so it ends the call and stands as the reason.
fn measure(call: &mut Result<Call, String>, steps: &[Step]) -> Result<Vec<Measurement>> {
    call.as_ref().map_err(|reason| anyhow!("{reason}"))?;
    let budget =
        Budget { time: steps.iter().map(|step| step.budget.time).sum(), ..steps[0].budget };
    let tallies = interleave(steps.len(), budget, |index, scrutiny| {
        let open = call.as_mut().map_err(|reason| anyhow!("{reason}"))?;
        round(open, &steps[index].series, scrutiny)
            .inspect_err(|error| *call = Err(format!("{error:#}")))
    });
    let measurements = tallies.into_iter().zip(steps).map(|(tally, Step { series, .. })| {
        let measurement = tally.into_measurement(series, series.number("bytes").unwrap_or(0));
        Measurement { wire_bytes: measurement.wire_bytes.filter(|&bytes| bytes > 0), ..measurement }
    });
    Ok(measurements.collect())
}

fn round(call: &mut Call, series: &Series, scrutiny: Scrutiny) -> Result<Round> {
    let (layers, bytes) = match series.metric.as_str() {
        ROUND_TRIP => return call.echo(),
        HANDSHAKE => (1, 0),
        SINGLE => (1, size(series, "bytes")?),
        NESTED => (2, size(series, "bytes")?),
        other => bail!("{other} is not measured between two hosts"),
    };
    call.upload(Upload { layers, bytes, scrutiny })
}
