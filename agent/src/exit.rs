//! Exit codes. Scripts depend on them, so a number never changes its meaning.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Exit {
    Done = 0,
    Error = 1,
    Usage = 2,
    NotSubmitted = 3,
    MeasurementFailed = 4,
    GateFailed = 5,
    GateWaiting = 6,
    Dismissed = 7,
    NeedsAttention = 8,
    Interrupted = 130,
}

pub const HELP: &str = "\
Exit codes:
  0    done; what this host cannot do is skipped, which is no error
  1    an error, such as a file that cannot be read, verified or written
  2    a mistake in the command line
  3    the result is saved but was not submitted
  4    the result is saved, but a measurement failed or the --tpm was not reached
  130  interrupted; what was measured is saved";

impl Exit {
    pub fn of(error: &anyhow::Error) -> Self {
        if error.is::<UsageError>() { Self::Usage } else { Self::Error }
    }
}

/// A mistake in the command line that shows only after parsing it.
#[derive(Debug)]
pub struct UsageError(pub String);

impl fmt::Display for UsageError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for UsageError {}
