//! Results, comparisons and findings as text for people and for programs.

pub mod comparison;
pub mod disclosure;
pub mod doctor;
mod export;
mod layout;
pub mod run;
pub mod trust;
pub mod units;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
}
