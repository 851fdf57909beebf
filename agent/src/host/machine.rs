//! Which board this is, and whether it is virtual, from firmware strings and CPUID alone. No
//! cloud's metadata service is ever asked.

use std::collections::BTreeMap;

use super::Host;
use super::cpuid::Hypervisor;

/// The same in every Azure machine.
const AZURE_ASSET_TAG: &str = "7783-7084-3265-9085-8269-3286-77";

/// The DMI strings that describe a model. Their neighbours identify one machine.
const BOARD_STRINGS: [(&str, &str); 6] = [
    ("vendor", "sys_vendor"),
    ("product", "product_name"),
    ("name", "board_name"),
    ("bios_vendor", "bios_vendor"),
    ("bios_version", "bios_version"),
    ("bios_date", "bios_date"),
];

/// A name, the board fact that gives it away, and the text in that fact.
type Mark = (&'static str, &'static str, &'static str);

const CLOUDS: [Mark; 3] = [
    ("aws", "vendor", "Amazon EC2"),
    ("aws", "bios_version", "amazon"),
    ("google", "product", "Google Compute Engine"),
];

/// The strings in which a virtual board may name its hypervisor, the most telling first.
const MAKER_STRINGS: [&str; 5] =
    ["product_name", "sys_vendor", "board_vendor", "bios_vendor", "product_version"];

/// Boards that exist only in software: the hypervisor, and how one of those strings starts.
/// Unlike systemd's list it lacks Oracle Corporation, which also makes physical servers.
const VIRTUAL_BOARDS: [(&str, &str); 15] = [
    ("apple", "Apple Virtualization"),
    ("bhyve", "BHYVE"),
    ("bochs", "Bochs"),
    ("hyper-v", "Hyper-V"),
    ("hyper-v", "Virtual Machine"),
    ("kvm", "KVM"),
    ("kvm", "KubeVirt"),
    ("kvm", "OpenStack"),
    ("parallels", "Parallels"),
    ("qemu", "QEMU"),
    ("virtualbox", "VirtualBox"),
    ("virtualbox", "innotek GmbH"),
    ("vmware", "VMW"),
    ("vmware", "VMware"),
    ("xen", "Xen"),
];

pub struct Dmi {
    board: BTreeMap<String, String>,
    is_azure: bool,
    virtual_board: Option<&'static str>,
}

impl Dmi {
    /// `string` takes the names of the files in Linux's /sys/class/dmi/id.
    pub fn read(string: impl Fn(&str) -> Option<String>) -> Self {
        let facts = BOARD_STRINGS.iter();
        let hypervisor_in = |text: String| {
            VIRTUAL_BOARDS.iter().find(|(_, start)| text.starts_with(start)).map(|(name, _)| *name)
        };
        Self {
            virtual_board: MAKER_STRINGS.iter().find_map(|name| hypervisor_in(string(name)?)),
            board: facts.filter_map(|(fact, name)| Some(((*fact).into(), string(name)?))).collect(),
            is_azure: string("chassis_asset_tag").is_some_and(|tag| tag == AZURE_ASSET_TAG),
        }
    }

    /// A host with its board, hypervisor, cloud and instance type filled in.
    pub fn host(self, hypervisor: Hypervisor) -> Host {
        let cloud = if self.is_azure { Some("azure") } else { self.first_of(&CLOUDS) };
        // Only EC2 names the type here, as in `m6i.large`.
        let product = self.board.get("product");
        let instance_type = product.filter(|name| cloud == Some("aws") && name.contains('.'));
        // EC2 and Google give their physical machines the same strings as their guests.
        let is_metal = instance_type.is_some_and(|name| name.contains(".metal"))
            || cloud == Some("google") && hypervisor == Hypervisor::Absent;
        let rented = matches!(cloud, Some("aws" | "google")).then_some("kvm");
        let by_board = self.virtual_board.or(rented);

        let (is_present, by_cpuid) = match &hypervisor {
            Hypervisor::Present(name) => (true, name.as_deref()),
            _ => (false, None),
        };
        let name = match (by_board, by_cpuid) {
            // QEMU's board is the same whether QEMU emulates the processor or KVM runs it.
            (Some("qemu" | "bochs"), Some("kvm" | "qemu")) => by_cpuid,
            // The board knows better: hypervisors borrow each other's CPUID interface.
            _ => by_board.or(by_cpuid),
        };
        let guest = !is_metal && (is_present || name.is_some());
        Host {
            guest,
            hypervisor: name.filter(|_| guest).map(str::to_owned),
            cloud: cloud.map(str::to_owned),
            instance_type: instance_type.cloned(),
            board: self.board,
            ..Host::default()
        }
    }

    fn first_of(&self, marks: &[Mark]) -> Option<&'static str> {
        let has = |fact: &str, text| self.board.get(fact).is_some_and(|value| value.contains(text));
        marks.iter().find(|(_, fact, text)| has(fact, text)).map(|(name, ..)| *name)
    }
}

