//! The report of Azure's paravisor (HCL): a header, the hardware's report, and claims in JSON
//! whose hash is that report's data. The layout is that of kinvolk/azure-cvm-tooling.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::digest::{SHA256, SHA384, SHA512, digest};
use serde_json::Value;

use crate::Provider;
use crate::snp::Report;

/// Trusted launch and virtualization-based security write reports of this form too.
pub const NOT_CONFIDENTIAL: &str = "is from neither an SEV-SNP nor a TDX guest";

const HARDWARE_REPORT: usize = 32;
/// The hardware's report has room for the larger of the two kinds.
const CLAIMS_HEADER: usize = HARDWARE_REPORT + Report::BYTES;
const REPORT_TYPE: usize = CLAIMS_HEADER + 8;
const HASH_TYPE: usize = CLAIMS_HEADER + 12;
const CLAIMS_LENGTH: usize = CLAIMS_HEADER + 16;
const CLAIMS: usize = CLAIMS_HEADER + 20;

const TD_REPORT_DATA: usize = 128;

#[derive(Debug)]
pub struct ParavisorReport<'a> {
    pub hardware: Provider,
    pub hardware_report: &'a [u8],
    /// Of the vTPM's attestation key, which is RSA.
    pub key_modulus: Vec<u8>,
}

impl<'a> ParavisorReport<'a> {
    pub fn is_start_of_one(bytes: &[u8]) -> bool {
        bytes.starts_with(b"HCLA")
    }

    /// Checks that the hardware's report binds the claims, but not who signed it. The error
    /// completes the sentence "the report ...".
    pub fn parse(bytes: &'a [u8]) -> Result<Self, &'static str> {
        const CUT: &str = "is cut short";
        let word = |offset: usize| {
            let field = bytes.get(offset..).and_then(<[u8]>::first_chunk);
            field.copied().map(u32::from_le_bytes).ok_or(CUT)
        };
        let hardware = match word(REPORT_TYPE)? {
            2 => Provider::Snp,
            4 => Provider::Tdx,
            _ => return Err(NOT_CONFIDENTIAL),
        };
        let hash = match word(HASH_TYPE)? {
            1 => &SHA256,
            2 => &SHA384,
            3 => &SHA512,
            _ => return Err("names an unknown hash"),
        };
        let length = word(CLAIMS_LENGTH)? as usize;
        let claims = bytes[CLAIMS..].get(..length).ok_or(CUT)?;
        let hardware_report = &bytes[HARDWARE_REPORT..CLAIMS_HEADER];
        let data = match hardware {
            Provider::Snp => Report::data_in(hardware_report),
            Provider::Tdx => hardware_report[TD_REPORT_DATA..].first_chunk().copied(),
        };
        if !data.is_some_and(|data| data.starts_with(digest(hash, claims).as_ref())) {
            return Err("has claims that the hardware's report does not bind");
        }
        let key_modulus = attestation_key(claims).ok_or("names no attestation key")?;
        Ok(Self { hardware, hardware_report, key_modulus })
    }
}

pub fn attestation_key(claims: &[u8]) -> Option<Vec<u8>> {
    let claims: Value = serde_json::from_slice(claims).ok()?;
    let key = claims["keys"].as_array()?.iter().find(|key| key["kid"] == "HCLAkPub")?;
    URL_SAFE_NO_PAD.decode(key["n"].as_str()?.trim_end_matches('=')).ok()
}
