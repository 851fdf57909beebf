//! What `watch` saw.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use serde::Serialize;
use trustbench_tpm::{Error as TpmError, TpmInfo, TransportKind};

use super::export;
use super::layout::paragraph;
use super::stalls::tally;
use crate::PROGRAM;
use crate::terminal::inert;
use crate::units::{latency, wall_time};

#[derive(Default, Serialize)]
pub struct Watched {
    pub seconds: f64,
    pub probes: u64,
    pub failures: u64,
    pub usual_ms: Option<f64>,
    longest_ms: Option<f64>,
    stalls: Vec<Stall>,
}

#[derive(Serialize)]
pub struct Stall {
    at: String,
    pub ms: f64,
    usual_ms: f64,
}

impl Watched {
    pub fn add(&mut self, stall: Stall) {
        self.longest_ms = Some(stall.ms.max(self.longest_ms.unwrap_or_default()));
        self.stalls.push(stall);
    }
}

impl Stall {
    pub fn new(began: SystemTime, ms: f64, usual_ms: f64) -> Self {
        Self { at: humantime::format_rfc3339_seconds(began).to_string(), ms, usual_ms }
    }
}

pub fn opening(TpmInfo { manufacturer, firmware, .. }: &TpmInfo, duration: Duration) -> String {
    let duration = humantime::format_duration(duration);
    inert(&format!(
        "Watching the TPM ({manufacturer}, firmware {firmware}) for {duration}. Ctrl-C concludes sooner."
    ))
}

pub fn stall(Stall { at, ms, usual_ms }: &Stall) -> String {
    format!("{at}  stall of {}, where {} is usual", latency(*ms), latency(*usual_ms))
}

pub fn failure(began: SystemTime, error: &TpmError) -> String {
    inert(&format!("{}  a probe failed: {error}", humantime::format_rfc3339_seconds(began)))
}

pub fn conclusion(watched: &Watched, tpm: &TpmInfo, as_json: bool) -> Result<String> {
    if as_json {
        return export::json(watched);
    }
    let Watched { seconds, probes, failures, usual_ms, longest_ms, stalls } = watched;
    let Some(usual) = usual_ms.map(latency) else {
        return Ok("No probe was answered, so nothing can be said of stalls.\n".to_owned());
    };
    let failed = if *failures > 0 { format!(", and {failures} failed") } else { String::new() };
    let finding = format!(
        "In {} the TPM had {}. It answered {probes} probe{}, usually in {usual}{failed}.",
        wall_time(Duration::from_secs_f64(*seconds)),
        tally(stalls.len(), *longest_ms),
        if *probes == 1 { "" } else { "s" },
    );
    Ok(format!("\n{}{}", paragraph("", &finding), paragraph("", &advice(watched, tpm))))
}

fn advice(watched: &Watched, tpm: &TpmInfo) -> String {
    if watched.stalls.is_empty() {
        return "Stalls can be far apart. If the machine stutters, watch until it does: a stutter \
                with no stall here has another cause."
            .to_owned();
    }
    if tpm.transport == TransportKind::Socket {
        return "This is a software TPM, so they come from its host or the way to it.".to_owned();
    }
    format!(
        "If the machine froze at those times, the TPM is the likely cause, and a BIOS update the \
         usual cure. `{PROGRAM} run` says whether this firmware has a known fix. Another program's \
         slow TPM command, or an overloaded host, also shows as a stall."
    )
}
