//! A TDX or SGX quote with what it is verified against.

use dcap_qvl::quote::{Quote, Report};

use crate::{Collateral, ReportData, input};

/// A well-formed TDX or SGX quote. Whether it verifies is a result of the run.
#[derive(Clone, Debug)]
pub struct OwnQuote {
    pub(crate) bytes: Vec<u8>,
    /// The value of the `vector` parameter.
    pub(crate) kind: &'static str,
    pub(crate) report_data: ReportData,
    pub(crate) collateral: Option<Collateral>,
    pub(crate) at: Option<u64>,
}

impl OwnQuote {
    /// The error completes the sentence "the file ...".
    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, String> {
        let quote = Quote::parse(bytes).map_err(|error| {
            let cause = error.to_string();
            if cause.contains("Not enough data") {
                return format!("holds only part of a quote: it ends after {} bytes", bytes.len());
            }
            format!("is not a TDX or SGX quote: {}", input::printable(&cause))
        })?;
        let kind = match (quote.header.version, quote.report.is_sgx()) {
            (3, true) => "sgx-v3",
            (4, false) => "tdx-v4",
            (5, false) => "tdx-v5",
            (version, _) => {
                return Err(format!("holds an SGX v{version} quote; only SGX v3 can be verified"));
            }
        };
        let report_data = report_data(&quote.report);
        Ok(Self { bytes: bytes.to_vec(), kind, report_data, collateral: None, at: None })
    }

    /// Collateral serves every machine of one model, but may carry the PCK certificate of the one
    /// that saved it. dcap-qvl would prefer that to the quote's own.
    pub(crate) fn take(&mut self, mut collateral: Collateral) {
        if Quote::parse(&self.bytes).is_ok_and(|quote| quote.raw_cert_chain().is_ok()) {
            collateral.0.pck_certificate_chain = None;
        }
        self.collateral = Some(collateral);
    }
}

pub fn report_data(report: &Report) -> ReportData {
    match report {
        Report::SgxEnclave(report) => report.report_data,
        Report::TD10(report) => report.report_data,
        Report::TD15(report) => report.base.report_data,
        Report::TD15Ex(report) => report.base.base.report_data,
    }
}
