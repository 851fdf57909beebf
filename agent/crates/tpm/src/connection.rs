//! An open TPM that accounts for everything it loads, and takes it out again when dropped.

use std::path::PathBuf;
use std::time::Duration;

use tpm2_protocol::data::{TpmRcBase, TpmSu};
use tpm2_protocol::frame::TpmStartupCommand;
use trustbench_measure::Warning;

use crate::claims::Claims;
use crate::condition::Condition;
use crate::crypto::{Digest, random};
use crate::error::{Error, Result};
use crate::journal::Journal;
use crate::link::{DEFAULT_TIMEOUT, Link};
use crate::quote::host_mark;
use crate::template::Family;
use crate::transport::{self, Opened, Route};
use crate::{Address, TpmInfo, TransportKind};

#[derive(Clone, Debug)]
pub struct Config {
    /// `None` is `/dev/tpm0`, or `/dev/tpmrm0` with a warning when that cannot be had. On
    /// Windows it is TBS.
    pub address: Option<Address>,
    /// Holds the journal that lets the next start clean up after a killed run.
    pub state_dir: PathBuf,
    /// The host's public key followed by the run's nonce.
    pub quote_seed: Vec<u8>,
}

/// Keys are plain values. The connection loads whichever one an operation needs, after flushing
/// the one before, so callers cannot leak a handle or fill the TPM's slots.
pub struct Tpm {
    pub(crate) link: Link,
    pub(crate) route: Route,
    pub(crate) condition: Condition,
    pub(crate) claims: Claims,
    /// Tells this connection's parent key from any other.
    pub(crate) mark: Digest,
    /// The same on every run of this host, and so is the quote key that it goes into.
    pub(crate) host_mark: Digest,
    pub(crate) parent_name: Option<Vec<u8>>,
    pub(crate) family: Family,
    pub(crate) is_brief: bool,
    journal: Journal,
    info: TpmInfo,
    pub(crate) warnings: Vec<Warning>,
}

impl Tpm {
    /// Connects, and cleans up after any run that was killed.
    pub fn open(config: &Config) -> Result<Self> {
        Self::inspect(config, DEFAULT_TIMEOUT).map(Self::recovered)
    }

    pub fn info(&self) -> &TpmInfo {
        &self.info
    }

    /// What the user should know about this TPM and the way it was reached.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// How many commands or unlocks have been repeated because the TPM asked for it.
    pub fn retries(&self) -> u64 {
        self.link.retries
    }

    /// Skips whatever needs a new RSA key, whose making keeps every other program waiting for
    /// seconds. On a TPM without ECC, that is everything that needs a key.
    pub fn forgo_long_commands(&mut self) {
        self.is_brief = true;
    }

    /// Cleans up as dropping does, but reports failure. The next start then tries again.
    pub fn close(mut self) -> Result<()> {
        self.withdraw()
    }

    /// Connects and only asks questions.
    pub(crate) fn inspect(config: &Config, timeout: Duration) -> Result<Self> {
        Self::inspect_over(transport::open(config.address.as_ref())?, config, timeout)
    }

    pub(crate) fn inspect_over(opened: Opened, config: &Config, timeout: Duration) -> Result<Self> {
        let Opened { transport, route } = opened;
        let mut link = Link::new(transport, timeout);
        let condition = match Condition::read(&mut link) {
            // Starting a real TPM is the firmware's job, but a software TPM has no firmware.
            Err(error)
                if error.is(TpmRcBase::Initialize) && route.kind == TransportKind::Socket =>
            {
                link.send(&TpmStartupCommand { handles: [], startup_type: TpmSu::Clear })?;
                Condition::read(&mut link)?
            }
            outcome => outcome?,
        };
        let info = TpmInfo::read(&mut link, &route)?;
        let has_ecc = info.capabilities.algorithms.iter().any(|name| name == "ecc");
        Ok(Self {
            info,
            family: if has_ecc { Family::Ecc } else { Family::Rsa },
            warnings: route.fallback.iter().cloned().chain(condition.warnings()).collect(),
            journal: Journal::new(&config.state_dir, &route),
            claims: Claims::default(),
            mark: random(),
            host_mark: host_mark(&config.quote_seed),
            parent_name: None,
            is_brief: false,
            link,
            route,
            condition,
        })
    }

    pub(crate) fn recovered(mut self) -> Self {
        match self.journal.recover(&mut self.link, self.route.kind) {
            Ok(0) => {}
            Ok(_) => self.warnings.push(Warning {
                code: "tpm-recovered".into(),
                message: "An earlier run was killed. What it left in the TPM has been removed."
                    .into(),
                remedy: "None is needed.".into(),
            }),
            Err(error) => self.warnings.push(not_clean(&error)),
        }
        self
    }

    /// Must succeed before any command that could leave something behind.
    pub(crate) fn write_journal(&mut self) -> Result<()> {
        self.journal.write(&self.claims)
    }

    fn withdraw(&mut self) -> Result<()> {
        // Twice, because a lost reply or a dropped connection fails only the command that meets it.
        let outcome =
            self.claims.withdraw(&mut self.link).or_else(|_| self.claims.withdraw(&mut self.link));
        if self.claims.is_empty() {
            self.journal.delete();
        } else {
            self.write_journal()?;
        }
        outcome.map(drop)
    }
}

impl Drop for Tpm {
    fn drop(&mut self) {
        // What cannot be withdrawn stays in the journal.
        let _ = self.withdraw();
    }
}

/// The warning to give when [`Tpm::close`] fails.
pub fn not_clean(error: &Error) -> Warning {
    Warning {
        code: "tpm-not-clean".into(),
        message: format!("A temporary key or PCR 16 value may be left in the TPM: {error}."),
        remedy: "The next run removes it, and so does restarting the machine.".into(),
    }
}
