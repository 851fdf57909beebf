//! `gate`, whose exit code tells a pipeline whether a roll-out may go on.

use std::env;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;
use serde_json::Value;

use super::fleet::{Output, label};
use crate::client::Server;
use crate::exit::Exit;
use crate::fleet::secret::{self, Recipient};
use crate::terminal;

const TOKEN_VARIABLE: &str = "TRUSTBENCH_API_TOKEN";

const EXIT_HELP: &str = "\
The team's API token is read from TRUSTBENCH_API_TOKEN, or from --token-file.

Exit codes:
  0    pass: the roll-out may go on
  5    fail: hosts are slower or broken
  6    wait: the server cannot yet vouch for enough of the hosts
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

    /// A roll-out to judge, such as bios=1.16. With several, the worst verdict counts [default:
    /// the hosts as they are]
    #[arg(long, value_name = "FACT=VALUE", value_parser = change)]
    change: Vec<(String, String)>,

    /// Judge only the hosts that have this label, such as site=ams; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,

    /// How many hosts must have been measured before it can pass [default: 5]
    #[arg(long, value_name = "N")]
    min_hosts: Option<u32>,

    /// The share of hosts that may be out of sight [default: from 5 in a small fleet to 1]
    #[arg(long, value_name = "PERCENT", value_parser = percentage)]
    max_unseen: Option<f64>,

    /// How to print the answer
    #[arg(long, default_value = "table")]
    format: Output,

    /// Read the API token from this file
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,
}

pub fn gate(args: &GateArgs) -> Result<Exit> {
    let ways = format!("set {TOKEN_VARIABLE}, or give --token-file");
    let given = env::var(TOKEN_VARIABLE).ok();
    let token = secret::token(args.token_file.as_deref(), given.as_deref(), &ways)?;
    let server = args.recipient.server()?;

    let path = format!("/api/v1/teams/{}/gate", args.team);
    let answer = server.get_json(&path, &args.query(), &token)?;

    let verdict = server.text(&answer, "verdict")?;
    let exit = match verdict.as_str() {
        "pass" => Exit::Done,
        "fail" => Exit::GateFailed,
        "wait" => Exit::GateWaiting,
        _ => bail!("{server} gave the verdict {verdict}, which this agent does not know"),
    };
    if args.needs_selection() && answer.get("selected").is_none() {
        bail!(
            "{server} is older than this agent, and answered another question. Until it is \
             upgraded, it takes one --change with its --min-hosts, and no --label or --max-unseen"
        );
    }
    terminal::print(&match args.format {
        Output::Table => report(server, &answer)?,
        Output::Json => format!("{answer:#}\n"),
    })?;
    Ok(exit)
}

impl GateArgs {
    fn query(&self) -> Vec<(&'static str, String)> {
        let mut query = Vec::new();
        for (fact, value) in &self.change {
            query.extend([("change", fact.clone()), ("to", value.clone())]);
        }
        query.extend(self.label.iter().map(|(key, value)| ("label", format!("{key}={value}"))));
        query.extend(self.min_hosts.map(|hosts| ("min_hosts", hosts.to_string())));
        query.extend(self.max_unseen.map(|share| ("max_unseen", share.to_string())));
        query
    }

    /// A server whose answer has no `selected` ignores these flags, and may pass without them.
    fn needs_selection(&self) -> bool {
        self.change.len() > 1
            || !self.label.is_empty()
            || self.max_unseen.is_some()
            || (self.min_hosts.is_some() && self.change.is_empty())
    }
}

fn report(server: &Server, answer: &Value) -> Result<String> {
    let list = |name: &str| answer[name].as_array().map_or(&[][..], Vec::as_slice);
    let text = |item: &Value, member: &str| server.text(item, member);
    let mut report = format!("{}: {}\n", text(answer, "verdict")?, text(answer, "reason")?);
    if list("changes").len() > 1 {
        for change in list("changes") {
            let (fact, to) = (text(change, "fact")?, text(change, "to")?);
            let (verdict, reason) = (text(change, "verdict")?, text(change, "reason")?);
            report += &format!("  {fact}={to}: {verdict}. {reason}\n");
        }
    }
    for incident in list("incidents") {
        report += &format!("  {}\n  {}\n", text(incident, "headline")?, server.link(incident)?);
    }
    let unvouched = list("unvouched");
    if !unvouched.is_empty() {
        report += "Not vouched for:\n";
    }
    for host in unvouched {
        report += &format!("  {}: {}\n", text(host, "name")?, text(host, "why")?);
    }
    let all = answer["unvouched_hosts"].as_u64().unwrap_or(0);
    if let more @ 1.. = all.saturating_sub(unvouched.len() as u64) {
        report += &format!("  and {more} more\n");
    }
    Ok(report)
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.strip_suffix('%').unwrap_or(text).parse().ok();
    number.filter(|share| (0.0..=100.0).contains(share)).ok_or("expected a number from 0 to 100")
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
