//! `status`: whether this host is being measured for its fleet, from its state folder alone.

use std::time::{Duration, SystemTime};

use anyhow::Result;
use clap::Args;
use humantime::format_rfc3339_seconds;
use serde_json::json;

use super::fleet::{Output, State};
use crate::PROGRAM;
use crate::exit::Exit;
use crate::fleet::enrolment::Enrolment;
use crate::fleet::latest::Latest;
use crate::fleet::schedule::Schedule;
use crate::fleet::{FleetFolder, spool};
use crate::terminal::{self, inert};

/// A run stays due while it is being made.
const OVERDUE_AFTER: Duration = Duration::from_secs(60 * 60);

const EXIT_HELP: &str = "\
It reads the state folder, and contacts nobody.

Exit codes:
  0    this host is measured and its runs arrive
  1    an error, such as a host that is not enrolled
  2    a mistake in the command line
  8    something needs attention, and is listed";

/// Say whether this host is being measured for its fleet, and its runs delivered
#[derive(Args)]
#[command(after_help = EXIT_HELP)]
pub struct StatusArgs {
    #[command(flatten)]
    state: State,

    /// How to print the status
    #[arg(long, default_value = "table")]
    format: Output,
}

struct Status {
    enrolment: Enrolment,
    is_running: bool,
    due: Option<SystemTime>,
    latest: Latest,
    waiting: usize,
    refused: usize,
}

pub fn status(args: &StatusArgs) -> Result<Exit> {
    let state_dir = args.state.dir()?;
    let (enrolment, _) = Enrolment::with_key(&state_dir)?;
    let folder = FleetFolder::of(&state_dir);
    let (waiting, refused) = spool::count(&folder);
    let status = Status {
        enrolment,
        is_running: folder.is_locked(),
        due: Some(Schedule::load(&folder).due).filter(|&due| due > SystemTime::UNIX_EPOCH),
        latest: Latest::load(&folder),
        waiting,
        refused,
    };
    let problems = status.problems();
    terminal::print(&match args.format {
        Output::Table => status.text(&problems),
        Output::Json => status.json(&problems),
    })?;
    Ok(if problems.is_empty() { Exit::Done } else { Exit::NeedsAttention })
}

impl Status {
    /// No daemon need be running, because another scheduler may call `daemon --once`.
    fn problems(&self) -> Vec<String> {
        let Latest { run, run_error, delivery_error, .. } = &self.latest;
        let is_overdue = self.due.is_some_and(|due| due + OVERDUE_AFTER < SystemTime::now());
        let mut problems = Vec::new();
        if !self.is_running && (run.is_none() || is_overdue) {
            problems.push(format!("Nothing is measuring this host. Start `{PROGRAM} daemon`."));
        } else if is_overdue {
            problems.push("The daemon is running, but its run is overdue.".to_owned());
        }
        problems.extend(run_error.iter().map(|error| format!("The last run was lost: {error}")));
        if let Some((_, tally)) = run {
            if tally.measured == 0 {
                let cause = tally.cause.as_deref().unwrap_or("no series was chosen");
                problems.push(format!("The last run measured nothing: {cause}"));
            } else if tally.failed > 0 {
                problems.push(format!("{} series failed in the last run.", tally.failed));
            }
        }
        match delivery_error {
            Some(error) => problems.push(format!("The last delivery failed: {error}")),
            None if self.waiting > 0 && !self.is_running => {
                problems.push("Runs wait in the spool, and no daemon is sending them.".to_owned());
            }
            None => {}
        }
        problems
    }

    fn text(&self, problems: &[String]) -> String {
        let Enrolment { server, team, .. } = &self.enrolment;
        let run = self.latest.run.as_ref().map(|(at, tally)| format!("{}, {tally}", time(*at)));
        let delivery =
            self.latest.delivery.as_ref().map(|(at, url)| format!("{}, {url}", time(*at)));
        let due = self.due.filter(|_| self.is_running).map(time);
        let rows = [
            ("Team", format!("{server}/teams/{team}")),
            ("Daemon", if self.is_running { "running" } else { "not running" }.to_owned()),
            ("Last run", run.unwrap_or_else(|| "none recorded".to_owned())),
            ("Delivered", delivery.unwrap_or_else(|| "none recorded".to_owned())),
            ("Next run", due.unwrap_or_else(|| "not scheduled".to_owned())),
            ("Spool", format!("{} waiting, {} set aside", self.waiting, self.refused)),
        ];
        let mut text = String::new();
        for problem in problems {
            text += &format!("{}\n", inert(problem));
        }
        text += if problems.is_empty() { "All is well.\n\n" } else { "\n" };
        for (name, value) in rows {
            text += &format!("{name:<10} {}\n", inert(&value));
        }
        text
    }

    fn json(&self, problems: &[String]) -> String {
        let run = self.latest.run.as_ref().map(|(at, tally)| {
            json!({"at": time(*at), "series": tally.series, "measured": tally.measured,
                   "failed": tally.failed})
        });
        let delivery = self.latest.delivery.as_ref();
        let status = json!({
            "problems": problems,
            "server": self.enrolment.server,
            "team": self.enrolment.team,
            "daemon_running": self.is_running,
            "last_run": run,
            "last_delivery": delivery.map(|(at, url)| json!({"at": time(*at), "url": url})),
            "next_run_at": self.due.filter(|_| self.is_running).map(time),
            "runs_waiting": self.waiting,
            "runs_set_aside": self.refused,
        });
        format!("{status:#}\n")
    }
}

fn time(at: SystemTime) -> String {
    format_rfc3339_seconds(at).to_string()
}
