//! `submit`, and the end of `run --submit`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::{Args, ValueHint};
use trustbench_measure::interrupt;

use crate::PROGRAM;
use crate::args::Setup;
use crate::client::Server;
use crate::evidence::{self, ProofArgs};
use crate::exit::Exit;
use crate::key::HostKey;
use crate::os::CaughtSignals;
use crate::report::{Format, disclosure, trust, verdict};
use crate::result_file::ResultFile;
use crate::terminal::{self, inert, path_word, say, shell_word};
use crate::verdict::{Words, conclude};

/// A worker checks evidence within a second or two, unless it is busy or stopped.
const VERDICT_PATIENCE: Duration = Duration::from_secs(6);
const VERDICT_POLL: Duration = Duration::from_millis(400);

/// Publish a saved result on a trustbench server
#[derive(Args)]
pub struct SubmitArgs {
    /// A result saved by `run`
    pub file: PathBuf,

    /// The server's address, such as http://127.0.0.1:8000
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    pub to: Server,

    /// Submit without asking
    #[arg(long, short)]
    pub yes: bool,

    #[command(flatten)]
    pub proof: ProofArgs,
}

pub fn submit(args: &SubmitArgs) -> Result<Exit> {
    let mut result = ResultFile::read(&args.file)?;
    if args.proof.no_evidence {
        result.evidence = None;
    }
    offer(&result, &args.file, &args.to, &args.proof, args.yes, None)
}

/// Sends a result that is saved at `path`, once the user has agreed.
pub fn offer(
    result: &ResultFile,
    path: &Path,
    server: &Server,
    proof: &ProofArgs,
    has_agreed: bool,
    shown_as: Option<Format>,
) -> Result<Exit> {
    let command = submit_command(result, path, server, proof);
    if !has_agreed {
        say(disclosure::render(result, server)?);
        if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
            say(format!(
                "Nothing was sent: there is no terminal to ask on. To send it:\n  {command} --yes"
            ));
            return Ok(Exit::NotSubmitted);
        }
        if !confirm("Submit? [y/N] ") {
            say(format!("Nothing was sent. To send it later:\n  {command}"));
            return Ok(Exit::NotSubmitted);
        }
    }
    let receipt = match server.post_run(&result.to_bytes()?) {
        Ok(receipt) => receipt,
        Err(error) => {
            terminal::error(&error);
            say(format!("The result is safe in its file. To try again:\n  {command} --yes"));
            return Ok(Exit::NotSubmitted);
        }
    };
    say(if receipt.is_repeat { "The server has this run already:" } else { "Submitted:" });
    match shown_as.unwrap_or_default() {
        Format::Table => terminal::print(&format!("{}\n", receipt.url))?,
        _ => say(&receipt.url),
    }
    receipt.notes().iter().for_each(say);
    match prove(result, server, proof) {
        Ok(tier) => say(tier.trim_end()),
        Err(error) => {
            say(inert(&format!(
                "The run is stored, but could not be tied to its hardware: {error:#}."
            )));
            say(format!("To try again on the host that made it:\n  {command} --yes"));
        }
    }
    // A private or quarantined run has no verdict, and nor has an older server.
    if let Some(words) = server.conclusion(&receipt).and_then(Words::from_answer) {
        let shown = (shown_as == Some(Format::Table)).then(|| conclude(&result.payload).words);
        say(verdict::from_server(&words, shown.as_ref()).trim_end());
    }
    Ok(Exit::Done)
}

/// Activates the run's key if need be, and describes the tier that the server then gives it.
fn prove(result: &ResultFile, server: &Server, proof: &ProofArgs) -> Result<String> {
    if result.evidence.is_none() {
        return Ok(trust::signed("No evidence from a TPM or TDX was sent with this run."));
    }
    let state_dir = Setup { state: proof.state.clone(), ..Setup::default() }.state_dir()?;
    let key = HostKey::load(&state_dir)?
        .filter(|key| key.public() == result.payload.context.host.public_key)
        .context("the key that signed it is not in the state folder (--state names another)")?;

    let mut standing = evidence::standing(result, server, &key)?;
    if standing.needs_activation {
        say("Proving the TPM to this server. That is done once, and can take a minute.");
        // So that Ctrl-C leaves nothing in the TPM.
        let _signals = CaughtSignals::install();
        standing = evidence::bind(result, server, &key, &state_dir, proof.tpm.as_ref())?;
    }
    let deadline = Instant::now() + VERDICT_PATIENCE;
    while standing.trust.evidence == "pending"
        && Instant::now() < deadline
        && !interrupt::requested()
    {
        thread::sleep(VERDICT_POLL);
        standing = evidence::standing(result, server, &key)?;
    }
    Ok(trust::render(&standing))
}

/// Names the program as the user did, since it may not be on the search path.
pub fn submit_command(
    result: &ResultFile,
    path: &Path,
    server: &Server,
    proof: &ProofArgs,
) -> String {
    let program = std::env::args_os().next().unwrap_or_else(|| PROGRAM.into());
    let (program, file) = (path_word(program.as_ref()), path_word(path));
    // PowerShell takes a quoted word for text, unless it is told to call it.
    let call = if cfg!(windows) && program.ends_with(['"', '\'']) { "& " } else { "" };
    let mut command =
        format!("{call}{program} submit {file} --to {}", shell_word(&server.to_string()));
    if let Some(state) = proof.state.as_ref().filter(|_| result.evidence.is_some()) {
        command += &format!(" --state {}", path_word(state));
    }
    if proof.no_evidence {
        command += " --no-evidence";
    }
    command
}

pub(super) fn confirm(question: &str) -> bool {
    let mut answer = String::new();
    io::stderr().write_all(question.as_bytes()).is_ok()
        && io::stdin().read_line(&mut answer).is_ok()
        && matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")
}
