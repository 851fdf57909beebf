use serde_json::json;
use tempfile::TempDir;

use super::*;

const CPU: &str = "processor\t: 0\nvendor_id\t: AuthenticAMD\ncpu family\t: 25\nmodel\t\t: 33\n\
    model name\t: AMD Ryzen 7 5800X\nstepping\t: 2\nmicrocode\t: 0xa20120a\nflags\t\t: fpu sse2\n\n";

fn root_with(files: &[(&str, &str)]) -> TempDir {
    let root = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = root.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, format!("{text}\n")).unwrap();
    }
    root
}

fn host_with(files: &[(&str, &str)]) -> Host {
    host(root_with(files).path(), Hypervisor::Unknowable)
}

#[test]
fn a_laptop_is_described_but_not_identified() {
    let host = host_with(&[
        ("proc/cpuinfo", &CPU.repeat(2)),
        ("proc/loadavg", "0.42 0.30 0.20 1/300 4000"),
        ("proc/sys/kernel/osrelease", "6.8.0-45-generic"),
        ("proc/sys/kernel/hostname", "secret"),
        ("sys/class/net/eth0/address", "secret"),
        ("sys/class/dmi/id/product_serial", "secret"),
        ("sys/class/dmi/id/product_uuid", "secret"),
        ("sys/class/dmi/id/board_serial", "secret"),
        ("sys/class/dmi/id/chassis_asset_tag", "secret"),
        ("sys/class/dmi/id/sys_vendor", "LENOVO"),
        ("sys/class/dmi/id/product_name", "   "),
        ("sys/class/dmi/id/bios_version", "R1M\x1b (1.20 ) "),
        ("sys/class/mei/mei0/fw_ver", "0:16.1.25.1865\n0:16.1.25.1865\n0:16.0.15.1735"),
        ("sys/bus/pci/drivers/ccp/0000:04:00.2/bootloader_version", "00.11.00.70"),
        ("sys/class/misc/hw_random/rng_current", "tpm-rng-0"),
        ("sys/class/power_supply/AC/online", "0"),
        ("sys/class/power_supply/BAT0/status", "Discharging"),
        ("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", "schedutil"),
        ("sys/devices/system/cpu/vulnerabilities/meltdown", "Not affected"),
    ]);
    let expected = json!({
        "guest": false, "os": "linux", "arch": env::consts::ARCH, "kernel": "6.8.0-45-generic",
        "cpu": {"vendor": "AuthenticAMD", "family": 25, "model": 33, "brand": "AMD Ryzen 7 5800X",
                "stepping": 2, "microcode": "0xa20120a", "threads": 2, "governor": "schedutil"},
        "board": {"vendor": "LENOVO", "bios_version": "R1M\u{fffd} (1.20 )"},
        "me_version": "16.1.25.1865", "psp_version": "00.11.00.70", "power": "battery",
        "load": 0.42, "mitigations": {"meltdown": "Not affected"}, "hwrng": "tpm-rng-0",
    });
    assert_eq!(serde_json::to_value(host).unwrap(), expected);
}

#[test]
fn an_empty_root_still_gives_the_required_facts() {
    let host = host_with(&[]);
    assert_eq!((host.cpu.vendor.as_str(), host.guest, host.power), ("unknown", false, None));
}

#[test]
fn a_guest_without_dmi_is_known_by_what_the_kernel_found() {
    let hypervisor = |file, text| host_with(&[(file, text)]).hypervisor;
    assert_eq!(hypervisor("sys/hypervisor/type", "xen").unwrap(), "xen");
    let board = "sys/firmware/devicetree/base/compatible";
    assert_eq!(hypervisor(board, "linux,dummy-virt\0").unwrap(), "qemu");
    assert_eq!(hypervisor(board, "raspberrypi,5-model-b\0brcm,bcm2712\0"), None);
    let node = "sys/firmware/devicetree/base/hypervisor/compatible";
    assert_eq!(hypervisor(node, "linux,kvm\0").unwrap(), "kvm");
    assert!(host_with(&[(node, "freebsd,bhyve\0")]).guest);
    assert_eq!(hypervisor("sys/firmware/devicetree/base/fw-cfg@9020000/reg", "").unwrap(), "qemu");
}

