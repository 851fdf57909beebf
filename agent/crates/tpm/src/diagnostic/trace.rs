//! Notes each command's code, kind of key, response code and time, and none of its contents.

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::time::Duration;

use serde::Serialize;
use tpm2_protocol::data::{TpmAlgId, TpmCc, TpmaObject};

use crate::error::Result;
use crate::reply::{Fields, word_at};
use crate::transport::Transport;

#[derive(Debug, Serialize)]
pub(super) struct Sent {
    command: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<Key>,
    /// These two are absent where no reply came.
    #[serde(skip_serializing_if = "Option::is_none")]
    code: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    ms: Option<f64>,
}

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
enum Key {
    Rsa,
    Ecc,
    Aes,
    Hmac,
    Sealed,
}

pub(super) struct Tracing {
    transport: Box<dyn Transport>,
    trace: Sender<Sent>,
    loaded: HashMap<u32, Key>,
}

impl Tracing {
    pub fn new(transport: Box<dyn Transport>, trace: Sender<Sent>) -> Self {
        Self { transport, trace, loaded: HashMap::new() }
    }
}

impl Transport for Tracing {
    fn exchange(&mut self, command: &[u8], timeout: Duration) -> Result<(Duration, Vec<u8>)> {
        let outcome = self.transport.exchange(command, timeout);
        let answer = outcome.as_ref().ok();
        let word_of_reply = |offset| word_at(&answer?.1, offset);
        let code = word_at(command, 6).unwrap_or_default();
        let key = match TpmCc::try_from(code) {
            Ok(TpmCc::Create) => described_key(command),
            Ok(TpmCc::CreatePrimary | TpmCc::Load) => {
                let key = described_key(command);
                self.loaded.extend(word_of_reply(10).zip(key));
                key
            }
            _ => word_at(command, 10).and_then(|handle| self.loaded.get(&handle).copied()),
        };
        let _ = self.trace.send(Sent {
            command: format!("{code:#x}"),
            key,
            code: word_of_reply(6).map(|code| format!("{code:#x}")),
            ms: answer.map(|(elapsed, _)| elapsed.as_micros() as f64 / 1e3),
        });
        outcome
    }
}

/// From the public area that follows a handle, the authorisation and a private part.
fn described_key(command: &[u8]) -> Option<Key> {
    let mut fields = Fields(command.get(18 + word_at(command, 14)? as usize..)?);
    let _private = fields.sized().ok()?;
    let mut public = Fields(fields.sized().ok()?);
    let (kind, _name_hash, attributes) = (public.read().ok()?, public.u16(), public.u32().ok()?);
    Some(match kind {
        TpmAlgId::Rsa => Key::Rsa,
        TpmAlgId::Ecc => Key::Ecc,
        TpmAlgId::SymCipher => Key::Aes,
        _ if attributes & TpmaObject::SIGN_ENCRYPT.bits() != 0 => Key::Hmac,
        _ => Key::Sealed,
    })
}
