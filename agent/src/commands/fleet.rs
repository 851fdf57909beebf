//! What the subcommands of a host that has a standing with a server share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum, ValueHint};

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

#[derive(Clone, Copy, ValueEnum)]
pub enum Output {
    Table,
    Json,
}

pub fn label(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((key, value)) if !key.is_empty() => Ok((key.to_owned(), value.to_owned())),
        _ => Err("expected KEY=VALUE, such as role=database"),
    }
}
