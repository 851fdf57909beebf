//! Runs the `tpm.*` metrics on one connection.

use std::time::Duration;

use trustbench_measure::{
    Finding, Measurement, Profile, Recorder, Series, Status, Step, Suite, Warning, interrupt,
    sample,
};

use crate::bank::Bank;
use crate::connection::not_clean;
use crate::error::{Error, Result};
use crate::link::DEFAULT_TIMEOUT;
use crate::operations::keyless::LEAST_INPUT_BYTES;
use crate::operations::{Attempt, Bench};
use crate::{ChainedQuote, Config, Tpm, TpmInfo, Vouched, plan};

/// Holds the TPM only while one of its methods runs.
pub struct TpmSuite {
    config: Config,
    timeout: Duration,
    /// What the latest connection found.
    seen: Option<Result<TpmInfo>>,
    chain: Vec<ChainedQuote>,
    has_given_up: bool,
    is_brief: bool,
}

impl TpmSuite {
    pub fn new(config: Config) -> Self {
        Self {
            config,
            timeout: DEFAULT_TIMEOUT,
            seen: None,
            chain: Vec::new(),
            has_given_up: false,
            is_brief: false,
        }
    }

    /// Changes how long a command may take, from 30 s. Making an RSA key gets ten times as long.
    pub fn with_timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// See [`Tpm::forgo_long_commands`].
    pub fn forgo_long_commands(&mut self) {
        self.is_brief = true;
    }

    /// The `tpm` object of a result, or `None` where no TPM can be reached. After `run` it tells
    /// of the connection that was measured; before, it asks the TPM.
    pub fn info(&mut self) -> Option<TpmInfo> {
        match &self.seen {
            Some(seen) => seen.clone().ok(),
            None => self.connect().ok().map(|tpm| tpm.info().clone()),
        }
    }

    /// Has the key that made the last run's chain quote the digest of its result.
    pub fn vouch(&self, digest: &[u8]) -> Result<Vouched> {
        if self.has_given_up {
            return Err(Error::Unresponsive);
        }
        with_second_chance(|| {
            let vouched = self.inspect()?.vouch(digest)?;
            Ok(Vouched { chain: self.chain.clone(), ..vouched })
        })
    }

    fn inspect(&self) -> Result<Tpm> {
        let mut tpm = Tpm::inspect(&self.config, self.timeout)?;
        if self.is_brief {
            tpm.forgo_long_commands();
        }
        Ok(tpm)
    }

    fn connect(&mut self) -> Result<Tpm> {
        let tpm = with_second_chance(|| self.inspect());
        self.seen = Some(tpm.as_ref().map(|tpm| tpm.info().clone()).map_err(Error::clone));
        tpm
    }
}

impl Suite for TpmSuite {
    fn plan(&self, profile: Profile) -> Vec<Step> {
        plan::steps(profile)
    }

    fn objection(&mut self, step: &Step) -> Option<String> {
        let bytes = step.series.number("bytes")?;
        let most = self.info()?.capabilities.input_buffer_bytes.unwrap_or(LEAST_INPUT_BYTES);
        (bytes > most.into()).then(|| format!("this TPM's input buffer holds at most {most} bytes"))
    }

    fn run(&mut self, steps: &[Step], recorder: &mut dyn Recorder) {
        if steps.is_empty() || interrupt::requested() {
            return;
        }
        let mut bench =
            self.connect().map(|tpm| Bench::new(tpm.recovered(), self.config.quote_seed.clone()));
        match &mut bench {
            Ok(Bench { tpm, .. }) => {
                let crowding = tpm.crowding().ok().flatten();
                tpm.warnings.extend(crowding);
                pass_on_warnings(tpm, recorder);
            }
            Err(error) => unavailable(error).into_iter().for_each(|warning| recorder.warn(warning)),
        }
        for step in steps.iter().take_while(|_| !interrupt::requested()) {
            let Some(step) = &recorder.admit(step) else { continue };
            recorder.begin(step);
            recorder.record(match &mut bench {
                Ok(bench) => measure(bench, step),
                Err(error) => error.measurement(&step.series),
            });
        }
        let Ok(Bench { mut tpm, chain, .. }) = bench else { return };
        (self.chain, self.has_given_up) = (chain.take(), tpm.link.has_given_up());
        pass_on_warnings(&mut tpm, recorder);
        if let Err(error) = tpm.close() {
            recorder.warn(not_clean(&error));
        }
    }

