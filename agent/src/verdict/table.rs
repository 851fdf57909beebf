//! The references, naming rules and advisories that the service generates for offline use.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    serde_json::from_str(include_str!("table.json")).expect("the compiled-in table is valid")
});

#[derive(Deserialize)]
pub struct Table {
    /// The day on which its content last changed.
    pub dated: String,
    pub makers: Vec<Maker>,
    pub processors: Vec<Processors>,
    pub engines: Vec<Engine>,
    pub advisories: Vec<Advisory>,
    /// Fewer peers than this are too few to be sure.
    pub enough_machines: usize,
    pub steps: Vec<Step>,
    pub chips: BTreeMap<String, ChipRange>,
    pub updates: Vec<Update>,
    pub published: Vec<Published>,
}

#[derive(Deserialize)]
pub struct Maker {
    pub ids: Vec<String>,
    pub models: Vec<Model>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Model {
    pub id: String,
    pub name: String,
    pub class: String,
    pub family: String,
    pub vendor_string: Vec<String>,
    pub firmware: Vec<String>,
    pub guest: Option<String>,
    pub split_by: Option<String>,
}

#[derive(Deserialize)]
pub struct Processors {
    pub name: String,
    pub reported_as: Vec<String>,
    pub generations: Vec<Generation>,
}

#[derive(Deserialize)]
pub struct Generation {
    pub id: String,
    pub name: String,
    pub family: u32,
    /// The first and last of each span.
    pub models: Vec<(u32, u32)>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Engine {
    pub id: String,
    pub name: String,
    pub me: Vec<String>,
    pub ptt: Vec<String>,
    pub not_on: Vec<String>,
    pub ptt_is_shared: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Advisory {
    pub id: String,
    pub manufacturer: String,
    pub title: String,
    pub source_url: String,
    pub judged_by: Option<String>,
    pub affected: Vec<Branch>,
    pub uncertain: Vec<String>,
}

#[derive(Deserialize)]
pub struct Branch {
    pub versions: Vec<String>,
    pub fixed: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
pub struct Step {
    pub kin: Kin,
    pub needed: usize,
}

/// How closely the peers are related to the machine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kin {
    Firmware,
    Generation,
    Family,
    Relatives,
}

/// The fastest and the slowest hardware platform for one series.
#[derive(Deserialize)]
pub struct ChipRange {
    pub fastest: String,
    pub least_ms: f64,
    pub slowest: String,
    pub most_ms: f64,
}

/// The service's firmware advice for a measured version.
#[derive(Deserialize)]
pub struct Update {
    pub generation: String,
    pub firmware: String,
    pub target: String,
    pub speed: String,
}

/// Machines on one firmware that ran Linux and used the TPM's device directly.
#[derive(Deserialize)]
pub struct Published {
    pub family: String,
    pub generation: String,
    pub firmware: String,
    /// By series, one time for each machine.
    pub times_ms: BTreeMap<String, Vec<f64>>,
}
