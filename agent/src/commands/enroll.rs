//! `enroll` and `claim`, the two ways into a fleet.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::{Value, json};

use super::fleet::{State, label};
use crate::PROGRAM;
use crate::client::Server;
use crate::exit::Exit;
use crate::fleet::enrolment::{Enrolment, MachineSource};
use crate::fleet::secret::{self, Recipient};
use crate::fleet::{FleetFolder, request};
use crate::key::HostKey;
use crate::os;
use crate::terminal::{self, say};

/// Join a team's fleet with an enrolment token
#[derive(Args)]
pub struct EnrollArgs {
    /// The team's enrolment token. Other users can see a command line, so prefer the variable
    #[arg(long, env = "TRUSTBENCH_ENROLL_TOKEN", hide_env_values = true)]
    token: Option<String>,

    /// Read the token from this file instead
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

    /// Do nothing if this host has enrolled with that server before, for a step in every start
    #[arg(long)]
    unless_enrolled: bool,

    #[command(flatten)]
    joining: Joining,
}

/// Join a team's fleet with a one-time code, bringing this host's earlier runs
#[derive(Args)]
pub struct ClaimArgs {
    /// The code that the team's page shows
    code: String,

    #[command(flatten)]
    joining: Joining,
}

#[derive(Args)]
struct Joining {
    #[command(flatten)]
    recipient: Recipient,

    #[command(flatten)]
    state: State,

    /// What the team calls this host [default: its host name]
    #[arg(long, help_heading = LABELS)]
    name: Option<String>,

    /// The site that it stands at
    #[arg(long, help_heading = LABELS)]
    site: Option<String>,

    /// The rack that it stands in
    #[arg(long, help_heading = LABELS)]
    rack: Option<String>,

    /// Any other label; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label, help_heading = LABELS)]
    label: Vec<(String, String)>,
}

const LABELS: &str = "Labels, which only the team sees";

pub fn enroll(args: &EnrollArgs) -> Result<Exit> {
    if args.unless_enrolled && args.joining.is_enrolled()? {
        say("This host is enrolled already.");
        return Ok(Exit::Done);
    }
    let ways = "set TRUSTBENCH_ENROLL_TOKEN, or give --token-file or --token";
    let token = secret::token(args.token_file.as_deref(), args.token.as_deref(), ways)?;
    args.joining.join("/api/v1/fleet/enroll", "enrolment", json!({"token": token}))
}

pub fn claim(args: &ClaimArgs) -> Result<Exit> {
    args.joining.join("/api/v1/fleet/claim", "claim", json!({"code": args.code.trim()}))
}

impl Joining {
    fn is_enrolled(&self) -> Result<bool> {
        let server = self.recipient.server()?.to_string();
        let earlier = Enrolment::with_key(&self.state.dir()?);
        Ok(earlier.is_ok_and(|(enrolment, _)| enrolment.server == server))
    }

    fn join(&self, path: &str, kind: &str, mut payload: Value) -> Result<Exit> {
        let server = self.recipient.server()?;
        let state_dir = self.state.dir()?;
        let key = HostKey::load_or_create(&state_dir)?;
        let folder = FleetFolder::of(&state_dir);
        // Enrolling again is how a damaged enrolment is mended.
        let earlier = Enrolment::load(&folder).ok().flatten();
        let is_new = earlier.as_ref().is_none_or(|earlier| earlier.server != server.to_string());
        let machine_source = earlier.map_or_else(MachineSource::best, |it| it.machine_source);

        payload["labels"] = json!(self.labels(is_new));
        if let Some(mark) = machine_source.mark(&key) {
            payload["machine"] = mark.into();
        }
        let answer = server.post_json(path, &request::signed(kind, payload, &key)?)?;
        let team = server.text(&answer, "team")?;
        Enrolment { server: server.to_string(), team, machine_source }
            .save(&folder)
            .context("the server took this host, but the host cannot remember it")?;
        welcome(server, &answer)
    }

    /// A host that enrols again keeps the name that its team may have given it since.
    fn labels(&self, is_new: bool) -> BTreeMap<String, String> {
        let host_name = os::host_name().filter(|_| is_new).map(|name| ("name".to_owned(), name));
        let named = [("name", &self.name), ("site", &self.site), ("rack", &self.rack)]
            .into_iter()
            .filter_map(|(key, value)| Some((key.to_owned(), value.clone()?)));
        let mut labels = BTreeMap::from_iter(host_name);
        labels.extend(self.label.iter().cloned().chain(named));
        labels
    }
}

fn welcome(server: &Server, answer: &Value) -> Result<Exit> {
    let (name, team) = (server.text(answer, "name")?, server.text(answer, "team_name")?);
    let audience = if answer["visibility"] == "private" { "private to the team" } else { "public" };
    say(format!("{name} is in the fleet of {team}. From now on its runs are {audience}."));
    say("The server also sees the TPM's endorsement key and quotes, and keeps them private.");
    say(format!("To measure on a schedule, run `{PROGRAM} daemon` as a service."));
    terminal::print(&(server.link(answer)? + "\n"))?;
    Ok(Exit::Done)
}
