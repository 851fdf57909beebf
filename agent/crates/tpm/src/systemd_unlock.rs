//! The commands that systemd sends to unlock a disk that is bound to PCR 7 and has no PIN.

use std::time::Duration;

use tpm2_protocol::data::{TpmAlgId, TpmCc, TpmRh, TpmSe, TpmaSession};
use tpm2_protocol::frame::{
    TpmPolicyGetDigestCommand, TpmStartAuthSessionCommand, TpmUnsealCommand,
};

use crate::claims::{SessionKind, flush};
use crate::crypto::{Digest, random};
use crate::error::{Result, check};
use crate::objects::Public;
use crate::salted_session::{Salt, SaltedSession, command_hash};
use crate::template::{aes_128_cfb, sized_digest};
use crate::unlock::{POLICY_PCR, pcr_policy};
use crate::{SealedSecret, Tpm};

impl Tpm {
    /// Releases the secret under a parent that is already there, as systemd's persistent one is.
    /// The time is the sum of ten round trips: Load, two salted StartAuthSession, PCR_Read,
    /// PolicyPCR, PolicyGetDigest, an encrypted Unseal, and three FlushContext.
    pub fn unlock_like_systemd(&mut self, sealed: &SealedSecret) -> Result<(Duration, Vec<u8>)> {
        // Salting a session with an RSA parent would take RSA encryption in software.
        self.require_ecc()?;
        self.repeat_while_pcrs_change(|tpm| tpm.unlock_like_systemd_once(sealed))
    }

    fn unlock_like_systemd_once(&mut self, sealed: &SealedSecret) -> Result<(Duration, Vec<u8>)> {
        let parent = (self.hold_parent()?, &sealed.parent);
        let object = self.load(&sealed.child)?;
        let policy_digest = pcr_policy(self.bank()?, &sealed.pcr_digest)?;
        let (hmac_start, mut encrypting) = self.start_encrypting(parent, object.handle)?;
        let (policy_start, policy) =
            self.start_salted_policy(parent, &mut encrypting, &policy_digest)?;

        let (pcr_read, _) = self.link.read_pcr(self.bank()?, POLICY_PCR)?;
        let policy_pcr = self.assert_pcr(policy.handle, sealed)?;
        let digest =
            self.link.send(&TpmPolicyGetDigestCommand { handles: [policy.handle.into()] })?;
        check(digest.fields().sized()? == policy_digest, "the session has another policy")?;

        let command = TpmUnsealCommand { handles: [object.handle.into()] };
        let hash = command_hash(&command, &[&object.public.name])?;
        let sessions = [
            policy.sign(&hash, TpmaSession::empty(), Some(&encrypting))?,
            encrypting.sign(&hash, TpmaSession::ENCRYPT, None)?,
        ];
        let unseal = self.link.send_in(&command, &sessions)?;
        let secret = encrypting.open(TpmCc::Unseal, &unseal)?;

        let mut elapsed = object.elapsed + hmac_start + policy_start;
        elapsed += pcr_read + policy_pcr + digest.elapsed + unseal.elapsed;
        // The TPM has just shown that all three are ours, so they need no further proof.
        for handle in [policy.handle, encrypting.handle, object.handle] {
            elapsed += flush(&mut self.link, handle)?;
        }
        self.claims.forget_last_object();
        self.write_journal()?;
        Ok((elapsed, secret))
    }

    /// An HMAC session that is salted with the parent and bound to the sealed object.
    fn start_encrypting(
        &mut self,
        (parent, public): (u32, &Public),
        object: u32,
    ) -> Result<(Duration, SaltedSession)> {
        let (salt, nonce) = (Salt::agree_with(&public.area)?, random());
        let command = start_command([parent, object], TpmSe::Hmac, &salt, &nonce)?;
        let reply = self.start_session(SessionKind::Hmac, &command, &[])?;
        let session = SaltedSession::new(reply.handle, &salt, &nonce, reply.fields().sized()?);
        Ok((reply.elapsed, session))
    }

    /// A policy session that is salted with the parent, and whose first nonces travel encrypted.
    fn start_salted_policy(
        &mut self,
        (parent, public): (u32, &Public),
        encrypting: &mut SaltedSession,
        policy_digest: &Digest,
    ) -> Result<(Duration, SaltedSession)> {
        let (salt, nonce, unbound) =
            (Salt::agree_with(&public.area)?, random(), TpmRh::Null.value());
        let hidden_nonce = encrypting.encrypt(nonce);
        let command = start_command([parent, unbound], TpmSe::Policy, &salt, &hidden_nonce)?;
        let hash = command_hash(&command, &[&public.name, &unbound.to_be_bytes()])?;
        let both_ways =
            encrypting.sign(&hash, TpmaSession::DECRYPT | TpmaSession::ENCRYPT, None)?;
        let kind = SessionKind::Policy(&[policy_digest.to_vec()]);
        let reply = self.start_session(kind, &command, &[both_ways])?;
        let tpm_nonce = encrypting.open(TpmCc::StartAuthSession, &reply)?;
        Ok((reply.elapsed, SaltedSession::new(reply.handle, &salt, &nonce, &tpm_nonce)))
    }
}

fn start_command(
    salt_key_and_bound_object: [u32; 2],
    session_type: TpmSe,
    salt: &Salt,
    nonce: &Digest,
) -> Result<TpmStartAuthSessionCommand> {
    Ok(TpmStartAuthSessionCommand {
        handles: salt_key_and_bound_object.map(Into::into),
        nonce_caller: sized_digest(nonce),
        encrypted_salt: salt.point[..].try_into()?,
        session_type,
        symmetric: aes_128_cfb(),
        auth_hash: TpmAlgId::Sha256,
    })
}
