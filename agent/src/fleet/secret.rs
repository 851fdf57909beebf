//! Tokens: reading them, and where they may be sent.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueHint};
use trustbench_dcap::file_text;

use crate::client::Server;
use crate::exit::UsageError;

const MAX_BYTES: usize = 1024;

/// A server that is to be sent a secret.
#[derive(Args)]
pub struct Recipient {
    /// The server's address, such as https://bench.example.com
    #[arg(long, value_name = "URL", env = "TRUSTBENCH_SERVER", value_hint = ValueHint::Url)]
    server: Server,

    /// Use plain HTTP to another machine, where anyone on the way can read what is sent
    #[arg(long)]
    allow_http: bool,
}

impl Recipient {
    pub fn server(&self) -> Result<&Server> {
        if self.server.is_exposed() && !self.allow_http {
            bail!(UsageError(format!(
                "nothing was sent: {} is plain HTTP, so anyone on the way could read the secret. \
                 Use https://, or --allow-http on a network that you trust",
                self.server
            )));
        }
        Ok(&self.server)
    }
}

/// The token in `file`, or else the one given. `ways` says how to give one.
pub fn token(file: Option<&Path>, given: Option<&str>, ways: &str) -> Result<String> {
    if let Some(path) = file {
        let mut bytes = Vec::new();
        return File::open(path)
            .and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes))
            .map_err(Into::into)
            .and_then(|_| parse(&bytes))
            .with_context(|| format!("cannot read a token from {}", path.display()));
    }
    let Some(text) = given else { bail!(UsageError(format!("a token is needed: {ways}"))) };
    parse(text.as_bytes()).map_err(|error| UsageError(format!("bad token: {error}")).into())
}

fn parse(bytes: &[u8]) -> Result<String> {
    ensure!(bytes.len() <= MAX_BYTES, "it is longer than {MAX_BYTES} bytes");
    let text = file_text(bytes).context("it is not one word of ASCII")?;
    let token = text.trim_matches(|c: char| c.is_whitespace() || "\u{feff}\u{1a}\0".contains(c));
    ensure!(!token.is_empty(), "it is empty");
    ensure!(token.chars().all(|c| c.is_ascii_graphic()), "it is not one word of ASCII");
    Ok(token.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_reads_the_same_however_it_was_saved() {
        let units = || "\u{feff}tbe_1\r\n".encode_utf16();
        for saved in [
            b"tbe_1".to_vec(),
            "\u{feff} tbe_1\r\n\u{1a}".into(),
            units().flat_map(u16::to_le_bytes).collect(),
            units().flat_map(u16::to_be_bytes).collect(),
            units().skip(1).flat_map(u16::to_le_bytes).chain(*b"\n").collect(),
            units().skip(1).flat_map(u16::to_be_bytes).collect(),
            b"tbe_1\0".to_vec(),
        ] {
            assert_eq!(parse(&saved).unwrap(), "tbe_1");
        }
    }

    #[test]
    fn what_could_break_a_header_is_refused() {
        for text in ["", "\n", "a\r\nHost: b", "a b", "é", &"a".repeat(MAX_BYTES + 1)] {
            assert!(parse(text.as_bytes()).is_err(), "{text}");
        }
    }

    #[test]
    fn plain_http_to_another_machine_needs_consent() {
        let is_allowed = |url: &str, allow_http| {
            Recipient { server: url.parse().unwrap(), allow_http }.server().is_ok()
        };
        assert!(!is_allowed("http://bench.example", false));
        assert!(is_allowed("http://bench.example", true));
        assert!(is_allowed("https://bench.example", false));
        assert!(is_allowed("http://127.0.0.1:8000", false));
    }
}
