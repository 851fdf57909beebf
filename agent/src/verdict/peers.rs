//! The nearest honest peers among the published machines. The service's twin is `method/peers.py`.

use std::collections::BTreeMap;

use super::machine::Machine;
use super::table::{Kin, Published, Step, TABLE};

pub struct Peers {
    pub kin: Kin,
    pub groups: Vec<&'static Published>,
    /// In ascending order, by series.
    pub times_ms: BTreeMap<&'static str, Vec<f64>>,
}

impl Peers {
    pub fn nearest(machine: &Machine) -> Option<Self> {
        let published = TABLE.published.iter();
        let family: Vec<_> =
            published.filter(|each| each.family == machine.platform.family).collect();
        TABLE.steps.iter().find_map(|step| Self::at(*step, machine, &family))
    }

    pub fn at(step: Step, machine: &Machine, groups: &[&'static Published]) -> Option<Self> {
        let own = machine.direct_times_ms();
        let is_shared = |series: &String| own.contains_key(series.as_str());
        let mut groups = groups.to_vec();
        groups.retain(|group| group.times_ms.keys().any(is_shared));

        let mut wanted_line = line(&machine.firmware);
        if let (Kin::Relatives, Some(own_line)) = (step.kin, wanted_line) {
            let lines = || groups.iter().filter_map(|group| line(&group.firmware));
            wanted_line = lines().filter(|&each| each <= own_line).max().or(lines().min());
        }
        groups.retain(|group| match step.kin {
            Kin::Firmware => {
                group.generation == machine.platform.id && group.firmware == machine.firmware
            }
            Kin::Generation => group.generation == machine.platform.id,
            Kin::Family | Kin::Relatives => {
                wanted_line.is_some() && line(&group.firmware) == wanted_line
            }
        });

        let mut times_ms = BTreeMap::<_, Vec<f64>>::new();
        for (series, times) in groups.iter().flat_map(|group| &group.times_ms) {
            if is_shared(series) {
                times_ms.entry(series.as_str()).or_default().extend(times);
            }
        }
        times_ms.values_mut().for_each(|times| times.sort_by(f64::total_cmp));
        // Few published runs have every series, so half the number will do for the others.
        times_ms.retain(|_, times| 2 * times.len() >= step.needed);
        Some(Self { kin: step.kin, groups, times_ms })
            .filter(|peers| peers.machines() >= step.needed)
    }

    pub fn machines(&self) -> usize {
        self.times_ms.values().map(Vec::len).max().unwrap_or_default()
    }
}

/// The firmware's first number, which makers change with the design.
pub fn line(firmware: &str) -> Option<u32> {
    firmware.split('.').next()?.parse().ok()
}
