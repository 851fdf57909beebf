//! Turns steps into measurements.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use trustbench_measure::{
    Budget, Finding, Measurement, Profile, Recorder, Series, Step, Suite, Warning, interrupt,
};

use crate::cpu::Placement;
use crate::interleave::interleave;
use crate::lane::Lanes;
use crate::payload::Scrutiny;
use crate::plan::{self, HANDSHAKE, NESTED, SINGLE};
use crate::upload::Upload;

pub struct TlsSuite {
    placement: Placement,
    unpinned: bool,
}

impl TlsSuite {
    pub fn new() -> Self {
        Self::with_placement(Placement::Together)
    }

    /// For comparing methods. Only [`Placement::Together`] gives the metrics as defined.
    pub fn with_placement(placement: Placement) -> Self {
        Self { placement, unpinned: false }
    }

    /// Measures steps that differ only in their metric, taking their rounds in turn.
    fn measure(&mut self, steps: &[Step]) -> Result<Vec<Measurement>> {
        let Step { series, budget } = &steps[0];
        let (bytes, chunk) = match series.metric.as_str() {
            HANDSHAKE => (0, 1),
            _ => (size(series, "bytes")?, size(series, "chunk")?),
        };
        let layers = steps.iter().map(|step| layers(&step.series)).collect::<Result<Vec<_>>>()?;
        let concurrency = size(series, "concurrency")?;
        let lanes = Lanes::start(concurrency, chunk, self.placement)?;
        self.unpinned |= !lanes.pinned;
        let budget = Budget { time: steps.iter().map(|step| step.budget.time).sum(), ..*budget };
        let tallies = interleave(steps.len(), budget, |index, scrutiny| {
            let mut round = lanes.round(Upload { layers: layers[index], bytes, scrutiny })?;
            if series.metric != HANDSHAKE {
                // Uploads rank by their fast samples, which would else be the first to finish.
                round.durations.drain(..concurrency - 1);
            }
            Ok(round)
        });
        let app_bytes = bytes as u64 * concurrency as u64;
        let tallies = tallies.into_iter().zip(steps);
        Ok(tallies.map(|(tally, step)| tally.into_measurement(&step.series, app_bytes)).collect())
    }
}

impl Default for TlsSuite {
    fn default() -> Self {
        Self::new()
    }
}

impl Suite for TlsSuite {
    fn plan(&self, profile: Profile) -> Vec<Step> {
        plan::plan(profile)
    }

    fn objection(&mut self, step: &Step) -> Option<String> {
        plan::objection(&step.series)
    }

    fn sample_time(&self, step: &Step) -> Duration {
        plan::sample_time(&step.series)
    }

    fn run(&mut self, steps: &[Step], recorder: &mut dyn Recorder) {
        run_in_groups(steps, recorder, |group| self.measure(group));
        if std::mem::take(&mut self.unpinned) {
            recorder.warn(Warning {
                code: "tls-unpinned".into(),
                message: "The TLS threads could not be pinned to a processor, so their times \
                          vary more and may not compare with other hosts'."
                    .into(),
                remedy: "Run on Linux, outside any sandbox that forbids sched_setaffinity.".into(),
            });
        }
    }

    fn diagnose(&mut self) -> Vec<Finding> {
        let upload = Upload { layers: 2, bytes: 1, scrutiny: Scrutiny::EveryByte };
        let trial = Lanes::start(1, 1, self.placement).and_then(|lanes| lanes.round(upload));
        let (detail, remedy) = match trial {
            Ok(_) => ("TLS 1.3 works over loopback".to_owned(), None),
            Err(error) => (
                format!("{error:#}"),
                Some("Bring the loopback interface up and let TCP connections use it.".to_owned()),
            ),
        };
        vec![Finding { subject: "TLS".into(), ready: remedy.is_none(), detail, remedy }]
    }
}

/// Gives `measure` each step alone, but a single upload together with its nested partner.
pub(crate) fn run_in_groups(
    steps: &[Step],
    recorder: &mut dyn Recorder,
    mut measure: impl FnMut(&[Step]) -> Result<Vec<Measurement>>,
) {
    for group in steps.chunk_by(are_partners).take_while(|_| !interrupt::requested()) {
        let admitted: Option<Vec<_>> = group.iter().map(|step| recorder.admit(step)).collect();
        let Some(group) = &admitted else { continue };
        recorder.begin(&group[0]);
        let measurements = measure(group).unwrap_or_else(|error| {
            let failed = |step: &Step| Measurement::failed(&step.series, format!("{error:#}"));
            group.iter().map(failed).collect()
        });
        for (index, measurement) in measurements.into_iter().enumerate() {
            if index > 0 {
                recorder.begin(&group[index]);
            }
            recorder.record(measurement);
        }
    }
}

fn are_partners(first: &Step, second: &Step) -> bool {
    let (first, second) = (&first.series, &second.series);
    first.metric.ends_with(".single")
        && second.metric.ends_with(".nested")
        && first.params == second.params
}

fn layers(series: &Series) -> Result<usize> {
    match series.metric.as_str() {
        HANDSHAKE | SINGLE => Ok(1),
        NESTED => Ok(2),
        other => bail!("{other} is not a TLS metric"),
    }
}

pub(crate) fn size(series: &Series, name: &str) -> Result<usize> {
    let size = series.number(name).and_then(|number| usize::try_from(number).ok());
    size.filter(|&size| size > 0).with_context(|| format!("{name} must be a number above zero"))
}
