//! `compare`, which with `--fail-on` is a gate for a pipeline that has no server.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};

use crate::comparison::Comparison;
use crate::exit::Exit;
use crate::report::{self, Format};
use crate::result_file::ResultFile;
use crate::terminal::{self, path_word, say};

const USAGE: &str = "\
trustbench-agent compare [OPTIONS] <BEFORE> <AFTER>
       trustbench-agent compare [OPTIONS] --before <FILE>... --after <FILE>...";

const EXIT_HELP: &str = "\
Give three or more runs a side, made in turn, so that noise between runs is not taken for a change.

Exit codes:
  0    compared; with --fail-on, nothing regressed
  5    with --fail-on slower: a series is slower, or worked before and now fails or is missing
  1, 2 no verdict, because of an error or a mistake in the command line";

/// Say what changed between two results, or two groups of them
#[derive(Args)]
#[command(override_usage = USAGE, after_help = EXIT_HELP)]
pub struct CompareArgs {
    /// The result to compare against
    #[arg(value_name = "BEFORE", required_unless_present_any = ["before", "after"],
          requires = "second", conflicts_with_all = ["before", "after"])]
    first: Option<PathBuf>,

    /// The result whose changes are reported
    #[arg(value_name = "AFTER")]
    second: Option<PathBuf>,

    /// The runs to compare against
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "after")]
    before: Vec<PathBuf>,

    /// The runs whose changes are reported
    #[arg(long, value_name = "FILE", num_args = 1.., requires = "before")]
    after: Vec<PathBuf>,

    /// Exit with 5 on this outcome
    #[arg(long, value_name = "OUTCOME")]
    fail_on: Option<Outcome>,

    /// The smallest change that counts
    #[arg(long, value_name = "PERCENT", default_value = "5", value_parser = percentage)]
    threshold: f64,

    /// How to print the comparison
    #[arg(long, default_value = "table")]
    format: Format,
}

#[derive(Clone, Copy, ValueEnum)]
enum Outcome {
    Slower,
}

pub fn compare(args: &CompareArgs) -> Result<Exit> {
    let before = distinct_runs(args.first.iter().chain(&args.before))?;
    let after = distinct_runs(args.second.iter().chain(&args.after))?;
    let (sides, is_gate) = ([&before[..], &after[..]], args.fail_on.is_some());
    let comparison = Comparison::new(sides, args.threshold)?;
    terminal::print(&report::comparison::render(&comparison, sides, is_gate, args.format)?)?;
    if is_gate && !args.format.is_for_people() {
        say(report::comparison::outcome(&comparison));
    }
    Ok(if is_gate && comparison.has_regressed { Exit::GateFailed } else { Exit::Done })
}

/// A run that counted twice would agree with itself, and so hide the noise between runs.
fn distinct_runs<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> Result<Vec<ResultFile>> {
    let mut runs: Vec<ResultFile> = Vec::new();
    for path in paths {
        let run = ResultFile::read(path)?;
        if runs.iter().any(|earlier| earlier.envelope.payload == run.envelope.payload) {
            say(format!(
                "warning: {} repeats a run of its side, which counts once.",
                path_word(path)
            ));
        } else {
            runs.push(run);
        }
    }
    Ok(runs)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    match text.trim_end_matches('%').parse::<f64>() {
        Ok(percent) if percent.is_finite() && percent >= 0.0 => Ok(percent),
        _ => Err("expected a percentage of zero or more, such as 5"),
    }
}
