//! The subcommands. Each has a file with its arguments, its help and its work.

mod compare;
mod completions;
mod daemon;
mod delete;
mod doctor;
mod enroll;
mod fleet;
mod gate;
mod peer;
mod run;
mod show;
mod status;
mod submit;
mod watch;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::PROGRAM;
use crate::exit::{self, Exit};

/// Measures this host's TPM, DCAP attestation and TLS, and signs the result.
///
/// Nothing leaves the machine unless you submit it.
#[derive(Parser)]
#[command(name = PROGRAM, version, after_long_help = exit::HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

/// Declares `Command` and its dispatch from one list, so that a command is named once.
macro_rules! commands {
    ($($name:ident($args:ty) => $work:path,)*) => {
        #[derive(Subcommand)]
        pub enum Command {
            $($name(Box<$args>),)*
        }

        impl Command {
            pub fn run(self) -> Result<Exit> {
                match self {
                    $(Self::$name(args) => $work(&args),)*
                }
            }
        }
    };
}

// In the order of `--help`, which describes each by the doc comment of its arguments.
commands! {
    Run(run::RunArgs) => run::run,
    Submit(submit::SubmitArgs) => submit::submit,
    Show(show::ShowArgs) => show::show,
    Compare(compare::CompareArgs) => compare::compare,
    Watch(watch::WatchArgs) => watch::watch,
    Doctor(doctor::DoctorArgs) => doctor::doctor,
    Serve(peer::ServeArgs) => peer::serve,
    Delete(delete::DeleteArgs) => delete::delete,
    Enroll(enroll::EnrollArgs) => enroll::enroll,
    Claim(enroll::ClaimArgs) => enroll::claim,
    Daemon(daemon::DaemonArgs) => daemon::daemon,
    Status(status::StatusArgs) => status::status,
    Gate(gate::GateArgs) => gate::gate,
    Completions(completions::CompletionsArgs) => completions::completions,
}
