//! Turns steps into measurements.

use anyhow::{Context, Result, anyhow};
use trustbench_dcap::PcsAddress;
use trustbench_measure::{
    Finding, Measurement, Param, Profile, Recorder, Samples, Series, Step, Suite, interrupt,
};
use trustbench_tpm::{Config, Error as TpmError, Tpm, not_clean};

use crate::plan::{self, ATTESTED, ATTESTED_BASELINE, HTTPS, HTTPS_BASELINE};
use crate::plan::{SYSTEMD_UNLOCK, UNLOCK, UNLOCK_BASELINE};
use crate::tpm::TpmTasks;
use crate::{attested, https, software_unlock, tdx};

/// Holds the TPM only while it runs, and only from the first step that needs it.
pub struct TaskSuite {
    config: Config,
    pcs: Option<PcsAddress>,
    connection: Option<Result<TpmTasks, TpmError>>,
    is_brief: bool,
}

impl TaskSuite {
    /// A TDX guest fetches its collateral from `pcs`, once.
    pub fn new(tpm: Config, pcs: Option<PcsAddress>) -> Self {
        Self { config: tpm, pcs, connection: None, is_brief: false }
    }

    /// See [`Tpm::forgo_long_commands`].
    pub fn forgo_long_commands(&mut self) {
        self.is_brief = true;
    }

    fn measure(&mut self, Step { series, budget }: &Step) -> Result<Measurement> {
        let budget = *budget;
        let by_tdx = series.params.get("attester") == Some(&Param::from("tdx"));
        let samples = match series.metric.as_str() {
            ATTESTED if by_tdx => match tdx::prepare(self.pcs.as_ref()) {
                Ok((quoter, pcs)) => tdx::measure(budget, quoter, pcs),
                Err(obstacle) => return Ok(Measurement::skipped(series, obstacle.reason)),
            },
            ATTESTED => return self.on_tpm(series, |tpm| tpm.attested_handshake(budget)),
            SYSTEMD_UNLOCK => return self.on_tpm(series, |tpm| tpm.systemd_unlock(budget)),
            UNLOCK => return self.on_tpm(series, |tpm| tpm.unlock(budget)),
            HTTPS => return self.on_tpm(series, |tpm| tpm.https(budget, concurrency(series)?)),
            ATTESTED_BASELINE => attested::baseline(budget),
            UNLOCK_BASELINE => software_unlock::measure(budget),
            HTTPS_BASELINE => https::baseline(budget, concurrency(series)?),
            other => Err(anyhow!("{other} is not a task")),
        };
        Ok(samples?.into_measurement(series))
    }

    fn on_tpm(
        &mut self,
        series: &Series,
        task: impl FnOnce(&mut TpmTasks) -> Result<Samples>,
    ) -> Result<Measurement> {
        let open = || Tpm::open(&self.config).map(TpmTasks::new);
        let tasks = self.connection.get_or_insert_with(open).as_mut().map_err(|e| e.clone())?;
        if self.is_brief {
            tasks.tpm.forgo_long_commands();
        }
        let retries_before = tasks.tpm.retries();
        let measurement = task(tasks)?.into_measurement(series);
        Ok(Measurement { retries: tasks.tpm.retries() - retries_before, ..measurement })
    }
}

impl Suite for TaskSuite {
    fn plan(&self, profile: Profile) -> Vec<Step> {
        plan::plan(profile)
    }

    fn run(&mut self, steps: &[Step], recorder: &mut dyn Recorder) {
        for step in steps.iter().take_while(|_| !interrupt::requested()) {
            let Some(step) = &recorder.admit(step) else { continue };
            recorder.begin(step);
            recorder.record(self.measure(step).unwrap_or_else(|error| {
                match error.downcast_ref::<TpmError>() {
                    // The TPM's errors know whether they mean skipped, unsupported or failed.
                    Some(error) => error.measurement(&step.series),
                    None => Measurement::failed(&step.series, format!("{error:#}")),
                }
            }));
        }
        if let Some(Ok(TpmTasks { tpm, .. })) = self.connection.take() {
            tpm.warnings().iter().for_each(|warning| recorder.warn(warning.clone()));
            if let Err(error) = tpm.close() {
                recorder.warn(not_clean(&error));
            }
        }
    }

    /// The TPM and TLS suites' findings speak for the other tasks.
    fn diagnose(&mut self) -> Vec<Finding> {
        let (detail, remedy) = match tdx::prepare(self.pcs.as_ref()) {
            Ok(_) => ("this guest gives quotes, and a collateral service is named".into(), None),
            Err(obstacle) => (obstacle.reason, Some(obstacle.remedy.to_owned())),
        };
        vec![Finding { subject: "TDX handshake".into(), ready: remedy.is_none(), detail, remedy }]
    }
}

fn concurrency(series: &Series) -> Result<u32> {
    let count = series.number("concurrency").and_then(|count| u32::try_from(count).ok());
    count.filter(|&count| count > 0).context("concurrency must be a number above zero")
}
