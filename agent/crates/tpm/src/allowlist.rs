//! The last check before the wire. Nothing listed here writes to the TPM's permanent memory or
//! changes a hierarchy or the lockout state.

use tpm2_protocol::data::{TpmCc, TpmRh};

use crate::endorsement::{PERSISTENT_EKS, describes_an_ek};
use crate::nv::CHAIN_INDICES;
use crate::paravisor::{ATTESTATION_KEY, REPORT_INDEX};
use crate::pcr::DEBUG_PCR;
use crate::reply::word_at;

/// Judges the bytes of a command, so that no way of building one gets round it.
pub(crate) fn allows(command: &[u8]) -> bool {
    use TpmCc::*;
    let Some(Ok(code)) = word_at(command, 6).map(TpmCc::try_from) else { return false };
    let handle = word_at(command, 10).unwrap_or_default();
    let is_transient = handle >> 24 == 0x80;
    let is_policy_session = handle >> 24 == 0x03;
    let is_hmac_session = handle >> 24 == 0x02;
    match code {
        Startup | GetCapability | GetRandom | Hash | PcrRead | NvReadPublic => true,
        // An Azure paravisor's key, used only if it is exempt from lockout, as the owner always is.
        Quote | ReadPublic if handle == ATTESTATION_KEY => true,
        NvRead if handle == TpmRh::Owner.value() => word_at(command, 14) == Some(REPORT_INDEX),
        CreatePrimary => [TpmRh::Null.value(), TpmRh::Endorsement.value()].contains(&handle),
        // A session that is bound to anything lasting could count towards lockout.
        StartAuthSession => [Some(handle), word_at(command, 14)]
            .into_iter()
            .all(|key| key.is_some_and(|key| key == TpmRh::Null.value() || key >> 24 == 0x80)),
        // Never a persistent key: a failed authorisation there would count towards lockout.
        Create | Load | Sign | VerifySignature | Quote | Unseal | Hmac | EcdhZGen | RsaEncrypt
        | RsaDecrypt | EncryptDecrypt | EncryptDecrypt2 => is_transient,
        ReadPublic => is_transient || PERSISTENT_EKS.contains(&handle),
        ActivateCredential => is_transient && uses_an_ek_by_policy(command),
        // A hierarchy other than lockout is exempt from lockout.
        PolicySecret => handle == TpmRh::Endorsement.value(),
        PolicyPcr | PolicyOr | PolicyGetDigest => is_policy_session,
        FlushContext => is_transient || is_policy_session || is_hmac_session,
        PcrExtend | PcrReset => handle == DEBUG_PCR,
        NvRead => {
            EK_CERTIFICATE_INDICES.contains(&handle)
                || describes_an_ek(handle)
                || CHAIN_INDICES.contains(&handle)
        }
        _ => false,
    }
}

/// An EK is not exempt from lockout, but only a password can count against it. No command that
/// makes a policy session ask for one is allowed.
fn uses_an_ek_by_policy(command: &[u8]) -> bool {
    const EMPTY_PASSWORD: [u8; 9] = [0x40, 0, 0, 9, 0, 0, 1, 0, 0];
    word_at(command, 14).is_some_and(|key| key >> 24 == 0x80 || PERSISTENT_EKS.contains(&key))
        && command.get(22..31) == Some(&EMPTY_PASSWORD)
        && word_at(command, 31).is_some_and(|session| session >> 24 == 0x03)
}

/// Where makers store endorsement certificates: RSA and ECC, in the low and the high range.
pub(crate) const EK_CERTIFICATE_INDICES: [u32; 6] =
    [0x01C0_0002, 0x01C0_000A, 0x01C0_0012, 0x01C0_0014, 0x01C0_0016, 0x01C0_001C];

#[cfg(test)]
mod tests {
    use super::*;

