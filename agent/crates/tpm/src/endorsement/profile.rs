//! The templates and policies of the TCG EK Credential Profile.

use ring::digest::{self, Algorithm};
use tpm2_protocol::data::{
    TpmAlgId, TpmCc, TpmEccCurve, TpmRh, TpmaObject, TpmsEccParms, TpmsEccPoint, TpmsRsaParms,
    TpmtPublic, TpmtSymDef, TpmuPublicId, TpmuPublicParms, TpmuSymKeyBits, TpmuSymMode,
};

use self::Shape::{Ecc, Rsa};
use crate::error::Result;

pub(super) struct Template {
    /// The NV index of this key's certificate.
    pub certificate: u32,
    shape: Shape,
    pub policy: Policy,
}

#[derive(Clone, Copy)]
enum Shape {
    Rsa(u16),
    Ecc(TpmEccCurve),
}

/// In the order in which a server lets them stand for the chip: L-1, H-1, L-2, H-2, H-3, H-6.
pub(super) const TEMPLATES: [Template; 6] = [
    Template { certificate: 0x01C0_0002, shape: Rsa(2048), policy: Policy::A },
    Template { certificate: 0x01C0_0012, shape: Rsa(2048), policy: Policy::B256 },
    Template { certificate: 0x01C0_000A, shape: Ecc(TpmEccCurve::NistP256), policy: Policy::A },
    Template { certificate: 0x01C0_0014, shape: Ecc(TpmEccCurve::NistP256), policy: Policy::B256 },
    Template { certificate: 0x01C0_0016, shape: Ecc(TpmEccCurve::NistP384), policy: Policy::B384 },
    Template { certificate: 0x01C0_001C, shape: Rsa(3072), policy: Policy::B384 },
];

/// Whether a maker may keep an EK's template or nonce at this NV index.
pub(crate) fn describes_an_ek(index: u32) -> bool {
    TEMPLATES.iter().any(|each| each.area_index() == index || each.nonce_index() == Some(index))
}

/// The nonce takes the place of the first zeros in the low range's unique field.
pub(super) fn with_nonce(mut area: TpmtPublic, nonce: &[u8]) -> Result<TpmtPublic> {
    let padded = |length: usize| [nonce, &vec![0; length.saturating_sub(nonce.len())]].concat();
    area.unique = match area.object_type {
        TpmAlgId::Rsa => TpmuPublicId::Rsa(padded(256)[..].try_into()?),
        _ => TpmuPublicId::Ecc(TpmsEccPoint {
            x: padded(32)[..].try_into()?,
            y: [0; 32][..].try_into()?,
        }),
    };
    Ok(area)
}

impl Template {
    /// Only the low range has nonces.
    pub fn nonce_index(&self) -> Option<u32> {
        (self.policy == Policy::A).then_some(self.certificate + 1)
    }

    /// Where a maker that departs from this template keeps its own.
    pub fn area_index(&self) -> u32 {
        self.nonce_index().unwrap_or(self.certificate) + 1
    }

    pub fn area(&self) -> Result<TpmtPublic> {
        let is_low_range = self.policy == Policy::A;
        let zeros = |length| vec![0; if is_low_range { length } else { 0 }];
        let aes_bits: u16 = if self.policy == Policy::B384 { 256 } else { 128 };
        let symmetric = TpmtSymDef {
            algorithm: TpmAlgId::Aes,
            key_bits: TpmuSymKeyBits::Aes(aes_bits.into()),
            mode: TpmuSymMode::Aes(TpmAlgId::Cfb),
        };
        let (object_type, parameters, unique) = match self.shape {
            Rsa(bits) => (
                TpmAlgId::Rsa,
                TpmuPublicParms::Rsa(TpmsRsaParms {
                    symmetric,
                    key_bits: bits.into(),
                    ..Default::default()
                }),
                TpmuPublicId::Rsa(zeros(256)[..].try_into()?),
            ),
            Ecc(curve_id) => {
                let zero = zeros(32)[..].try_into()?;
                let (scheme, kdf) = Default::default();
                (
                    TpmAlgId::Ecc,
                    TpmuPublicParms::Ecc(TpmsEccParms { symmetric, scheme, curve_id, kdf }),
                    TpmuPublicId::Ecc(TpmsEccPoint { x: zero, y: zero }),
                )
            }
        };
        let mut object_attributes = TpmaObject::FIXED_TPM
            | TpmaObject::FIXED_PARENT
            | TpmaObject::SENSITIVE_DATA_ORIGIN
            | TpmaObject::ADMIN_WITH_POLICY
            | TpmaObject::RESTRICTED
            | TpmaObject::DECRYPT;
        if !is_low_range {
            object_attributes |= TpmaObject::USER_WITH_AUTH;
        }
        Ok(TpmtPublic {
            object_type,
            name_alg: self.policy.hash(),
            object_attributes,
            auth_policy: self.policy.digest()[..].try_into()?,
            parameters,
            unique,
        })
    }
}

