//! `show`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::exit::Exit;
use crate::report::runs::{self, Run};
use crate::report::{self, Format};
use crate::result_file::ResultFile;
use crate::terminal;

/// Check results' signatures and print them, side by side if there are several
#[derive(Args)]
pub struct ShowArgs {
    /// Results saved by `run`
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,

    /// Print a row for each sample, as CSV unless --format says json
    #[arg(long)]
    pub samples: bool,

    /// How to print the result
    #[arg(long, default_value = "table")]
    pub format: Format,
}

pub fn show(args: &ShowArgs) -> Result<Exit> {
    let results: Vec<_> =
        args.files.iter().map(|path| ResultFile::read(path)).collect::<Result<_>>()?;
    let runs: Vec<_> = args
        .files
        .iter()
        .zip(&results)
        .map(|(path, result)| Run::new(path, &result.payload))
        .collect();
    let render = if args.samples { runs::samples } else { runs::render };
    terminal::print(&render(&runs, args.format)?)?;
    if let ([only], false) = (&results[..], args.samples) {
        terminal::print(&report::verdict::offline(&only.payload, args.format))?;
    }
    Ok(Exit::Done)
}
