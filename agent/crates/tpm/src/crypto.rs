//! Checks the TPM's answers with `ring`, converting between its encodings and the TPM's.

use ring::agreement::{self, ECDH_P256, EphemeralPrivateKey};
use ring::rand::{SecureRandom, SystemRandom};
use ring::signature::{
    ECDSA_P256_SHA256_FIXED, RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents, UnparsedPublicKey,
};
use tpm2_protocol::data::{TpmsEccPoint, TpmtPublic, TpmtSignature, TpmuPublicId, TpmuSignature};

use crate::error::{Error, Result, check};

pub(crate) type Digest = [u8; 32];

/// A P-256 point in uncompressed form: 4, x, y.
pub(crate) type Point = [u8; 65];

const RSA_EXPONENT: [u8; 3] = [1, 0, 1];

pub(crate) fn sha256(data: &[u8]) -> Digest {
    let digest = ring::digest::digest(&ring::digest::SHA256, data);
    digest.as_ref().try_into().expect("SHA-256 gives 32 bytes")
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system gives random bytes");
    bytes
}

/// An ECDSA P-256 signature: r, then s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Signature(pub [u8; 64]);

impl Signature {
    /// The ASN.1 form that TLS and X.509 use.
    pub fn to_der(&self) -> Vec<u8> {
        let mut body = Vec::new();
        for number in self.0.chunks(32) {
            let digits = &number[number.iter().position(|byte| *byte != 0).unwrap_or(31)..];
            let sign: &[u8] = if digits[0] >= 0x80 { &[0] } else { &[] };
            body.extend([&[0x02, (sign.len() + digits.len()) as u8], sign, digits].concat());
        }
        [&[0x30, body.len() as u8], &body[..]].concat()
    }

    pub(crate) fn from_tpm(signature: &TpmtSignature) -> Result<Self> {
        match &signature.signature {
            TpmuSignature::Ecdsa(ecdsa) => pair(&ecdsa.signature_r, &ecdsa.signature_s).map(Self),
            _ => Err(Error::WrongAnswer("the signature is not ECDSA")),
        }
    }

    pub(crate) fn verify(&self, point: &[u8], message: &[u8]) -> Result<()> {
        let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, point);
        check(key.verify(message, &self.0).is_ok(), "the signature does not verify")
    }
}

/// Verifies an ECDSA or RSASSA signature over the SHA-256 of `message`.
pub(crate) fn verify(key: &TpmtPublic, message: &[u8], signature: &TpmtSignature) -> Result<()> {
    let (TpmuPublicId::Rsa(modulus), TpmuSignature::Rsassa(rsa)) =
        (&key.unique, &signature.signature)
    else {
        return Signature::from_tpm(signature)?.verify(&public_point(key)?, message);
    };
    let key = RsaPublicKeyComponents { n: &modulus[..], e: &RSA_EXPONENT[..] };
    let verified = key.verify(&RSA_PKCS1_2048_8192_SHA256, message, &rsa.sig);
    check(verified.is_ok(), "the signature does not verify")
}

/// An RSASSA signature as it is, or an ECDSA one as r and then s.
pub(crate) fn signature_bytes(signature: &TpmtSignature) -> Result<Vec<u8>> {
    match &signature.signature {
        TpmuSignature::Rsassa(rsa) => Ok(rsa.sig.to_vec()),
        _ => Ok(Signature::from_tpm(signature)?.0.to_vec()),
    }
}

pub(crate) fn public_point(key: &TpmtPublic) -> Result<Point> {
    match &key.unique {
        TpmuPublicId::Ecc(point) => uncompressed(point),
        _ => Err(Error::WrongAnswer("the key is not on an elliptic curve")),
    }
}

pub(crate) fn uncompressed(point: &TpmsEccPoint) -> Result<Point> {
    let mut bytes = [4; 65];
    bytes[1..].copy_from_slice(&pair(&point.x, &point.y)?);
    Ok(bytes)
}

/// A fresh public point, and the secret that it shares with `key`. Fails if `key` is off the curve.
pub(crate) fn agree(key: &TpmtPublic) -> Result<(TpmsEccPoint, Vec<u8>)> {
    let ours = EphemeralPrivateKey::generate(&ECDH_P256, &SystemRandom::new())
        .expect("the system gives random bytes");
    let public = ours.compute_public_key().expect("a fresh key has a public point");
    let (x, y) = public.as_ref()[1..].split_at(32);
    let theirs = agreement::UnparsedPublicKey::new(&ECDH_P256, public_point(key)?);
    let secret = agreement::agree_ephemeral(ours, &theirs, <[u8]>::to_vec)
        .or(Err(Error::WrongAnswer("the key is not on the curve")))?;
    Ok((TpmsEccPoint { x: x.try_into()?, y: y.try_into()? }, secret))
}

/// Two numbers at 32 bytes each. TPMs differ in how many leading zeros they send.
fn pair(first: &[u8], second: &[u8]) -> Result<[u8; 64]> {
    let mut bytes = [0; 64];
    for (slot, number) in bytes.chunks_mut(32).zip([first, second]) {
        let digits = &number[number.iter().take_while(|byte| **byte == 0).count()..];
        check(digits.len() <= 32, "a number is too long for P-256")?;
        slot[32 - digits.len()..].copy_from_slice(digits);
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn der_drops_leading_zeros_and_keeps_numbers_positive() {
        let signature = Signature(pair(&[0, 0, 0x7F], &[0x80, 1]).unwrap());
        assert_eq!(hex::encode(signature.to_der()), "300802017f0203008001");
    }

    #[test]
    fn a_number_may_be_padded_but_not_too_long() {
        assert_eq!(pair(&[0; 48], &[1]).unwrap()[63], 1);
        assert!(pair(&[1; 33], &[1]).is_err());
    }
}
