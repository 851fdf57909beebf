//! `compare`.

use std::path::PathBuf;

use anyhow::Result;
use clap::Args;

use crate::comparison::Comparison;
use crate::exit::Exit;
use crate::report::{self, Format};
use crate::result_file::ResultFile;
use crate::terminal;

/// Say what changed between two results
#[derive(Args)]
pub struct CompareArgs {
    /// The result to compare against
    pub before: PathBuf,

    /// The result whose changes are reported
    pub after: PathBuf,

    /// The smallest change that counts
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = percentage)]
    pub threshold: f64,

    /// How to print the comparison
    #[arg(long, default_value = "table")]
    pub format: Format,
}

pub fn compare(args: &CompareArgs) -> Result<Exit> {
    let (before, after) = (ResultFile::read(&args.before)?, ResultFile::read(&args.after)?);
    let comparison = Comparison::new(&before, &after, args.threshold)?;
    let runs = [&before.payload.context, &after.payload.context];
    terminal::print(&report::comparison::render(&comparison, runs, args.format)?)?;
    Ok(Exit::Done)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse::<f64>() {
        Ok(percent) if percent.is_finite() && percent >= 0.0 => Ok(percent),
        _ => Err("expected a percentage of zero or more, such as 5"),
    }
}
