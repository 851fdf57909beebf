//! The vTPM of a confidential VM on Azure, whose paravisor keeps a report and a key in it.
//! Nothing here loads or writes anything.

use std::time::Duration;

use tpm2_protocol::data::{
    TpmAlgId, TpmRcBase, TpmRh, TpmaObject, TpmlPcrSelection, TpmsPcrSelection, TpmuPublicId,
};
use tpm2_protocol::frame::{
    TpmNvReadCommand, TpmNvReadPublicCommand, TpmQuoteCommand, TpmReadPublicCommand,
};

use crate::crypto::{Digest, random, verify};
use crate::error::{Error, Result};
use crate::link::DEFAULT_TIMEOUT;
use crate::objects::Public;
use crate::quote::check_attest;
use crate::reply::Fields;
use crate::{Config, Tpm};

pub(crate) const REPORT_INDEX: u32 = 0x0140_0001;
pub(crate) const ATTESTATION_KEY: u32 = 0x8100_0003;

const HAS_OWNER_PASSWORD: Error =
    Error::Unsafe("the TPM's owner has a password, without which the report cannot be read");

pub struct ParavisorTpm {
    tpm: Tpm,
    report_bytes: u16,
    piece_bytes: u16,
    key: Option<Public>,
}

impl ParavisorTpm {
    /// None where the TPM has nothing at the report's index.
    pub fn open(config: &Config) -> Result<Option<Self>> {
        let mut tpm = Tpm::inspect(config, DEFAULT_TIMEOUT)?;
        let reply = match tpm.link.send(&TpmNvReadPublicCommand { handles: [REPORT_INDEX.into()] })
        {
            Err(error) if error.is(TpmRcBase::Handle) => return Ok(None),
            outcome => outcome?,
        };
        let mut public = Fields(reply.fields().sized()?);
        let _index_hash_attributes_and_policy = (public.take(10)?, public.sized()?);
        let piece_bytes = tpm.link.nv_piece_bytes()?;
        Ok(Some(Self { tpm, report_bytes: public.u16()?, piece_bytes, key: None }))
    }

    /// The whole index, and the time that its commands took. The index has a password of the
    /// paravisor's, so it is read as the owner, whose authorisation is exempt from lockout.
    pub fn read_report(&mut self) -> Result<(Duration, Vec<u8>)> {
        let (mut elapsed, mut report) = (Duration::ZERO, Vec::new());
        for offset in (0..self.report_bytes).step_by(self.piece_bytes.into()) {
            let command = TpmNvReadCommand {
                handles: [TpmRh::Owner.value().into(), REPORT_INDEX.into()],
                size: self.piece_bytes.min(self.report_bytes - offset).into(),
                offset: offset.into(),
            };
            let reply = match self.tpm.link.send_authorised(&command) {
                Err(error) if error.is(TpmRcBase::BadAuth) => return Err(HAS_OWNER_PASSWORD),
                outcome => outcome?,
            };
            elapsed += reply.elapsed;
            report.extend(reply.fields().sized()?);
        }
        Ok((elapsed, report))
    }

    pub fn key_modulus(&mut self) -> Result<Vec<u8>> {
        match &self.key()?.area.unique {
            TpmuPublicId::Rsa(modulus) => Ok(modulus.to_vec()),
            _ => Err(Error::WrongAnswer("the paravisor's attestation key is not an RSA key")),
        }
    }

    /// Times one quote of all 24 PCRs and a fresh nonce, as Azure's own tools ask for it.
    pub fn quote(&mut self) -> Result<Duration> {
        let (key, nonce): (_, Digest) = (self.key()?.area.clone(), random());
        let mut pcr_select = TpmlPcrSelection::new();
        let all = [0xFF; 3][..].try_into()?;
        pcr_select.try_push(TpmsPcrSelection { hash: TpmAlgId::Sha256, pcr_select: all })?;
        let reply = self.tpm.link.send_authorised(&TpmQuoteCommand {
            handles: [ATTESTATION_KEY.into()],
            qualifying_data: nonce[..].try_into()?,
            in_scheme: Default::default(),
            pcr_select,
        })?;
        let mut fields = reply.fields();
        let attest = fields.sized()?;
        verify(&key, attest, &fields.read()?)?;
        check_attest(attest, &nonce)?;
        Ok(reply.elapsed)
    }

    pub fn retries(&self) -> u64 {
        self.tpm.retries()
    }

    /// The key is used only once its public area shows that no failure could count towards lockout.
    fn key(&mut self) -> Result<&Public> {
        let key = match self.key.take() {
            Some(key) => key,
            None => match self
                .tpm
                .link
                .send(&TpmReadPublicCommand { handles: [ATTESTATION_KEY.into()] })
            {
                Err(error) if error.is(TpmRcBase::Handle) => {
                    return Err(Error::Lacks("attestation key of the paravisor's"));
                }
                outcome => Public::read(&mut outcome?.fields())?,
            },
        };
        if !key.area.object_attributes.contains(TpmaObject::NO_DA) {
            return Err(Error::Unsafe(
                "the attestation key is not exempt from lockout, so it was left alone",
            ));
        }
        Ok(self.key.insert(key))
    }
}
