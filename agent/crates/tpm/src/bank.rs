//! The PCR banks that the agent can use. Firmware often leaves only one of them active.

use std::ops::Range;

use ring::digest::{self, Algorithm};
use serde::{Deserialize, Serialize};
use tpm2_protocol::data::{TpmAlgId, TpmlPcrSelection, TpmsPcrSelection};

use crate::Tpm;
use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Bank {
    #[default]
    Sha256,
    Sha384,
    Sha512,
    Sha1,
}

impl Bank {
    const BY_PREFERENCE: [Self; 4] = [Self::Sha256, Self::Sha384, Self::Sha512, Self::Sha1];

    /// As the capability sheet spells it.
    pub fn name(self) -> &'static str {
        self.traits().0
    }

    pub fn id(self) -> TpmAlgId {
        self.traits().1
    }

    pub fn digest_bytes(self) -> usize {
        self.traits().2.output_len()
    }

    /// The value that extending by `measured` leaves in a PCR.
    pub fn extended(self, value: &[u8], measured: &[u8]) -> Vec<u8> {
        digest::digest(self.traits().2, &[value, measured].concat()).as_ref().to_vec()
    }

    pub fn selection(self, pcrs: Range<u32>) -> Result<TpmlPcrSelection> {
        selection(self.id(), pcrs)
    }

    fn traits(self) -> (&'static str, TpmAlgId, &'static Algorithm) {
        match self {
            Self::Sha256 => ("sha256", TpmAlgId::Sha256, &digest::SHA256),
            Self::Sha384 => ("sha384", TpmAlgId::Sha384, &digest::SHA384),
            Self::Sha512 => ("sha512", TpmAlgId::Sha512, &digest::SHA512),
            Self::Sha1 => ("sha1", TpmAlgId::Sha1, &digest::SHA1_FOR_LEGACY_USE_ONLY),
        }
    }
}

impl Tpm {
    /// The bank that every PCR command and quote of this connection uses.
    pub(crate) fn bank(&self) -> Result<Bank> {
        let active = &self.info().capabilities.pcr_banks;
        let is_active = |bank: &Bank| active.iter().any(|name| name == bank.name());
        let best = Bank::BY_PREFERENCE.into_iter().find(is_active);
        best.ok_or(Error::Lacks("active SHA-1 or SHA-2 PCR bank"))
    }
}

pub(crate) fn selection(hash: TpmAlgId, pcrs: Range<u32>) -> Result<TpmlPcrSelection> {
    let bits = pcrs.fold(0_u32, |bits, pcr| bits | 1 << pcr).to_le_bytes();
    let mut list = TpmlPcrSelection::new();
    list.try_push(TpmsPcrSelection { hash, pcr_select: bits[..3].try_into()? })?;
    Ok(list)
}
