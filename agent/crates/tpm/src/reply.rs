//! Reads replies field by field.
//!
//! Only the fields in use are parsed, so that a vendor's private algorithm or property in the
//! rest of a reply cannot fail a measurement.

use std::time::Duration;

use tpm2_protocol::TpmUnmarshal;
use tpm2_protocol::basic::{TpmUint16, TpmUint32};
use tpm2_protocol::data::{TpmCc, TpmSt};

use crate::error::{Error, ResponseCode, Result};

pub(crate) const HEADER_BYTES: usize = 10;

/// A successful reply.
#[derive(Debug)]
pub(crate) struct Reply {
    pub elapsed: Duration,
    /// Zero, except from the commands that load something.
    pub handle: u32,
    parameters: Vec<u8>,
    sessions: Vec<u8>,
}

impl Reply {
    pub fn parse(command: TpmCc, elapsed: Duration, frame: &[u8]) -> Result<Self> {
        let mut fields = Fields(frame);
        let (tag, size, code) = (fields.u16()?, fields.u32()? as usize, fields.u32()?);
        if size > frame.len() {
            return Err(Error::Truncated);
        }
        if tag == TpmSt::RspCommand.value() {
            return Err(Error::Tpm12);
        }
        let has_sessions = tag == TpmSt::Sessions.value();
        if size < frame.len() || !has_sessions && tag != TpmSt::NoSessions.value() {
            return Err(Error::Malformed("a reply has no TPM 2.0 header".into()));
        }
        if code != 0 {
            return Err(Error::Refused { command, code: ResponseCode(code) });
        }
        let loads = matches!(command, TpmCc::CreatePrimary | TpmCc::Load | TpmCc::StartAuthSession);
        let handle = if loads { fields.u32()? } else { 0 };
        let length = if has_sessions { fields.u32()? as usize } else { fields.0.len() };
        let parameters = fields.take(length)?.to_vec();
        Ok(Self { elapsed, handle, parameters, sessions: fields.0.to_vec() })
    }

    pub fn fields(&self) -> Fields<'_> {
        Fields(&self.parameters)
    }

    /// A nonce, attributes and an HMAC for each session of the command.
    pub fn sessions(&self) -> Fields<'_> {
        Fields(&self.sessions)
    }
}

/// A cursor over marshalled fields.
pub(crate) struct Fields<'a>(pub &'a [u8]);

impl<'a> Fields<'a> {
    pub fn read<T: TpmUnmarshal>(&mut self) -> Result<T> {
        let (value, rest) = T::unmarshal(self.0)?;
        self.0 = rest;
        Ok(value)
    }

    pub fn u16(&mut self) -> Result<u16> {
        self.read::<TpmUint16>().map(TpmUint16::value).or(Err(Error::Truncated))
    }

    pub fn u32(&mut self) -> Result<u32> {
        self.read::<TpmUint32>().map(TpmUint32::value).or(Err(Error::Truncated))
    }

    /// The contents of a TPM2B, exactly as sent.
    pub fn sized(&mut self) -> Result<&'a [u8]> {
        let length = self.u16()?;
        self.take(length.into())
    }

    pub fn take(&mut self, length: usize) -> Result<&'a [u8]> {
        self.0.split_off(..length).ok_or(Error::Truncated)
    }

    pub fn list<T>(&mut self, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        (0..self.u32()?).map(|_| item(self)).collect()
    }
}

/// The length that a frame's header states, once the header is complete.
pub(crate) fn declared_size(frame: &[u8]) -> Option<usize> {
    word_at(frame.get(..HEADER_BYTES)?, 2).map(|size| size as usize)
}

pub(crate) fn word_at(frame: &[u8], offset: usize) -> Option<u32> {
    frame.get(offset..)?.first_chunk().copied().map(u32::from_be_bytes)
}
