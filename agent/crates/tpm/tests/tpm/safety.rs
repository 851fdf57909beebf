use std::collections::BTreeSet;

use trustbench_measure::{Collected, Profile, Status, Suite};
use trustbench_tpm::TpmSuite;
use trustbench_tpm_testkit::{Client, Command, Exchange};

use crate::rig::{
    ECC_CERTIFICATE, RSA_CERTIFICATE, Rig, assert_explained, config, not_ok, run, warning_codes,
};

const NULL_HIERARCHY: u32 = 0x4000_0007;
const ENDORSEMENT_HIERARCHY: u32 = 0x4000_000B;

#[test]
fn everything_sent_keeps_the_rules() {
    assert_eq!(not_ok(&run_everything_within_the_rules(&Rig::new())), [""; 0]);
}

pub fn run_everything_within_the_rules(rig: &Rig) -> Collected {
    rig.proxy.client().store_certificate(RSA_CERTIFICATE, b"", true);
    rig.proxy.take_log();
    let run = rig.run(&["tpm."]);
    rig.suite().vouch(&[1; 32]).unwrap();
    let mut tpm = rig.open();
    let sealed = tpm.seal_to_pcr(b"disk key").unwrap();
    tpm.unlock(&sealed).unwrap();
    drop(tpm);

    let mut loaded = BTreeSet::new();
    for sent in rig.proxy.take_log() {
        assert_harmless(&sent);
        assert!(loaded.len() <= most_objects_before(sent.command), "{:?}", sent.command);
        match (sent.command, sent.response_code()) {
            (Command::CreatePrimary | Command::Load, Some(0)) => {
                loaded.insert(sent.reply[10..14].to_vec())
            }
            (Command::FlushContext, Some(0)) => loaded.remove(&sent.request[10..14]),
            _ => false,
        };
    }
    rig.assert_clean();
    run
}

fn assert_harmless(sent: &Exchange) {
    assert!(!matches!(sent.command, Command::Forbidden(_)), "{sent:?}");
    assert!(![Command::PolicySecret, Command::ActivateCredential].contains(&sent.command));
    if let Some((session, _)) = sent.sessions_and_parameters() {
        assert!(session.ends_with(&[1, 0, 0]), "a password was sent: {sent:?}");
    }
    let attributes =
        sent.public_area().map(|area| u32::from_be_bytes(area[4..8].try_into().unwrap()));
    assert!(attributes.is_none_or(|bits| bits & 0x400 != 0), "a key lacks noDA: {sent:?}");
    let is_quote_key = attributes.is_some_and(|bits| bits & 0x7_0000 == 0x5_0000);
    let target = match sent.command {
        Command::CreatePrimary if is_quote_key => ENDORSEMENT_HIERARCHY,
        Command::CreatePrimary => NULL_HIERARCHY,
        Command::PcrExtend | Command::PcrReset => 16,
        _ => return,
    };
    assert_eq!(sent.handle(), Some(target), "{sent:?}");
}

fn most_objects_before(command: Command) -> usize {
    use Command::*;
    match command {
        GetRandom | Hash | PcrRead | PcrExtend | NvRead | CreatePrimary => 0,
        // Unseal also checks a sealing, beside the parent.
        GetCapability | ReadPublic | FlushContext | Unseal => 2,
        _ => 1,
    }
}

#[test]
fn a_protected_certificate_is_not_read_and_the_lockout_counter_stays() {
    let rig = Rig::new();
    let mut owner = rig.proxy.client();
    owner.store_certificate(RSA_CERTIFICATE, b"secret", false);
    let run = rig.run_quick();
    assert_eq!(not_ok(&run), ["tpm.nv-read"]);
    assert_explained(&rig.run_one("tpm.nv-read"), Status::Skipped, "could cause a lockout");
    assert_eq!(rig.sent(Command::NvRead).len(), 0);
    assert_eq!(owner.lockout_counter(), 0);

    owner.store_certificate(ECC_CERTIFICATE, b"", true);
    assert_eq!(rig.run_one("tpm.nv-read").status, Status::Ok);
    assert_eq!(owner.lockout_counter(), 0);

    // The index is a real trap. The first use after a start is only told to try again.
    owner.try_to_read(RSA_CERTIFICATE);
    owner.try_to_read(RSA_CERTIFICATE);
    assert!(owner.lockout_counter() > 0);
}

