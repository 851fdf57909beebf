//! `doctor`, which measures and changes nothing.

use std::path::Path;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use clap::Args;
use trustbench_measure::Finding;

use crate::args::Setup;
use crate::exit::Exit;
use crate::host::{self, Survey};
use crate::key::HostKey;
use crate::report::{self, Format};
use crate::suites::Suites;
use crate::terminal;

/// Say what this host can run, and what would fix the rest
#[derive(Args)]
pub struct DoctorArgs {
    /// How to print the findings
    #[arg(long, default_value = "table")]
    pub format: Format,

    #[command(flatten)]
    pub setup: Setup,
}

pub fn doctor(args: &DoctorArgs) -> Result<Exit> {
    let state_dir = args.setup.state_dir()?;
    let mut suites = Suites::new(&args.setup, &state_dir, Vec::new())?;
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
    Ok(Exit::Done)
}

fn host_key(state_dir: &Path) -> Finding {
    let path = terminal::path_word(&HostKey::path(state_dir));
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
