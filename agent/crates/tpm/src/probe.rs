//! The lightest question that a TPM can be asked again and again.

use std::time::Duration;

use tpm2_protocol::frame::TpmGetRandomCommand;

use crate::error::Result;
use crate::transport::SHARED_DEVICE;
use crate::{Address, Config, Tpm};

const PROBE_BYTES: u16 = 32;

impl Tpm {
    /// As `open`, but prefers the device that others can use meanwhile, where none is named.
    pub fn open_shared(config: &Config) -> Result<Self> {
        if config.address.is_some() || cfg!(windows) {
            return Self::open(config);
        }
        let address = Some(Address::Device(SHARED_DEVICE.into()));
        Self::open(&Config { address, ..config.clone() }).or_else(|_| Self::open(config))
    }

    /// Times one GetRandom, which loads nothing and changes nothing.
    pub fn probe(&mut self) -> Result<Duration> {
        let command = TpmGetRandomCommand { handles: [], bytes_requested: PROBE_BYTES.into() };
        Ok(self.link.send(&command)?.elapsed)
    }
}