    fn diagnose(&mut self) -> Vec<Finding> {
        let finding =
            |ready, detail, remedy| Finding { subject: "TPM".into(), ready, detail, remedy };
        let mut tpm = match self.connect() {
            Ok(tpm) => tpm,
            Err(error) => {
                return vec![finding(false, error.to_string(), error.remedy().map(Into::into))];
            }
        };
        let TpmInfo { manufacturer, firmware, .. } = tpm.info();
        let found = format!("{manufacturer}, firmware {firmware}, at {}", tpm.route.address);
        let notes = tpm.warnings().iter().cloned();
        let notes = notes.map(|warning| finding(true, warning.message, Some(warning.remedy)));
        let mut findings: Vec<_> = [finding(true, found, None)].into_iter().chain(notes).collect();
        if let Ok(Some(Warning { message, remedy, .. })) = tpm.crowding() {
            findings.push(finding(false, message, Some(remedy)));
        }
        findings
    }
}

pub(crate) fn measure(bench: &mut Bench, step: &Step) -> Measurement {
    let Some(operation) = plan::operation(&step.series.metric) else {
        return Measurement::skipped(&step.series, "the TPM suite has no such metric");
    };
    let retries_before = bench.tpm.retries();
    let measurement = match with_second_chance(|| operation(bench, &step.series)) {
        Ok(attempt) => collect(&mut bench.tpm, step, attempt),
        Err(error) => error.measurement(&step.series),
    };
    // At once, to keep the loan short. If this fails, closing tries again and reports it.
    let _ = bench.tpm.return_debug_pcr();
    let retries = bench.tpm.retries() - retries_before;
    let swap_ns = bench.swapping.as_mut().and_then(|s| s.cost_ns(&mut bench.tpm, &measurement));
    Measurement { series: as_measured(&bench.tpm, &step.series), retries, swap_ns, ..measurement }
}

/// The bank's hash is the work of a PCR command, so each bank makes a series of its own. It is a
/// negligible part of a quote or an unlock.
fn as_measured(tpm: &Tpm, planned: &Series) -> Series {
    match tpm.bank() {
        Ok(bank) if bank != Bank::default() && planned.metric.starts_with("tpm.pcr-") => {
            planned.clone().with("bank", bank.name())
        }
        _ => planned.clone(),
    }
}

fn collect(tpm: &mut Tpm, step: &Step, mut attempt: Attempt) -> Measurement {
    let mut last_error: Option<Error> = None;
    let mut failures = 0;
    let samples = sample(step.budget, || match last_error.clone() {
        // Repeating the error ends the loop without troubling the TPM again.
        Some(error) if error.is_final() => Err(error),
        _ => attempt(tpm).inspect_err(|error| {
            failures += u64::from(error.status() == Status::Failed);
            last_error = Some(error.clone());
        }),
    });
    let measurement = match last_error {
        Some(error) if samples.durations.is_empty() => error.measurement(&step.series),
        _ => samples.into_measurement(&step.series),
    };
    Measurement { failures, ..measurement }
}

/// One lost reply while setting up should not cost a series, or the whole run.
fn with_second_chance<T>(mut set_up: impl FnMut() -> Result<T>) -> Result<T> {
    set_up().or_else(|error| match error.is_final() || interrupt::requested() {
        true => Err(error),
        false => set_up(),
    })
}

fn pass_on_warnings(tpm: &mut Tpm, recorder: &mut dyn Recorder) {
    tpm.warnings.drain(..).for_each(|warning| recorder.warn(warning));
}

fn unavailable(error: &Error) -> Option<Warning> {
    Some(Warning {
        code: "tpm-unavailable".into(),
        message: format!("The TPM was not measured: {error}."),
        remedy: error.remedy()?.into(),
    })
}