#[test]
fn an_exempt_certificate_with_a_password_is_asked_for_once() {
    let rig = Rig::new();
    rig.proxy.client().store_certificate(RSA_CERTIFICATE, b"secret", true);
    assert_explained(&rig.run_one("tpm.nv-read"), Status::Skipped, "needs a password");
    assert_eq!(rig.sent(Command::NvRead).len(), 1);
    assert_eq!(rig.proxy.client().lockout_counter(), 0);
}

#[test]
fn passwords_are_explained_and_never_tried() {
    let rig = Rig::new();
    rig.proxy.client().set_owner_password();
    rig.proxy.client().set_endorsement_password();
    let run = rig.run_quick();
    assert_eq!(not_ok(&run), ["tpm.nv-read"]);
    assert_eq!(warning_codes(&run), ["tpm-owner-password", "tpm-endorsement-closed"]);
    let primaries = rig.sent(Command::CreatePrimary);
    assert!(primaries.iter().all(|sent| sent.handle() == Some(NULL_HIERARCHY)));
}

#[test]
fn a_locked_out_tpm_is_measured_and_left_as_it_was() {
    let rig = Rig::new();
    let mut owner = rig.proxy.client();
    owner.lock_out();
    let counter = owner.lockout_counter();
    let run = rig.run_quick();
    assert_eq!(not_ok(&run), ["tpm.nv-read"]);
    assert_eq!(warning_codes(&run), ["tpm-lockout"]);
    assert_eq!(owner.lockout_counter(), counter);
}

#[test]
fn pcr_16_is_read_but_left_alone_when_any_bank_of_it_is_in_use() {
    let rig = Rig::new();
    let mut other = rig.proxy.client();
    for extend in [Client::extend_pcr_sha1, Client::extend_pcr_sha256] {
        other.reset_pcr(16);
        extend(&mut other, 16);
        rig.proxy.take_log();
        assert_eq!(rig.run_one("tpm.pcr-read").status, Status::Ok);
        let extend = rig.run_one("tpm.pcr-extend");
        assert_explained(&extend, Status::Skipped, "other software is using PCR 16");
        let changes = [Command::PcrExtend, Command::PcrReset];
        assert!(rig.proxy.take_log().iter().all(|sent| !changes.contains(&sent.command)));
    }
}

#[test]
fn other_softwares_handles_survive_and_one_slot_is_enough_for_them() {
    let rig = Rig::new();
    let mut other = rig.proxy.client();
    let theirs = [other.create_object(), other.start_session()];
    assert_eq!(not_ok(&rig.run_quick()), ["tpm.nv-read"]);
    let mut tpm = rig.open();
    let sealed = tpm.seal_to_pcr(b"disk key").unwrap();
    tpm.unlock(&sealed).unwrap();
    tpm.unlock_like_systemd(&sealed).unwrap();
    drop(tpm);
    assert_eq!(other.loaded_handles(), theirs);
}

#[test]
fn full_slots_are_explained_and_nobody_is_evicted() {
    let rig = Rig::new();
    let mut other = rig.proxy.client();
    let theirs = [other.create_object(), other.create_object()];
    assert_explained(&rig.run_one("tpm.sign.ecdsa-p256"), Status::Failed, "filled the slots");
    assert_eq!(other.loaded_handles(), theirs);
}

#[test]
fn doctor_and_a_run_say_when_the_slots_are_taken() {
    let rig = Rig::new();
    let mut other = rig.proxy.client();
    for words in [None, Some("All but one"), Some("Every object slot")] {
        other.create_object();
        let problem = rig.suite().diagnose().into_iter().find(|finding| !finding.ready);
        assert_eq!(problem.is_some(), words.is_some());
        assert!(problem.is_none_or(|finding| finding.detail.starts_with(words.unwrap())));
        let is_warned = warning_codes(&rig.run(&["tpm.random"])) == ["tpm-slots-full"];
        assert_eq!(is_warned, words.is_some());
    }
}

#[test]
fn without_a_journal_only_what_leaves_no_trace_is_run() {
    let rig = Rig::new();
    let not_a_folder = rig.state.path().join("file");
    std::fs::write(&not_a_folder, "").unwrap();
    let suite = TpmSuite::new(config(&rig.proxy.address(), &not_a_folder));
    let run = run(suite, Profile::Quick, &["tpm.random", "tpm.pcr-extend", "tpm.sign"]);
    assert_eq!(run.measurements[0].status, Status::Ok);
    for measurement in &run.measurements[1..] {
        assert_explained(measurement, Status::Skipped, "journal cannot be kept");
    }
    let traces = [Command::PcrExtend, Command::CreatePrimary];
    assert!(rig.proxy.take_log().iter().all(|sent| !traces.contains(&sent.command)));
}
