//! How `daemon --once` has a running daemon measure for it. They talk through files, which work on
//! every system and inside the service's sandbox.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use ring::rand::{SystemRandom, generate};
use serde::{Deserialize, Serialize};

use super::{FleetFolder, log};
use crate::exit::Exit;
use crate::os;

const FOLDER: &str = "wishes";
const WISH: &str = ".wish";
const ANSWER: &str = ".answer";

/// What `--once` would have logged and ended with, had it measured by itself.
#[derive(Serialize, Deserialize)]
pub struct Answer {
    pub exit: Exit,
    pub lines: Vec<String>,
}

/// One wish for a run. Dropping it withdraws it.
pub struct Wish {
    folder: FleetFolder,
    id: String,
}

/// The daemon's side.
pub struct Wishes {
    folder: FleetFolder,
    /// Those whose file could not be removed, and that would otherwise be run for ever.
    stuck: BTreeSet<String>,
}

impl Wish {
    /// `None` if no daemon has ever taken wishes in this folder.
    pub fn make(folder: &FleetFolder) -> Result<Option<Self>> {
        if !folder.path(FOLDER).is_dir() {
            return Ok(None);
        }
        let id: [u8; 8] = generate(&SystemRandom::new())
            .map_err(|_| anyhow!("the system gave no random numbers"))?
            .expose();
        let id = hex::encode(id);
        folder.write_bytes(name(&id, WISH), b"")?;
        Ok(Some(Self { folder: folder.clone(), id }))
    }

    pub fn answer(&self) -> Result<Option<Answer>> {
        // The daemon answers before it removes the wish.
        let is_waiting = self.path(WISH).exists();
        match self.folder.read(&name(&self.id, ANSWER))? {
            None if is_waiting => Ok(None),
            None => Err(anyhow!("the running daemon left no answer. Its log says why")),
            answer => Ok(answer),
        }
    }

    fn path(&self, ending: &str) -> PathBuf {
        self.folder.path(name(&self.id, ending))
    }
}

impl Drop for Wish {
    fn drop(&mut self) {
        for ending in [WISH, ANSWER] {
            let _ = fs::remove_file(self.path(ending));
        }
    }
}

impl Wishes {
    pub fn open(folder: FleetFolder) -> Self {
        // A full disk must not stop the runs.
        if let Err(error) = os::create_private_dir(&folder.path(FOLDER)) {
            log(format!("`daemon --once` cannot reach this daemon: {error}"));
        }
        Self { folder, stuck: BTreeSet::new() }
    }

    pub fn waiting(&self) -> Vec<String> {
        let id = |file: fs::DirEntry| Some(file.file_name().to_str()?.strip_suffix(WISH)?.into());
        let files = fs::read_dir(self.folder.path(FOLDER)).into_iter().flatten().flatten();
        files.filter_map(id).filter(|id| !self.stuck.contains(id)).collect()
    }

    pub fn answer(&mut self, ids: Vec<String>, answer: &Answer) {
        for id in ids {
            let wish = self.folder.path(name(&id, WISH));
            if !wish.exists() {
                continue;
            }
            if let Err(error) = self.folder.write(&name(&id, ANSWER), answer) {
                log(format!("{error:#}"));
            }
            if fs::remove_file(&wish).is_err() && wish.exists() {
                self.stuck.insert(id);
            }
        }
    }
}

fn name(id: &str, ending: &str) -> String {
    format!("{FOLDER}/{id}{ending}")
}
