//! What each key looks like. All are exempt from lockout (noDA) and have no password.

use tpm2_protocol::data::{
    Tpm2bDigest, TpmAlgId, TpmEccCurve, TpmaObject, TpmsEccParms, TpmsEccPoint, TpmsKeyedhashParms,
    TpmsRsaParms, TpmsSchemeHash, TpmsSymcipherParms, TpmtEccScheme, TpmtKeyedhashScheme,
    TpmtPublic, TpmtRsaScheme, TpmtSymDef, TpmuAsymScheme, TpmuKeyedhashScheme, TpmuPublicId,
    TpmuPublicParms, TpmuSymKeyBits, TpmuSymMode,
};

use crate::crypto::Digest;

pub(crate) const SHA256: TpmsSchemeHash = TpmsSchemeHash { hash_alg: TpmAlgId::Sha256 };

const SIGN: TpmaObject = TpmaObject::SIGN_ENCRYPT;
const DECRYPT: TpmaObject = TpmaObject::DECRYPT;

/// What a primary key is made with. RSA takes seconds, so it serves only where there is no ECC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Family {
    Ecc,
    Rsa,
}

pub(crate) fn storage_parent(family: Family, mark: &Digest) -> TpmtPublic {
    let key = match family {
        Family::Ecc => ecc(DECRYPT, aes_128_cfb(), TpmtEccScheme::default()),
        Family::Rsa => rsa(DECRYPT, aes_128_cfb(), TpmtRsaScheme::default()),
    };
    primary(key, mark)
}

pub(crate) fn quote_key(family: Family, mark: &Digest) -> TpmtPublic {
    let (none, details) = (TpmtSymDef::default(), TpmuAsymScheme::Hash(SHA256));
    let key = match family {
        Family::Ecc => ecc(SIGN, none, TpmtEccScheme { scheme: TpmAlgId::Ecdsa, details }),
        Family::Rsa => rsa(SIGN, none, TpmtRsaScheme { scheme: TpmAlgId::Rsassa, details }),
    };
    primary(key, mark)
}

pub(crate) fn ecdsa() -> TpmtPublic {
    ecc(SIGN, TpmtSymDef::default(), TpmtEccScheme::default())
}

pub(crate) fn ecdh() -> TpmtPublic {
    ecc(DECRYPT, TpmtSymDef::default(), TpmtEccScheme::default())
}

pub(crate) fn rsa_signing() -> TpmtPublic {
    rsa(SIGN, TpmtSymDef::default(), TpmtRsaScheme::default())
}

/// Signs, decrypts and quotes, because one RSA key can take 20 s to make.
pub(crate) fn rsa_general() -> TpmtPublic {
    let mut template = rsa_signing();
    template.object_attributes |= DECRYPT;
    template
}

pub(crate) fn aes() -> TpmtPublic {
    symmetric(SIGN | DECRYPT)
}

/// Before an erratum to revision 1.16, the sign attribute did not mean "encrypt", and a TPM
/// refused it on an AES key.
pub(crate) fn aes_before_erratum() -> TpmtPublic {
    symmetric(DECRYPT)
}

/// Takes its secret from us, so that its answers can be checked.
pub(crate) fn hmac() -> TpmtPublic {
    let details = TpmuKeyedhashScheme::Hmac(SHA256);
    let scheme = TpmtKeyedhashScheme { scheme: TpmAlgId::Hmac, details };
    keyed_hash(SIGN | TpmaObject::USER_WITH_AUTH, scheme)
}

pub(crate) fn sealed() -> TpmtPublic {
    keyed_hash(fixed() | TpmaObject::USER_WITH_AUTH, TpmtKeyedhashScheme::default())
}

pub(crate) fn sealed_to_policy(policy: &Digest) -> TpmtPublic {
    TpmtPublic {
        auth_policy: sized_digest(policy),
        ..keyed_hash(fixed(), TpmtKeyedhashScheme::default())
    }
}

pub(crate) fn sized_digest(digest: &Digest) -> Tpm2bDigest {
    Tpm2bDigest::try_from(&digest[..]).expect("a TPM2B_DIGEST holds 64 bytes")
}

/// Nobody can satisfy the mark as a policy. It only lets us recognise the key.
fn primary(mut template: TpmtPublic, mark: &Digest) -> TpmtPublic {
    template.object_attributes |= fixed() | TpmaObject::RESTRICTED;
    template.auth_policy = sized_digest(mark);
    template
}

fn ecc(usage: TpmaObject, symmetric: TpmtSymDef, scheme: TpmtEccScheme) -> TpmtPublic {
    let curve_id = TpmEccCurve::NistP256;
    let parameters = TpmsEccParms { symmetric, scheme, curve_id, kdf: Default::default() };
    let unique = TpmuPublicId::Ecc(TpmsEccPoint::default());
    generated(TpmAlgId::Ecc, usage, TpmuPublicParms::Ecc(parameters), unique)
}

fn rsa(usage: TpmaObject, symmetric: TpmtSymDef, scheme: TpmtRsaScheme) -> TpmtPublic {
    let parameters =
        TpmsRsaParms { symmetric, scheme, key_bits: 2048.into(), ..Default::default() };
    let unique = TpmuPublicId::Rsa(Default::default());
    generated(TpmAlgId::Rsa, usage, TpmuPublicParms::Rsa(parameters), unique)
}

fn symmetric(usage: TpmaObject) -> TpmtPublic {
    let parameters = TpmuPublicParms::SymCipher(TpmsSymcipherParms { sym: aes_128_cfb() });
    let unique = TpmuPublicId::SymCipher(Default::default());
    generated(TpmAlgId::SymCipher, usage, parameters, unique)
}

fn keyed_hash(attributes: TpmaObject, scheme: TpmtKeyedhashScheme) -> TpmtPublic {
    let parameters = TpmuPublicParms::KeyedHash(TpmsKeyedhashParms { scheme });
    object(TpmAlgId::KeyedHash, attributes, parameters, TpmuPublicId::KeyedHash(Default::default()))
}

fn generated(
    object_type: TpmAlgId,
    usage: TpmaObject,
    parameters: TpmuPublicParms,
    unique: TpmuPublicId,
) -> TpmtPublic {
    let attributes = usage | TpmaObject::SENSITIVE_DATA_ORIGIN | TpmaObject::USER_WITH_AUTH;
    object(object_type, attributes, parameters, unique)
}

fn object(
    object_type: TpmAlgId,
    attributes: TpmaObject,
    parameters: TpmuPublicParms,
    unique: TpmuPublicId,
) -> TpmtPublic {
    TpmtPublic {
        object_type,
        name_alg: TpmAlgId::Sha256,
        object_attributes: attributes | TpmaObject::NO_DA,
        auth_policy: Tpm2bDigest::default(),
        parameters,
        unique,
    }
}

fn fixed() -> TpmaObject {
    TpmaObject::FIXED_TPM | TpmaObject::FIXED_PARENT
}

pub(crate) fn aes_128_cfb() -> TpmtSymDef {
    TpmtSymDef {
        algorithm: TpmAlgId::Aes,
        key_bits: TpmuSymKeyBits::Aes(128.into()),
        mode: TpmuSymMode::Aes(TpmAlgId::Cfb),
    }
}
