//! What Linux's resource manager adds to a command.
//!
//! It reloads every object that a connection holds before each command, and saves and flushes them
//! afterwards, whether or not the command uses them. So a command that needs no key pays the same
//! as one that does, and the cost can be timed apart from the work.

use std::collections::BTreeMap;
use std::time::Duration;

use tpm2_protocol::frame::TpmGetRandomCommand;
use trustbench_measure::{Budget, Measurement, Status, round_ns, sample};

use crate::claims::{ObjectClaim, Place, Proof};
use crate::{Tpm, TransportKind};

const PROBE: Budget = Budget { warmup: 0, samples: 15, time: Duration::from_millis(300) };

/// Their new object is saved but was never reloaded, and no probe pays that part alone.
const LOADING_METRICS: [&str; 2] = ["tpm.create-primary.ecc-p256", "tpm.load"];

pub(crate) struct Swapping {
    /// The probe's time with nothing loaded.
    unladen: Duration,
    /// By the key's Name, since a larger key takes longer to move.
    costs: BTreeMap<Vec<u8>, Duration>,
}

impl Swapping {
    /// For a connection that holds nothing yet. `None` where nothing is swapped: Windows evicts a
    /// key only when the TPM runs out of slots.
    pub fn of(tpm: &mut Tpm) -> Option<Self> {
        if tpm.route.kind != TransportKind::ResourceManager {
            return None;
        }
        Some(Self { unladen: probe(tpm)?, costs: BTreeMap::new() })
    }

    /// What each sample paid. The series must have just ended, so that its key is still loaded.
    pub fn cost_ns(&mut self, tpm: &mut Tpm, measured: &Measurement) -> Option<u64> {
        if measured.status != Status::Ok || LOADING_METRICS.contains(&&*measured.series.metric) {
            return None;
        }
        // A second object is one that was loaded to check the answer, after the timer.
        let (handle, name) = match tpm.claims.objects.first() {
            None => return Some(0),
            Some(ObjectClaim { place: Place::At(handle), proof: Proof::Name(name), .. }) => {
                (*handle, name.clone())
            }
            Some(_) => return None,
        };
        if !self.costs.contains_key(&name) {
            tpm.hold_only(Some(handle)).ok()?;
            self.costs.insert(name.clone(), probe(tpm)?.saturating_sub(self.unladen));
        }
        Some(round_ns(self.costs[&name]))
    }
}

/// The median time of a cheap command that needs no key.
fn probe(tpm: &mut Tpm) -> Option<Duration> {
    let command = TpmGetRandomCommand { handles: [], bytes_requested: 1.into() };
    let mut times = sample(PROBE, || tpm.link.send(&command).map(|reply| reply.elapsed)).durations;
    times.sort();
    times.get(times.len().saturating_sub(1) / 2).copied()
}

#[cfg(test)]
mod tests {
    use trustbench_measure::{Series, Step};
    use trustbench_tpm_testkit::{Proxy, Swtpm};

    use super::*;
    use crate::Config;
    use crate::operations::Bench;
    use crate::suite::measure;

    /// Long enough that a loaded machine does not blur one swap into two.
    const SWAP: Duration = Duration::from_millis(60);

    /// How many swaps each metric is said to pay.
    fn swaps<const N: usize>(kind: TransportKind, metrics: [&str; N]) -> [Option<f64>; N] {
        let (swtpm, state) = (Swtpm::start(), tempfile::tempdir().unwrap());
        let proxy = Proxy::start(swtpm.port());
        proxy.set_swap_cost(SWAP);
        let address = Some(proxy.address().parse().unwrap());
        let config = Config { address, state_dir: state.path().into(), quote_seed: Vec::new() };
        let mut tpm = Tpm::open(&config).unwrap();
        tpm.route.kind = kind;
        let mut bench = Bench::new(tpm, Vec::new());
        metrics.map(|metric| {
            let step = Step { series: Series::new(metric), budget: Budget { samples: 1, ..PROBE } };
            let cost = measure(&mut bench, &step).swap_ns?;
            Some((cost as f64 / SWAP.as_nanos() as f64).round())
        })
    }

    #[test]
    fn a_keyed_series_pays_one_swap_and_a_keyless_one_none() {
        let metrics = ["tpm.seal", "tpm.sign.ecdsa-p256", "tpm.hash.sha1", "tpm.load"];
        let paid = swaps(TransportKind::ResourceManager, metrics);
        assert_eq!(paid, [Some(1.0), Some(1.0), Some(0.0), None]);
    }

    #[test]
    fn no_other_transport_is_probed() {
        assert_eq!(swaps(TransportKind::Tbs, ["tpm.random"]), [None]);
    }
}
