//! Quotes from real hardware, which are kept outside the repository.

use std::path::{Path, PathBuf};

/// Each quote's name, and a time at which its collateral held.
pub const FLASHBOTS: (&str, u64) = ("tdx-v4-flashbots", 1_769_509_141);
pub const PHALA_TDX: (&str, u64) = ("tdx-v4-phala", 1_751_600_000);
pub const PHALA_SGX: (&str, u64) = ("sgx-v3-phala", 1_751_600_000);

/// The quote's file and its collateral's.
pub fn files(name: &str) -> (PathBuf, PathBuf) {
    let stem = Path::new(env!("TEST_DATA")).join("dcap").join(name);
    (stem.with_extension("quote"), stem.with_extension("collateral.json"))
}
