//! The lightest question that a TPM can be asked again and again.

use std::time::Duration;

use tpm2_protocol::frame::TpmGetRandomCommand;

use crate::Tpm;
use crate::error::Result;

const PROBE_BYTES: u16 = 32;

impl Tpm {
    /// Times one GetRandom, which loads nothing and changes nothing.
    pub fn probe(&mut self) -> Result<Duration> {
        let command = TpmGetRandomCommand { handles: [], bytes_requested: PROBE_BYTES.into() };
        Ok(self.link.send(&command)?.elapsed)
    }
}
