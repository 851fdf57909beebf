//! Results, comparisons and findings as text for people and for programs.

mod columns;
pub mod comparison;
pub mod disclosure;
pub mod doctor;
mod document;
mod export;
mod layout;
mod paper;
pub mod plan;
pub mod run;
pub mod runs;
mod stalls;
pub mod trust;
pub mod verdict;
pub mod watch;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Table,
    Json,
    Csv,
    Markdown,
    Latex,
}

impl Format {
    /// Whether it has room for sentences, which otherwise go to standard error.
    pub fn is_for_people(self) -> bool {
        matches!(self, Self::Table | Self::Markdown)
    }
}
