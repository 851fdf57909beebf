use std::path::Path;
use std::time::Duration;

use tempfile::TempDir;
use trustbench_measure::{Budget, Collected, Measurement, Profile, Status, Step, Suite};
use trustbench_tpm::{Config, Tpm, TpmSuite};
use trustbench_tpm_testkit::{Chip, Command, Exchange, Proxy, Swtpm};

pub const RSA_CERTIFICATE: u32 = 0x01C0_0002;
pub const ECC_CERTIFICATE: u32 = 0x01C0_000A;
pub const SAMPLES: usize = 3;
pub const SEED: [u8; 48] = [7; 48];

pub struct Rig {
    pub proxy: Proxy,
    pub state: TempDir,
    _swtpm: Swtpm,
}

impl Rig {
    pub fn new() -> Self {
        Self::around(Swtpm::start())
    }

    /// `description` is JSON, as the proxy's `--chip` takes it.
    pub fn imitating(description: &str) -> Self {
        let chip: Chip = description.parse().unwrap();
        let rig = Self::around(Swtpm::imitating(&chip));
        rig.proxy.imitate(chip.without_times());
        rig
    }

    pub fn around(swtpm: Swtpm) -> Self {
        Self { proxy: Proxy::start(swtpm.port()), state: TempDir::new().unwrap(), _swtpm: swtpm }
    }

    pub fn config(&self) -> Config {
        config(&self.proxy.address(), self.state.path())
    }

    pub fn suite(&self) -> TpmSuite {
        TpmSuite::new(self.config())
    }

    pub fn open(&self) -> Tpm {
        Tpm::open(&self.config()).unwrap()
    }

    /// Runs the metrics that start with any of `prefixes`.
    pub fn run(&self, prefixes: &[&str]) -> Collected {
        run(self.suite(), Profile::Full, prefixes)
    }

    pub fn run_one(&self, metric: &str) -> Measurement {
        self.run(&[metric]).measurements.remove(0)
    }

    pub fn run_quick(&self) -> Collected {
        run(self.suite(), Profile::Quick, &["tpm."])
    }

    pub fn sent(&self, command: Command) -> Vec<Exchange> {
        self.proxy.take_log().into_iter().filter(|sent| sent.command == command).collect()
    }

    pub fn journals(&self) -> usize {
        self.state.path().join("tpm-journal").read_dir().map_or(0, Iterator::count)
    }

    #[track_caller]
    pub fn assert_clean(&self) {
        self.proxy.clear_faults();
        let mut tpm = self.proxy.client();
        assert_eq!(tpm.loaded_handles(), [0_u32; 0], "handles are left");
        assert_eq!(tpm.pcr_in_all_banks(16).iter().max(), Some(&0), "PCR 16 was not reset");
        assert_eq!(self.journals(), 0, "a journal is left");
    }
}

pub fn config(address: &str, state: &Path) -> Config {
    Config {
        address: Some(address.parse().unwrap()),
        state_dir: state.into(),
        quote_seed: SEED.into(),
    }
}

/// Runs a fixed number of samples with no warm-up, however loaded the machine is.
pub fn run(mut suite: TpmSuite, profile: Profile, prefixes: &[&str]) -> Collected {
    let budget = Budget { warmup: 0, samples: SAMPLES as u32, time: Duration::from_secs(600) };
    let mut steps: Vec<Step> = suite.plan(profile);
    steps.retain(|step| prefixes.iter().any(|prefix| step.series.metric.starts_with(prefix)));
    steps.iter_mut().for_each(|step| step.budget = budget);
    let mut collected = Collected::default();
    suite.run(&steps, &mut collected);
    assert_eq!(collected.measurements.len(), steps.len());
    collected
}

pub fn not_ok(run: &Collected) -> Vec<&str> {
    let others = run.measurements.iter().filter(|measurement| measurement.status != Status::Ok);
    others.map(|measurement| measurement.series.metric.as_str()).collect()
}

pub fn warning_codes(run: &Collected) -> Vec<&str> {
    run.warnings.iter().map(|warning| warning.code.as_str()).collect()
}

#[track_caller]
pub fn assert_explained(measurement: &Measurement, status: Status, words: &str) {
    let is_explained = measurement.reason.as_ref().is_some_and(|reason| reason.contains(words));
    assert!(measurement.status == status && is_explained, "{measurement:?}");
}
