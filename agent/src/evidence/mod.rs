//! What hardware says of a run, as docs/result-format.md defines it. It identifies the machine,
//! so it travels beside the payload and is never published.

mod activation;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueHint};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trustbench_dcap::{Provider, Quoter};
use trustbench_tpm::{Address, ChainedQuote, Error, Quote, TpmSuite, Vouched};

pub use self::activation::{Standing, bind, remember_tpm, standing};
use crate::envelope::{Envelope, base64_bytes};
use crate::key::HostKey;
use crate::result_file::ResultFile;
use crate::terminal::say;

/// What `submit` needs to prove a run.
#[derive(Args)]
pub struct ProofArgs {
    /// Leave out the private evidence that identifies the hardware, and so stay at tier signed
    #[arg(long)]
    pub no_evidence: bool,

    /// The TPM that the run measured [default: that of this host's latest run]
    #[arg(long, value_name = "ADDRESS", env = "TRUSTBENCH_TPM")]
    pub tpm: Option<Address>,

    /// Folder with the host key that signed the run
    #[arg(long, value_name = "DIR", env = "TRUSTBENCH_STATE", value_hint = ValueHint::DirPath)]
    pub state: Option<PathBuf>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Evidence {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tpm: Option<TpmEvidence>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tpm_obstacle: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tdx_quote: Option<Bytes>,
}

#[derive(Serialize, Deserialize)]
pub struct TpmEvidence {
    key: Bytes,
    quote: SignedQuote,
    #[serde(default)]
    pub chain: Vec<SignedQuote>,
}

#[derive(Serialize, Deserialize)]
pub struct SignedQuote {
    attest: Bytes,
    signature: Bytes,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    disturbed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Bytes(#[serde(with = "base64_bytes")] Vec<u8>);

impl Evidence {
    /// `None` where the file has none, or none that this agent can read.
    pub fn of(result: &ResultFile) -> Option<Self> {
        let envelope = Envelope::deserialize(result.evidence.as_ref()?).ok()?;
        serde_json::from_slice(&envelope.payload).ok()
    }
}

/// Has the hardware vouch for a signed result. What it will not do only lowers the run's tier.
pub fn gather(result: &ResultFile, tpm: &TpmSuite, key: &HostKey) -> Result<Option<Value>> {
    let (context, digest) = (&result.payload.context, digest_of(result));
    let mut evidence = Evidence::default();
    if context.tpm.is_some() {
        match tpm.vouch(&digest) {
            Ok(vouched) => evidence.tpm = Some(vouched.into()),
            Err(error) => {
                say(format!("The TPM cannot vouch for this run: {error}."));
                let is_closed = error == Error::EndorsementClosed;
                let obstacle = if is_closed { "endorsement-closed" } else { "no-quote" };
                evidence.tpm_obstacle = Some(obstacle.into());
            }
        }
    }
    if context.host.facts.guest {
        evidence.tdx_quote = tdx_quote(&digest).map(Bytes);
    }
    if context.tpm.is_none() && evidence.tdx_quote.is_none() {
        return Ok(None);
    }
    let envelope = sign_about(result, "evidence", serde_json::to_value(evidence)?, key)?;
    Ok(Some(serde_json::to_value(envelope)?))
}

fn tdx_quote(digest: &[u8]) -> Option<Vec<u8>> {
    let mut report_data = [0; 64];
    report_data[..digest.len()].copy_from_slice(digest);
    let quote = Quoter::open(Provider::Tdx).ok()?.quote(&report_data);
    quote.inspect_err(|error| say(format!("TDX cannot vouch for this run: {error}."))).ok()
}

/// Signs `members` together with this host's key and the run's digest.
fn sign_about(result: &ResultFile, kind: &str, members: Value, key: &HostKey) -> Result<Envelope> {
    let mut payload = members;
    payload["host"] = json!({"public_key": Bytes(key.public().to_vec())});
    payload["run"] = hex::encode(digest_of(result)).into();
    let payload_type = format!("application/vnd.trustbench.{kind}.v1+json");
    Ok(Envelope::sign(&payload_type, serde_json::to_vec(&payload)?, key))
}

fn digest_of(result: &ResultFile) -> Vec<u8> {
    digest(&SHA256, &result.envelope.payload).as_ref().to_vec()
}

impl From<Vouched> for TpmEvidence {
    fn from(Vouched { key, attest, signature, chain }: Vouched) -> Self {
        let link = |ChainedQuote { quote, disturbed }| SignedQuote { disturbed, ..quote.into() };
        let (attest, signature) = (Bytes(attest), Bytes(signature));
        let quote = SignedQuote { attest, signature, disturbed: false };
        Self { key: Bytes(key), quote, chain: chain.into_iter().map(link).collect() }
    }
}

impl From<Quote> for SignedQuote {
    fn from(Quote { attest, signature }: Quote) -> Self {
        Self { attest: Bytes(attest), signature: Bytes(signature.0.to_vec()), disturbed: false }
    }
}
