//! Answers "is my TPM normal, and should I do anything?" with no server.
//!
//! The rules are the service's. `backend/tests/method/verdict_cases.json` holds both to the same
//! words.

mod conclusion;
mod judge;
mod machine;
mod naming;
mod peers;
mod table;
#[cfg(test)]
mod tests;
mod versions;

use serde::Serialize;

use self::conclusion::Examined;
pub use self::conclusion::Words;
use self::judge::{Finding, Verdict};
use self::machine::Machine;
use self::naming::{Flaw, Identity, Platform};
use self::table::{Kin, TABLE};
use crate::payload::Payload;
use crate::stalls;

#[derive(Serialize)]
pub struct Conclusion {
    verdict: Verdict,
    #[serde(flatten)]
    pub words: Words,
    pub platform: Option<Platform>,
    firmware: Option<String>,
    peers: Option<PeerGroup>,
    advisories: Vec<Flaw>,
    pub references_dated: &'static str,
}

#[derive(Serialize)]
struct PeerGroup {
    kin: Kin,
    machines: usize,
    indicative: bool,
    ratio: f64,
}

pub fn conclude(payload: &Payload) -> Conclusion {
    let without_tpm = Conclusion {
        verdict: Verdict::Unknown,
        words: Words::without_tpm(),
        platform: None,
        firmware: None,
        peers: None,
        advisories: Vec::new(),
        references_dated: &TABLE.dated,
    };
    let Some(identity) = Identity::of(&payload.context) else { return without_tpm };
    let machine = Machine::new(payload, &identity);
    let tpm = Examined {
        finding: Finding::of(&machine),
        flaws: identity.flaws(),
        stalls: stalls::find(&payload.measurements),
        warnings: &payload.context.warnings,
        machine,
    };
    Conclusion {
        verdict: tpm.verdict(),
        words: tpm.words(),
        peers: tpm.finding.map(|finding| PeerGroup {
            kin: finding.peers.kin,
            machines: finding.peers.machines(),
            indicative: finding.is_indicative,
            ratio: finding.ratio,
        }),
        platform: Some(tpm.machine.platform),
        firmware: Some(tpm.machine.firmware).filter(|firmware| !firmware.is_empty()),
        advisories: tpm.flaws,
        ..without_tpm
    }
}
