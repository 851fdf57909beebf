//! `gate`, whose exit code tells a pipeline whether a roll-out may go on.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use crate::exit::Exit;
use crate::fleet::secret::{self, Recipient};
use crate::terminal;

const TOKEN_VARIABLE: &str = "TRUSTBENCH_API_TOKEN";

const EXIT_HELP: &str = "\
The team's API token is read from TRUSTBENCH_API_TOKEN, or from --token-file.

Exit codes:
  0    pass: the roll-out may go on
  5    fail: an incident stands against it
  6    wait: too few runs have been made or analysed yet
  1, 2 no verdict, because of an error or a mistake in the command line";

/// Ask whether a roll-out may go on, and answer in the exit code
#[derive(Args)]
#[command(after_help = EXIT_HELP)]
pub struct GateArgs {
    #[command(flatten)]
    recipient: Recipient,

    /// The team's id, which follows /teams/ in its pages' addresses
    #[arg(long, env = "TRUSTBENCH_TEAM", value_parser = team)]
    team: String,

    /// The roll-out to judge, such as bios=1.16 or kernel=6.8.0-45 [default: any open incident]
    #[arg(long, value_name = "FACT=VALUE", value_parser = change)]
    change: Option<(String, String)>,

    /// How many changed hosts must have been measured before it can pass [default: 5]
    #[arg(long, value_name = "N", requires = "change")]
    min_hosts: Option<u32>,

    /// Read the API token from this file
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

pub fn gate(args: &GateArgs) -> Result<Exit> {
    let ways = format!("set {TOKEN_VARIABLE}, or give --token-file");
    let given = env::var(TOKEN_VARIABLE).ok();
    let token = secret::token(args.token_file.as_deref(), given.as_deref(), &ways)?;
    let server = args.recipient.server()?;

    let mut query = Vec::new();
    if let Some((fact, value)) = args.change.clone() {
        query.extend([("change", fact), ("to", value)]);
    }
    query.extend(args.min_hosts.map(|hosts| ("min_hosts", hosts.to_string())));
    let answer = server.get_json(&format!("/api/v1/teams/{}/gate", args.team), &query, &token)?;

    let verdict = server.text(&answer, "verdict")?;
    let exit = match verdict.as_str() {
        "pass" => Exit::Done,
        "fail" => Exit::GateFailed,
        "wait" => Exit::GateWaiting,
        _ => bail!("{server} gave the verdict {verdict}, which this agent does not know"),
    };
    let mut report = format!("{verdict}: {}\n", server.text(&answer, "reason")?);
    for incident in answer["incidents"].as_array().into_iter().flatten() {
        let (headline, link) = (server.text(incident, "headline")?, server.link(incident)?);
        report += &format!("  {headline}\n  {link}\n");
    }
    terminal::print(&report)?;
    Ok(exit)
}

fn team(text: &str) -> Result<String, &'static str> {
    if !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)) {
        return Ok(text.to_owned());
    }
    Err("expected the id in the team's address, which follows /teams/")
}

fn change(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=') {
        Some((fact, value)) if !fact.is_empty() && !value.is_empty() => {
            Ok((fact.to_owned(), value.to_owned()))
        }
        _ => Err("expected FACT=VALUE, such as bios=1.16"),
    }
}
