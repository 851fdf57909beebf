//! The tasks that use a TPM. Keys are made before the clock starts.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use trustbench_measure::{Budget, Samples, Status, sample};
use trustbench_tpm::{
    Error as TpmError, Quote, SealedSecret, Signature, SigningKey, Tpm, verify_quote,
};

use crate::queue::Challenge;
use crate::{attested, https, random};

type Unlock = fn(&mut Tpm, &SealedSecret) -> Result<(Duration, Vec<u8>), TpmError>;

pub struct TpmTasks {
    pub tpm: Tpm,
    /// Shared by the whole concurrency sweep.
    signing_key: Option<SigningKey>,
}

impl TpmTasks {
    pub fn new(tpm: Tpm) -> Self {
        Self { tpm, signing_key: None }
    }

    pub fn systemd_unlock(&mut self, budget: Budget) -> Result<Samples> {
        self.release(budget, Tpm::unlock_like_systemd)
    }

    pub fn unlock(&mut self, budget: Budget) -> Result<Samples> {
        self.release(budget, Tpm::unlock)
    }

    fn release(&mut self, budget: Budget, unlock: Unlock) -> Result<Samples> {
        let secret = random::<32>()?;
        let sealed = self.tpm.seal_to_pcr(&secret)?;
        let mut obstacle = None;
        let samples = sample(budget, || {
            let (duration, unsealed) = unlock(&mut self.tpm, &sealed)
                .inspect_err(|error| obstacle = Some(error.clone()))?;
            ensure!(unsealed == secret, "the TPM released other bytes than were sealed");
            Ok(duration)
        });
        match obstacle.filter(|error| error.status() != Status::Failed) {
            Some(obstacle) if samples.durations.is_empty() => Err(obstacle.into()),
            _ => Ok(samples),
        }
    }

    pub fn attested_handshake(&mut self, budget: Budget) -> Result<Samples> {
        let key = self.tpm.create_quote_key()?;
        attested::measure(
            budget,
            |binding| Ok(encode(&self.tpm.quote(&key, binding)?)),
            |quote, binding| verify(key.public_point(), quote, binding),
        )
    }

    pub fn https(&mut self, budget: Budget, concurrency: u32) -> Result<Samples> {
        let key = match &self.signing_key {
            Some(key) => key,
            None => self.signing_key.insert(self.tpm.create_signing_key()?),
        };
        let sign = |digest: &_| Ok(self.tpm.sign(key, digest)?.to_der());
        https::measure(budget, concurrency, key.public_point(), sign)
    }
}

fn encode(quote: &Quote) -> Vec<u8> {
    [&quote.signature.0[..], &quote.attest].concat()
}

fn verify(point: &[u8], encoded: &[u8], binding: &Challenge) -> Result<()> {
    let (signature, attest) = encoded.split_first_chunk().context("the quote is too short")?;
    let quote = Quote { attest: attest.to_vec(), signature: Signature(*signature) };
    Ok(verify_quote(point, &quote, binding)?)
}

#[cfg(test)]
mod tests {
    use trustbench_tpm::Config;
    use trustbench_tpm_testkit::Swtpm;

    use super::*;

    #[test]
    fn a_quote_from_another_connection_is_refused() {
        let (swtpm, state) = (Swtpm::start(), tempfile::tempdir().unwrap());
        let address = Some(swtpm.address().parse().unwrap());
        let config = Config { address, state_dir: state.path().into(), quote_seed: Vec::new() };
        let mut tpm = Tpm::open(&config).unwrap();
        let key = tpm.create_quote_key().unwrap();
        let refusal = attested::replay_refusal(
            |binding| Ok(encode(&tpm.quote(&key, binding)?)),
            |quote, binding| verify(key.public_point(), quote, binding),
        );
        assert!(refusal.contains("over other data"), "{refusal}");
    }
}
