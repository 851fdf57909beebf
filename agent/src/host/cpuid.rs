//! What an x86-64 processor says of itself and of its hypervisor, on any operating system.

/// EAX, EBX, ECX and EDX.
type Registers = [u32; 4];

const HYPERVISOR_LEAF: u32 = 0x4000_0000;
/// Where KVM and Xen put their own name when they imitate Hyper-V for a Windows guest.
const SECOND_HYPERVISOR_LEAF: u32 = 0x4000_0100;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Hypervisor {
    /// This architecture has no CPUID.
    Unknowable,
    Absent,
    /// A hypervisor runs beneath the system that owns the machine: Hyper-V beneath Windows, for its
    /// guests or for VBS, or Xen beneath dom0. The machine may be physical, or virtual in its turn.
    RootPartition,
    /// With its name, if it gives one.
    Present(Option<String>),
}

#[cfg(target_arch = "x86_64")]
pub fn query(leaf: u32) -> Option<Registers> {
    // Older compilers call the instruction unsafe.
    #[allow(unused_unsafe)]
    // SAFETY: every x86-64 processor has CPUID.
    let answer = unsafe { std::arch::x86_64::__cpuid(leaf) };
    Some([answer.eax, answer.ebx, answer.ecx, answer.edx])
}

#[cfg(not(target_arch = "x86_64"))]
pub fn query(_: u32) -> Option<Registers> {
    None
}

pub fn hypervisor(query: impl Fn(u32) -> Option<Registers>) -> Hypervisor {
    let Some([_, _, features, _]) = query(1) else { return Hypervisor::Unknowable };
    if features >> 31 == 0 {
        return Hypervisor::Absent;
    }
    let leaf = |number| query(number).unwrap_or_default();
    let signature = text(&leaf(HYPERVISOR_LEAF)[1..]).replace(' ', "");
    let Some(mut name) = known_name(&signature) else {
        return Hypervisor::Present(Some(signature.to_lowercase()).filter(|name| !name.is_empty()));
    };
    if name == "hyper-v" {
        // Hypervisor Top-Level Functional Specification, "Feature and Interface Discovery".
        let may_create_partitions = leaf(HYPERVISOR_LEAF + 3)[1] & 1 != 0;
        let is_nested = leaf(HYPERVISOR_LEAF + 4)[0] & 1 << 12 != 0;
        if may_create_partitions && !is_nested {
            return Hypervisor::RootPartition;
        }
        name = known_name(&text(&leaf(SECOND_HYPERVISOR_LEAF)[1..])).unwrap_or(name);
    }
    Hypervisor::Present(Some(name.to_owned()))
}

/// Numbered as Linux numbers it, so that a processor is one platform under both systems.
#[cfg(any(windows, test))]
pub fn cpu(query: impl Fn(u32) -> Option<Registers>) -> super::Cpu {
    let leaf = |number| query(number).unwrap_or_default();
    let or_unknown = |text: String| if text.is_empty() { "unknown".to_owned() } else { text };
    let [_, ebx, ecx, edx] = leaf(0);
    let field = |shift: u32, mask: u32| leaf(1)[0] >> shift & mask;
    let family = field(8, 0xF) + if field(8, 0xF) == 0xF { field(20, 0xFF) } else { 0 };
    super::Cpu {
        vendor: or_unknown(text(&[ebx, edx, ecx])),
        family,
        model: field(4, 0xF) + if family >= 6 { field(16, 0xF) << 4 } else { 0 },
        brand: or_unknown(text(&[0x8000_0002, 0x8000_0003, 0x8000_0004].map(leaf).concat())),
        stepping: Some(field(0, 0xF)),
        ..Default::default()
    }
}

fn known_name(signature: &str) -> Option<&'static str> {
    Some(match signature {
        "KVMKVMKVM" | "LinuxKVMHv" => "kvm",
        "TCGTCGTCGTCG" => "qemu",
        "MicrosoftHv" => "hyper-v",
        "VMwareVMware" => "vmware",
        "XenVMMXenVMM" => "xen",
        "VBoxVBoxVBox" => "virtualbox",
        "bhyvebhyve" => "bhyve",
        "QNXQVMBSQG" => "qnx",
        "ACRNACRNACRN" => "acrn",
        "SRESRESRESRE" => "sre",
        "AppleVZ" => "apple",
        _ => return None,
    })
}

