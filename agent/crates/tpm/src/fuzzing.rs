//! What `agent/fuzz` calls: the readers of replies, on a TPM that answers from a script.

use std::collections::VecDeque;
use std::time::Duration;

use tpm2_protocol::data::{Tpm2bEccPoint, Tpm2bPrivate, TpmCc, TpmtSignature};

use crate::bank::Bank;
use crate::condition::Condition;
use crate::error::{Error, Result};
use crate::link::{DEFAULT_TIMEOUT, Link};
use crate::objects::Public;
use crate::reply::{Fields, Reply};
use crate::transport::{Route, Transport};
use crate::{Address, Signature, TpmInfo, TransportKind, crypto, quote};

/// The first byte chooses a reader, and the rest is what it reads.
pub fn read_replies(input: &[u8]) {
    let Some((choice, bytes)) = input.split_first() else { return };
    if let Err(error) = read(*choice, bytes) {
        assert!(!error.to_string().is_empty());
    }
}

fn read(choice: u8, bytes: &[u8]) -> Result<()> {
    let link = &mut Link::new(Box::new(Script::of(bytes)), DEFAULT_TIMEOUT);
    let mut fields = Fields(bytes);
    match choice % 11 {
        0 => Reply::parse(TpmCc::Load, Duration::ZERO, bytes).map(drop),
        1 => Condition::read(link).map(|condition| drop(condition.warnings())),
        2 => {
            let (address, kind) = (Address::Tbs, TransportKind::Tbs);
            TpmInfo::read(link, &Route { address, kind, driver: None, fallback: None }).map(drop)
        }
        3 => link.read_index(0x01C0_0002).map(drop),
        4 => link.read_pcr(Bank::Sha256, 16).map(drop),
        5 => link.handles(0).map(drop),
        6 => quote::check_attest(bytes, &[]),
        7 => Signature::from_tpm(&fields.read()?).map(drop),
        8 => crypto::agree(&Public::read(&mut fields)?.area).map(drop),
        9 => crypto::verify(&fields.read()?, &[], &fields.read::<TpmtSignature>()?),
        _ => fields.read::<Tpm2bEccPoint>().and_then(|_| fields.read::<Tpm2bPrivate>()).map(drop),
    }
}

/// The bodies of successful replies, each after a byte that gives its length.
struct Script(VecDeque<Vec<u8>>);

impl Script {
    fn of(mut bytes: &[u8]) -> Self {
        let mut bodies = VecDeque::new();
        while let Some((length, rest)) = bytes.split_first() {
            let (body, later) = rest.split_at(rest.len().min((*length).into()));
            bodies.push_back(body.to_vec());
            bytes = later;
        }
        Self(bodies)
    }
}

impl Transport for Script {
    fn exchange(&mut self, _: &[u8], _: Duration) -> Result<(Duration, Vec<u8>)> {
        let body = self.0.pop_front().ok_or(Error::Unresponsive)?;
        let size = (10 + body.len() as u32).to_be_bytes();
        Ok((Duration::ZERO, [&[0x80, 1][..], &size, &[0; 4], &body].concat()))
    }
}
