//! `--once` beside a running daemon. That one measures, so the run is like the host's others.

use std::fs::File;
use std::ops::ControlFlow::{self, Break, Continue};
use std::thread;

use anyhow::{Context, Result};
use trustbench_measure::interrupt;

use super::routine::TICK;
use crate::exit::Exit;
use crate::fleet::wishes::Wish;
use crate::fleet::{FleetFolder, log};

/// Gives the running daemon's outcome, or else the folder's lock, to measure here.
pub fn relay(folder: &FleetFolder) -> Result<ControlFlow<Exit, File>> {
    if let Some(lock) = folder.try_lock()? {
        return Ok(Continue(lock));
    }
    let wish = Wish::make(folder)?.context(
        "another daemon is running, and is too old to measure on request. Restart it first",
    )?;
    log("waiting for the running daemon, which measures with its own flags");
    while !interrupt::requested() {
        // Asked first, because a daemon may answer and then end.
        let lock = folder.try_lock()?;
        if let Some(answer) = wish.answer()? {
            answer.lines.iter().for_each(log);
            return Ok(Break(answer.exit));
        }
        if let Some(lock) = lock {
            log("that daemon has ended, so this one measures");
            return Ok(Continue(lock));
        }
        thread::sleep(TICK);
    }
    Ok(Break(Exit::Interrupted))
}
