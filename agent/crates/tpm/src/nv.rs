//! Reads the certificates that a maker stored, where that cannot count towards lockout.

use std::ops::RangeInclusive;

use tpm2_protocol::data::{TpmPt, TpmRcBase, TpmaNv};
use tpm2_protocol::frame::{TpmNvReadCommand, TpmNvReadPublicCommand};

use crate::error::{Result, check};
use crate::link::Link;
use crate::reply::Fields;

/// Where Intel's chips keep the first intermediates of their certificates' chain.
pub(crate) const CHAIN_INDICES: RangeInclusive<u32> = 0x01C0_0100..=0x01C0_01FF;

/// Zero in an ordinary index.
const TYPE_BITS: u32 = 0xF0;
const MAX_PIECE_BYTES: u32 = 1024;

impl Link {
    /// The size of an index whose public area shows that it is exempt from lockout and readable.
    pub fn safely_readable(&mut self, index: u32) -> Result<Option<u16>> {
        let reply = self.send(&TpmNvReadPublicCommand { handles: [index.into()] })?;
        let mut public = Fields(reply.fields().sized()?);
        let _index_and_hash = public.take(6)?;
        let (attributes, _policy, size) = (public.u32()?, public.sized()?, public.u16()?);
        let required = (TpmaNv::NO_DA | TpmaNv::AUTHREAD | TpmaNv::WRITTEN).bits();
        let excluded = TpmaNv::READLOCKED.bits() | TYPE_BITS;
        Ok((attributes & (required | excluded) == required).then_some(size))
    }

    /// How much one NV_Read may ask for.
    pub fn nv_piece_bytes(&mut self) -> Result<u16> {
        let limit = self.properties(TpmPt::FamilyIndicator)?.get(TpmPt::NvBufferMax);
        Ok(limit.filter(|bytes| *bytes > 0).unwrap_or(512).min(MAX_PIECE_BYTES) as u16)
    }

    /// All of an index, or `None` where it is protected.
    pub fn read_index(&mut self, index: u32) -> Result<Option<Vec<u8>>> {
        let Some(size) = self.safely_readable(index)? else { return Ok(None) };
        let piece = self.nv_piece_bytes()?;
        let mut content = Vec::new();
        for offset in (0..size).step_by(piece.into()) {
            let length = piece.min(size - offset);
            let command = TpmNvReadCommand {
                handles: [index.into(); 2],
                size: length.into(),
                offset: offset.into(),
            };
            let reply = match self.send_authorised(&command) {
                Err(error) if error.is(TpmRcBase::BadAuth) => return Ok(None),
                outcome => outcome?,
            };
            let bytes = reply.fields().sized()?;
            check(bytes.len() == usize::from(length), "a piece of NV has another length")?;
            content.extend(bytes);
        }
        Ok(Some(content))
    }
}
