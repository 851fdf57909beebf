//! Reads PCRs, and borrows the debug PCR when nothing else is using it.

use std::ops::Range;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tpm2_protocol::data::{TpmAlgId, TpmtHa, TpmuHa};
use tpm2_protocol::frame::{TpmPcrExtendCommand, TpmPcrReadCommand, TpmPcrResetCommand};
use trustbench_measure::Warning;

use crate::Tpm;
use crate::bank::{Bank, selection};
use crate::capability::PcrSet;
use crate::crypto::random;
use crate::error::{Error, Result, check};
use crate::link::Link;

/// The only PCR that is ever changed.
pub(crate) const DEBUG_PCR: u32 = 16;
pub(crate) const BOOT_PCRS: Range<u32> = 0..8;

const IN_USE: Error = Error::Unsafe("other software is using PCR 16, so it was left alone");

/// The debug PCR's value around our latest extend. We extend by random digests, so
/// nobody else arrives at either.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct PcrClaim {
    #[serde(default)]
    bank: Bank,
    #[serde(with = "hex")]
    before: Vec<u8>,
    #[serde(with = "hex")]
    after: Vec<u8>,
}

impl PcrClaim {
    pub fn reset_if_ours(&self, link: &mut Link) -> Result<bool> {
        let value = link.read_pcr(self.bank, DEBUG_PCR)?.1;
        let is_ours = !is_zero(&value)
            && self.expects(&value)
            && link.debug_pcr_is_unused(Some(self.bank))?;
        if is_ours {
            link.reset_debug_pcr()?;
        }
        Ok(is_ours)
    }

    fn expects(&self, value: &[u8]) -> bool {
        value == self.before || value == self.after
    }
}

impl Tpm {
    pub(crate) fn borrow_debug_pcr(&mut self) -> Result<()> {
        self.bank()?;
        self.return_debug_pcr()?;
        if !self.link.debug_pcr_is_unused(None)? {
            return Err(IN_USE);
        }
        // Changes nothing, but shows that we shall be able to undo our extends.
        self.link.reset_debug_pcr()
    }

    pub(crate) fn extend_debug_pcr(&mut self) -> Result<Duration> {
        let bank = self.bank()?;
        let before = self.link.read_pcr(bank, DEBUG_PCR)?.1;
        if !self.claims.pcr.as_ref().map_or(is_zero(&before), |claim| claim.expects(&before)) {
            return Err(IN_USE);
        }
        let measured = &random::<64>()[..bank.digest_bytes()];
        let after = bank.extended(&before, measured);
        self.claims.pcr = Some(PcrClaim { bank, before: before.clone(), after: after.clone() });
        self.write_journal()?;

        let mut command =
            TpmPcrExtendCommand { handles: [DEBUG_PCR.into()], digests: Default::default() };
        let digest = TpmuHa::Digest(measured.try_into()?);
        command.digests.try_push(TpmtHa { hash_alg: bank.id(), digest })?;
        let elapsed = self.link.send_authorised(&command)?.elapsed;
        match self.link.read_pcr(bank, DEBUG_PCR)?.1 {
            value if value == after => Ok(elapsed),
            value if value == before => Err(Error::WrongAnswer("the PCR did not change")),
            _ => Err(IN_USE),
        }
    }

    /// Resets the debug PCR if it holds our extends and nobody else's.
    pub(crate) fn return_debug_pcr(&mut self) -> Result<()> {
        let Some(claim) = &self.claims.pcr else { return Ok(()) };
        let was_reset = claim.reset_if_ours(&mut self.link)?;
        if !was_reset && !is_zero(&self.link.read_pcr(claim.bank, DEBUG_PCR)?.1) {
            self.warnings.push(Warning {
                code: "tpm-pcr-shared".into(),
                message: "Other software extended PCR 16 while the benchmark was using it, so it \
                          was not reset."
                    .into(),
                remedy: "Restart the machine if that software depends on the value.".into(),
            });
        }
        self.claims.pcr = None;
        self.write_journal()
    }
}

impl Link {
    pub fn read_pcr(&mut self, bank: Bank, pcr: u32) -> Result<(Duration, Vec<u8>)> {
        let (elapsed, value) = self.read_pcr_in(bank.id(), pcr)?;
        if value.is_empty() {
            return Err(Error::Lacks("such PCR in its bank"));
        }
        check(value.len() == bank.digest_bytes(), "the PCR has another length")?;
        Ok((elapsed, value))
    }

    /// Empty if the bank does not hold the PCR.
    fn read_pcr_in(&mut self, bank: TpmAlgId, pcr: u32) -> Result<(Duration, Vec<u8>)> {
        let pcr_selection_in = selection(bank, pcr..pcr + 1)?;
        let reply = self.send(&TpmPcrReadCommand { handles: [], pcr_selection_in })?;
        let mut fields = reply.fields();
        let _counter_and_selection = (fields.u32()?, fields.list(PcrSet::read)?);
        Ok((reply.elapsed, fields.list(|fields| fields.sized())?.concat()))
    }

    /// A reset clears the PCR in every bank, so every bank but the one that we extend must be free.
    fn debug_pcr_is_unused(&mut self, ours: Option<Bank>) -> Result<bool> {
        for bank in self.banks()?.into_iter().filter(|bank| bank.holds(DEBUG_PCR)) {
            let is_unused = match TpmAlgId::try_from(bank.hash) {
                Ok(hash) if Some(hash) == ours.map(Bank::id) => true,
                Ok(hash) => is_zero(&self.read_pcr_in(hash, DEBUG_PCR)?.1),
                Err(_) => false,
            };
            if !is_unused {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn reset_debug_pcr(&mut self) -> Result<()> {
        self.send_authorised(&TpmPcrResetCommand { handles: [DEBUG_PCR.into()] }).map(drop)
    }
}

fn is_zero(value: &[u8]) -> bool {
    value.iter().all(|byte| *byte == 0)
}
