//! The DCAP suite: generating and verifying confidential machines' quotes.
//!
//! The text of every error here, [`LoadError`] apart, can be published: it holds no path, no
//! address and nothing that identifies the hardware.

mod claimed_dir;
mod collateral;
mod input;
mod metrics;
mod pcs;
mod plan;
mod quote;
mod signature_cache;
mod suite;
#[cfg(test)]
mod tests;
mod tsm;
mod vector;
mod verifier;

pub use collateral::Collateral;
pub use input::{LoadError, text as file_text};
pub use pcs::{AddressError, FetchError, PcsAddress};
pub use quote::OwnQuote;
pub use suite::{Config, DcapSuite};
pub use tsm::{Provider, Quoter, TsmError};
pub use verifier::{Rejection, Root, Verdict, Verifier};

/// A TDX, SGX or SEV-SNP report carries 64 bytes that its requester chose.
pub type ReportData = [u8; 64];
