//! Shows a server that a run's attestation key lives in this host's TPM.

use std::fs;
use std::io::{self, Write};
use std::path::Path;

use anyhow::{Context, Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tempfile::NamedTempFile;
use trustbench_dcap::file_text;
use trustbench_tpm::{Address, Config, Endorsement};

use super::{Bytes, Evidence, sign_about};
use crate::client::Server;
use crate::key::HostKey;
use crate::result_file::ResultFile;

/// Holds the `--tpm` of the latest run that a TPM vouched for, or nothing for the default.
const ADDRESS_FILE: &str = "tpm-address";

/// What a server makes of a run so far. Its text is a stranger's.
#[derive(Deserialize)]
pub struct Standing {
    pub status: String,
    pub needs_activation: bool,
    pub trust: Trust,
}

#[derive(Deserialize)]
pub struct Trust {
    pub evidence: String,
    pub suites: Vec<SuiteTier>,
    pub witness: Witness,
}

#[derive(Deserialize)]
pub struct SuiteTier {
    pub suite: String,
    pub subject: String,
    pub tier: String,
    pub reasons: Vec<String>,
    pub remedy: Option<String>,
}

#[derive(Deserialize)]
pub struct Witness {
    pub status: String,
    pub reason: String,
}

#[derive(Deserialize)]
struct Challenge {
    id: String,
    credential: Bytes,
    encrypted_seed: Bytes,
}

/// For a run that `server` has stored. Only if the server does not know the attestation key does
/// it touch the TPM: the one at `tpm`, or else the one of the latest run.
pub fn bind(
    result: &ResultFile,
    server: &Server,
    key: &HostKey,
    state_dir: &Path,
    tpm: Option<&Address>,
) -> Result<Standing> {
    let before = standing(result, server, key)?;
    let quoted = Evidence::of(result).and_then(|evidence| evidence.tpm);
    let Some(quoted) = quoted.filter(|_| before.needs_activation) else { return Ok(before) };

    let config = Config {
        address: tpm.cloned().or_else(|| remembered_tpm(state_dir)),
        state_dir: state_dir.to_owned(),
        quote_seed: key.public().to_vec(),
    };
    let endorsement = Endorsement::open(&config, &quoted.key.0).map_err(with_remedy)?;
    let request = json!({
        "endorsement_key": Bytes(endorsement.key.clone()),
        "certificate": endorsement.certificate.clone().map(Bytes),
        "intermediates": Bytes(endorsement.intermediates.clone()),
    });
    let host = Host { result, server, key };
    let Challenge { id, credential, encrypted_seed } =
        host.ask("challenges", "challenge", request)?;
    let secret = endorsement.activate(&credential.0, &encrypted_seed.0).map_err(with_remedy)?;
    host.ask("activations", "activation", json!({"challenge": id, "secret": Bytes(secret)}))
}

pub fn standing(result: &ResultFile, server: &Server, key: &HostKey) -> Result<Standing> {
    Host { result, server, key }.ask("standing", "standing", json!({}))
}

pub fn remember_tpm(state_dir: &Path, address: Option<&Address>) -> io::Result<()> {
    let mut file = NamedTempFile::new_in(state_dir)?;
    write!(file, "{}", address.map(Address::to_string).unwrap_or_default())?;
    file.persist(state_dir.join(ADDRESS_FILE))?;
    Ok(())
}

fn remembered_tpm(state_dir: &Path) -> Option<Address> {
    file_text(&fs::read(state_dir.join(ADDRESS_FILE)).ok()?)?.trim().parse().ok()
}

struct Host<'a> {
    result: &'a ResultFile,
    server: &'a Server,
    key: &'a HostKey,
}

impl Host<'_> {
    fn ask<T: DeserializeOwned>(&self, route: &str, kind: &str, members: Value) -> Result<T> {
        let request = serde_json::to_vec(&sign_about(self.result, kind, members, self.key)?)?;
        let answer = self.server.post_json(&format!("/api/v1/trust/{route}"), &request)?;
        T::deserialize(answer).with_context(|| format!("{} gave a strange answer", self.server))
    }
}

fn with_remedy(error: trustbench_tpm::Error) -> anyhow::Error {
    match error.remedy() {
        Some(remedy) => anyhow!("{error}. {}", remedy.trim_end_matches('.')),
        None => error.into(),
    }
}
