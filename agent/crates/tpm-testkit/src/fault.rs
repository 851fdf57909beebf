//! Ways for a command to go wrong.

use std::str::FromStr;
use std::time::Duration;

use crate::{Exchange, Selector, rc};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// Answers with this response code. The TPM never sees the command.
    Code(u32),
    /// Answers as a TPM 1.2 does. The TPM never sees the command.
    Tpm12,
    /// The TPM runs the command, but no reply comes.
    Hang,
    /// The TPM runs the command, and the connection closes halfway through the reply.
    Truncate,
    /// The TPM runs the command, and one bit of this byte of the reply is flipped.
    Corrupt(usize),
    /// The TPM runs the command, and its reply comes this much later.
    Freeze(Duration),
}

impl FromStr for Fault {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let code = text.strip_prefix("0x").and_then(|hex| u32::from_str_radix(hex, 16).ok());
        let offset = text.strip_prefix("corrupt@").and_then(|offset| offset.parse().ok());
        let millis = text.strip_prefix("freeze@").and_then(|millis| millis.parse().ok());
        let freeze = millis.map(Duration::from_millis).map(Self::Freeze);
        match text {
            "retry" => Ok(Self::Code(rc::RETRY)),
            "tpm12" => Ok(Self::Tpm12),
            "hang" => Ok(Self::Hang),
            "truncate" => Ok(Self::Truncate),
            _ => (code.map(Self::Code).or(offset.map(Self::Corrupt)).or(freeze))
                .ok_or_else(|| format!("{text:?} is not a fault")),
        }
    }
}

/// A fault and the commands that meet it: at first, every one that the selector matches.
#[derive(Clone, Copy, Debug)]
pub struct Injection {
    selector: Selector,
    fault: Fault,
    skip: u32,
    times: u32,
}

impl Injection {
    pub fn new(selector: impl Into<Selector>, fault: Fault) -> Self {
        Self { selector: selector.into(), fault, skip: 0, times: u32::MAX }
    }

    /// Lets this many matching commands through first.
    pub fn after(self, skip: u32) -> Self {
        Self { skip, ..self }
    }

    pub fn times(self, times: u32) -> Self {
        Self { times, ..self }
    }

    pub(crate) fn strike(&mut self, exchange: &Exchange) -> Option<Fault> {
        if !self.selector.matches(exchange) {
            return None;
        }
        if self.skip > 0 {
            self.skip -= 1;
            return None;
        }
        self.times = self.times.checked_sub(1)?;
        Some(self.fault)
    }
}
