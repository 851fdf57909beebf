//! What the subcommands of a host that has a standing with a server share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueHint};

use crate::args::Setup;

#[derive(Args)]
pub struct State {
    /// Folder for the host key and the enrolment
    #[arg(long, value_name = "DIR", env = "TRUSTBENCH_STATE", value_hint = ValueHint::DirPath)]
    state: Option<PathBuf>,
}

impl State {
    pub fn dir(&self) -> Result<PathBuf> {
        Setup { state: self.state.clone(), ..Setup::default() }.state_dir()
    }
}
