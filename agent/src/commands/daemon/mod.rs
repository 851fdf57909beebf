//! `daemon`: its flags and its start.

mod opt_in;
mod relay;
mod routine;

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::Result;
use clap::builder::PossibleValuesParser;
use clap::{Args, value_parser};
use trustbench_measure::Profile;

use self::relay::relay;
use self::routine::Daemon;
use super::run::RunArgs;
use crate::args::{self, Setup};
use crate::catalog::{self, SuiteName};
use crate::exit::Exit;
use crate::fleet::enrolment::Enrolment;
use crate::fleet::spool::Bounds;
use crate::fleet::{FleetFolder, log};
use crate::os::{self, CaughtSignals};
use crate::plan::Selection;

const LONGEST_INTERVAL: Duration = Duration::from_secs(30 * 24 * 60 * 60);

const EXIT_HELP: &str = "\
Exit codes:
  0    stopped by a signal; with --once, measured and delivered
  1    an error, such as a host that is not enrolled
  2    a mistake in the command line
  3    with --once: a run waits in the spool, or was set aside
  4    with --once: the run was delivered, but nothing in it was measured
  7    the server takes no more runs from this host
  130  with --once: interrupted, and the unfinished run is discarded";

/// Measure on a schedule and deliver the runs to this host's fleet
#[derive(Args)]
#[command(after_long_help = EXIT_HELP)]
pub struct DaemonArgs {
    /// Measure now, deliver what is waiting, and exit. A daemon that is running does the measuring,
    /// with its own flags
    #[arg(long)]
    once: bool,

    /// The time between runs, give or take a tenth
    #[arg(long, value_name = "TIME", env = "TRUSTBENCH_INTERVAL", default_value = "24h",
          value_parser = interval)]
    interval: Duration,

    /// The most runs to keep through an outage; the oldest are dropped first
    #[arg(long, value_name = "N", default_value = "200", value_parser = value_parser!(u16).range(1..))]
    spool_runs: u16,

    /// The most space that they may take
    #[arg(long, value_name = "MIB", default_value = "64", value_parser = value_parser!(u16).range(1..))]
    spool_mib: u16,

    /// Suites to run [default: all]
    #[arg(long, value_name = "SUITE,...", value_delimiter = ',')]
    suite: Vec<SuiteName>,

    /// Run only these metrics, even ones that the profile leaves out
    #[arg(long, value_name = "METRIC,...", value_delimiter = ',', hide_possible_values = true,
          value_parser = catalog::MetricParser)]
    only: Vec<String>,

    /// Also run these metrics of the profile, which could disturb other software
    #[arg(long, value_name = "METRIC,...", value_delimiter = ',',
          value_parser = PossibleValuesParser::new(opt_in::metrics()))]
    include: Vec<String>,

    /// How long a run takes: quick under 20 s, standard under 3 min
    #[arg(long, default_value = "standard", value_parser = args::profile_parser())]
    profile: Profile,

    /// The cloud instance type to record, where the firmware does not name it
    #[arg(long, value_name = "TYPE", value_parser = args::instance_type)]
    instance_type: Option<String>,

    /// Leave out the private evidence that identifies the hardware, and so stay at tier signed
    #[arg(long, env = "TRUSTBENCH_NO_EVIDENCE")]
    no_evidence: bool,

    #[command(flatten)]
    setup: Setup,
}

pub fn daemon(args: &DaemonArgs) -> Result<Exit> {
    let mut run = RunArgs {
        suite: args.suite.clone(),
        only: args.only.clone(),
        profile: args.profile,
        instance_type: args.instance_type.clone(),
        setup: args.setup.clone(),
        no_evidence: args.no_evidence,
        ..RunArgs::default()
    };
    opt_in::restrain(&mut run, &args.include);
    Selection::new(run.profile, &run.suite, &run.only)?;
    run.peer.suite(&run.suite, &run.only)?;
    run.setup.tpm.get_or_insert_with(os::shared_tpm);
    let bounds = Bounds { runs: args.spool_runs.into(), bytes: u64::from(args.spool_mib) << 20 };
    let state_dir = run.setup.state_dir()?;
    // Only an enrolled host has a folder to lock.
    Enrolment::with_key(&state_dir)?;
    let folder = FleetFolder::of(&state_dir);
    let _signals = CaughtSignals::install();
    let lock = match args.once.then(|| relay(&folder)).transpose()? {
        Some(ControlFlow::Break(exit)) => return Ok(exit),
        Some(ControlFlow::Continue(lock)) => lock,
        None => folder.lock()?,
    };
    let mut daemon = Daemon::open(run, args.interval, bounds, lock)?;
    let exit = if args.once { daemon.once()? } else { daemon.keep_running()? };
    if exit == Exit::Dismissed {
        log("stopping, as the server takes no more runs from this host until it is enrolled again");
    }
    Ok(exit)
}

fn interval(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text)
        .ok()
        .filter(|time| (Duration::from_secs(1)..=LONGEST_INTERVAL).contains(time))
        .ok_or("expected a time from 1s to 30d, with its unit, such as 6h")
}
