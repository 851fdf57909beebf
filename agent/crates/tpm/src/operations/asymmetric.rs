//! Signatures, quotes, RSA encryption and key agreement.

use std::time::Duration;

use tpm2_protocol::data::{
    Tpm2bEccPoint, TpmAlgId, TpmRcBase, TpmSt, TpmsSchemeHash, TpmtRsaDecrypt, TpmtSignature,
    TpmuAsymScheme,
};
use tpm2_protocol::frame::{
    TpmEcdhZGenCommand, TpmRsaDecryptCommand, TpmRsaEncryptCommand, TpmVerifySignatureCommand,
};
use trustbench_measure::Series;

use super::{Attempt, Bench};
use crate::chain::Chain;
use crate::crypto::{self, Digest, random, sha256};
use crate::error::{Error, Result, check};
use crate::objects::{Child, Public};
use crate::quote::check_attest;
use crate::template::{self, sized_digest};
use crate::{ChainedQuote, Quote, Signature, Tpm};

type RsaMessage = [u8; 64];

/// SHA-1, as tpm2-algtest has it.
const OAEP: TpmtRsaDecrypt = TpmtRsaDecrypt {
    scheme: TpmAlgId::Oaep,
    details: TpmuAsymScheme::Hash(TpmsSchemeHash { hash_alg: TpmAlgId::Sha1 }),
};

pub(crate) fn ecdsa_sign(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.ecdsa_key().and_then(|key| sign(bench, key))
}

pub(crate) fn rsa_sign(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.rsa_key().and_then(|key| sign(bench, key))
}

pub(crate) fn ecdsa_verify(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.ecdsa_key().and_then(|key| verify(bench, key))
}

pub(crate) fn rsa_verify(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.rsa_key().and_then(|key| verify(bench, key))
}

pub(crate) fn ecdsa_quote(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    let key = bench.tpm.create_quote_key()?;
    let handle = bench.tpm.hold_quote_key(&key)?;
    let kept = bench.chain.clone();
    quote(bench, handle, key.public, move |attest, signature, disturbed| {
        let quote = Quote { attest, signature: Signature::from_tpm(signature)? };
        kept.borrow_mut().push(ChainedQuote { quote, disturbed });
        Ok(())
    })
}

pub(crate) fn rsa_quote(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.tpm.bank()?;
    let key = bench.rsa_key()?;
    let handle = bench.tpm.hold(&key)?;
    quote(bench, handle, key.public, |_, _, _| Ok(()))
}

pub(crate) fn rsa_encrypt(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    let key = bench.rsa_key()?;
    bench.with_key(key, |tpm, key| {
        let message = random();
        let (elapsed, ciphertext) = encrypt(tpm, key, &message)?;
        decrypt(tpm, key, &ciphertext, &message)?;
        Ok(elapsed)
    })
}

pub(crate) fn rsa_decrypt(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    let key = bench.rsa_key()?;
    bench.with_key(key, |tpm, key| {
        let message = random();
        let (_, ciphertext) = encrypt(tpm, key, &message)?;
        decrypt(tpm, key, &ciphertext, &message)
    })
}

pub(crate) fn ecdh(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    let (_, key) = bench.tpm.create(template::ecdh(), &[])?;
    bench.with_key(key, |tpm, key| {
        let (point, secret) = crypto::agree(&key.public.area)?;
        let command = TpmEcdhZGenCommand {
            handles: [tpm.hold(key)?.into()],
            in_point: Tpm2bEccPoint { inner: point },
        };
        let reply = tpm.link.send_authorised(&command)?;
        let shared = crypto::uncompressed(&reply.fields().read::<Tpm2bEccPoint>()?.inner)?;
        check(shared[1..33] == secret, "the shared secret does not match")?;
        Ok(reply.elapsed)
    })
}

fn sign(bench: &mut Bench, key: Child) -> Result<Attempt> {
    bench.with_key(key, |tpm, key| {
        let message: [u8; 32] = random();
        let (elapsed, signature) = tpm.sign_with(key, &sha256(&message))?;
        crypto::verify(&key.public.area, &message, &signature)?;
        Ok(elapsed)
    })
}

fn verify(bench: &mut Bench, key: Child) -> Result<Attempt> {
    let message: [u8; 32] = random();
    let digest = sha256(&message);
    let (_, signature) = bench.tpm.sign_with(&key, &digest)?;
    crypto::verify(&key.public.area, &message, &signature)?;
    let mut has_worked = false;
    bench.with_key(key, move |tpm, key| {
        let command = TpmVerifySignatureCommand {
            handles: [tpm.hold(key)?.into()],
            digest: sized_digest(&digest),
            signature: signature.clone(),
        };
        let reply = match tpm.link.send(&command) {
            // An ST chip with firmware 73.4 refuses every ECDSA signature, even its own.
            Err(error) if error.is(TpmRcBase::Signature) && !has_worked => {
                return Err(Error::Lacks(
                    "working check of such signatures: it refuses valid ones",
                ));
            }
            outcome => outcome?,
        };
        has_worked = true;
        check(reply.fields().u16()? == TpmSt::Verified.value(), "there is no ticket")?;
        Ok(reply.elapsed)
    })
}

/// Warms up outside the chain, so that the chain has exactly one quote for each sample.
fn quote(
    bench: &mut Bench,
    handle: u32,
    key: Public,
    mut keep: impl FnMut(Vec<u8>, &TpmtSignature, bool) -> Result<()> + 'static,
) -> Result<Attempt> {
    bench.tpm.quote_with(handle, &key, &Digest::default())?;
    let mut chain = Chain::new(&bench.quote_seed, bench.tpm.retries());
    Ok(Box::new(move |tpm| {
        let data = chain.attempt();
        let (elapsed, attest, signature) = tpm.quote_with(handle, &key, &data)?;
        crypto::verify(&key.area, &attest, &signature)?;
        check_attest(&attest, &data)?;
        let disturbed = chain.push(&attest, tpm.retries());
        keep(attest, &signature, disturbed)?;
        Ok(elapsed)
    }))
}

fn encrypt(tpm: &mut Tpm, key: &Child, message: &RsaMessage) -> Result<(Duration, Vec<u8>)> {
    let command = TpmRsaEncryptCommand {
        handles: [tpm.hold(key)?.into()],
        message: message[..].try_into()?,
        in_scheme: OAEP,
        label: Default::default(),
    };
    let reply = tpm.link.send(&command)?;
    Ok((reply.elapsed, reply.fields().sized()?.to_vec()))
}

fn decrypt(
    tpm: &mut Tpm,
    key: &Child,
    ciphertext: &[u8],
    expected: &RsaMessage,
) -> Result<Duration> {
    let command = TpmRsaDecryptCommand {
        handles: [tpm.hold(key)?.into()],
        cipher_text: ciphertext.try_into()?,
        in_scheme: OAEP,
        label: Default::default(),
    };
    let reply = tpm.link.send_authorised(&command)?;
    check(reply.fields().sized()? == expected, "decryption does not undo encryption")?;
    Ok(reply.elapsed)
}
