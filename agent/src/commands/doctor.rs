//! `doctor`, which measures and changes nothing unless it is asked for a diagnostic.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use serde_json::json;
use trustbench_measure::{Finding, interrupt};
use trustbench_tpm::{Config, Diagnostic};

use crate::args::Setup;
use crate::destination::Destination;
use crate::exit::Exit;
use crate::host::{self, Survey};
use crate::key::HostKey;
use crate::os::CaughtSignals;
use crate::report::{self, Format};
use crate::suites::Suites;
use crate::terminal::{self, path_word, say};

/// Say what this host can run, and what would fix the rest
#[derive(Args)]
pub struct DoctorArgs {
    /// How to print the findings
    #[arg(long, default_value = "table")]
    pub format: Format,

    /// Also try each TPM operation once, and save what happened for a bug report
    ///
    /// The file holds capabilities, command codes, response codes and times. It holds no key,
    /// certificate or PCR value, and nothing that identifies this machine.
    #[arg(long, value_name = "FILE")]
    pub diagnostic: Option<PathBuf>,

    #[command(flatten)]
    pub setup: Setup,
}

pub fn doctor(args: &DoctorArgs) -> Result<Exit> {
    let state_dir = args.setup.state_dir()?;
    let mut suites = Suites::new(&args.setup, &state_dir, Vec::new())?;
    let choose = |file| Destination::choose(Some(file), "", &HostKey::path(&state_dir));
    let destination = args.diagnostic.as_deref().map(choose).transpose()?;
    let survey = Survey::take();

    let mut findings =
        vec![ready("Host", report::run::describe_host(&survey.host)), host_key(&state_dir)];
    findings.extend(suites.all().into_iter().flat_map(|(_, suite)| suite.diagnose()));
    let warnings = host::warnings(&survey, suites.tpm_facts()?.as_ref());
    if warnings.is_empty() {
        findings.push(ready("Conditions", "not busy, on battery or set to save power".to_owned()));
    }
    findings.extend(warnings.into_iter().map(|warning| Finding {
        subject: "Conditions".to_owned(),
        ready: false,
        detail: warning.message,
        remedy: Some(warning.remedy),
    }));
    terminal::print(&report::doctor::render(&findings, args.format)?)?;
    let Some(destination) = destination else { return Ok(Exit::Done) };
    let config = Config { address: args.setup.tpm.clone(), state_dir, quote_seed: Vec::new() };
    save_diagnostic(&config, &survey, &destination)
}

fn save_diagnostic(config: &Config, survey: &Survey, destination: &Destination) -> Result<Exit> {
    say("\nTrying each TPM operation once. On a slow chip, its RSA key takes tens of seconds.");
    let _signals = CaughtSignals::install();
    let diagnostic = Diagnostic::take(config);
    let mut file = serde_json::to_value(&diagnostic)?;
    file["agent"] = env!("CARGO_PKG_VERSION").into();
    file["host"] = json!({"os": survey.host.os, "guest": survey.host.guest});
    let path = destination.save(format!("{file:#}\n").as_bytes());
    let path = path_word(&path.context("cannot save the diagnostic")?);
    say(format!(
        "{} Saved {path}, which identifies nothing and can be shared.",
        diagnostic.summary()
    ));
    Ok(if interrupt::requested() { Exit::Interrupted } else { Exit::Done })
}

fn host_key(state_dir: &Path) -> Finding {
    let path = path_word(&HostKey::path(state_dir));
    let finding = |detail| ready("Host key", detail);
    match HostKey::load(state_dir) {
        Ok(Some(key)) => finding(format!("{} in {path}", BASE64_STANDARD.encode(key.public()))),
        Ok(None) => finding(format!("the first run will make {path}")),
        Err(error) => Finding { ready: false, ..finding(terminal::inert(&format!("{error:#}"))) },
    }
}

fn ready(subject: &str, detail: String) -> Finding {
    Finding { subject: subject.to_owned(), ready: true, detail, remedy: None }
}
