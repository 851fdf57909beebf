//! For tests only: a private swtpm, and a proxy that delays, breaks and records commands.
//!
//! Commands are built and parsed here without the agent's code, so that the two check each other.
//! Everything listens and connects on loopback. Helpers panic on failure, as a test would.

mod chip;
mod client;
mod command;
mod delays;
mod fault;
mod proxy;
mod swtpm;

pub use chip::Chip;
pub use client::Client;
pub use command::{Command, Exchange, KeyType, Selector, rc};
pub use delays::Delays;
pub use fault::{Fault, Injection};
pub use proxy::Proxy;
pub use swtpm::Swtpm;
