//! `watch`: probe the TPM gently, and tell of each stall as it happens.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, anyhow};
use clap::{Args, ValueHint};
use trustbench_measure::{interrupt, round_ns};
use trustbench_tpm::{Address, Config, Error as TpmError, Tpm};

use crate::args::Setup;
use crate::exit::Exit;
use crate::method::NS_PER_MS;
use crate::os::CaughtSignals;
use crate::report::watch::{self as report, Stall, Watched};
use crate::stalls;
use crate::terminal::{self, say};

/// A freeze lasts about a second, so it cannot pass between two probes.
const PAUSE: Duration = Duration::from_millis(100);

/// The usual time is taken from this many of the latest probes, and never from fewer than the least.
const MOST_RECENT: usize = 200;
const LEAST_RECENT: usize = 5;

const MAX_FAILURES_IN_A_ROW: u32 = 3;

/// Probe the TPM gently, and print each stall as it happens
#[derive(Args)]
pub struct WatchArgs {
    /// How long to watch, such as 90s or 2h. Ctrl-C concludes sooner
    #[arg(long = "for", value_name = "DURATION", default_value = "10m", value_parser = duration)]
    duration: Duration,

    /// device:PATH, swtpm:host=H,port=N or tbs [default: this host's own]
    #[arg(long, value_name = "ADDRESS", env = "TRUSTBENCH_TPM")]
    tpm: Option<Address>,

    /// Folder for the TPM clean-up journal
    #[arg(long, value_name = "DIR", env = "TRUSTBENCH_STATE", value_hint = ValueHint::DirPath)]
    state: Option<PathBuf>,

    /// Print the conclusion as JSON, and the rest on standard error
    #[arg(long)]
    json: bool,
}

pub fn watch(args: &WatchArgs) -> Result<Exit> {
    let state_dir = Setup { state: args.state.clone(), ..Setup::default() }.state_dir()?;
    let config = Config { address: args.tpm.clone(), state_dir, quote_seed: Vec::new() };
    let _signals = CaughtSignals::install();
    let mut tpm = match Tpm::open_shared(&config) {
        Ok(tpm) => tpm,
        Err(error) => return Ok(give_up("cannot watch the TPM", &error)),
    };
    say(report::opening(tpm.info(), args.duration));

    let (start, mut probes, mut failures_in_a_row) = (Instant::now(), Probes::default(), 0);
    let mut watched = Watched::default();
    let failure = loop {
        let began = SystemTime::now();
        let mut failure = None;
        match tpm.probe() {
            Ok(took) => {
                probes.add(began, took);
                (watched.probes, failures_in_a_row) = (watched.probes + 1, 0);
            }
            Err(error) => {
                say(report::failure(began, &error));
                (watched.failures, failures_in_a_row) =
                    (watched.failures + 1, failures_in_a_row + 1);
                failure = Some(error).filter(|_| failures_in_a_row == MAX_FAILURES_IN_A_ROW);
            }
        }
        let is_over =
            failure.is_some() || interrupt::requested() || start.elapsed() >= args.duration;
        if probes.recent_ns.len() >= LEAST_RECENT || is_over {
            for stall in probes.judge() {
                match args.json {
                    true => say(report::stall(&stall)),
                    false => terminal::print(&(report::stall(&stall) + "\n"))?,
                }
                watched.add(stall);
            }
        }
        if is_over {
            break failure;
        }
        thread::sleep(PAUSE);
    };

    watched.seconds = start.elapsed().as_secs_f64();
    watched.usual_ms = probes.usual_ms();
    terminal::print(&report::conclusion(&watched, tpm.info(), args.json)?)?;
    Ok(match failure {
        Some(error) => give_up("the TPM stopped answering", &error),
        None if interrupt::requested() => Exit::Interrupted,
        None => Exit::Done,
    })
}

#[derive(Default)]
struct Probes {
    recent_ns: VecDeque<u64>,
    /// When each began, and how many nanoseconds it took.
    unjudged: Vec<(SystemTime, u64)>,
}

impl Probes {
    fn add(&mut self, began: SystemTime, took: Duration) {
        self.recent_ns.truncate(MOST_RECENT - 1);
        self.recent_ns.push_front(round_ns(took));
        self.unjudged.push((began, round_ns(took)));
    }

    fn usual_ms(&self) -> Option<f64> {
        stalls::usual_ms(self.recent_ns.clone().into())
    }

    /// The stalls among the probes since the last call.
    fn judge(&mut self) -> Vec<Stall> {
        let Some(usual_ms) = self.usual_ms() else { return Vec::new() };
        (self.unjudged.drain(..))
            .map(|(began, nanos)| Stall::new(began, nanos as f64 / NS_PER_MS, usual_ms))
            .filter(|stall| stalls::is_stall(stall.ms, usual_ms))
            .collect()
    }
}

fn give_up(what: &str, error: &TpmError) -> Exit {
    terminal::error(&anyhow!("{what}: {error}. {}", error.remedy().unwrap_or_default()));
    Exit::MeasurementFailed
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let duration = humantime::parse_duration(text).ok().filter(|time| time.as_secs() > 0);
    duration.ok_or("expected a time of a second or more, such as 90s, 10m or 2h")
}