fn text(words: &[u32]) -> String {
    let bytes = words.iter().flat_map(|word| word.to_le_bytes());
    let text: String = bytes.filter(|byte| (b' '..=b'~').contains(byte)).map(char::from).collect();
    text.trim().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    const IN_A_GUEST: (u32, Registers) = (1, [0, 0, 1 << 31, 0]);
    const ROOT: (u32, Registers) = (HYPERVISOR_LEAF + 3, [0, 0x2B_B9FF, 0, 0]);

    fn spelling(text: &str) -> Registers {
        let mut bytes = [0; 16];
        bytes[..text.len()].copy_from_slice(text.as_bytes());
        [0, 4, 8, 12].map(|at| u32::from_le_bytes(*bytes[at..].first_chunk().unwrap()))
    }

    fn signed(leaf: u32, signature: &str) -> (u32, Registers) {
        (leaf, spelling(&format!("\0\0\0\0{signature}")))
    }

    fn processor(leaves: &[(u32, Registers)]) -> impl Fn(u32) -> Option<Registers> {
        |asked| Some(leaves.iter().find(|(leaf, _)| *leaf == asked).map_or([0; 4], |leaf| leaf.1))
    }

    fn present(name: &str) -> Hypervisor {
        Hypervisor::Present(Some(name.to_owned()))
    }

    #[test]
    fn a_hypervisor_is_named_by_its_signature() {
        let under = |name| hypervisor(processor(&[IN_A_GUEST, signed(HYPERVISOR_LEAF, name)]));
        assert_eq!(under("KVMKVMKVM"), present("kvm"));
        assert_eq!(under("TCGTCGTCGTCG"), present("qemu"));
        assert_eq!(under("Microsoft Hv"), present("hyper-v"));
        assert_eq!(under("VMwareVMware"), present("vmware"));
        assert_eq!(under("bhyve bhyve "), present("bhyve"));
        assert_eq!(under("Apple VZ"), present("apple"));
        assert_eq!(under("Jailhouse"), present("jailhouse"));
        assert_eq!(under(""), Hypervisor::Present(None));
    }

    #[test]
    fn without_the_hypervisor_bit_its_leaf_means_nothing() {
        assert_eq!(hypervisor(processor(&[signed(HYPERVISOR_LEAF, "junk")])), Hypervisor::Absent);
        assert_eq!(hypervisor(|_| None), Hypervisor::Unknowable);
    }

    #[test]
    fn hyper_vs_root_is_told_from_its_guests_and_its_imitators() {
        let with = |more: &[_]| {
            let hyper_v = [IN_A_GUEST, signed(HYPERVISOR_LEAF, "Microsoft Hv")];
            hypervisor(processor(&[&hyper_v, more].concat()))
        };
        assert_eq!(with(&[ROOT]), Hypervisor::RootPartition);
        assert_eq!(with(&[ROOT, (HYPERVISOR_LEAF + 4, [1 << 12, 0, 0, 0])]), present("hyper-v"));
        assert_eq!(with(&[signed(SECOND_HYPERVISOR_LEAF, "KVMKVMKVM")]), present("kvm"));
    }

    #[test]
    fn family_and_model_take_in_their_extensions() {
        let ryzen = cpu(processor(&[
            signed(0, "AuthcAMDenti"),
            (1, [0x00A2_0F12, 0, 0, 0]),
            (0x8000_0002, spelling("AMD Ryzen 7 5800")),
            (0x8000_0003, spelling("X      ")),
        ]));
        assert_eq!([ryzen.vendor, ryzen.brand], ["AuthenticAMD", "AMD Ryzen 7 5800X"]);
        assert_eq!((ryzen.family, ryzen.model, ryzen.stepping), (25, 33, Some(2)));
        let alder_lake = cpu(processor(&[(1, [0x0009_0672, 0, 0, 0])]));
        assert_eq!((alder_lake.family, alder_lake.model), (6, 0x97));
    }
}