#[test]
fn the_firmware_may_flag_a_guest_that_it_does_not_name() {
    let is_guest = |length: char, flags: char| {
        let bios = format!("\0{length}{}{flags}", "\0".repeat(17));
        host_with(&[("sys/firmware/dmi/entries/0-0/raw", &bios)]).guest
    };
    assert!(is_guest('\x14', '\x1c'));
    assert!(!is_guest('\x14', '\x0c') && !is_guest('\x13', '\x1c'));
}

#[test]
fn xens_dom0_is_physical_unless_it_is_nested() {
    let under = |by_cpuid: &str, file| {
        let root = root_with(&[("sys/hypervisor/type", "xen"), file]);
        host(root.path(), Hypervisor::Present(Some(by_cpuid.into()))).hypervisor
    };
    let features = "sys/hypervisor/properties/features";
    assert_eq!(under("xen", (features, "000028f0")), None);
    assert_eq!(under("xen", ("proc/xen/capabilities", "control_d")), None);
    assert_eq!(under("kvm", (features, "000028f0")).unwrap(), "kvm");
    assert_eq!(under("xen", (features, "00002705")).unwrap(), "xen");
    assert_eq!(under("hyper-v", (features, "00002705")).unwrap(), "xen");
}

#[test]
fn an_arm_processor_is_numbered_by_its_midr() {
    let core = "processor\t: 0\nCPU implementer\t: 0x41\nCPU architecture: 8\n\
        CPU variant\t: 0x1\nCPU part\t: 0xd40\nCPU revision\t: 1\n\n";
    let host = host_with(&[
        ("proc/cpuinfo", &core.repeat(2)),
        ("sys/class/dmi/id/sys_vendor", "Amazon EC2"),
        ("sys/class/dmi/id/product_name", "c7g.large"),
    ]);
    let expected = json!({"vendor": "ARM", "family": 0x41, "model": 0xD40, "stepping": 1,
                          "brand": "AWS Graviton3 (Neoverse V1)", "threads": 2});
    assert_eq!(serde_json::to_value(host.cpu).unwrap(), expected);
    assert_eq!((host.guest, host.instance_type.unwrap().as_str()), (true, "c7g.large"));
}

#[test]
fn a_mouse_battery_does_not_put_a_desktop_on_battery() {
    let host = host_with(&[
        ("sys/class/power_supply/hidpp_battery_0/scope", "Device"),
        ("sys/class/power_supply/hidpp_battery_0/status", "Discharging"),
    ]);
    assert_eq!(host.power, None);
}

#[test]
fn powersave_counts_unless_its_hint_favours_speed() {
    let saves = |governor, hint| {
        let root = root_with(&[
            ("sys/devices/system/cpu/cpu0/cpufreq/scaling_governor", governor),
            ("sys/devices/system/cpu/cpu0/cpufreq/energy_performance_preference", hint),
        ]);
        saves_power(root.path())
    };
    assert!(saves("powersave", "") && saves("powersave", "balance_power"));
    assert!(!saves("powersave", "balance_performance") && !saves("schedutil", ""));
}

#[test]
fn waiting_for_a_disk_is_not_busy() {
    let times = |stat| cpu_times(root_with(&[("proc/stat", stat)]).path()).unwrap();
    let before = times("cpu  100 0 100 100 100 0 0 0 50 0");
    let after = times("cpu  120 0 105 150 125 0 0 0 70 0");
    assert_eq!(after.busy_since(before), Some(0.25));
    assert_eq!(before.busy_since(before), None);
}
