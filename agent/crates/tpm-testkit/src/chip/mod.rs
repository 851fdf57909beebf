//! Makes swtpm answer as another chip does: with its identity, lists, limits and refusals.

mod description;

use std::collections::BTreeMap;
use std::time::Duration;

use crate::command::{frame, word};
use crate::{Command, Exchange, Fault, KeyType, rc};

const ALG_ECC: u32 = 0x23;
const SIGN_ATTRIBUTE: u32 = 1 << 18;

/// What is `None` stays as swtpm has it. Parse one from a line of TPMScan's `chips.jsonl`, or from
/// the file of `doctor --diagnostic`.
#[derive(Clone, Debug, Default)]
pub struct Chip {
    /// These two are set in swtpm itself, because quotes sign them.
    pub(crate) firmware: Option<[u8; 8]>,
    pub(crate) pcr_banks: Option<Vec<u16>>,
    properties: BTreeMap<u32, u32>,
    commands: Option<Vec<u32>>,
    algorithms: Option<Vec<u32>>,
    curves: Option<Vec<u32>>,
    /// swtpm has three, so only a smaller number is felt.
    slots: Option<u32>,
    has_aes_erratum: bool,
    refusals: BTreeMap<Operation, Fault>,
    times: BTreeMap<Operation, Duration>,
}

/// A command code, with a kind of key or else for every kind.
type Operation = (u32, Option<Key>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
enum Key {
    Rsa,
    Ecc,
    Aes,
    Hmac,
    Sealed,
}

impl Chip {
    /// The same chip at swtpm's speed.
    pub fn without_times(self) -> Self {
        Self { times: BTreeMap::new(), ..self }
    }

    /// What the chip does in place of running a command, while it holds `loaded` objects.
    pub(crate) fn refusal(&self, exchange: &Exchange, loaded: usize) -> Option<Fault> {
        let loads = matches!(exchange.command, Command::CreatePrimary | Command::Load);
        let code = if lacks(&self.commands, word(&exchange.request, 6)) {
            Some(rc::COMMAND_CODE)
        } else if loads && self.slots.is_some_and(|slots| loaded >= slots as usize) {
            Some(rc::OBJECT_MEMORY)
        } else {
            self.unfit_parameter(exchange)
        };
        code.map(Fault::Code).or_else(|| entry(&self.refusals, exchange))
    }

    pub(crate) fn time(&self, exchange: &Exchange) -> Duration {
        entry(&self.times, exchange).unwrap_or_default()
    }

    /// The chip's answer to GetCapability, where it is not swtpm's `reply`.
    pub(crate) fn capability(&self, exchange: &Exchange, reply: &[u8]) -> Option<Vec<u8>> {
        if exchange.command != Command::GetCapability || word(reply, 6)? != 0 {
            return None;
        }
        let [capability, first, most] = [10, 14, 18].map(|at| word(&exchange.request, at));
        let (list, encode): (_, fn(u32) -> Vec<u8>) = match capability? {
            0 => (&self.algorithms, |id| [&id.to_be_bytes()[2..], &[0; 4]].concat()),
            2 => (&self.commands, |code| code.to_be_bytes().into()),
            8 => (&self.curves, |id| id.to_be_bytes()[2..].into()),
            6 => return Some(self.with_properties(reply)),
            _ => return None,
        };
        let rest: Vec<_> = list.as_ref()?.iter().filter(|id| Some(**id) >= first).collect();
        let page = &rest[..rest.len().min(most? as usize)];
        let mut body = vec![u8::from(page.len() < rest.len())];
        body.extend([capability?, page.len() as u32].into_iter().flat_map(u32::to_be_bytes));
        body.extend(page.iter().flat_map(|id| encode(**id)));
        Some(frame(0x8001, 0, &body))
    }

    fn with_properties(&self, reply: &[u8]) -> Vec<u8> {
        let mut reply = reply.to_vec();
        for pair in reply[19..].chunks_exact_mut(8) {
            if let Some(value) = word(pair, 0).and_then(|name| self.properties.get(&name)) {
                pair[4..].copy_from_slice(&value.to_be_bytes());
            }
        }
        reply
    }

    /// Each code names the fault and the position of the parameter.
    fn unfit_parameter(&self, exchange: &Exchange) -> Option<u32> {
        let request = &exchange.request;
        let lacks_algorithm = |id| lacks(&self.algorithms, id);
        match (exchange.command, exchange.public_area()) {
            (Command::GetCapability, _) if exchange.handle() == Some(8) => {
                lacks_algorithm(Some(ALG_ECC)).then_some(0x1C4)
            }
            (Command::Hash, _) => {
                lacks_algorithm(short(request, request.len().checked_sub(6)?)).then_some(0x2C3)
            }
            (_, Some(area)) if lacks_algorithm(short(area, 0)) => Some(0x2CA),
            (_, Some(area)) if lacks_algorithm(short(area, 2)) => Some(0x2C3),
            (_, Some(area)) => match key(exchange)? {
                Key::Ecc => lacks(&self.curves, curve(area)).then_some(0x2E6),
                Key::Aes if self.has_aes_erratum && may_sign(area) => Some(rc::ATTRIBUTES),
                _ => None,
            },
            _ => None,
        }
    }
}

fn lacks(list: &Option<Vec<u32>>, item: Option<u32>) -> bool {
    list.as_ref().zip(item).is_some_and(|(list, item)| !list.contains(&item))
}

fn entry<T: Copy>(table: &BTreeMap<Operation, T>, exchange: &Exchange) -> Option<T> {
    let code = word(&exchange.request, 6)?;
    table.get(&(code, key(exchange))).or_else(|| table.get(&(code, None))).copied()
}

/// A symmetric key is told from the others only where the command holds its public area.
fn key(exchange: &Exchange) -> Option<Key> {
    Some(match (exchange.key?, exchange.public_area()) {
        (KeyType::Rsa, _) => Key::Rsa,
        (KeyType::Ecc, _) => Key::Ecc,
        (KeyType::Symmetric, area) if short(area?, 0)? == 0x25 => Key::Aes,
        (KeyType::Symmetric, area) if may_sign(area?) => Key::Hmac,
        (KeyType::Symmetric, _) => Key::Sealed,
    })
}

fn may_sign(area: &[u8]) -> bool {
    word(area, 4).is_some_and(|attributes| attributes & SIGN_ATTRIBUTE != 0)
}

/// It follows the policy, the cipher and the scheme. The last two are short when they are NULL.
fn curve(area: &[u8]) -> Option<u32> {
    let cipher = 10 + short(area, 8)? as usize;
    let scheme = cipher + if short(area, cipher)? == 0x10 { 2 } else { 6 };
    short(area, scheme + if short(area, scheme)? == 0x10 { 2 } else { 4 })
}

fn short(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u16::from_be_bytes(*bytes.get(offset..)?.first_chunk()?).into())
}
