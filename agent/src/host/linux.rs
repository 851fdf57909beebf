//! Host facts from /proc and /sys.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::arm::Midr;
use super::cpuid::Hypervisor;
use super::machine::Dmi;
use super::sysfs::{entries, line};
use super::virtualisation::as_the_kernel_sees_it;
use super::{Cpu, CpuTimes, Host, Survey};
use crate::terminal::inert;

pub fn survey(root: &Path, hypervisor: Hypervisor) -> Survey {
    Survey {
        busy: CpuTimes::watch(|| cpu_times(root)),
        saves_power: saves_power(root),
        host: host(root, hypervisor),
    }
}

fn host(root: &Path, hypervisor: Hypervisor) -> Host {
    let hypervisor = as_the_kernel_sees_it(root, hypervisor);
    let machine = Dmi::read(|file| line(root.join("sys/class/dmi/id").join(file))).host(hypervisor);
    Host {
        cpu: cpu(root, machine.cloud.as_deref()),
        os: Some(env::consts::OS.to_owned()),
        arch: Some(env::consts::ARCH.to_owned()),
        kernel: line(root.join("proc/sys/kernel/osrelease")),
        // The first line is the running code, as `platform:version`.
        me_version: first_line_among(root.join("sys/class/mei"), "fw_ver")
            .and_then(|line| Some(line.split_once(':')?.1.to_owned())),
        psp_version: first_line_among(root.join("sys/bus/pci/drivers/ccp"), "bootloader_version"),
        power: power(root).map(str::to_owned),
        load: line(root.join("proc/loadavg")).and_then(|line| line.split(' ').next()?.parse().ok()),
        mitigations: mitigations(root),
        hwrng: line(root.join("sys/class/misc/hw_random/rng_current"))
            .filter(|name| name != "none"),
        ..machine
    }
}

/// Describes the first processor, which is also the one that the TLS suite starts on.
fn cpu(root: &Path, cloud: Option<&str>) -> Cpu {
    let cpuinfo = &fs::read_to_string(root.join("proc/cpuinfo")).unwrap_or_default();
    let text = |name| cpuinfo_values(cpuinfo, name).next().map(inert);
    let number = |name| text(name)?.parse().ok();
    let unknown = || "unknown".to_owned();
    let hex = |name| u32::from_str_radix(text(name)?.strip_prefix("0x")?, 16).ok();
    let cpu = Cpu {
        vendor: text("vendor_id").unwrap_or_else(unknown),
        family: number("cpu family").unwrap_or(0),
        model: number("model").unwrap_or(0),
        brand: text("model name").unwrap_or_else(unknown),
        stepping: number("stepping"),
        microcode: text("microcode"),
        threads: Some(cpuinfo_values(cpuinfo, "processor").count()).filter(|&count| count > 0),
        governor: cpufreq(root, "scaling_governor"),
    };
    let Some((implementer, part)) = hex("CPU implementer").zip(hex("CPU part")) else { return cpu };
    let midr = Midr { implementer, part };
    Cpu {
        vendor: midr.vendor(),
        family: implementer,
        model: part,
        brand: midr.brand(cloud, line(root.join("sys/devices/soc0/soc_id")).as_deref()),
        stepping: number("CPU revision"),
        ..cpu
    }
}

fn cpuinfo_values<'a>(cpuinfo: &'a str, name: &'a str) -> impl Iterator<Item = &'a str> {
    let pairs = cpuinfo.lines().filter_map(|line| line.split_once(':'));
    pairs.filter(move |(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}

fn power(root: &Path) -> Option<&'static str> {
    let is = |supply: &Path, file, value| line(supply.join(file)).is_some_and(|text| text == value);
    let mut supplies = entries(root.join("sys/class/power_supply"));
    // A wireless mouse has a battery too.
    supplies.retain(|supply| !is(supply, "scope", "Device"));
    let is_plugged_in = supplies.iter().any(|s| !is(s, "type", "Battery") && is(s, "online", "1"));
    let is_draining = supplies.iter().any(|supply| is(supply, "status", "Discharging"));
    (!supplies.is_empty()).then_some(if is_draining && !is_plugged_in {
        "battery"
    } else {
        "mains"
    })
}

fn mitigations(root: &Path) -> BTreeMap<String, String> {
    entries(root.join("sys/devices/system/cpu/vulnerabilities"))
        .iter()
        .filter_map(|file| Some((file.file_name()?.to_str()?.to_owned(), line(file)?)))
        .collect()
}

/// Intel's and AMD's own drivers call their ordinary policy `powersave`, and a hint sets its bias.
fn saves_power(root: &Path) -> bool {
    let favours_speed = cpufreq(root, "energy_performance_preference")
        .is_some_and(|hint| hint.ends_with("performance"));
    let governor = cpufreq(root, "scaling_governor");
    matches!(governor.as_deref(), Some("powersave" | "conservative")) && !favours_speed
}

fn cpufreq(root: &Path, file: &str) -> Option<String> {
    line(root.join("sys/devices/system/cpu/cpu0/cpufreq").join(file))
}

fn cpu_times(root: &Path) -> Option<CpuTimes> {
    let line = line(root.join("proc/stat"))?;
    // Guest time follows these eight, and is counted in the first two already.
    let ticks: Vec<u64> = line.split_whitespace().skip(1).take(8).flat_map(str::parse).collect();
    Some(CpuTimes { idle: ticks.get(3)? + ticks.get(4)?, total: ticks.iter().sum() })
}

fn first_line_among(devices: PathBuf, file: &str) -> Option<String> {
    entries(devices).iter().find_map(|device| line(device.join(file)))
}

#[cfg(test)]
#[path = "linux_tests.rs"]
mod tests;
