//! What is inside each timer.

pub mod fetch;
pub mod fs_baseline;
pub mod generate;
pub mod verify;
pub mod verify_report;
