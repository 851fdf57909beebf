//! A host as a member of a fleet: its enrolment, its schedule and the runs that await delivery.

pub mod delivery;
pub mod enrolment;
mod folder;
pub mod latest;
pub mod request;
pub mod schedule;
pub mod secret;
pub mod spool;
pub mod versions;
pub mod wishes;

use std::cell::RefCell;
use std::time::Duration;

use ring::rand::{SystemRandom, generate};

pub use folder::FleetFolder;

use crate::terminal::{inert, say};

thread_local! {
    static TRANSCRIPT: RefCell<Option<Vec<String>>> = const { RefCell::new(None) };
}

/// One event a line, and no time: a service manager adds that.
pub fn log(event: impl AsRef<str>) {
    say(inert(event.as_ref()));
    TRANSCRIPT.with_borrow_mut(|lines| {
        if let Some(lines) = lines {
            lines.push(event.as_ref().to_owned());
        }
    });
}

/// Also returns what `work` logged.
pub fn transcribed<T>(work: impl FnOnce() -> T) -> (T, Vec<String>) {
    TRANSCRIPT.set(Some(Vec::new()));
    (work(), TRANSCRIPT.take().unwrap_or_default())
}

/// A random time between two shares of `span`, which keeps a fleet's hosts out of step.
fn jittered(span: Duration, least: f64, most: f64) -> Duration {
    let random = generate(&SystemRandom::new()).map(|bytes| u32::from_le_bytes(bytes.expose()));
    let share = random.map_or(0.5, |number| f64::from(number) / f64::from(u32::MAX));
    span.mul_f64(least + (most - least) * share)
}
