//! Creating and loading keys, and sealing and unsealing secrets.

use std::time::Duration;

use tpm2_protocol::data::{TpmtPublic, TpmuPublicId};
use tpm2_protocol::frame::TpmUnsealCommand;
use trustbench_measure::Series;

use super::{Attempt, Bench};
use crate::crypto::{self, random};
use crate::error::{Result, check};
use crate::{Tpm, template};

type Secret = [u8; 32];

pub(crate) fn create_primary(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.tpm.require_ecc()?;
    Ok(Box::new(|tpm| {
        let elapsed = tpm.create_parent()?.elapsed;
        tpm.require_ecc().map(|()| elapsed)
    }))
}

pub(crate) fn create_ecc(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.tpm.require_ecc()?;
    create(bench, template::ecdsa, |key| crypto::agree(key).map(drop))
}

pub(crate) fn create_rsa(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    create(bench, template::rsa_signing, |key| {
        let is_modulus =
            matches!(&key.unique, TpmuPublicId::Rsa(n) if n.len() == 256 && n[255] % 2 == 1);
        check(is_modulus, "the key is not RSA-2048")
    })
}

pub(crate) fn load(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    let key = bench.ecdsa_key()?;
    bench.tpm.hold_parent()?;
    Ok(Box::new(move |tpm| Ok(tpm.load(&key)?.elapsed)))
}

pub(crate) fn seal(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.tpm.hold_parent()?;
    Ok(Box::new(|tpm| {
        let secret: Secret = random();
        let (elapsed, sealed) = tpm.create(template::sealed(), &secret)?;
        let handle = tpm.load(&sealed)?.handle;
        expect_secret(tpm, handle, &secret)?;
        Ok(elapsed)
    }))
}

pub(crate) fn unseal(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    let secret: Secret = random();
    let (_, sealed) = bench.tpm.create(template::sealed(), &secret)?;
    bench.with_key(sealed, move |tpm, sealed| {
        let handle = tpm.hold(sealed)?;
        expect_secret(tpm, handle, &secret)
    })
}

fn create(
    bench: &mut Bench,
    template: fn() -> TpmtPublic,
    validate: fn(&TpmtPublic) -> Result<()>,
) -> Result<Attempt> {
    bench.tpm.hold_parent()?;
    let mut previous = Vec::new();
    Ok(Box::new(move |tpm| {
        let (elapsed, key) = tpm.create(template(), &[])?;
        validate(&key.public.area)?;
        check(key.public.name != previous, "the same key was made twice")?;
        previous = key.public.name;
        Ok(elapsed)
    }))
}

fn expect_secret(tpm: &mut Tpm, handle: u32, secret: &Secret) -> Result<Duration> {
    let reply = tpm.link.send_authorised(&TpmUnsealCommand { handles: [handle.into()] })?;
    check(reply.fields().sized()? == secret, "the unsealed bytes are not the sealed ones")?;
    Ok(reply.elapsed)
}
