//! What a daemon does: measure when due, spool, deliver.

use std::fs::File;
use std::path::PathBuf;
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use anyhow::Result;
use humantime::{format_duration, format_rfc3339_seconds};
use trustbench_measure::interrupt;

use crate::client::Server;
use crate::commands::run::{RunArgs, signed_result};
use crate::evidence::{Evidence, bind};
use crate::exit::Exit;
use crate::fleet::delivery::{self, Outcome};
use crate::fleet::enrolment::Enrolment;
use crate::fleet::latest::{Latest, Tally};
use crate::fleet::schedule::{self, Schedule};
use crate::fleet::spool::{Bounds, Spool};
use crate::fleet::versions::Versions;
use crate::fleet::wishes::{Answer, Wishes};
use crate::fleet::{FleetFolder, log, transcribed};
use crate::host::Survey;
use crate::key::HostKey;
use crate::result_file::ResultFile;
use crate::suites::Suites;

/// Signals set a flag, and the wall clock jumps over a suspend, so the wait is taken in steps.
pub const TICK: Duration = Duration::from_millis(500);
/// Most versions change with a reboot, but microcode and some firmware are updated live.
const CHECK_VERSIONS_EVERY: Duration = Duration::from_secs(60 * 60);

pub struct Daemon {
    run: RunArgs,
    interval: Duration,
    state_dir: PathBuf,
    folder: FleetFolder,
    key: HostKey,
    server: Server,
    team: String,
    machine: Option<String>,
    spool: Spool,
    schedule: Schedule,
    wishes: Wishes,
    _lock: File,
}

impl Daemon {
    /// Keeps the fleet folder's `lock` for as long as this lives.
    pub fn open(run: RunArgs, interval: Duration, bounds: Bounds, lock: File) -> Result<Self> {
        let state_dir = run.setup.state_dir()?;
        let folder = FleetFolder::of(&state_dir);
        let (enrolment, key) = Enrolment::with_key(&state_dir)?;
        Ok(Self {
            run,
            interval,
            state_dir,
            server: enrolment.server()?,
            machine: enrolment.machine_source.mark(&key),
            key,
            spool: Spool::open(folder.clone(), bounds),
            schedule: Schedule::load(&folder),
            wishes: Wishes::open(folder.clone()),
            folder,
            team: enrolment.team,
            _lock: lock,
        })
    }

    pub fn once(&mut self) -> Result<Exit> {
        // What is waiting goes first, so that a revoked host learns it without measuring.
        let earlier = self.deliver();
        if earlier == Outcome::Dismissed {
            return Ok(Exit::Dismissed);
        }
        let Some(tally) = self.measure()?.filter(|_| !interrupt::requested()) else {
            return Ok(Exit::Interrupted);
        };
        Ok(match earlier {
            Outcome::Postponed { retry_after: Some(_) } => Exit::NotSubmitted,
            _ => match self.deliver() {
                Outcome::Emptied { all_taken: true } if tally.measured == 0 => {
                    Exit::MeasurementFailed
                }
                Outcome::Emptied { all_taken: true } => Exit::Done,
                Outcome::Dismissed => Exit::Dismissed,
                _ => Exit::NotSubmitted,
            },
        })
    }

    pub fn keep_running(&mut self) -> Result<Exit> {
        let every = format_duration(self.interval);
        log(format!("measuring about every {every} for team {} at {}", self.team, self.server));
        self.schedule.resume(SystemTime::now(), self.interval);
        self.check_versions()?;
        self.announce();
        let mut checked = Instant::now();
        let mut deliver_at = Some(Instant::now() + schedule::first_contact(self.interval));
        let mut failures = 0;

        while !interrupt::requested() {
            let now = SystemTime::now();
            if deliver_at.is_some_and(|time| time <= Instant::now()) {
                (failures, deliver_at) = match self.deliver() {
                    Outcome::Dismissed => return Ok(Exit::Dismissed),
                    Outcome::Emptied { .. } => (0, None),
                    Outcome::Postponed { retry_after } => {
                        (failures + 1, Some(self.retry_time(failures + 1, retry_after)))
                    }
                };
            }
            // Not `else`: a server that is slow to fail must not keep a run from its turn.
            let wishes = self.wishes.waiting();
            if !wishes.is_empty() && !interrupt::requested() {
                if self.grant(wishes) == Exit::Dismissed {
                    return Ok(Exit::Dismissed);
                }
                self.announce();
                if !self.spool.waiting().is_empty() {
                    deliver_at.get_or_insert_with(Instant::now);
                }
            } else if self.schedule.due <= now && !interrupt::requested() {
                if let Err(error) = self.measure() {
                    log(format!("run lost: {error:#}"));
                }
                self.announce();
                deliver_at.get_or_insert_with(Instant::now);
            } else if self.schedule.is_too_far(now, self.interval) {
                self.schedule.resume(now, self.interval);
                self.announce();
            } else if checked.elapsed() >= CHECK_VERSIONS_EVERY {
                checked = Instant::now();
                self.check_versions().unwrap_or_else(|error| log(format!("{error:#}")));
            } else {
                thread::sleep(TICK);
            }
        }
        log(format!("stopped with {} in the spool", self.backlog()));
        Ok(Exit::Done)
    }

