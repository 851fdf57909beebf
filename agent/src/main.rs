//! Measures a host's TPM, DCAP attestation and TLS, and signs the result.

mod allowance;
mod args;
mod catalog;
mod client;
mod commands;
mod comparison;
mod destination;
mod envelope;
mod evidence;
mod exit;
mod experiment;
mod fleet;
mod host;
mod key;
mod limits;
mod method;
mod os;
mod payload;
mod plan;
mod progress;
mod report;
mod result_file;
mod runner;
mod significance;
mod spread;
mod stalls;
mod statistics;
mod suites;
mod summary;
mod terminal;
mod units;
mod verdict;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;
use crate::exit::Exit;

const PROGRAM: &str = "trustbench-agent";

fn main() -> ExitCode {
    os::use_built_in_resolver();
    let exit = Cli::parse().command.run().unwrap_or_else(|error| {
        terminal::error(&error);
        Exit::of(&error)
    });
    ExitCode::from(exit as u8)
}
