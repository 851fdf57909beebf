//! A result whose signature has been checked.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use trustbench_dcap::file_text;

use crate::envelope::Envelope;
use crate::key::HostKey;
use crate::payload::{PAYLOAD_TYPE, Payload};

const MAX_MIB: u64 = 16;

pub struct ResultFile {
    pub envelope: Envelope,
    pub payload: Payload,
    /// A second envelope. It is the server's to judge, so that damage there loses no result.
    pub evidence: Option<Value>,
}

impl ResultFile {
    pub fn sign(payload: Payload, key: &HostKey) -> Result<Self> {
        Ok(Self {
            envelope: Envelope::sign(PAYLOAD_TYPE, serde_json::to_vec(&payload)?, key),
            payload,
            evidence: None,
        })
    }

    pub fn read(path: &Path) -> Result<Self> {
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take((MAX_MIB << 20) + 1).read_to_end(&mut bytes))
            .with_context(|| format!("cannot read {}", path.display()))?;
        Self::parse(&bytes).with_context(|| format!("{} is not a valid result", path.display()))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut file = serde_json::to_value(&self.envelope)?;
        if let Some(evidence) = &self.evidence {
            file["evidence"] = evidence.clone();
        }
        Ok(format!("{file}\n").into_bytes())
    }

    fn parse(bytes: &[u8]) -> Result<Self> {
        ensure!(
            bytes.len() as u64 <= MAX_MIB << 20,
            "it is larger than the limit of {MAX_MIB} MiB"
        );
        let text = &file_text(bytes).context("it is neither UTF-8 nor UTF-16 text")?;
        ensure!(!text.trim().is_empty(), "it is empty");
        let envelope: Envelope = match serde_json::from_str(text) {
            Ok(envelope) => envelope,
            Err(error) if error.is_eof() => bail!("it is cut short: {error}"),
            Err(error) if error.is_syntax() => bail!("it is not JSON: {error}"),
            Err(error) => bail!("it is not the signed file that `run` saves: {error}"),
        };
        ensure!(
            envelope.payload_type == PAYLOAD_TYPE,
            "its payloadType is {:.80}, not {PAYLOAD_TYPE}",
            envelope.payload_type
        );
        let payload = Payload::parse(&envelope.payload)?;
        envelope.verify(&payload.context.host.public_key)?;
        let evidence = serde_json::from_str::<Value>(text)?.get("evidence").cloned();
        Ok(Self { envelope, payload, evidence: evidence.filter(|member| !member.is_null()) })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    fn signed() -> ResultFile {
        let state = tempfile::tempdir().unwrap();
        let key = HostKey::load_or_create(state.path()).unwrap();
        let mut payload: Payload = serde_json::from_value(json!({
            "format": 1, "profile": "quick", "started_at": "", "finished_at": "",
            "host": {"public_key": "", "guest": false,
                     "cpu": {"vendor": "", "family": 6, "model": 1, "brand": ""}},
            "measurements": [{"metric": "tpm.random", "status": "ok", "samples_ns": [1, 2]}],
        }))
        .unwrap();
        payload.context.host.public_key = key.public().to_vec();
        ResultFile::sign(payload, &key).unwrap()
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_changed_byte_never_gives_another_payload(at: prop::sample::Index, byte: u8) {
            let original = signed();
            let mut bytes = original.to_bytes().unwrap();
            prop_assert!(ResultFile::parse(&bytes).is_ok());
            *at.get_mut(&mut bytes) = byte;
            if let Ok(read) = ResultFile::parse(&bytes) {
                prop_assert_eq!(read.envelope.payload, original.envelope.payload);
            }
        }

        #[test]
        fn arbitrary_bytes_are_refused(bytes: Vec<u8>) {
            prop_assert!(ResultFile::parse(&bytes).is_err());
        }
    }
}
