//! Commands that need no key. Nothing of ours is loaded, so a resource manager has nothing to swap.

use ring::digest::{self, Algorithm};
use tpm2_protocol::data::{TpmAlgId, TpmRh};
use tpm2_protocol::frame::{TpmGetRandomCommand, TpmHashCommand, TpmNvReadCommand};
use trustbench_measure::Series;

use super::{Attempt, Bench};
use crate::Tpm;
use crate::allowlist::EK_CERTIFICATE_INDICES;
use crate::capability::NV_CERTIFICATES;
use crate::error::{Error, Result, check};
use crate::link::Link;
use crate::pcr::DEBUG_PCR;

pub(crate) const DEFAULT_HASH_BYTES: u64 = 256;
/// The input buffer of a TPM that does not state its size.
pub(crate) const LEAST_INPUT_BYTES: u32 = 1024;
const RANDOM_BYTES: u16 = 32;
const NV_READ_BYTES: u16 = 256;

pub(crate) fn random(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.tpm.hold_nothing()?;
    let command = TpmGetRandomCommand { handles: [], bytes_requested: RANDOM_BYTES.into() };
    let mut previous = Vec::new();
    Ok(Box::new(move |tpm| {
        let reply = tpm.link.send(&command)?;
        let bytes = reply.fields().sized()?;
        check(bytes.len() == usize::from(RANDOM_BYTES), "it is not 32 bytes long")?;
        check(bytes != previous, "the same random bytes came twice")?;
        previous = bytes.to_vec();
        Ok(reply.elapsed)
    }))
}

pub(crate) fn sha1(bench: &mut Bench, series: &Series) -> Result<Attempt> {
    hash(&mut bench.tpm, series, TpmAlgId::Sha1, &digest::SHA1_FOR_LEGACY_USE_ONLY)
}

pub(crate) fn sha256(bench: &mut Bench, series: &Series) -> Result<Attempt> {
    hash(&mut bench.tpm, series, TpmAlgId::Sha256, &digest::SHA256)
}

pub(crate) fn pcr_read(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.tpm.hold_nothing()?;
    let bank = bench.tpm.bank()?;
    // Any value is right: Keylime, for one, keeps changing this PCR.
    Ok(Box::new(move |tpm| Ok(tpm.link.read_pcr(bank, DEBUG_PCR)?.0)))
}

pub(crate) fn pcr_extend(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.tpm.hold_nothing()?;
    bench.tpm.borrow_debug_pcr()?;
    Ok(Box::new(Tpm::extend_debug_pcr))
}

pub(crate) fn nv_read(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    bench.tpm.hold_nothing()?;
    let command = TpmNvReadCommand {
        handles: [open_certificate(&mut bench.tpm.link)?.into(); 2],
        size: NV_READ_BYTES.into(),
        offset: 0.into(),
    };
    let first = bench.tpm.link.send_authorised(&command)?.fields().sized()?.to_vec();
    check(first.len() == usize::from(NV_READ_BYTES), "it is not 256 bytes long")?;
    Ok(Box::new(move |tpm| {
        let reply = tpm.link.send_authorised(&command)?;
        check(reply.fields().sized()? == first, "the stored bytes changed")?;
        Ok(reply.elapsed)
    }))
}

fn hash(
    tpm: &mut Tpm,
    series: &Series,
    hash_alg: TpmAlgId,
    reference: &'static Algorithm,
) -> Result<Attempt> {
    tpm.hold_nothing()?;
    let bytes = series.number("bytes").unwrap_or(DEFAULT_HASH_BYTES);
    if bytes > tpm.info().capabilities.input_buffer_bytes.unwrap_or(LEAST_INPUT_BYTES).into() {
        return Err(Error::Lacks("input buffer that large"));
    }
    let data = vec![0; bytes as usize];
    let expected = digest::digest(reference, &data);
    let command = TpmHashCommand {
        handles: [],
        data: data[..].try_into()?,
        hash_alg,
        hierarchy: TpmRh::Null,
    };
    Ok(Box::new(move |tpm| {
        let reply = tpm.link.send(&command)?;
        check(reply.fields().sized()? == expected.as_ref(), "the hash does not match")?;
        Ok(reply.elapsed)
    }))
}

/// A certificate index whose public area shows that reading it cannot count towards lockout.
fn open_certificate(link: &mut Link) -> Result<u32> {
    let mut indices = link.handles(NV_CERTIFICATES)?;
    indices.retain(|index| EK_CERTIFICATE_INDICES.contains(index));
    if indices.is_empty() {
        return Err(Error::Lacks("stored endorsement certificate to read"));
    }
    for index in indices {
        if link.safely_readable(index)?.is_some_and(|size| size >= NV_READ_BYTES) {
            return Ok(index);
        }
    }
    Err(Error::Unsafe("the stored certificate is protected, and reading it could cause a lockout"))
}
