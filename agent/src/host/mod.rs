//! The facts about a host that move its results. None of them identifies it.

#[cfg(target_os = "linux")]
mod arm;
mod cpuid;
#[cfg(target_os = "linux")]
mod linux;
mod machine;
mod paravisor;
#[cfg(target_os = "linux")]
mod sysfs;
#[cfg(target_os = "linux")]
mod virtualisation;
mod warnings;
#[cfg(windows)]
mod windows;

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use paravisor::paravisor;
pub use warnings::warnings;

/// The load average lags by a minute, so it would still blame the build that made this program.
const BUSY_WINDOW: Duration = Duration::from_millis(200);

/// A host as it is before a run.
pub struct Survey {
    pub host: Host,
    /// The share of all processors' time that other programs use, from 0 to 1.
    pub busy: Option<f64>,
    /// Whether the frequency policy puts saving power before speed.
    pub saves_power: bool,
}

impl Survey {
    /// Takes a moment, to see how busy the processors are.
    pub fn take() -> Self {
        let hypervisor = cpuid::hypervisor(cpuid::query);
        #[cfg(target_os = "linux")]
        let mut survey = linux::survey(std::path::Path::new("/"), hypervisor);
        #[cfg(windows)]
        let mut survey = windows::survey(hypervisor);
        survey.host.paravisor = paravisor().map(str::to_owned);
        survey
    }
}

/// Clock ticks since boot, over all processors.
#[derive(Clone, Copy)]
struct CpuTimes {
    idle: u64,
    total: u64,
}

impl CpuTimes {
    fn watch(read: impl Fn() -> Option<Self>) -> Option<f64> {
        let before = read()?;
        thread::sleep(BUSY_WINDOW);
        read()?.busy_since(before)
    }

    fn busy_since(self, before: Self) -> Option<f64> {
        let total = self.total.checked_sub(before.total).filter(|&ticks| ticks > 0)?;
        Some(1.0 - self.idle.saturating_sub(before.idle).min(total) as f64 / total as f64)
    }
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Host {
    pub guest: bool,
    pub cpu: Cpu,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub arch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kernel: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hypervisor: Option<String>,
    /// In a confidential VM behind a paravisor, the hardware that isolates it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub paravisor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cloud: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instance_type: Option<String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub board: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub me_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub psp_version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub power: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub load: Option<f64>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub mitigations: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hwrng: Option<String>,
    /// Whether Windows' virtualization-based security is running.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vbs: Option<bool>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Cpu {
    pub vendor: String,
    pub family: u32,
    pub model: u32,
    pub brand: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stepping: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub microcode: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub governor: Option<String>,
}
