//! The TPM 2.0 suite, and a TPM connection that leaves nothing behind.
//!
//! From the bottom up: a transport moves bytes, a link sends allowed commands, a [`Tpm`] accounts
//! for everything that it loads, and [`TpmSuite`] times operations on one.

mod address;
mod allowlist;
mod bank;
mod capability;
mod chain;
mod claims;
mod condition;
mod connection;
mod crypto;
mod diagnostic;
mod endorsement;
mod error;
#[cfg(feature = "fuzzing")]
pub mod fuzzing;
mod info;
mod journal;
mod link;
mod nv;
mod objects;
mod operations;
mod paravisor;
mod pcr;
mod plan;
mod probe;
mod quote;
mod reply;
mod salted_session;
mod signing;
mod slots;
mod suite;
mod swapping;
mod systemd_unlock;
mod template;
mod transport;
mod unlock;

pub use address::{Address, AddressError};
pub use chain::ChainedQuote;
pub use connection::{Config, Tpm, not_clean};
pub use crypto::Signature;
pub use diagnostic::Diagnostic;
pub use endorsement::Endorsement;
pub use error::{Error, ResponseCode};
pub use info::{Capabilities, TpmInfo};
pub use paravisor::ParavisorTpm;
pub use quote::{Quote, QuoteKey, Vouched, verify_quote};
pub use signing::SigningKey;
pub use suite::TpmSuite;
pub use transport::{ServiceCode, TransportKind};
pub use unlock::SealedSecret;
