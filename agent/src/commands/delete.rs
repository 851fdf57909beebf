//! `delete`, which only the host that signed a run can do.

use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::{ArgGroup, Args, ValueHint};
use ring::digest::{SHA256, digest};
use serde_json::json;

use super::fleet::State;
use super::submit::confirm;
use crate::client::Server;
use crate::exit::{Exit, UsageError};
use crate::fleet::enrolment::Enrolment;
use crate::fleet::{FleetFolder, request};
use crate::key::HostKey;
use crate::result_file::ResultFile;
use crate::terminal::{self, inert, say};

const BASE32: &[u8; 32] = b"abcdefghijklmnopqrstuvwxyz234567";
const ID_LENGTH: usize = 16;

/// Remove this host's runs from a server
#[derive(Args)]
#[command(group = ArgGroup::new("what").args(["run", "all"]).required(true))]
pub struct DeleteArgs {
    /// A run's id, the address of its page, or its result file
    run: Option<String>,

    /// Delete every run of this host
    #[arg(long)]
    all: bool,

    /// The server [default: the one in the run's address, or this host's fleet's]
    #[arg(long, value_name = "URL", env = "TRUSTBENCH_SERVER", value_hint = ValueHint::Url)]
    server: Option<Server>,

    /// Delete without asking
    #[arg(long, short)]
    yes: bool,

    #[command(flatten)]
    state: State,
}

pub fn delete(args: &DeleteArgs) -> Result<Exit> {
    let state_dir = args.state.dir()?;
    let key = HostKey::load(&state_dir)?.with_context(|| {
        format!(
            "there is no host key in {}, and only the key that signed a run can delete it. Run \
             this as the user who measured, or name the folder with --state",
            state_dir.display()
        )
    })?;
    let (id, its_server) = args.run.as_deref().map(|run| identify(run, &key)).transpose()?.unzip();
    let server = match args.server.clone().or(its_server.flatten()) {
        Some(server) => server,
        None => Enrolment::load(&FleetFolder::of(&state_dir))?
            .ok_or_else(|| UsageError("name the server to delete from with --server".into()))?
            .server()?,
    };

    let (what, payload) = match id {
        Some(id) => (format!("run {id}"), json!({"run": id})),
        None => ("every run of this host".to_owned(), json!({"all": true})),
    };
    if !args.yes {
        ensure!(
            io::stdin().is_terminal() && io::stderr().is_terminal(),
            "nothing was deleted: there is no terminal to ask on. Add --yes to delete {what}"
        );
        let question = format!("Delete {what} from {server}? This cannot be undone. [y/N] ");
        ensure!(confirm(&question), "nothing was deleted");
    }
    let answer =
        server.post_json("/api/v1/deletions", &request::signed("delete", payload, &key)?)?;
    let deleted = answer["deleted"].as_array().with_context(|| {
        format!("{server} did not say what it deleted. Is it a trustbench server?")
    })?;
    say(match deleted.len() {
        0 => "There was nothing left to delete.".to_owned(),
        1 => "Deleted 1 run:".to_owned(),
        count => format!("Deleted {count} runs:"),
    });
    let lines = deleted.iter().filter_map(|id| Some(inert(id.as_str()?) + "\n"));
    terminal::print(&lines.collect::<String>())?;
    Ok(Exit::Done)
}

/// The run's id, and its server if `text` names one.
fn identify(text: &str, key: &HostKey) -> Result<(String, Option<Server>)> {
    if Path::new(text).exists() {
        let result = ResultFile::read(text.as_ref())?;
        ensure!(
            result.payload.context.host.public_key == key.public(),
            "another host key signed {text}, and only that key can delete it (--state names its \
             folder)"
        );
        return Ok((id_of(&result.envelope.payload), None));
    }
    let Some(found) = as_id(text).map(|id| (id, None)).or_else(|| in_address(text)) else {
        bail!(UsageError(format!("{text} is not a run's id, a run's address or a file")));
    };
    Ok(found)
}

fn in_address(text: &str) -> Option<(String, Option<Server>)> {
    let (base, rest) = text.split(['?', '#']).next()?.rsplit_once("/runs/")?;
    let base = base.rsplit_once("/teams/").map_or(base, |(server, _team)| server);
    let server = base.strip_suffix("/api/v1").unwrap_or(base).parse().ok()?;
    Some((as_id(rest.split('/').next()?)?, Some(server)))
}

fn as_id(text: &str) -> Option<String> {
    let id = text.trim().to_ascii_lowercase();
    (id.len() == ID_LENGTH && id.bytes().all(|digit| BASE32.contains(&digit))).then_some(id)
}

/// As the server names a run: the start of its payload's digest, in base 32.
fn id_of(payload: &[u8]) -> String {
    let digest = digest(&SHA256, payload);
    let bits = digest.as_ref()[..16].iter().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
    let digit = |place: usize| char::from(BASE32[(bits >> (128 - 5 * place)) as usize % 32]);
    (1..=ID_LENGTH).map(digit).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_of_a_run_gives_its_id_and_server() {
        for path in ["runs/ID", "runs/ID/?tab=1#top", "api/v1/runs/ID/envelope", "teams/7/runs/ID"]
        {
            let address = format!("https://a.example/b/{}", path.replace("ID", "abcdefgh234567AB"));
            let (id, server) = in_address(&address).unwrap();
            assert_eq!(id, "abcdefgh234567ab");
            assert_eq!(server.unwrap().to_string(), "https://a.example/b");
        }
        assert!(in_address("https://a.example/runs/short").is_none());
    }
}
