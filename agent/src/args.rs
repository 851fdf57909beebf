//! Arguments that several commands share. A command's own are in its file under `commands`.

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, ValueHint};
use trustbench_dcap::PcsAddress;
use trustbench_measure::Profile;
use trustbench_tpm::Address;

use crate::os;

/// What the suites measure, for `run` and `doctor` alike.
#[derive(Args, Clone, Default)]
#[command(group = ArgGroup::new("collateral_source").args(["collateral", "pcs"]).multiple(true))]
pub struct Setup {
    /// device:PATH, swtpm:host=H,port=N, swtpm:path=SOCKET, mssim:host=H,port=N or tbs [default: this host's own]
    #[arg(long, value_name = "ADDRESS", env = "TRUSTBENCH_TPM")]
    pub tpm: Option<Address>,

    /// Folder for the host key and the TPM clean-up journal
    #[arg(long, value_name = "DIR", env = "TRUSTBENCH_STATE", value_hint = ValueHint::DirPath)]
    pub state: Option<PathBuf>,

    /// Verify this TDX or SGX quote, or SEV-SNP report, instead of the standard vector
    #[arg(long, value_name = "FILE", requires = "collateral_source", help_heading = "DCAP")]
    pub quote: Option<PathBuf>,

    /// The quote's collateral as JSON, or the report's VCEK or VLEK
    #[arg(long, value_name = "FILE", requires = "quote", help_heading = "DCAP")]
    pub collateral: Option<PathBuf>,

    /// The time at which to verify the quote [default: now]
    #[arg(long, value_name = "UNIX_TIME", requires = "quote", help_heading = "DCAP")]
    pub at: Option<u64>,

    /// The PCS or PCCS to fetch collateral from, for --quote or in a TDX guest
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url, help_heading = "DCAP")]
    pub pcs: Option<PcsAddress>,

    /// That service's TLS certificate, or its authority's, if it is not a public one
    #[arg(long, value_name = "FILE", requires = "pcs", help_heading = "DCAP")]
    pub pcs_certificate: Option<PathBuf>,
}

impl Setup {
    pub fn state_dir(&self) -> Result<PathBuf> {
        let dir = self.state.clone().or_else(os::default_state_dir);
        dir.context("there is no home folder to keep the host key in: name a folder with --state")
    }
}

pub fn profile_parser() -> impl TypedValueParser<Value = Profile> {
    PossibleValuesParser::new(Profile::ALL.map(Profile::name))
        .try_map(|name| serde_json::from_value::<Profile>(name.into()))
}

pub fn instance_type(text: &str) -> Result<String, &'static str> {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    if (1..=64).contains(&text.len()) && text.chars().all(is_plain) {
        return Ok(text.to_owned());
    }
    Err("expected up to 64 letters, digits, dots, dashes and underscores, such as c3-standard-4")
}