/// A asks for the endorsement hierarchy's authorisation. B offers A or a second branch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Policy {
    A,
    B256,
    B384,
}

/// Those of the NV index in which an owner may put the second branch's policy.
const POLICY_INDEX_ATTRIBUTES: u32 = 0x220F_1008;

impl Policy {
    pub fn of(key: &TpmtPublic) -> Option<Self> {
        [Self::A, Self::B256, Self::B384]
            .into_iter()
            .find(|policy| policy.hash() == key.name_alg && policy.digest() == key.auth_policy[..])
    }

    pub fn hash(self) -> TpmAlgId {
        if self == Self::B384 { TpmAlgId::Sha384 } else { TpmAlgId::Sha256 }
    }

    pub fn digest(self) -> Vec<u8> {
        match self.branches() {
            Some(branches) => self.first_step(TpmCc::PolicyOr, &branches.concat()),
            None => self.after_secret(),
        }
    }

    /// What TPM2_PolicySecret on the endorsement hierarchy leaves in a new session.
    pub fn after_secret(self) -> Vec<u8> {
        let hierarchy = TpmRh::Endorsement.value().to_be_bytes();
        self.digest_of(&[&self.first_step(TpmCc::PolicySecret, &hierarchy)])
    }

    pub fn branches(self) -> Option<[Vec<u8>; 2]> {
        let index: u32 = match self {
            Self::A => return None,
            Self::B256 => 0x01C0_7F01,
            Self::B384 => 0x01C0_7F02,
        };
        let (secret, hash) = (self.after_secret(), self.hash().value().to_be_bytes());
        let length = secret.len() as u16;
        let public = self.digest_of(&[
            &index.to_be_bytes(),
            &hash,
            &POLICY_INDEX_ATTRIBUTES.to_be_bytes(),
            &length.to_be_bytes(),
            &secret,
            &(length + 2).to_be_bytes(),
        ]);
        let name = [&hash[..], &public].concat();
        Some([secret, self.first_step(TpmCc::PolicyAuthorizeNv, &name)])
    }

    fn first_step(self, command: TpmCc, argument: &[u8]) -> Vec<u8> {
        let empty = vec![0; self.algorithm().output_len()];
        self.digest_of(&[&empty, &command.value().to_be_bytes(), argument])
    }

    fn digest_of(self, parts: &[&[u8]]) -> Vec<u8> {
        digest::digest(self.algorithm(), &parts.concat()).as_ref().to_vec()
    }

    fn algorithm(self) -> &'static Algorithm {
        if self == Self::B384 { &digest::SHA384 } else { &digest::SHA256 }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::allowlist::EK_CERTIFICATE_INDICES;

    #[test]
    fn the_policies_are_those_that_the_profile_publishes() {
        let start = |policy: Policy| hex::encode(&policy.digest()[..8]);
        assert_eq!(start(Policy::A), "837197674484b3f8");
        assert_eq!(start(Policy::B256), "ca3d0a99a2b93906");
        assert_eq!(start(Policy::B384), "b26e7d28d11a50bc");
    }

    #[test]
    fn every_templates_certificate_may_be_read() {
        assert!(TEMPLATES.iter().all(|each| EK_CERTIFICATE_INDICES.contains(&each.certificate)));
    }
}
