//! The `fleet` folder inside the state folder. A file in it appears whole or not at all.

use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::destination::Destination;
use crate::os;

const LOCK: &str = "daemon.lock";

#[derive(Clone)]
pub struct FleetFolder(PathBuf);

impl FleetFolder {
    pub fn of(state_dir: &Path) -> Self {
        Self(state_dir.join("fleet"))
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.join(name)
    }

    pub fn read<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let path = self.path(name);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            bytes => bytes.with_context(|| format!("cannot read {}", path.display()))?,
        };
        serde_json::from_slice(&bytes).with_context(|| format!("{} is damaged", path.display()))
    }

    pub fn write(&self, name: &str, value: &impl Serialize) -> Result<()> {
        self.write_bytes(name, &serde_json::to_vec_pretty(value)?)
    }

    pub fn write_bytes(&self, name: impl AsRef<Path>, bytes: &[u8]) -> Result<()> {
        let file = self.path(name);
        os::create_private_dir(file.parent().unwrap_or(&self.0))
            .and_then(|()| {
                Destination::Replace { named: file.clone(), file: file.clone() }.save(bytes)
            })
            .with_context(|| format!("cannot write {}", file.display()))?;
        Ok(())
    }

    /// Held until the file is dropped or the process ends, however it ends.
    pub fn lock(&self) -> Result<File> {
        // Whoever only looks at the lock holds it for a moment.
        for _ in 0..10 {
            if let Some(lock) = self.try_lock()? {
                return Ok(lock);
            }
            thread::sleep(Duration::from_millis(50));
        }
        bail!("another daemon is using {}. Stop that one first", self.0.display())
    }

    pub fn try_lock(&self) -> Result<Option<File>> {
        let path = self.path(LOCK);
        let unlockable = || format!("cannot lock {}", path.display());
        let file = File::options().write(true).create(true).truncate(false).open(&path);
        let file = file.with_context(unlockable)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error).with_context(unlockable),
        }
    }

    /// Makes no file, which the daemon's own user might then be unable to open.
    pub fn is_locked(&self) -> bool {
        File::open(self.path(LOCK))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
