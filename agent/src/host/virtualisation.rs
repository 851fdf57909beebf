//! What Linux knows of a hypervisor that CPUID and the DMI strings do not tell.

use std::fs;
use std::path::Path;

use super::cpuid::Hypervisor::{self, Present, RootPartition};
use super::sysfs::{entries, line};

/// XENFEAT_dom0, which marks the domain that owns the hardware.
const XEN_HARDWARE_DOMAIN: u64 = 1 << 11;

/// Where the SMBIOS structure for the BIOS has its second extension byte (DMTF DSP0134).
const BIOS_EXTENSION_BYTE: usize = 0x13;
const DESCRIBES_A_VIRTUAL_MACHINE: u8 = 1 << 4;

pub fn as_the_kernel_sees_it(root: &Path, by_cpuid: Hypervisor) -> Hypervisor {
    let named = |name: &str| Present(Some(name.to_owned()));
    let by_sysfs = line(root.join("sys/hypervisor/type"));
    let is_xen = by_sysfs.as_deref() == Some("xen") || root.join("proc/xen").exists();
    match by_cpuid {
        // A paravirtual domain sees the CPUID of whatever is beneath Xen.
        _ if is_xen && !is_dom0(root) => named("xen"),
        Present(Some(ref name)) if name != "xen" || !is_xen => by_cpuid,
        _ if is_xen => RootPartition,
        _ => match by_sysfs.as_deref() {
            Some(name) => named(name),
            None => by_device_tree(root).or_else(|| by_smbios_flag(root)).unwrap_or(by_cpuid),
        },
    }
}

fn is_dom0(root: &Path) -> bool {
    let features = line(root.join("sys/hypervisor/properties/features"));
    match features.and_then(|hex| u64::from_str_radix(&hex, 16).ok()) {
        Some(features) => features & XEN_HARDWARE_DOMAIN != 0,
        None => line(root.join("proc/xen/capabilities")).is_some_and(|c| c.contains("control_d")),
    }
}

fn by_device_tree(root: &Path) -> Option<Hypervisor> {
    let tree = root.join("sys/firmware/devicetree/base");
    if let Some(node) = line(tree.join("hypervisor/compatible")) {
        let name = ["kvm", "xen", "vmware"].into_iter().find(|name| node.contains(name));
        return Some(Present(name.map(str::to_owned)));
    }
    let is_qemus_board =
        line(tree.join("compatible")).is_some_and(|board| board.starts_with("linux,dummy-virt"));
    let is_qemus_device = |node: &Path| {
        node.file_name().is_some_and(|name| name.to_string_lossy().contains("fw-cfg"))
    };
    let is_qemu = is_qemus_board || entries(tree).iter().any(|node| is_qemus_device(node));
    is_qemu.then(|| Present(Some("qemu".to_owned())))
}

/// Only root may read it.
fn by_smbios_flag(root: &Path) -> Option<Hypervisor> {
    let bios = fs::read(root.join("sys/firmware/dmi/entries/0-0/raw")).ok()?;
    let flags = bios.get(..usize::from(*bios.get(1)?))?.get(BIOS_EXTENSION_BYTE)?;
    (flags & DESCRIBES_A_VIRTUAL_MACHINE != 0).then_some(Present(None))
}
