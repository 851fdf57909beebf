//! Sealing a secret to a PCR, and the plainest way to release it.

use std::time::Duration;

use tpm2_protocol::data::{TpmAlgId, TpmCc, TpmRcBase, TpmRh, TpmSe, TpmsAuthCommand};
use tpm2_protocol::frame::{TpmPolicyPcrCommand, TpmStartAuthSessionCommand, TpmUnsealCommand};
use tpm2_protocol::{TpmMarshal, TpmWriter};

use crate::Tpm;
use crate::bank::Bank;
use crate::capability::LOADED_SESSIONS;
use crate::claims::{Place, SessionKind};
use crate::crypto::{Digest, random, sha256};
use crate::error::{Error, Result};
use crate::link::authorisation;
use crate::objects::{Child, Public};
use crate::reply::Reply;
use crate::template::{self, sized_digest};

/// The Secure Boot state, which disk keys are commonly bound to.
pub(crate) const POLICY_PCR: u32 = 7;

/// Any extend between the policy check and the unseal spoils a session, even of another PCR.
const MAX_REPEATS: u32 = 5;

/// A secret that the connection that sealed it releases while PCR 7 keeps its value.
#[derive(Clone, Debug)]
pub struct SealedSecret {
    pub(crate) parent: Public,
    pub(crate) child: Child,
    pub(crate) pcr_digest: Digest,
}

impl Tpm {
    /// Seals 1 to 128 bytes to the present value of PCR 7.
    pub fn seal_to_pcr(&mut self, secret: &[u8]) -> Result<SealedSecret> {
        let bank = self.bank()?;
        let pcr_digest = sha256(&self.link.read_pcr(bank, POLICY_PCR)?.1);
        let policy = pcr_policy(bank, &pcr_digest)?;
        let parent = self.create_parent()?.public;
        let (_, child) = self.create(template::sealed_to_policy(&policy), secret)?;
        self.hold_nothing()?;
        Ok(SealedSecret { parent, child, pcr_digest })
    }

    /// Releases the secret, starting from an empty TPM. The time is the sum of five round trips:
    /// CreatePrimary, Load, StartAuthSession, PolicyPCR and Unseal. Our own book-keeping is not
    /// in it, nor is an attempt that a changing PCR spoiled, which counts as a retry.
    pub fn unlock(&mut self, sealed: &SealedSecret) -> Result<(Duration, Vec<u8>)> {
        self.repeat_while_pcrs_change(|tpm| tpm.unlock_once(sealed))
    }

    pub(crate) fn repeat_while_pcrs_change<T>(
        &mut self,
        mut attempt: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<T> {
        for _ in 0..MAX_REPEATS {
            match attempt(self) {
                Err(error) if error.is(TpmRcBase::PcrChanged) => self.link.retries += 1,
                outcome => return outcome,
            }
        }
        attempt(self)
    }

    fn unlock_once(&mut self, sealed: &SealedSecret) -> Result<(Duration, Vec<u8>)> {
        let parent = self.create_parent()?;
        let object = self.load(&sealed.child)?;
        self.hold_only(Some(object.handle))?;
        let stages = [pcr_policy(self.bank()?, &sealed.pcr_digest)?.into()];
        let session = self.start_policy_session(TpmAlgId::Sha256, &stages)?;
        let policy = self.assert_pcr(session.handle, sealed)?;
        let unseal = self.link.send_in(
            &TpmUnsealCommand { handles: [object.handle.into()] },
            &[TpmsAuthCommand { nonce: sized_digest(&random()), ..authorisation(session.handle) }],
        )?;
        self.hold_nothing()?;
        let elapsed = parent.elapsed + object.elapsed + session.elapsed + policy + unseal.elapsed;
        Ok((elapsed, unseal.fields().sized()?.to_vec()))
    }

    /// Has the TPM note in a policy session that PCR 7 is as it was at sealing.
    pub(crate) fn assert_pcr(&mut self, session: u32, sealed: &SealedSecret) -> Result<Duration> {
        let command = TpmPolicyPcrCommand {
            handles: [session.into()],
            // Naming the value keeps the session's policy either ours or empty, as its claim says.
            pcr_digest: sized_digest(&sealed.pcr_digest),
            pcrs: self.bank()?.selection(POLICY_PCR..POLICY_PCR + 1)?,
        };
        match self.link.send(&command) {
            Err(error) if error.is(TpmRcBase::Value) => Err(Error::PcrMoved),
            outcome => Ok(outcome?.elapsed),
        }
    }

    /// `stages` are the digests that the session will go through.
    pub(crate) fn start_policy_session(
        &mut self,
        auth_hash: TpmAlgId,
        stages: &[Vec<u8>],
    ) -> Result<Reply> {
        let command = TpmStartAuthSessionCommand {
            handles: [TpmRh::Null.value().into(); 2],
            nonce_caller: sized_digest(&random()),
            encrypted_salt: Default::default(),
            session_type: TpmSe::Policy,
            symmetric: Default::default(),
            auth_hash,
        };
        self.start_session(SessionKind::Policy(stages), &command, &[])
    }

    /// Journals a session before and after the command that starts it.
    pub(crate) fn start_session(
        &mut self,
        kind: SessionKind,
        command: &TpmStartAuthSessionCommand,
        sessions: &[TpmsAuthCommand],
    ) -> Result<Reply> {
        let taken = self.link.handles(LOADED_SESSIONS)?;
        self.claims.set_session(kind, Some(Place::NotAmong(taken)));
        self.write_journal()?;
        let started = self.link.send_in(command, sessions);
        if let Err(Error::Refused { .. }) = started {
            // No session was made, so the next one to appear is somebody else's.
            self.claims.set_session(kind, None);
            self.write_journal()?;
        }
        let reply = started?;
        self.claims.set_session(kind, Some(Place::At(reply.handle)));
        self.write_journal()?;
        Ok(reply)
    }
}

/// The digest that TPM2_PolicyPCR leaves in a new session when the PCR's value has this hash.
pub(crate) fn pcr_policy(bank: Bank, pcr_digest: &Digest) -> Result<Digest> {
    let mut buffer = [0; 128];
    let mut writer = TpmWriter::new(&mut buffer);
    writer.write_bytes(&Digest::default())?;
    TpmCc::PolicyPcr.marshal(&mut writer)?;
    bank.selection(POLICY_PCR..POLICY_PCR + 1)?.marshal(&mut writer)?;
    writer.write_bytes(pcr_digest)?;
    let length = writer.len();
    Ok(sha256(&buffer[..length]))
}
