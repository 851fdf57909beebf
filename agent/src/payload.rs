//! The signed part of a result, as docs/result-format.md defines it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use trustbench_measure::{Measurement, Profile, Status, Warning};

use crate::host::Host;
use crate::terminal::inert;

pub const PAYLOAD_TYPE: &str = "application/vnd.trustbench.run.v1+json";
pub const FORMAT: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Payload {
    #[serde(flatten)]
    pub context: RunContext,
    pub measurements: Vec<Measurement>,
}

/// Everything about a run but its measurements.
#[derive(Serialize, Deserialize)]
pub struct RunContext {
    pub format: u64,
    pub profile: Profile,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub label: Option<String>,
    pub started_at: String,
    pub finished_at: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nonce: Option<String>,
    #[serde(default)]
    pub interrupted: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<Agent>,
    pub host: SigningHost,
    /// The TPM suite owns this object's shape.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tpm: Option<Value>,
    #[serde(default)]
    pub warnings: Vec<Warning>,
}

#[derive(Serialize, Deserialize)]
pub struct SigningHost {
    #[serde(with = "crate::envelope::base64_bytes")]
    pub public_key: Vec<u8>,
    #[serde(flatten)]
    pub facts: Host,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Agent {
    pub version: String,
    pub libraries: BTreeMap<String, String>,
}

impl Agent {
    pub fn current() -> Self {
        let libraries = env!("TIMED_LIBRARIES").split(',').filter_map(|pair| pair.split_once('='));
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            libraries: libraries.map(|(name, version)| (name.into(), version.into())).collect(),
        }
    }
}

impl Payload {
    /// Anyone can sign anything, so all text is made safe to print here, once.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let value = parse_inert(bytes)?;
        match value.get("format") {
            Some(format) if *format == FORMAT => {}
            Some(format) => bail!("it has format {format}, and this agent reads format {FORMAT}"),
            None => bail!("its payload names no format"),
        }
        let payload = Self::deserialize(value).context("its payload is not a run")?;
        for Measurement { series, status, samples_ns, elapsed_ns, .. } in &payload.measurements {
            ensure!(*status != Status::Ok || !samples_ns.is_empty(), "{series} has no samples");
            ensure!(
                !samples_ns.contains(&0) && *elapsed_ns != Some(0),
                "{series} has a time of zero"
            );
        }
        Ok(payload)
    }
}

impl RunContext {
    pub fn tpm_text(&self, field: &str) -> Option<&str> {
        self.tpm.as_ref()?.get(field)?.as_str()
    }
}

/// Every value of a payload but the measurements, under a name such as `host.cpu.brand`.
/// It reads the signed bytes, so it also finds what a newer agent has added.
pub fn facts(bytes: &[u8]) -> Result<BTreeMap<String, String>> {
    let mut value = parse_inert(bytes)?;
    value.as_object_mut().map(|members| members.remove("measurements"));
    let mut facts = BTreeMap::new();
    flatten("", &value, &mut facts);
    Ok(facts)
}

fn flatten(name: &str, value: &Value, facts: &mut BTreeMap<String, String>) {
    let child = |key: &str| if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") };
    let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    match value {
        Value::Null => {}
        Value::Object(members) => {
            members.iter().for_each(|(key, value)| flatten(&child(key), value, facts));
        }
        Value::Array(items) if items.iter().all(Value::is_object) => {
            for (index, item) in items.iter().enumerate() {
                flatten(&child(&index.to_string()), item, facts);
            }
        }
        Value::Array(items) => {
            facts.insert(name.to_owned(), items.iter().map(text).collect::<Vec<_>>().join(", "));
        }
        value => {
            facts.insert(name.to_owned(), text(value));
        }
    }
}

fn parse_inert(bytes: &[u8]) -> Result<Value> {
    Ok(made_inert(serde_json::from_slice(bytes).context("its payload is not JSON")?))
}

pub fn made_inert(value: Value) -> Value {
    match value {
        Value::String(text) => inert(&text).into(),
        Value::Array(items) => items.into_iter().map(made_inert).collect(),
        Value::Object(members) => {
            members.into_iter().map(|(key, value)| (inert(&key), made_inert(value))).collect()
        }
        value => value,
    }
}
