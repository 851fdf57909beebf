//! Credential activation: proves to a server that the quote key shares a TPM with an endorsement
//! key (EK). The EK is used through its policy alone, which cannot count towards lockout.

mod profile;

use std::ops::RangeInclusive;

use tpm2_protocol::data::{
    TpmRcBase, TpmRh, TpmlDigest, TpmsAuthCommand, TpmtPublic, TpmuPublicId,
};
use tpm2_protocol::frame::{
    TpmActivateCredentialCommand, TpmPolicyOrCommand, TpmPolicySecretCommand, TpmReadPublicCommand,
};
use trustbench_measure::{Status, interrupt};

pub(crate) use self::profile::describes_an_ek;
use self::profile::{Policy, TEMPLATES, Template, with_nonce};
use crate::capability::NV_CERTIFICATES;
use crate::crypto::random;
use crate::error::{Error, Result};
use crate::link::authorisation;
use crate::nv::CHAIN_INDICES;
use crate::objects::Public;
use crate::reply::Fields;
use crate::template::sized_digest;
use crate::{Config, Tpm};

/// The handles at which an EK may have been made persistent.
pub(crate) const PERSISTENT_EKS: RangeInclusive<u32> = 0x8101_0000..=0x8101_00FF;

/// A TPM with its quote key and an EK at hand. The public fields identify it for life.
pub struct Endorsement {
    /// A marshalled TPMT_PUBLIC.
    pub key: Vec<u8>,
    /// As stored, with any wrapper or padding.
    pub certificate: Option<Vec<u8>>,
    /// Concatenated DER, or nothing.
    pub intermediates: Vec<u8>,
    tpm: Tpm,
    handles: [u32; 2],
    policy: Policy,
}

#[derive(Clone)]
struct Ek {
    handle: u32,
    public: Public,
    policy: Policy,
}

impl Endorsement {
    /// `quote_key` is the marshalled public area of the key that is to be proven.
    pub fn open(config: &Config, quote_key: &[u8]) -> Result<Self> {
        let mut tpm = Tpm::open(config)?;
        let ours = tpm.create_endorsed_quote_key()?;
        if ours.public.bytes != quote_key {
            return Err(Error::OtherTpm);
        }
        let quote_handle = ours.handle;
        let indices = tpm.link.handles(NV_CERTIFICATES)?;
        let (ek, certificate) = tpm.choose_ek(quote_handle, &indices)?;
        let mut intermediates = Vec::new();
        for index in indices.into_iter().filter(|index| CHAIN_INDICES.contains(index)) {
            intermediates.extend(tpm.link.read_index(index)?.unwrap_or_default());
        }
        let (key, handles) = (ek.public.bytes, [quote_handle, ek.handle]);
        Ok(Self { key, certificate, intermediates, tpm, handles, policy: ek.policy })
    }

    /// Reads the secret in a server's challenge, and leaves the TPM as it was found.
    pub fn activate(mut self, credential: &[u8], encrypted_seed: &[u8]) -> Result<Vec<u8>> {
        let command = TpmActivateCredentialCommand {
            handles: self.handles.map(Into::into),
            credential_blob: credential.try_into()?,
            secret: encrypted_seed.try_into()?,
        };
        let session = self.tpm.satisfy(self.policy)?;
        let by_policy =
            TpmsAuthCommand { nonce: sized_digest(&random()), ..authorisation(session) };
        let sessions = [authorisation(TpmRh::Pw.value()), by_policy];
        let secret = self.tpm.link.send_in(&command, &sessions)?.fields().sized()?.to_vec();
        self.tpm.close().map(|()| secret)
    }
}

