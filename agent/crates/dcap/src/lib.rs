//! The DCAP suite: generating and verifying confidential machines' quotes.
//!
//! The text of every error here, [`LoadError`] apart, can be published: it holds no path, no
//! address and nothing that identifies the hardware.

mod azure;
mod certificates;
mod claimed_dir;
mod collateral;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod input;
mod metrics;
mod pcs;
mod plan;
mod quote;
mod quote_file;
mod signature_cache;
mod snp;
mod suite;
#[cfg(test)]
mod tests;
mod time;
mod tsm;
mod vector;
mod verifier;

pub use azure::Vtpm;
pub use collateral::Collateral;
pub use input::{LoadError, text as file_text};
pub use pcs::{AddressError, FetchError, NamedCertificates, PcsAddress};
pub use quote::OwnQuote;
pub use quote_file::QuoteFile;
pub use snp::OwnReport;
pub use suite::{Config, DcapSuite};
pub use tsm::{Provider, Quoter, TsmError};
pub use verifier::{Rejection, Root, Verdict, Verifier};

/// A TDX, SGX or SEV-SNP report carries 64 bytes that its requester chose.
pub type ReportData = [u8; 64];
