//! What `--quote` and `--collateral` name, checked for its form before anything is measured.

use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use crate::azure::ParavisorReport;
use crate::certificates::Certificate;
use crate::input::{self, LoadError};
use crate::snp::{OwnReport, Report};
use crate::{Collateral, OwnQuote, Provider};

#[derive(Clone, Debug)]
#[allow(clippy::large_enum_variant, reason = "a run has one")]
pub enum QuoteFile {
    Dcap(OwnQuote),
    Snp(OwnReport),
}

impl QuoteFile {
    /// Reads a quote or report in binary, hex or base64. It is verified as of the Unix time `at`,
    /// or now.
    pub fn load(
        quote: &Path,
        collateral: Option<&Path>,
        at: Option<u64>,
    ) -> Result<Self, LoadError> {
        let mut file = input::load("quote", quote, Self::parse)?;
        match &mut file {
            Self::Dcap(quote) => {
                quote.at = at;
                if let Some(path) = collateral {
                    quote.take(Collateral::load(path)?);
                }
            }
            Self::Snp(report) => {
                report.at = at;
                if let Some(path) = collateral {
                    report.certificates = input::load("collateral", path, report_certificates)?;
                }
            }
        }
        Ok(file)
    }

    pub(crate) fn parse(content: &[u8]) -> Result<Self, String> {
        let bytes = decode(content)?;
        let report = match &bytes[..] {
            wrapped if ParavisorReport::is_start_of_one(wrapped) => unwrapped(wrapped)?,
            report if Report::is_start_of_one(report) => Report::parse(report)?,
            quote => return OwnQuote::parse(quote).map(Self::Dcap),
        };
        Ok(Self::Snp(OwnReport::new(report)))
    }
}

fn report_certificates(content: &[u8]) -> Result<Vec<Certificate>, String> {
    Certificate::all_in(content).map_err(|problem| {
        format!(
            "{problem}; the quote file holds an SEV-SNP report, which snp.verify checks against \
             its VCEK or VLEK"
        )
    })
}

fn unwrapped(bytes: &[u8]) -> Result<Report, String> {
    let report = ParavisorReport::parse(bytes)
        .map_err(|problem| format!("holds a paravisor's report that {problem}"))?;
    match report.hardware {
        Provider::Snp => Report::parse(report.hardware_report),
        Provider::Tdx => Err("holds a paravisor's report from a TDX guest, which has no \
                              signature; give the quote that was made from it"
            .to_owned()),
    }
}

fn decode(content: &[u8]) -> Result<Vec<u8>, String> {
    const UNKNOWN: &str =
        "is not a TDX or SGX quote, or an SEV-SNP report, in binary, hex or base64";
    if is_known(content) {
        return Ok(content.to_vec());
    }
    let text: String = input::text(content).ok_or(UNKNOWN)?.split_whitespace().collect();
    if text.starts_with(['{', '[']) {
        return Err("holds JSON; it must hold the quote alone, in binary, hex or base64".to_owned());
    }
    let text = text.trim_matches('"');
    let digits = text.strip_prefix("0x").or(text.strip_prefix("0X")).unwrap_or(text);
    let base64 = text.trim_end_matches('=').replace('-', "+").replace('_', "/");
    let decoded = hex::decode(digits).ok().or_else(|| STANDARD_NO_PAD.decode(base64).ok());
    Ok(decoded.filter(|bytes| is_known(bytes)).ok_or(UNKNOWN)?)
}

fn is_known(bytes: &[u8]) -> bool {
    matches!(bytes, [3..=5, 0, ..])
        || Report::is_start_of_one(bytes)
        || ParavisorReport::is_start_of_one(bytes)
}
