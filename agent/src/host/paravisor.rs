//! Whether this is a confidential VM behind Hyper-V's paravisor, as on Azure. Such a guest has
//! no configfs-tsm, so only CPUID tells it from a plain one. Linux's `mshyperv.c` asks the same.

use super::cpuid::{self, Hypervisor};

const FEATURES_LEAF: u32 = 0x4000_0003;
const ISOLATION_LEAF: u32 = 0x4000_000C;
const IS_ISOLATED: u32 = 1 << 22;

/// The hardware that isolates this guest: `sev-snp` or `tdx`.
pub fn paravisor() -> Option<&'static str> {
    let is_hyper_v = cpuid::hypervisor(cpuid::query) == Hypervisor::Present(Some("hyper-v".into()));
    isolation(cpuid::query).filter(|_| is_hyper_v)
}

fn isolation(query: impl Fn(u32) -> Option<[u32; 4]>) -> Option<&'static str> {
    let ([_, privileges, ..], [paravisor, kind, ..]) =
        (query(FEATURES_LEAF)?, query(ISOLATION_LEAF)?);
    match kind & 0xF {
        _ if privileges & IS_ISOLATED == 0 || paravisor & 1 == 0 => None,
        2 => Some("sev-snp"),
        3 => Some("tdx"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_hardware_isolation_with_a_paravisor_counts() {
        let with = |privileges, paravisor, kind| {
            isolation(|leaf| match leaf {
                FEATURES_LEAF => Some([0, privileges, 0, 0]),
                _ => Some([paravisor, kind, 0, 0]),
            })
        };
        assert_eq!(with(0x6E_8030, 1, 0xBA2), Some("sev-snp"));
        assert_eq!(with(0x6E_8030, 1, 0xBE3), Some("tdx"));
        for (privileges, paravisor, kind) in
            [(0x2E_8030, 1, 2), (0x6E_8030, 0, 2), (0x6E_8030, 1, 1)]
        {
            assert_eq!(with(privileges, paravisor, kind), None);
        }
    }
}