impl Tpm {
    /// A chip must always show the same key, or it would be two devices: the first that has a
    /// certificate. It is derived only if it is not persistent, since RSA can take many seconds.
    fn choose_ek(&mut self, quote_key: u32, indices: &[u32]) -> Result<(Ek, Option<Vec<u8>>)> {
        let persistent = self.persistent_eks()?;
        for template in TEMPLATES.iter().filter(|each| indices.contains(&each.certificate)) {
            let Some(certificate) = self.link.read_index(template.certificate)? else { continue };
            if let Some(ek) = persistent.iter().find(|ek| ek.is_in(&certificate)) {
                return Ok((ek.clone(), Some(certificate)));
            }
            // A maker's own template comes first, but an owner can write anything at its index.
            for area in self.makers_area(template, indices).into_iter().chain([template.area()?]) {
                if let Some(ek) = self.derive_ek(area, quote_key)?
                    && ek.is_in(&certificate)
                {
                    return Ok((ek, Some(certificate)));
                }
            }
        }
        if let Some(ek) = persistent.into_iter().next() {
            return Ok((ek, None));
        }
        // Makers that keep certificates online know the low range's keys.
        for template in TEMPLATES.iter().filter(|each| each.policy == Policy::A) {
            for area in self.makers_area(template, indices).into_iter().chain([template.area()?]) {
                if let Some(ek) = self.derive_ek(area, quote_key)? {
                    return Ok((ek, None));
                }
            }
        }
        Err(Error::Lacks("endorsement key of a standard kind"))
    }

    fn persistent_eks(&mut self) -> Result<Vec<Ek>> {
        let mut found = Vec::new();
        let handles = self.link.handles(*PERSISTENT_EKS.start())?;
        for handle in handles.into_iter().filter(|handle| PERSISTENT_EKS.contains(handle)) {
            let reply = self.link.send(&TpmReadPublicCommand { handles: [handle.into()] })?;
            // Other software keeps other keys in this range.
            let Ok(public) = Public::read(&mut reply.fields()) else { continue };
            found.extend(Policy::of(&public.area).map(|policy| Ek { handle, public, policy }));
        }
        Ok(found)
    }

    /// The template as the maker's own area and nonce in NV change it. `None` where they do not,
    /// or cannot be read.
    fn makers_area(&mut self, template: &Template, indices: &[u32]) -> Option<TpmtPublic> {
        let mut stored = |index: u32| match indices.contains(&index) {
            true => self.link.read_index(index).ok()?,
            false => None,
        };
        let standard = template.area().ok()?;
        let mut area = match stored(template.area_index()) {
            Some(bytes) => Fields(&bytes).read().ok()?,
            None => standard.clone(),
        };
        if let Some(nonce) = template.nonce_index().and_then(stored) {
            area = with_nonce(area, &nonce).ok()?;
        }
        (area != standard).then_some(area)
    }

    /// `None` where the key's policy is no standard one, or the TPM will not make such a key.
    fn derive_ek(&mut self, area: TpmtPublic, quote_key: u32) -> Result<Option<Ek>> {
        let Some(policy) = Policy::of(&area) else { return Ok(None) };
        if interrupt::requested() {
            return Err(Error::Unsafe("the agent was interrupted"));
        }
        self.hold_only(Some(quote_key))?;
        match self.add_primary(TpmRh::Endorsement, area) {
            Ok(key) => Ok(Some(Ek { handle: key.handle, public: key.public, policy })),
            Err(error)
                if error.status() == Status::Unsupported || error.is(TpmRcBase::Attributes) =>
            {
                self.hold_only(Some(quote_key)).map(|()| None)
            }
            Err(error) => Err(error),
        }
    }

    /// Gives a session that satisfies the policy. The TPM's flags showed that there is no password.
    fn satisfy(&mut self, policy: Policy) -> Result<u32> {
        let stages = [policy.after_secret(), policy.digest()];
        let session = self.start_policy_session(policy.hash(), &stages)?.handle;
        self.link.send_authorised(&TpmPolicySecretCommand {
            handles: [TpmRh::Endorsement.value().into(), session.into()],
            nonce_tpm: Default::default(),
            cp_hash_a: Default::default(),
            policy_ref: Default::default(),
            expiration: 0.into(),
        })?;
        if let Some(branches) = policy.branches() {
            let mut p_hash_list = TpmlDigest::default();
            for branch in branches {
                p_hash_list.try_push(branch[..].try_into()?)?;
            }
            self.link.send(&TpmPolicyOrCommand { handles: [session.into()], p_hash_list })?;
        }
        Ok(session)
    }
}

impl Ek {
    /// Looks for the key's bytes, because real certificates break X.509 parsers.
    fn is_in(&self, certificate: &[u8]) -> bool {
        let number: &[u8] = match &self.public.area.unique {
            TpmuPublicId::Rsa(modulus) => modulus,
            TpmuPublicId::Ecc(point) => &point.x,
            _ => &[],
        };
        !number.is_empty() && certificate.windows(number.len()).any(|bytes| bytes == number)
    }
}
