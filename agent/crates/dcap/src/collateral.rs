//! What a verifier needs beside the quote: revocation lists, TCB info and the QE identity.

use std::ops::RangeInclusive;
use std::path::Path;
use std::time::UNIX_EPOCH;

use dcap_qvl::QuoteCollateralV3;
use serde::Deserialize;
use serde_json::Value;

use crate::input::{self, LoadError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Collateral(pub QuoteCollateralV3);

impl Collateral {
    /// Reads dcap-qvl's `QuoteCollateralV3` from JSON.
    pub fn load(path: &Path) -> Result<Self, LoadError> {
        input::load("collateral", path, Self::parse)
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let text = input::text(bytes).ok_or("is not text in UTF-8 or UTF-16; it must be JSON")?;
        let parse = || serde_json::from_value(with_bytes_in_hex(serde_json::from_str(&text)?));
        parse().map(Self).map_err(|error: serde_json::Error| {
            let expected =
                if error.is_data() { "collateral as dcap-qvl writes it" } else { "valid JSON" };
            format!("is not {expected}: {}", input::printable(&error.to_string()))
        })
    }

    /// The Unix times at which both signed documents hold. The revocation lists are issued
    /// within the same day, and can narrow this a little.
    pub(crate) fn validity(&self) -> Option<RangeInclusive<u64>> {
        let (tcb, qe) = (validity(&self.0.tcb_info)?, validity(&self.0.qe_identity)?);
        Some(*tcb.start().max(qe.start())..=*tcb.end().min(qe.end()))
    }
}

/// dcap-qvl's Rust library writes bytes in hex. Its npm package gives arrays of numbers, which
/// Node wraps as `{"type": "Buffer", "data": [...]}`.
fn with_bytes_in_hex(mut collateral: Value) -> Value {
    for member in collateral.as_object_mut().into_iter().flat_map(|members| members.values_mut()) {
        if let Ok(bytes) = Vec::<u8>::deserialize(member.get("data").unwrap_or(member)) {
            *member = hex::encode(bytes).into();
        }
    }
    collateral
}

fn validity(document: &str) -> Option<RangeInclusive<u64>> {
    let document: Value = serde_json::from_str(document).ok()?;
    let time = |name: &str| {
        let time = humantime::parse_rfc3339(document[name].as_str()?).ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_secs())
    };
    Some(time("issueDate")?..=time("nextUpdate")?)
}
