//! Reports from the kernel's configfs-tsm interface (`Documentation/ABI/testing/configfs-tsm-report`).

mod error;
mod throttle;

use std::fs::{self, File, OpenOptions};
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;
use std::{fmt, thread};

use dcap_qvl::quote::Quote;
use trustbench_measure::{interrupt, timed};

use crate::claimed_dir::ClaimedDir;
use crate::{ReportData, quote, snp};
pub use error::TsmError;
pub use throttle::{Closure, Turnstile};

pub const REPORT_ROOT: &str = "/sys/kernel/config/tsm/report";

/// The kernel's limit on a blob.
const MAX_REPORT_BYTES: usize = 32 * 1024;

/// A request that is stuck with the host gets a second to clear, in these steps.
const RETRY_PAUSE: Duration = Duration::from_millis(50);
const MAX_RETRIES: u32 = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Provider {
    Tdx,
    Snp,
}

impl Provider {
    fn kernel_name(self) -> &'static str {
        match self {
            Self::Tdx => "tdx_guest",
            Self::Snp => "sev_guest",
        }
    }

    fn report_data(self, report: &[u8]) -> Option<ReportData> {
        match self {
            Self::Tdx => Some(quote::report_data(&Quote::parse(report).ok()?.report)),
            Self::Snp => snp::Report::data_in(report),
        }
    }
}

/// With its article, to go in a sentence.
impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Tdx => "a TDX",
            Self::Snp => "an SEV-SNP",
        })
    }
}

/// One report directory. Each thread needs its own, or they receive each other's reports.
#[derive(Debug)]
pub struct Quoter {
    directory: ClaimedDir,
    provider: Provider,
    retries: u64,
}

impl Quoter {
    /// Makes a report directory, which is removed on drop, and removes those of dead agents.
    pub fn open(provider: Provider) -> Result<Self, TsmError> {
        ClaimedDir::sweep(Path::new(REPORT_ROOT));
        Self::open_in(Path::new(REPORT_ROOT), provider)
    }

    /// A TDX quote or SEV-SNP report over `report_data`.
    pub fn quote(&mut self, report_data: &ReportData) -> Result<Vec<u8>, TsmError> {
        Ok(self.timed_quote(report_data)?.1)
    }

    pub(crate) fn open_in(root: &Path, provider: Provider) -> Result<Self, TsmError> {
        let quoter = Self { directory: ClaimedDir::create(root)?, provider, retries: 0 };
        if quoter.read("provider")? != provider.kernel_name() {
            return Err(TsmError::OtherProvider(provider));
        }
        if provider == Provider::Snp {
            // Under an SVSM the guest may not ask for the default level, which is 0.
            let floor = quoter.read("privlevel_floor")?;
            if floor != "0" {
                quoter.write("privlevel", floor.as_bytes())?;
            }
        }
        Ok(quoter)
    }

    /// The time is that of the one exchange that succeeded, without the check of its answer.
    pub(crate) fn timed_quote(
        &mut self,
        report_data: &ReportData,
    ) -> Result<(Duration, Vec<u8>), TsmError> {
        let mut retries_left = MAX_RETRIES;
        loop {
            match timed(|| self.exchange(report_data)) {
                (_, Err(TsmError::Busy | TsmError::Interrupted))
                    if retries_left > 0 && !interrupt::requested() =>
                {
                    retries_left -= 1;
                    self.retries += 1;
                    thread::sleep(RETRY_PAUSE);
                }
                (_, Err(TsmError::TimedOut)) if self.provider == Provider::Snp => {
                    return Err(TsmError::ThrottledTooLong);
                }
                (_, Err(error)) => return Err(error),
                // The TDX driver passes a failed request on as a successful read of nothing.
                (_, Ok(report)) if report.is_empty() => return Err(TsmError::EmptyReply),
                (_, Ok(report)) if self.provider.report_data(&report) != Some(*report_data) => {
                    return Err(TsmError::WrongReport);
                }
                (duration, Ok(report)) => return Ok((duration, report)),
            }
        }
    }

    pub(crate) fn retries(&self) -> u64 {
        self.retries
    }

    /// Every step waits on the kernel's one lock, so all of them belong to the measurement.
    fn exchange(&self, report_data: &ReportData) -> Result<Vec<u8>, TsmError> {
        let before = self.generation()?;
        self.write("inblob", report_data)?;
        let report = self.read_report()?;
        if self.generation()? != before.wrapping_add(1) {
            return Err(TsmError::Interference);
        }
        Ok(report)
    }

    /// Not `read_to_end`, which would hide EINTR and put the aborted wait into the sample.
    fn read_report(&self) -> Result<Vec<u8>, TsmError> {
        let mut file = File::open(self.directory.path().join("outblob"))?;
        let mut report = vec![0; MAX_REPORT_BYTES];
        let mut filled = 0;
        while let count @ 1.. = file.read(&mut report[filled..])? {
            filled += count;
        }
        report.truncate(filled);
        Ok(report)
    }

    fn generation(&self) -> Result<u64, TsmError> {
        self.read("generation")?.parse().map_err(|_| TsmError::Interference)
    }

    fn read(&self, attribute: &str) -> Result<String, TsmError> {
        Ok(fs::read_to_string(self.directory.path().join(attribute))?.trim_end().to_owned())
    }

    /// The kernel commits a blob when its file is closed, which happens on return.
    fn write(&self, attribute: &str, value: &[u8]) -> Result<(), TsmError> {
        let mut file =
            OpenOptions::new().write(true).open(self.directory.path().join(attribute))?;
        Ok(file.write_all(value)?)
    }
}
