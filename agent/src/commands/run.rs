//! `run`: measure, save, print, and perhaps submit, in that order.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Context, Result, anyhow};
use clap::{Args, ValueHint};
use ring::rand::{SystemRandom, generate};
use trustbench_measure::{Measurement, Profile, Status, Suite, interrupt};

use super::peer::PeerArgs;
use super::submit::{offer, submit_command};
use crate::args::{Setup, instance_type, profile_parser};
use crate::catalog::{self, SuiteName};
use crate::client::Server;
use crate::destination::Destination;
use crate::evidence::{self, Evidence, ProofArgs};
use crate::exit::{self, Exit};
use crate::experiment::Experiment;
use crate::host::{self, Survey};
use crate::key::HostKey;
use crate::os::CaughtSignals;
use crate::payload::{Agent, FORMAT, Payload, RunContext, SigningHost};
use crate::plan::{Plan, Selection};
use crate::report::runs::Run;
use crate::report::{self, Format};
use crate::result_file::ResultFile;
use crate::runner;
use crate::suites::Suites;
use crate::terminal::{self, path_word, say};

/// So much of `--budget` is kept for the last operation, the evidence and saving.
const RESERVE: Duration = Duration::from_millis(400);
const RESERVED_SHARE: f64 = 0.05;

/// Measure this host and save a signed result
#[derive(Args, Default)]
#[command(after_long_help = exit::HELP)]
pub struct RunArgs {
    /// Suites to run [default: all]
    #[arg(long, value_name = "SUITE,...", value_delimiter = ',')]
    pub suite: Vec<SuiteName>,

    /// Run only these metrics, even ones that the profile leaves out
    #[arg(long, value_name = "METRIC,...", value_delimiter = ',', hide_possible_values = true,
          value_parser = catalog::MetricParser)]
    pub only: Vec<String>,

    /// quick for a look (under 20 s), standard for ranking (under 3 min), full for sweeps
    #[arg(long, default_value = "standard", value_parser = profile_parser())]
    pub profile: Profile,

    /// Where to save the result [default: trustbench-<time>.json]
    #[arg(long, value_name = "FILE")]
    pub out: Option<PathBuf>,

    /// After saving the result, publish it on this server
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    pub submit: Option<Server>,

    /// Submit without asking
    #[arg(long, short)]
    pub yes: bool,

    /// Leave out the private evidence that identifies the hardware, and so stay at tier signed
    #[arg(long)]
    pub no_evidence: bool,

    /// How to print the result
    #[arg(long, default_value = "table")]
    pub format: Format,

    /// The cloud instance type to record, where the firmware does not name it
    #[arg(long, value_name = "TYPE", value_parser = instance_type)]
    pub instance_type: Option<String>,

    #[command(flatten)]
    pub experiment: Experiment,

    #[command(flatten)]
    pub setup: Setup,

    #[command(flatten)]
    pub peer: PeerArgs,

    /// Metrics of the profile that the daemon has not been asked for.
    #[arg(skip)]
    pub left_out: Vec<&'static str>,

    #[arg(skip)]
    pub forgo_long_commands: bool,
}

pub fn run(args: &RunArgs) -> Result<Exit> {
    // A mistake on the command line should leave no state folder behind.
    Selection::new(args.profile, &args.suite, &args.only)?;
    let state_dir = args.setup.state_dir()?;
    let key = HostKey::load_or_create(&state_dir)?;
    let destination = Destination::choose(
        args.out.as_deref(),
        &rfc3339(SystemTime::now()),
        &HostKey::path(&state_dir),
    )?;

    let signals = CaughtSignals::install();
    let result = signed_result(args, &state_dir, &key)?;
    let path = save(&result, &destination, &state_dir)?;
    drop(signals);

    // A result that cannot be printed can still be submitted.
    let printed =
        terminal::print(&report::runs::render(&[Run::new(&path, &result.payload)], args.format)?);
    if args.format != Format::Table {
        for warning in &result.payload.context.warnings {
            say(format!("warning: {} {}", warning.message, warning.remedy));
        }
    }
    say(format!("\nSaved {}", path_word(&path)));
    if Evidence::of(&result).is_some_and(|e| e.tpm.is_some() || e.tdx_quote.is_some()) {
        say("Its private evidence identifies this machine, so share the run's page instead.");
    }
    let judged = terminal::print(&report::verdict::offline(&result.payload, args.format));
    let exit = conclude(args, &result, &path);
    printed.and(judged).and(exit)
}

