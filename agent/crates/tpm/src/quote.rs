//! Quotes: the TPM's signed statement of PCRs 0 to 7 and of data that the caller chose.

use std::time::Duration;

use tpm2_protocol::constant::TPM_GENERATED_VALUE;
use tpm2_protocol::data::{TpmRh, TpmSt, TpmtSignature};
use tpm2_protocol::frame::TpmQuoteCommand;

use crate::capability::PcrSet;
use crate::crypto::{self, Digest, Point, public_point, sha256};
use crate::error::{Error, Result, check};
use crate::objects::{Loaded, Public};
use crate::pcr::BOOT_PCRS;
use crate::reply::Fields;
use crate::signing::scheme;
use crate::{ChainedQuote, Signature, Tpm, template};

/// Goes into the quote key's template, so changing it gives every host a new key.
const KEY_LABEL: &[u8] = b"trustbench quote key v1\0";
const HOST_KEY_BYTES: usize = 32;

/// Clock, reset and restart counts, the "safe" flag, and the firmware version.
const CLOCK_AND_FIRMWARE_BYTES: usize = 25;

/// A restricted ECDSA P-256 key. It identifies the TPM, so it must not be published.
#[derive(Clone, Debug)]
pub struct QuoteKey {
    pub(crate) public: Public,
    point: Point,
}

impl QuoteKey {
    /// Uncompressed: 4, x, y.
    pub fn public_point(&self) -> &[u8; 65] {
        &self.point
    }

    /// A marshalled TPMT_PUBLIC.
    pub fn public_area(&self) -> &[u8] {
        &self.public.bytes
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Quote {
    /// A marshalled TPMS_ATTEST.
    pub attest: Vec<u8>,
    pub signature: Signature,
}

/// A TPM's word for a run. It identifies the TPM, so it must not be published.
pub struct Vouched {
    /// The quote key's marshalled TPMT_PUBLIC.
    pub key: Vec<u8>,
    /// A marshalled TPMS_ATTEST.
    pub attest: Vec<u8>,
    /// ECDSA's r and s, or RSASSA from a TPM without ECC.
    pub signature: Vec<u8>,
    /// One for each sample of `tpm.quote.ecdsa-p256`.
    pub chain: Vec<ChainedQuote>,
}

/// Checks in software that the key at `public_point` quoted PCRs 0 to 7 and `data`.
/// It does not judge the PCRs' values, or whose key that is.
pub fn verify_quote(public_point: &[u8], quote: &Quote, data: &[u8]) -> Result<()> {
    quote.signature.verify(public_point, &quote.attest)?;
    check_attest(&quote.attest, data)
}

impl Tpm {
    /// Derives the quote key and leaves it loaded. It is the same on every run of a host, unless
    /// the endorsement hierarchy is closed to us.
    pub fn create_quote_key(&mut self) -> Result<QuoteKey> {
        self.require_ecc()?;
        let public = self.derive_quote_key()?.public;
        self.require_ecc()?;
        Ok(QuoteKey { point: public_point(&public.area)?, public })
    }

    /// Quotes up to 32 bytes of `data`. One command, unless another key was used since.
    pub fn quote(&mut self, key: &QuoteKey, data: &[u8]) -> Result<Quote> {
        let handle = self.hold_quote_key(key)?;
        let (_, attest, signature) = self.quote_with(handle, &key.public, data)?;
        Ok(Quote { attest, signature: Signature::from_tpm(&signature)? })
    }

    /// The quote key, where it is one that a server can be shown to live in this TPM. It is an RSA
    /// key on a TPM without ECC.
    pub(crate) fn create_endorsed_quote_key(&mut self) -> Result<Loaded> {
        match self.condition.endorsement_is_open() {
            true => self.derive_quote_key(),
            false => Err(Error::EndorsementClosed),
        }
    }

    /// Quotes a result's digest with that key. The chain is left empty.
    pub(crate) fn vouch(&mut self, digest: &[u8]) -> Result<Vouched> {
        let key = self.create_endorsed_quote_key()?;
        let (_, attest, signature) = self.quote_with(key.handle, &key.public, digest)?;
        crypto::verify(&key.public.area, &attest, &signature)?;
        check_attest(&attest, digest)?;
        let signature = crypto::signature_bytes(&signature)?;
        Ok(Vouched { key: key.public.bytes, attest, signature, chain: Vec::new() })
    }

    pub(crate) fn hold_quote_key(&mut self, key: &QuoteKey) -> Result<u32> {
        match self.hold_if_loaded(&key.public.name)? {
            Some(handle) => Ok(handle),
            None => Ok(self.derive_quote_key()?.handle),
        }
    }

    pub(crate) fn quote_with(
        &mut self,
        handle: u32,
        key: &Public,
        data: &[u8],
    ) -> Result<(Duration, Vec<u8>, TpmtSignature)> {
        let reply = self.link.send_authorised(&TpmQuoteCommand {
            handles: [handle.into()],
            qualifying_data: data.try_into()?,
            in_scheme: scheme(key),
            pcr_select: self.bank()?.selection(BOOT_PCRS)?,
        })?;
        let mut fields = reply.fields();
        Ok((reply.elapsed, fields.sized()?.to_vec(), fields.read()?))
    }

    fn derive_quote_key(&mut self) -> Result<Loaded> {
        self.bank()?;
        match self.condition.endorsement_is_open() {
            true => self.create_primary(TpmRh::Endorsement, template::quote_key, self.host_mark),
            false => self.create_primary(TpmRh::Null, template::quote_key, self.mark),
        }
    }
}

pub(crate) fn host_mark(quote_seed: &[u8]) -> Digest {
    let host_key = quote_seed.get(..HOST_KEY_BYTES).unwrap_or(quote_seed);
    sha256(&[KEY_LABEL, host_key].concat())
}

pub(crate) fn check_attest(attest: &[u8], data: &[u8]) -> Result<()> {
    let mut fields = Fields(attest);
    let header = (fields.u32()?, fields.u16()?);
    check(header == (TPM_GENERATED_VALUE, TpmSt::AttestQuote.value()), "this is not a quote")?;
    let _signer = fields.sized()?;
    check(fields.sized()? == data, "the quote is over other data")?;
    fields.take(CLOCK_AND_FIRMWARE_BYTES)?;
    let covers_boot = |bank: &PcrSet| BOOT_PCRS.into_iter().all(|pcr| bank.holds(pcr));
    check(fields.list(PcrSet::read)?.iter().any(covers_boot), "the quote leaves out PCRs 0 to 7")
}
