//! `serve`, and the flags with which `run` measures TLS to it.

use std::net::SocketAddr;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Args, value_parser};
use humantime::format_duration;
use trustbench_tls::peer::{Ending, Event, Limits, METRIC_PREFIX, PeerServer, PeerSuite, Token};

use crate::PROGRAM;
use crate::catalog::SuiteName;
use crate::exit::{Exit, UsageError};
use crate::terminal::{self, inert, say, shell_word};

const LONGEST_TIME: Duration = Duration::from_secs(60 * 60);
/// A port scan must not fill the terminal.
const MOST_STRANGERS_NAMED: u32 = 20;
const HEADING: &str = "TLS between two hosts";

/// Let one other host measure TLS to this one
#[derive(Args)]
pub struct ServeArgs {
    /// One of this host's own addresses, and a port (0 takes a free one)
    #[arg(long, value_name = "ADDR:PORT", value_parser = named_address)]
    listen: SocketAddr,

    /// Stop after this long, whatever happens
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = time_limit)]
    max_time: Duration,

    /// Take no more than this, over all uploads
    #[arg(long, value_name = "MIB", default_value = "2048", value_parser = value_parser!(u32).range(1..))]
    max_mib: u32,
}

#[derive(Args, Default)]
pub struct PeerArgs {
    /// Also measure TLS to the agent that runs `serve` there
    #[arg(long, value_name = "ADDR:PORT", requires = "peer_token", value_parser = peer_address,
          help_heading = HEADING)]
    peer: Option<String>,

    /// The token that `serve` printed
    #[arg(long, value_name = "TOKEN", env = "TRUSTBENCH_PEER_TOKEN", hide_env_values = true,
          help_heading = HEADING)]
    peer_token: Option<Token>,
}

impl PeerArgs {
    /// `suites` and `only` are the run's choices, which must agree with these flags.
    pub fn suite(&self, suites: &[SuiteName], only: &[String]) -> Result<Option<PeerSuite>> {
        let remote = only.iter().find(|metric| metric.starts_with(METRIC_PREFIX));
        let Some((peer, token)) = self.peer.clone().zip(self.peer_token.clone()) else {
            let Some(metric) = remote else { return Ok(None) };
            bail!(UsageError(format!(
                "{metric} needs a second host: see `{PROGRAM} serve --help`"
            )));
        };
        let has_tls = suites.is_empty() || suites.contains(&SuiteName::Tls);
        if !has_tls || !only.is_empty() && remote.is_none() {
            bail!(UsageError(format!(
                "--peer is for the {METRIC_PREFIX}* metrics, which --suite or --only leaves out"
            )));
        }
        Ok(Some(PeerSuite::new(peer, token)))
    }
}

pub fn serve(args: &ServeArgs) -> Result<Exit> {
    let server = PeerServer::listen(args.listen)?;
    let (address, time) = (server.address().to_string(), format_duration(args.max_time));
    say(format!(
        "Serving one caller on {address}, for at most {time} and {} MiB. On the other host, run:",
        args.max_mib
    ));
    let (peer, token) = (shell_word(&address), server.token());
    terminal::print(&format!("{PROGRAM} run --suite tls --peer {peer} --peer-token {token}\n"))?;

    let mut strangers = 0;
    let limits = Limits { time: args.max_time, bytes: u64::from(args.max_mib) << 20 };
    let ending = server.serve(limits, |event| match event {
        Event::Admitted(caller) => say(format!("{caller} is measuring. The token is now spent.")),
        Event::TurnedAway(stranger, cause) if strangers < MOST_STRANGERS_NAMED => {
            strangers += 1;
            say(inert(&format!("Turned {stranger} away: {cause:#}")));
        }
        Event::TurnedAway(..) => {}
    })?;
    match ending {
        Ending::Finished { bytes } => {
            say(format!("Done: took {} MiB. The result is on the other host.", bytes >> 20));
            Ok(Exit::Done)
        }
        Ending::NobodyCame => bail!("nobody came with the token in {time} (--max-time)"),
        Ending::OutOfTime => bail!("stopped the caller after {time} (--max-time)"),
        Ending::OutOfBytes => bail!("stopped the caller at {} MiB (--max-mib)", args.max_mib),
    }
}

fn named_address(text: &str) -> Result<SocketAddr, &'static str> {
    match text.parse::<SocketAddr>() {
        Ok(address) if address.ip().to_canonical().is_unspecified() => {
            Err("that is every address of this host. Name the one that the other host will call")
        }
        Ok(address) => Ok(address),
        Err(_) => Err("expected an IP address and a port, such as 192.0.2.7:7443 or [::1]:7443"),
    }
}

fn peer_address(text: &str) -> Result<String, &'static str> {
    match text.rsplit_once(':') {
        Some((host, port)) if !host.is_empty() && port.parse::<u16>().is_ok_and(|it| it > 0) => {
            Ok(text.to_owned())
        }
        _ => Err("expected a name or an address, and a port, such as 192.0.2.7:7443"),
    }
}

fn time_limit(text: &str) -> Result<Duration, &'static str> {
    humantime::parse_duration(text)
        .ok()
        .filter(|time| (Duration::from_secs(1)..=LONGEST_TIME).contains(time))
        .ok_or("expected a time from 1s to 1h, with its unit, such as 10m")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_named_address_is_listened_on() {
        for everywhere in ["0.0.0.0:7443", "[::]:7443", "[::ffff:0.0.0.0]:7443", ":7443", "7443"] {
            assert!(named_address(everywhere).is_err(), "{everywhere}");
        }
        assert!(named_address("[::1]:0").is_ok());
    }
}