/// Measures, signs, and has the hardware vouch for the result. It catches no signals.
pub fn signed_result(args: &RunArgs, state_dir: &Path, key: &HostKey) -> Result<ResultFile> {
    let selection = Selection::new(args.profile, &args.suite, &args.only)?.without(&args.left_out);
    // The end is reckoned from the start, because the wall clock can be set back meanwhile.
    let (started_at, stopwatch) = (SystemTime::now(), Instant::now());
    let nonce: [u8; 16] = generate(&SystemRandom::new())
        .map_err(|_| anyhow!("the system gave no random numbers"))?
        .expose();
    let mut suites = Suites::new(&args.setup, state_dir, [key.public(), &nonce].concat())?;
    if args.forgo_long_commands {
        suites.forgo_long_commands();
    }
    let mut survey = Survey::take();
    if args.instance_type.is_some() {
        survey.host.instance_type.clone_from(&args.instance_type);
    }

    // The peer goes first, because it is waiting and its time is limited.
    let mut peer = args.peer.suite(&args.suite, &args.only)?;
    let peer = peer.iter_mut().map(|suite| (SuiteName::Tls, suite as &mut dyn Suite));
    let plan = Plan::new(&selection, &args.experiment, peer.chain(suites.all()))?;
    if !args.no_evidence {
        plan.check_chain()?;
    }
    say(report::plan::render(&plan, args.profile, &args.experiment));
    let deadline =
        args.experiment.budget.map(|time| stopwatch + time.mul_f64(1.0 - RESERVED_SHARE) - RESERVE);
    let collected = runner::run(plan, deadline);

    let tpm = if involves_tpm(&collected.measurements) { suites.tpm_facts()? } else { None };
    let context = RunContext {
        format: FORMAT,
        profile: args.profile,
        label: args.experiment.label.clone(),
        started_at: rfc3339(started_at),
        finished_at: rfc3339(started_at + stopwatch.elapsed()),
        nonce: Some(hex::encode(nonce)),
        interrupted: interrupt::requested(),
        agent: Some(Agent::current()),
        warnings: [host::warnings(&survey, tpm.as_ref()), collected.warnings].concat(),
        host: SigningHost { public_key: key.public().to_vec(), facts: survey.host },
        tpm,
    };
    let mut result =
        ResultFile::sign(Payload { context, measurements: collected.measurements }, key)?;
    if !args.no_evidence && !interrupt::requested() {
        result.evidence = evidence::gather(&result, &suites.tpm, key)?;
    }
    if result.evidence.is_some() && result.payload.context.tpm.is_some() {
        // Without it, `submit` asks for --tpm.
        let _ = evidence::remember_tpm(state_dir, args.setup.tpm.as_ref());
    }
    Ok(result)
}

/// The destination was checked at the start, but a disk can fill or a folder vanish meanwhile.
fn save(result: &ResultFile, destination: &Destination, state_dir: &Path) -> Result<PathBuf> {
    let bytes = result.to_bytes()?;
    destination.save(&bytes).or_else(|error| {
        let rescue = Destination::new_in(state_dir, &result.payload.context.started_at);
        let outcome = match rescue.save(&bytes) {
            Ok(path) => {
                format!("the result is in {} instead, as it could not be saved", path_word(&path))
            }
            Err(_) => "cannot save the result".to_owned(),
        };
        Err(error).context(outcome)
    })
}

fn conclude(args: &RunArgs, result: &ResultFile, path: &Path) -> Result<Exit> {
    let Payload { context, measurements } = &result.payload;
    let proof = ProofArgs {
        no_evidence: args.no_evidence,
        tpm: args.setup.tpm.clone(),
        state: args.setup.state.clone(),
    };
    if context.interrupted {
        if let Some(server) = &args.submit {
            let command = submit_command(result, path, server, &proof);
            say(format!("An interrupted run is not submitted. To send it anyway:\n  {command}"));
        }
        return Ok(Exit::Interrupted);
    }
    if let Some(server) = &args.submit {
        let exit = offer(result, path, server, &proof, args.yes, Some(args.format))?;
        if exit != Exit::Done {
            return Ok(exit);
        }
    }
    let has_failure = measurements.iter().any(|each| each.status == Status::Failed);
    let missed_named_tpm =
        args.setup.tpm.is_some() && context.tpm.is_none() && involves_tpm(measurements);
    Ok(if has_failure || missed_named_tpm { Exit::MeasurementFailed } else { Exit::Done })
}

fn involves_tpm(measurements: &[Measurement]) -> bool {
    measurements.iter().any(|each| catalog::needs_tpm(&each.series))
}

fn rfc3339(time: SystemTime) -> String {
    humantime::format_rfc3339_seconds(time).to_string()
}