    /// One run answers all who asked before it began.
    fn grant(&mut self, wishes: Vec<String>) -> Exit {
        log("measuring now, for `daemon --once`");
        let (exit, lines) = transcribed(|| {
            self.once().unwrap_or_else(|error| {
                log(format!("run lost: {error:#}"));
                Exit::Error
            })
        });
        self.wishes.answer(wishes, &Answer { exit, lines });
        exit
    }

    /// `None` if the run was interrupted.
    fn measure(&mut self) -> Result<Option<Tally>> {
        let outcome = self.measure_and_spool();
        Latest::update(&self.folder, |latest| match &outcome {
            Ok(Some(tally)) => {
                (latest.run, latest.run_error) = (Some((SystemTime::now(), tally.clone())), None);
            }
            Ok(None) => {}
            Err(error) => latest.run_error = Some(format!("{error:#}")),
        });
        outcome
    }

    fn measure_and_spool(&mut self) -> Result<Option<Tally>> {
        let started = SystemTime::now();
        let result = signed_result(&self.run, &self.state_dir, &self.key);
        if result.as_ref().is_ok_and(|result| result.payload.context.interrupted) {
            log("the unfinished run is discarded");
            return Ok(None);
        }
        // A run that fails waits its interval too, or it would be repeated without pause.
        self.schedule.advance(started, self.interval);
        let result = result?;
        let context = &result.payload.context;
        self.schedule.versions = Versions::of(&context.host.facts, context.tpm.as_ref());
        for warning in &context.warnings {
            log(format!("warning: {} {}", warning.message, warning.remedy));
        }
        let tally = Tally::of(&result.payload.measurements);
        if let Some(cause) = &tally.cause {
            // The run is sent all the same, because it is how the team learns of a broken host.
            log(format!("error: nothing was measured: {cause}"));
        }
        match self.spool.add(&result.to_bytes()?) {
            Ok(sequence) => log(format!("run {sequence} spooled: {tally}")),
            Err(error) => {
                log(format!("sending the run at once, as it cannot be spooled: {error:#}"));
                self.send(&result, None)?;
            }
        }
        self.schedule.save(&self.folder);
        Ok(Some(tally))
    }

    fn deliver(&self) -> Outcome {
        delivery::deliver(&self.spool, |result, sequence| self.send(result, Some(sequence)))
            .unwrap_or_else(|error| {
                log(format!("{error:#}"));
                Outcome::Postponed { retry_after: None }
            })
    }

    fn send(&self, result: &ResultFile, sequence: Option<u64>) -> Result<()> {
        let parts = [
            self.machine.as_ref().map(|mark| format!("machine={mark}")),
            sequence.map(|number| format!("sequence={number}")),
            Some(format!("interval={}", self.interval.as_secs())),
        ];
        let header = parts.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let receipt =
            self.server.post_fleet_run(&result.to_bytes()?, &header).inspect_err(|error| {
                Latest::update(&self.folder, |latest| {
                    latest.delivery_error = Some(format!("{error:#}"))
                });
            })?;
        let page = self.team_page(&receipt.url);
        Latest::update(&self.folder, |latest| {
            (latest.delivery, latest.delivery_error) =
                (Some((SystemTime::now(), page.clone())), None);
        });
        let run = sequence.map_or("run".to_owned(), |number| format!("run {number}"));
        let verb = if receipt.is_repeat { "had arrived already" } else { "delivered" };
        log([vec![format!("{run} {verb}: {page}")], receipt.notes()].concat().join(" "));
        if Evidence::of(result).is_some_and(|evidence| evidence.tpm.is_some()) {
            let tpm = self.run.setup.tpm.as_ref();
            // The run is stored, and a later activation binds it too.
            if let Err(error) = bind(result, &self.server, &self.key, &self.state_dir, tpm) {
                log(format!("{run} is not yet tied to the TPM: {error:#}"));
            }
        }
        Ok(())
    }

    /// The public address that a server gives shows nothing of a private run, even to its team.
    fn team_page(&self, url: &str) -> String {
        match url.rsplit_once("/runs/") {
            Some((site, id)) if !site.contains("/teams/") => {
                format!("{site}/teams/{}/runs/{id}", self.team)
            }
            _ => url.to_owned(),
        }
    }

    fn retry_time(&self, failures: u32, retry_after: Option<Duration>) -> Instant {
        let wait = delivery::back_off(failures, retry_after, self.interval);
        if !interrupt::requested() {
            let rounded = format_duration(Duration::from_secs(wait.as_secs().max(1)));
            log(format!("{} in the spool; trying again in {rounded}", self.backlog()));
        }
        Instant::now() + wait
    }

    fn check_versions(&mut self) -> Result<()> {
        let mut suites = Suites::new(&self.run.setup, &self.state_dir, Vec::new())?;
        let tpm = if self.schedule.versions.has_tpm() { suites.tpm_facts()? } else { None };
        let now = Versions::of(&Survey::take().host, tpm.as_ref());
        let changes = self.schedule.versions.changes_to(&now);
        if !changes.is_empty() {
            log(format!("{}, so the next run comes early", changes.join(", ")));
            self.schedule.bring_forward(SystemTime::now(), self.interval);
        }
        Ok(())
    }

    fn announce(&self) {
        if !interrupt::requested() {
            self.schedule.save(&self.folder);
            log(format!("next run at {}", format_rfc3339_seconds(self.schedule.due)));
        }
    }

    fn backlog(&self) -> String {
        match self.spool.waiting().len() {
            1 => "1 run".to_owned(),
            count => format!("{count} runs"),
        }
    }
}
