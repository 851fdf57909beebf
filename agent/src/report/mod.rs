//! Results, comparisons and findings as text for people and for programs.

pub mod comparison;
pub mod disclosure;
pub mod doctor;
mod export;
mod layout;
pub mod run;
mod stalls;
pub mod trust;
pub mod units;
pub mod watch;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}