#[cfg(test)]
mod tests {
    use super::Hypervisor::{Absent, Present, RootPartition, Unknowable};
    use super::*;

    /// `strings` is the vendor, product, BIOS version and asset tag, between bars.
    fn place(strings: &str, hypervisor: Hypervisor) -> String {
        let names = ["sys_vendor", "product_name", "bios_version", "chassis_asset_tag"];
        let strings: BTreeMap<_, _> = names.into_iter().zip(strings.split('|')).collect();
        let host = Dmi::read(|name| Some((*strings.get(name)?).to_owned())).host(hypervisor);
        let kind = if host.guest { "guest" } else { "physical" }.to_owned();
        let parts = [Some(kind), host.hypervisor, host.cloud, host.instance_type];
        parts.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    fn under(name: &str) -> Hypervisor {
        Present(Some(name.to_owned()))
    }

    const HYPER_V: &str = "Microsoft Corporation|Virtual Machine";
    const QEMU: &str = "QEMU|Standard PC (Q35 + ICH9, 2009)";
    const GOOGLE: &str = "Google|Google Compute Engine";

    #[test]
    fn hypervisors_are_told_apart() {
        assert_eq!(place(HYPER_V, under("hyper-v")), "guest hyper-v");
        assert_eq!(place(QEMU, under("kvm")), "guest kvm");
        assert_eq!(place(QEMU, under("qemu")), "guest qemu");
        assert_eq!(place("VMware, Inc.|VMware20,1", under("vmware")), "guest vmware");
        assert_eq!(place("innotek GmbH|VirtualBox", under("kvm")), "guest virtualbox");
        assert_eq!(place("", under("kvm")), "guest kvm");
        assert_eq!(place("", Present(None)), "guest");
    }

    #[test]
    fn clouds_are_told_apart() {
        let azure = format!("{HYPER_V}|Hyper-V UEFI Release v4.1|{AZURE_ASSET_TAG}");
        assert_eq!(place(&azure, under("hyper-v")), "guest hyper-v azure");
        assert_eq!(place(GOOGLE, under("kvm")), "guest kvm google");
        assert_eq!(place("Amazon EC2|m6i.large", under("hyper-v")), "guest kvm aws m6i.large");
        assert_eq!(place("Xen|HVM domU|4.11.amazon", under("xen")), "guest xen aws");
    }

    #[test]
    fn the_board_gives_away_a_guest_that_cpuid_does_not() {
        assert_eq!(place(QEMU, Absent), "guest qemu");
        assert_eq!(place("VMware, Inc.|VMware7,1", RootPartition), "guest vmware");
        assert_eq!(place(HYPER_V, Unknowable), "guest hyper-v");
        assert_eq!(place(GOOGLE, Unknowable), "guest kvm google");
        assert_eq!(place("Amazon EC2|c7g.large", Unknowable), "guest kvm aws c7g.large");
    }

    #[test]
    fn any_makers_string_may_name_the_hypervisor() {
        for (string, text, hypervisor) in [
            ("sys_vendor", "KubeVirt", "kvm"),
            ("product_name", "BHYVE", "bhyve"),
            ("bios_vendor", "BHYVE", "bhyve"),
            ("bios_vendor", "Bochs", "bochs"),
            ("board_vendor", "VMware, Inc.", "vmware"),
            ("product_version", "Hyper-V UEFI Release v4.1", "hyper-v"),
        ] {
            let host = Dmi::read(|name| (name == string).then(|| text.into())).host(Unknowable);
            assert_eq!((host.guest, host.hypervisor.as_deref()), (true, Some(hypervisor)));
        }
    }

    #[test]
    fn physical_machines_are_not_guests() {
        assert_eq!(place("ASUS|System Product Name", RootPartition), "physical");
        assert_eq!(place("Microsoft Corporation|Surface Laptop 5", RootPartition), "physical");
        assert_eq!(place("Oracle Corporation|ORACLE SERVER X9-2", Absent), "physical");
        assert_eq!(place("Google|Pixelbook 1.0", Absent), "physical");
        assert_eq!(place(GOOGLE, Absent), "physical google");
        assert_eq!(place("Amazon EC2|c7g.metal", Unknowable), "physical aws c7g.metal");
        assert_eq!(place("Amazon EC2|m7i.metal-24xl", Absent), "physical aws m7i.metal-24xl");
    }
}
