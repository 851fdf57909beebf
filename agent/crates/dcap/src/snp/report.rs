//! The fields of a report, as the SEV-SNP firmware ABI lays out its ATTESTATION_REPORT.

use std::fmt;

use crate::ReportData;

const VERSION: usize = 0x00;
const POLICY: usize = 0x08;
const SIGNATURE_ALGORITHM: usize = 0x34;
const KEY_INFO: usize = 0x48;
const REPORT_DATA: usize = 0x50;
const REPORTED_TCB: usize = 0x180;
const CHIP_ID: usize = 0x1A0;
const SIGNATURE: usize = 0x2A0;

const POLICY_ALLOWS_DEBUG: u32 = 1 << 19;
const ECDSA_P384_SHA384: u32 = 1;
const SCALAR_BYTES: usize = 48;
/// Each of r and s is little-endian, in a field of this size.
const SCALAR_FIELD_BYTES: usize = 72;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Report(Box<[u8; Self::BYTES]>);

/// Which kind of key signed a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyKind {
    /// One chip's own.
    Vcek,
    /// One that AMD gave to a cloud.
    Vlek,
}

impl Report {
    pub const BYTES: usize = 1184;

    /// A DCAP quote has its key's type, which is never zero, where a report's version goes on.
    pub fn is_start_of_one(bytes: &[u8]) -> bool {
        matches!(bytes, [1..=8, 0, 0, 0, ..])
    }

    /// The error completes the sentence "the file ...".
    pub fn parse(bytes: &[u8]) -> Result<Self, String> {
        let (report, rest) = bytes.split_first_chunk().ok_or_else(|| {
            let (length, whole) = (bytes.len(), Self::BYTES);
            format!("holds only part of an SEV-SNP report: it ends after {length} of {whole} bytes")
        })?;
        let report = Self(Box::new(*report));
        match report.word(VERSION) {
            2..=5 if rest.iter().all(|byte| *byte == 0 || byte.is_ascii_whitespace()) => Ok(report),
            2..=5 => Err(format!("goes on after the {} bytes of an SEV-SNP report", Self::BYTES)),
            version => Err(format!(
                "holds an SEV-SNP report of version {version}; only 2 to 5 can be verified"
            )),
        }
    }

    /// Every version keeps this field in one place, so even a newer report can be asked.
    pub fn data_in(bytes: &[u8]) -> Option<ReportData> {
        bytes.get(REPORT_DATA..Self::BYTES)?.first_chunk().copied()
    }

    /// The value of the `vector` parameter.
    pub fn kind(&self) -> &'static str {
        ["snp-v2", "snp-v3", "snp-v4", "snp-v5"][self.word(VERSION) as usize - 2]
    }

    pub fn is_debuggable(&self) -> bool {
        self.word(POLICY) & POLICY_ALLOWS_DEBUG != 0
    }

    /// None if the guest's host had it left unsigned, or for a kind that came later.
    pub fn key_kind(&self) -> Option<KeyKind> {
        match self.word(KEY_INFO) >> 2 & 0b111 {
            0 => Some(KeyKind::Vcek),
            1 => Some(KeyKind::Vlek),
            _ => None,
        }
    }

    /// The patch levels from which the signing key was derived.
    pub fn reported_tcb(&self) -> &[u8; 8] {
        self.field(REPORTED_TCB)
    }

    /// All zero where the host masks it.
    pub fn chip_id(&self) -> &[u8; 64] {
        self.field(CHIP_ID)
    }

    pub fn signed_part(&self) -> &[u8] {
        &self.0[..SIGNATURE]
    }

    /// r and s in big-endian. None for another algorithm, or if the unused bytes are not zero.
    pub fn signature(&self) -> Option<[u8; 2 * SCALAR_BYTES]> {
        let (r, rest) = self.0[SIGNATURE..].split_at(SCALAR_FIELD_BYTES);
        let (r, after_r) = r.split_at(SCALAR_BYTES);
        let (s, after_s) = rest.split_at(SCALAR_BYTES);
        let is_plain = self.word(SIGNATURE_ALGORITHM) == ECDSA_P384_SHA384
            && after_r.iter().chain(after_s).all(|byte| *byte == 0);
        let mut signature: [u8; 2 * SCALAR_BYTES] = [s, r].concat().try_into().ok()?;
        signature.reverse();
        is_plain.then_some(signature)
    }

    fn word(&self, offset: usize) -> u32 {
        u32::from_le_bytes(*self.field(offset))
    }

    fn field<const N: usize>(&self, offset: usize) -> &[u8; N] {
        self.0[offset..].first_chunk().expect("every field lies inside the report")
    }
}

impl fmt::Display for KeyKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Vcek => "VCEK",
            Self::Vlek => "VLEK",
        })
    }
}
