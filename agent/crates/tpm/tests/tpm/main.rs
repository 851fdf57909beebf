//! The suite and the connection, against swtpm behind the test proxy.

mod address;
mod chips;
mod diagnostic;
mod faults;
mod keys;
mod metrics;
mod recovery;
mod rig;
mod safety;
mod simulators;
