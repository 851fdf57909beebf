//! `show`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::exit::Exit;
use crate::report::{self, Format};
use crate::result_file::ResultFile;
use crate::terminal;

/// Check a result's signature and print it
#[derive(Args)]
pub struct ShowArgs {
    /// A result saved by `run`
    pub file: PathBuf,

    /// How to print the result
    #[arg(long, default_value = "table")]
    pub format: Format,
}

pub fn show(args: &ShowArgs) -> Result<Exit> {
    let result = ResultFile::read(&args.file)?;
    terminal::print(&report::run::render(&result.payload, args.format)?)?;
    Ok(Exit::Done)
}
