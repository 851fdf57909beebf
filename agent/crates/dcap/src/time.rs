//! The time at which evidence is verified, in seconds since 1970.

use std::ops::RangeInclusive;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// The start of 2026. A fixed time keeps the standard vectors valid for ever, and whatever a
/// host's clock says.
pub const OF_STANDARD_VECTORS: u64 = 1_767_225_600;

/// The last second of the year 9999. Anything later is a time in the wrong unit.
const LATEST: u64 = 253_402_300_799;

pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs()
}

/// What to say of something that does not hold `at` that time. It follows the thing's name.
pub fn advice(validity: &RangeInclusive<u64>, at: u64) -> String {
    let (first, last) = (*validity.start(), *validity.end());
    let date = |time| humantime::format_rfc3339(UNIX_EPOCH + Duration::from_secs(time));
    let unit = if at > LATEST { " (in seconds)" } else { "" };
    let middle = first.midpoint(last);
    format!("holds from {} to {}, so try --at {middle}{unit}", date(first), date(last))
}
