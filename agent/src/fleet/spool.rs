//! Finished runs that the server has not acknowledged, each a result file named by its number.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};

use super::{FleetFolder, log};
use crate::os;

const WAITING: &str = "spool";
const REFUSED: &str = "refused";
const COUNTER: &str = "sequence.json";
const REFUSED_BOUNDS: Bounds = Bounds { runs: 20, bytes: 16 << 20 };

#[derive(Clone, Copy)]
pub struct Bounds {
    pub runs: usize,
    pub bytes: u64,
}

pub struct Spool {
    folder: FleetFolder,
    bounds: Bounds,
}

pub struct Entry {
    /// Counts this host's runs. Two runs with one number show the server a cloned key.
    pub sequence: u64,
    pub path: PathBuf,
    bytes: u64,
}

impl Spool {
    /// The caller holds the folder's lock, so a temporary file is what a killed daemon left.
    pub fn open(folder: FleetFolder, bounds: Bounds) -> Self {
        for file in fs::read_dir(folder.path(WAITING)).into_iter().flatten().flatten() {
            if file.file_name().to_string_lossy().starts_with(".tmp") {
                let _ = fs::remove_file(file.path());
            }
        }
        Self { folder, bounds }
    }

    /// Returns the run's number.
    pub fn add(&self, result: &[u8]) -> Result<u64> {
        // The number is spent first: a crash may skip one, but never gives one out twice.
        let sequence = self.last_sequence().saturating_add(1);
        self.folder.write(COUNTER, &sequence)?;
        self.folder.write_bytes(Path::new(WAITING).join(file_name(sequence)), result)?;
        self.trim(WAITING, self.bounds);
        Ok(sequence)
    }

    /// Oldest first.
    pub fn waiting(&self) -> Vec<Entry> {
        entries(&self.folder, WAITING)
    }

    pub fn remove(&self, entry: &Entry) -> Result<()> {
        fs::remove_file(&entry.path)
            .with_context(|| format!("cannot remove {}", entry.path.display()))
    }

    /// Returns where the run is now.
    pub fn set_aside(&self, entry: &Entry) -> Result<PathBuf> {
        let dir = self.folder.path(REFUSED);
        let path = dir.join(file_name(entry.sequence));
        os::create_private_dir(&dir).and_then(|()| fs::rename(&entry.path, &path)).with_context(
            || format!("cannot move {} to {}", entry.path.display(), dir.display()),
        )?;
        self.trim(REFUSED, REFUSED_BOUNDS);
        Ok(path)
    }

    fn last_sequence(&self) -> u64 {
        let counted = self.folder.read(COUNTER).unwrap_or_else(|error| {
            log(format!("numbering runs from the clock, above any number used: {error:#}"));
            SystemTime::UNIX_EPOCH.elapsed().ok().map(|time| time.as_secs())
        });
        counted.max(self.waiting().last().map(|entry| entry.sequence)).unwrap_or(0)
    }

    /// Drops the oldest runs, but never the newest.
    fn trim(&self, dir: &str, bounds: Bounds) {
        let entries = entries(&self.folder, dir);
        let mut bytes: u64 = entries.iter().map(|entry| entry.bytes).sum();
        for (entry, runs) in entries.iter().zip((2..=entries.len()).rev()) {
            if runs <= bounds.runs && bytes <= bounds.bytes {
                break;
            }
            bytes -= entry.bytes;
            log(match self.remove(entry) {
                Ok(()) => format!(
                    "run {} dropped undelivered: {} holds at most {} runs and {} MiB",
                    entry.sequence,
                    self.folder.path(dir).display(),
                    bounds.runs,
                    bounds.bytes >> 20
                ),
                Err(error) => format!("{error:#}"),
            });
        }
    }
}

/// How many runs are waiting, and how many were set aside. It needs no lock.
pub fn count(folder: &FleetFolder) -> (usize, usize) {
    (entries(folder, WAITING).len(), entries(folder, REFUSED).len())
}

fn entries(folder: &FleetFolder, dir: &str) -> Vec<Entry> {
    let entry = |file: fs::DirEntry| {
        let sequence = file.file_name().to_str()?.strip_suffix(".json")?.parse().ok()?;
        Some(Entry { sequence, path: file.path(), bytes: file.metadata().ok()?.len() })
    };
    let files = fs::read_dir(folder.path(dir)).into_iter().flatten().flatten();
    let mut entries: Vec<_> = files.filter_map(entry).collect();
    entries.sort_by_key(|entry| entry.sequence);
    entries
}

fn file_name(sequence: u64) -> String {
    format!("{sequence:06}.json")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn open(state: &tempfile::TempDir) -> Spool {
        Spool::open(FleetFolder::of(state.path()), Bounds { runs: 3, bytes: 100 })
    }

    fn numbers(spool: &Spool) -> Vec<u64> {
        spool.waiting().iter().map(|entry| entry.sequence).collect()
    }

    #[test]
    fn the_oldest_runs_go_when_either_bound_is_passed() {
        let state = tempfile::tempdir().unwrap();
        let spool = open(&state);
        let after_adding = |bytes| spool.add(&vec![0; bytes]).map(|_| numbers(&spool)).unwrap();
        assert_eq!([10; 4].map(after_adding)[3], [2, 3, 4]);
        assert_eq!(after_adding(90), [4, 5]);
        assert_eq!(after_adding(500), [6]);
    }

    #[test]
    fn no_number_is_given_twice() {
        let state = tempfile::tempdir().unwrap();
        let spool = open(&state);
        let add_and_deliver = || {
            let sequence = open(&state).add(b"run").unwrap();
            spool.remove(&spool.waiting()[0]).unwrap();
            sequence
        };
        assert_eq!([add_and_deliver(), add_and_deliver()], [1, 2]);
        fs::write(spool.folder.path(COUNTER), "").unwrap();
        assert!(add_and_deliver() > 2);
    }

    #[test]
    fn a_half_written_run_is_swept_and_never_listed() {
        let state = tempfile::tempdir().unwrap();
        let spool = open(&state);
        spool.add(b"run").unwrap();
        let half = spool.folder.path(WAITING).join(".tmp123");
        fs::write(&half, "r").unwrap();
        assert_eq!(numbers(&spool), [1]);
        assert_eq!(numbers(&open(&state)), [1]);
        assert!(!half.exists());
    }
}
