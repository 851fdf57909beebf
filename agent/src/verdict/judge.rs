//! Whether a machine is normal for its kind. The service's twin is `method/verdict.py`.

use serde::Serialize;

use super::machine::Machine;
use super::peers::Peers;
use super::table::{Kin, Step};
use crate::method::CONSTANTS;
use crate::statistics::percentile_of;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Typical,
    Faster,
    Slower,
    Unknown,
}

/// One series of a run beside its peers.
pub struct Operation {
    pub series: &'static str,
    pub own_ms: f64,
    pub peers_ms: f64,
    verdict: Verdict,
    weight: f64,
    is_far_slower: bool,
}

pub struct Finding {
    pub peers: Peers,
    pub verdict: Verdict,
    /// How many times as long as its peers the machine takes, on the whole.
    pub ratio: f64,
    /// False where the machine is slower only because some operations are far out.
    pub is_whole: bool,
    pub is_indicative: bool,
    /// Where only its firmware explains a slow machine: how it stands among the wider peers.
    pub wider: Option<Box<Finding>>,
    operations: Vec<Operation>,
}

impl Finding {
    pub fn of(machine: &Machine) -> Option<Self> {
        let finding = Self::among(Peers::nearest(machine)?, machine);
        if finding.verdict != Verdict::Slower {
            return Some(finding);
        }
        // A chip that is as fast as others on its firmware is not faulty. An update is the cure.
        let step = Step { kin: Kin::Firmware, needed: CONSTANTS.verdict.firmware_peers };
        let alike = Peers::at(step, machine, &finding.peers.groups);
        Some(match alike.map(|peers| Self::among(peers, machine)) {
            Some(narrow) if narrow.verdict == Verdict::Typical => {
                Self { wider: Some(Box::new(finding)), ..narrow }
            }
            _ => finding,
        })
    }

    /// The operation that gains or loses the most time, or else the best known one.
    pub fn example(&self) -> &Operation {
        let operations = self.operations.iter();
        let gap = |each: &Operation| (each.own_ms - each.peers_ms).abs();
        let example = match self.verdict {
            Verdict::Typical => operations.min_by_key(|each| landmark_order(each.series)),
            verdict => operations
                .filter(|each| each.verdict == verdict && (self.is_whole || each.is_far_slower))
                .min_by(|a, b| gap(b).total_cmp(&gap(a))),
        };
        example.expect("a verdict rests on some operation")
    }

    /// The operations vote, so one odd series among fifty decides nothing unless it is far out.
    fn among(peers: Peers, machine: &Machine) -> Self {
        let is_indicative =
            peers.kin == Kin::Relatives || machine.is_windows() || machine.is_passthrough;
        let band =
            if is_indicative { CONSTANTS.verdict.indicative_band } else { CONSTANTS.verdict.band };
        let own = machine.direct_times_ms();
        let judged = peers.times_ms.iter();
        let mut operations: Vec<_> = judged
            .map(|(series, times)| Operation::new(series, own[series], times, band))
            .collect();

        // No operation outweighs the next, so that none speaks for the whole machine.
        let mut weights: Vec<_> = operations.iter().map(|each| each.weight).collect();
        weights.sort_by(f64::total_cmp);
        let most = weights[weights.len().saturating_sub(2)];
        operations.iter_mut().for_each(|each| each.weight = each.weight.min(most));
        let half = operations.iter().map(|each| each.weight).sum::<f64>() / 2.0;
        let carries = |verdict| {
            let votes = operations.iter().filter(|each| each.verdict == verdict);
            votes.map(|each| each.weight).sum::<f64>() > half
        };
        let (verdict, is_whole) = match operations.iter().any(|each| each.is_far_slower) {
            _ if carries(Verdict::Slower) => (Verdict::Slower, true),
            true => (Verdict::Slower, false),
            false if carries(Verdict::Faster) => (Verdict::Faster, true),
            false => (Verdict::Typical, true),
        };
        let ratio = weighted_median(&operations, half);
        Self { peers, verdict, ratio, is_whole, is_indicative, wider: None, operations }
    }
}

impl Operation {
    /// Every published machine is hardware, so a driver polled for each of these times.
    fn new(series: &'static str, own_ms: f64, peers: &[f64], (low, high): (f64, f64)) -> Self {
        let [q1, median, q3] = [25.0, 50.0, 75.0].map(|percent| percentile_of(peers, percent));
        let gap = CONSTANTS.polling_gap_ms;
        let verdict = match own_ms {
            _ if own_ms > f64::max(median * high, q3 + gap) => Verdict::Slower,
            _ if own_ms < f64::min(median * low, q1 - gap) => Verdict::Faster,
            _ => Verdict::Typical,
        };
        let doubt = (q3 / q1).ln() + gap / median + CONSTANTS.verdict.least_doubt;
        let is_far_slower = peers.len() >= CONSTANTS.verdict.far_peers
            && own_ms > q3 * CONSTANTS.verdict.far_factor + gap;
        Self { series, own_ms, peers_ms: median, verdict, weight: doubt.powi(-2), is_far_slower }
    }

    pub fn ratio(&self) -> f64 {
        self.own_ms / self.peers_ms
    }
}

/// Sorts first the operations that people know best.
pub fn landmark_order(series: &str) -> (usize, &str) {
    let position = CONSTANTS.verdict.landmarks.iter().position(|each| each == series);
    (position.unwrap_or(CONSTANTS.verdict.landmarks.len()), series)
}

fn weighted_median(operations: &[Operation], half: f64) -> f64 {
    let mut ordered: Vec<_> = operations.iter().collect();
    ordered.sort_by(|a, b| a.ratio().total_cmp(&b.ratio()));
    let mut passed = 0.0;
    let middle = ordered.into_iter().find(|each| {
        passed += each.weight;
        passed >= half
    });
    middle.map_or(1.0, Operation::ratio)
}
