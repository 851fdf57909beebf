//! The protocol of the reference simulator, as part 4 of the TPM 2.0 Library specification has it.

use std::time::Duration;

use super::Transport;
use super::stream::Stream;
use crate::error::{Error, Result};
use crate::reply::word_at;

const POWER_ON: u32 = 1;
const SEND_COMMAND: u32 = 8;
const NV_ON: u32 = 11;
const LOCALITY: u8 = 0;

/// The size of the length before a reply, and of the acknowledgement after it.
const WORD: usize = 4;

pub(super) struct Mssim(pub Stream);

impl Transport for Mssim {
    fn exchange(&mut self, command: &[u8], timeout: Duration) -> Result<(Duration, Vec<u8>)> {
        match self.send(command, timeout)? {
            // The answer of a simulator that is switched off.
            (_, reply) if reply.is_empty() => {
                self.switch_on(timeout)?;
                self.send(command, timeout)
            }
            answered => Ok(answered),
        }
    }
}

impl Mssim {
    fn send(&mut self, command: &[u8], timeout: Duration) -> Result<(Duration, Vec<u8>)> {
        let length = (command.len() as u32).to_be_bytes();
        let request = [&SEND_COMMAND.to_be_bytes()[..], &[LOCALITY], &length, command].concat();
        let size = |start: &[u8]| Some((word_at(start, 0)? as usize).saturating_add(2 * WORD));
        let (elapsed, framed) = self.0.round_trip(&request, timeout, size)?;
        Ok((elapsed, framed[WORD..framed.len() - WORD].to_vec()))
    }

    fn switch_on(&mut self, timeout: Duration) -> Result<()> {
        let off = |why| Error::Unreachable(format!("the simulator is switched off, and {why}"));
        let mut platform =
            self.0.on_next_port().ok_or_else(|| off("its platform port does not answer"))?;
        for signal in [POWER_ON, NV_ON] {
            if platform.round_trip(&signal.to_be_bytes(), timeout, |_| Some(WORD))?.1 != [0; WORD] {
                return Err(off("it refuses to be switched on"));
            }
        }
        Ok(())
    }
}