    fn allows_on(code: u32, handle: u32) -> bool {
        allows(&[&[0x80, 2, 0, 0, 0, 14][..], &code.to_be_bytes(), &handle.to_be_bytes()].concat())
    }

    #[test]
    fn nothing_may_be_asked_of_the_owner_platform_lockout_or_a_persistent_key() {
        // These take no handle, so the word after their header means something else.
        let handleless = [0x144, 0x169, 0x17A, 0x17B, 0x17D, 0x17E];
        for handle in [0x4000_0001, 0x4000_000A, 0x4000_000C, 0x8100_0001, 0x0150_0000] {
            let allowed: Vec<u32> = (0..0x200).filter(|code| allows_on(*code, handle)).collect();
            assert_eq!(allowed, handleless, "{handle:#x}");
        }
    }

    #[test]
    fn an_ek_may_be_read_and_used_by_policy_but_never_with_a_password() {
        let activates = |key: u32, session: u32| {
            let start = "8002 00000000 00000147 80000000";
            let frame = format!("{start} {key:08x} 00000012 40000009 0000 01 0000 {session:08x}");
            allows(&hex::decode(frame.replace(' ', "")).unwrap())
        };
        assert!(allows_on(TpmCc::ReadPublic.value(), 0x8101_0001));
        assert!(activates(0x8101_0001, 0x0300_0000) && activates(0x8000_0001, 0x0300_0000));
        assert!(!activates(0x8101_0001, 0x4000_0009) && !activates(0x8101_0001, 0x0200_0000));
        assert!(!activates(0x8100_0001, 0x0300_0000));
        for code in [TpmCc::PolicyPassword, TpmCc::PolicyAuthValue] {
            assert!(!allows_on(code.value(), 0x0300_0000));
        }
    }

    #[test]
    fn a_session_may_be_salted_with_or_bound_to_a_temporary_object_only() {
        let starts = |salt_key: u32, bound: u32| {
            allows(&hex::decode(format!("80010000000000000176{salt_key:08x}{bound:08x}")).unwrap())
        };
        let (null, temporary) = (TpmRh::Null.value(), 0x8000_0001);
        assert!(starts(null, null) && starts(temporary, null) && starts(temporary, temporary));
        for lasting in [0x4000_0001, 0x4000_000A, 0x4000_000C, 0x8100_0001, 0x0150_0000] {
            assert!(!starts(lasting, null) && !starts(null, lasting), "{lasting:#x}");
        }
    }

    #[test]
    fn of_a_paravisor_only_the_report_may_be_read_and_only_a_quote_asked() {
        let as_owner = |code: TpmCc, index: u32| {
            let frame = format!("8002 00000000 {:08x} 40000001 {index:08x}", code.value());
            allows(&hex::decode(frame.replace(' ', "")).unwrap())
        };
        assert!(as_owner(TpmCc::NvRead, 0x0140_0001) && !as_owner(TpmCc::NvRead, 0x0140_0002));
        assert!(!as_owner(TpmCc::NvWrite, 0x0140_0001) && !as_owner(TpmCc::NvWrite, 0x0140_0002));
        let more = |code: &u32| allows_on(*code, 0x8100_0003) && !allows_on(*code, 0x8100_0001);
        let allowed: Vec<u32> = (0..0x200).filter(more).collect();
        assert_eq!(allowed, [TpmCc::Quote.value(), TpmCc::ReadPublic.value()]);
    }

    #[test]
    fn only_the_debug_pcr_may_change() {
        for code in [TpmCc::PcrExtend, TpmCc::PcrReset] {
            let allowed: Vec<u32> = (0..32).filter(|pcr| allows_on(code.value(), *pcr)).collect();
            assert_eq!(allowed, [16]);
        }
    }

    #[test]
    fn a_certificate_may_be_read_but_not_written() {
        assert!(allows_on(TpmCc::NvRead.value(), 0x01C0_0002));
        assert!(!allows_on(TpmCc::NvWrite.value(), 0x01C0_0002));
    }
}
