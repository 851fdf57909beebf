//! What a TPM can do and how it answered, for a bug report. Nothing in it tells one chip from
//! another of its kind.

mod trace;

use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde::Serialize;
use trustbench_measure::{Budget, Profile, Status, interrupt};

use self::trace::{Sent, Tracing};
use crate::crypto::Digest;
use crate::error::{Error, Result};
use crate::link::{DEFAULT_TIMEOUT, Link};
use crate::operations::Bench;
use crate::suite::measure;
use crate::transport::{self, Opened};
use crate::{Config, Tpm, TpmInfo, TransportKind, plan};

type Action = fn(&mut Tpm) -> Result<()>;

const ONCE: Budget = Budget { warmup: 0, samples: 1, time: Duration::ZERO };

#[derive(Debug, Default, Serialize)]
pub struct Diagnostic {
    #[serde(flatten)]
    chip: Option<Chip>,
    warnings: Vec<String>,
    steps: Vec<Step>,
}

/// Under the names of TPMScan's summaries. The lists are of codes in hex.
#[derive(Debug, Serialize)]
struct Chip {
    manufacturer: String,
    vendor_string_hex: String,
    firmware: String,
    transport: TransportKind,
    driver: Option<String>,
    revision: Option<String>,
    pcr_banks: Vec<String>,
    transient_slots: Option<u32>,
    input_buffer_bytes: Option<u32>,
    commands: Option<String>,
    algorithms: Option<String>,
    curves: Option<String>,
}

#[derive(Debug, Serialize)]
struct Step {
    name: String,
    status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    trace: Vec<Sent>,
}

impl Diagnostic {
    /// Tries each operation of a standard run once, under the same safety rules. What goes wrong
    /// is part of the result.
    pub fn take(config: &Config) -> Self {
        let (sender, trace) = mpsc::channel();
        let connected = transport::open(config.address.as_ref()).and_then(|opened| {
            let transport = Box::new(Tracing::new(opened.transport, sender));
            Tpm::inspect_over(Opened { transport, ..opened }, config, DEFAULT_TIMEOUT)
        });
        let mut diagnostic = Self::default();
        let connected = connected.map(Tpm::recovered).map(|mut tpm| {
            diagnostic.chip = Some(Chip::read(&mut tpm));
            tpm
        });
        diagnostic.note("connect", connected.as_ref().err().cloned(), &trace);
        if let Ok(tpm) = connected {
            diagnostic.exercise(Bench::new(tpm, config.quote_seed.clone()), &trace);
        }
        diagnostic
    }

    /// A sentence that names what failed, as opposed to what the TPM lacks.
    pub fn summary(&self) -> String {
        let failed = self.steps.iter().filter(|step| step.status == Status::Failed);
        let failed: Vec<_> = failed.map(|step| step.name.as_str()).collect();
        match (&self.chip, failed.is_empty()) {
            (None, _) => "No TPM 2.0 answered.".into(),
            (_, true) => "Nothing failed.".into(),
            (_, false) => format!("Failed: {}.", failed.join(", ")),
        }
    }

    fn exercise(&mut self, mut bench: Bench, trace: &Receiver<Sent>) {
        let steps = plan::steps(Profile::Standard);
        for mut step in steps.into_iter().take_while(|_| !interrupt::requested()) {
            step.budget = ONCE;
            let measured = measure(&mut bench, &step);
            self.steps.push(Step {
                name: measured.series.to_string(),
                status: measured.status,
                reason: measured.reason,
                trace: trace.try_iter().collect(),
            });
        }
        let mut tpm = bench.tpm;
        let others: [(_, Action); 3] = [
            ("task.unlock", |tpm| {
                tpm.seal_to_pcr(&[0; 32]).and_then(|sealed| tpm.unlock(&sealed)).map(drop)
            }),
            ("task.unlock-systemd", |tpm| {
                let sealed = tpm.seal_to_pcr(&[0; 32])?;
                tpm.unlock_like_systemd(&sealed).map(drop)
            }),
            ("evidence", |tpm| tpm.vouch(&Digest::default()).map(drop)),
        ];
        for (name, action) in others.into_iter().take_while(|_| !interrupt::requested()) {
            self.note(name, action(&mut tpm).err(), trace);
        }
        self.warnings = tpm.warnings().iter().map(|warning| warning.code.clone()).collect();
        self.note("clean up", tpm.close().err(), trace);
    }

    fn note(&mut self, name: &str, error: Option<Error>, trace: &Receiver<Sent>) {
        self.steps.push(Step {
            name: name.to_owned(),
            status: error.as_ref().map_or(Status::Ok, Error::status),
            reason: error.map(|error| error.to_string()),
            trace: trace.try_iter().collect(),
        });
    }
}

impl Chip {
    fn read(tpm: &mut Tpm) -> Self {
        let TpmInfo { manufacturer, vendor_string_hex, firmware, transport, driver, capabilities } =
            tpm.info().clone();
        let mut list = |ask: fn(&mut Link) -> Result<Vec<u32>>| {
            let codes = ask(&mut tpm.link).ok()?;
            Some(codes.iter().map(|code| format!("{code:x}")).collect::<Vec<_>>().join(" "))
        };
        Self {
            manufacturer,
            vendor_string_hex,
            firmware,
            transport,
            driver,
            revision: capabilities.revision,
            pcr_banks: capabilities.pcr_banks,
            transient_slots: capabilities.object_slots,
            input_buffer_bytes: capabilities.input_buffer_bytes,
            commands: list(Link::commands),
            algorithms: list(Link::algorithms),
            curves: list(Link::curves),
        }
    }
}
