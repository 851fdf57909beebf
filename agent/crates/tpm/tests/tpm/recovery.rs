//! A real process is killed while the proxy holds back a reply.

use std::env;
use std::path::Path;
use std::process::{self, Stdio};

use trustbench_measure::Profile;
use trustbench_tpm::{Config, Tpm, TpmSuite};
use trustbench_tpm_testkit::{Client, Command, Fault, Injection, Proxy, Selector};

use crate::rig::{Rig, config, run, warning_codes};

/// Uses everything that can be left behind: the PCR, each kind of object and of session.
fn use_everything(config: &Config) {
    run(TpmSuite::new(config.clone()), Profile::Quick, &["tpm.pcr-extend"]);
    let mut tpm = Tpm::open(config).unwrap();
    let key = tpm.create_quote_key().unwrap();
    tpm.quote(&key, b"nonce").unwrap();
    let sealed = tpm.seal_to_pcr(b"disk key").unwrap();
    tpm.unlock(&sealed).unwrap();
    tpm.unlock_like_systemd(&sealed).unwrap();
}

#[test]
#[ignore = "not a test: the process that the tests in this file kill"]
fn victim() {
    if let (Ok(address), Ok(state)) = (env::var("VICTIM_TPM"), env::var("VICTIM_STATE")) {
        use_everything(&config(&address, Path::new(&state)));
    }
}

/// Kills an agent after the TPM has run a command and before the agent has heard so.
fn kill_at(rig: &Rig, selector: impl Into<Selector>, skip: u32) {
    rig.proxy.inject(Injection::new(selector, Fault::Hang).after(skip).times(1));
    let mut victim = process::Command::new(env::current_exe().unwrap())
        .args(["--ignored", "--exact", "recovery::victim"])
        .env("VICTIM_TPM", rig.proxy.address())
        .env("VICTIM_STATE", rig.state.path())
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    rig.proxy.wait_for_hang();
    victim.kill().unwrap();
    victim.wait().unwrap();
}

#[test]
fn a_kill_at_any_command_is_cleaned_up_by_the_next_start() {
    let rig = Rig::new();
    use_everything(&rig.config());
    let mut dirty_kills = 0;
    for position in 0..rig.proxy.take_log().len() as u32 {
        kill_at(&rig, Selector::Any, position);
        dirty_kills += rig.open().warnings().len();
        rig.assert_clean();
    }
    assert!(dirty_kills > 20, "only {dirty_kills} kills left anything behind");
}

#[test]
fn somebody_elses_object_at_our_old_handle_survives() {
    let rig = Rig::new();
    let mut other = rig.proxy.client();
    for command in [Command::CreatePrimary, Command::Quote, Command::Create, Command::Load] {
        kill_at(&rig, command, 0);
        let ours = other.loaded_handles();
        ours.iter().for_each(|handle| other.flush(*handle));
        let theirs: Vec<u32> = ours.iter().map(|_| other.create_object()).collect();
        assert_eq!(theirs, ours);

        assert_eq!(rig.open().warnings(), []);
        assert_eq!(other.loaded_handles(), theirs);
        theirs.iter().for_each(|handle| other.flush(*handle));
        rig.assert_clean();
    }
}

#[test]
fn somebody_elses_session_at_our_old_handle_survives() {
    let rig = Rig::new();
    let mut other = rig.proxy.client();
    for only_the_session_was_swept in [false, true] {
        kill_at(&rig, Command::PolicyPcr, 0);
        let [object, session] = other.loaded_handles()[..] else { panic!("two handles") };
        other.flush(session);
        assert_eq!(other.start_session(), session);
        match only_the_session_was_swept {
            true => other.advance_session(session),
            false => other.flush(object),
        }

        rig.open();
        assert_eq!(other.loaded_handles(), [session]);
        other.flush(session);
    }
}

#[test]
fn somebody_elses_pcr_16_value_survives() {
    let rig = Rig::new();
    let mut other = rig.proxy.client();
    let uses: [fn(&mut Client); 3] = [
        |other| other.extend_pcr_sha256(16),
        |other| other.extend_pcr_sha1(16),
        |other| {
            other.reset_pcr(16);
            other.extend_pcr_sha256(16);
        },
    ];
    for use_it in uses {
        kill_at(&rig, Command::PcrExtend, 1);
        use_it(&mut other);
        let theirs = other.pcr_sha256(16);
        rig.open();
        assert_eq!(other.pcr_sha256(16), theirs);
        other.reset_pcr(16);
    }
}

#[test]
fn a_running_agents_handles_survive_the_recovery_of_a_dead_one() {
    let rig = Rig::new();
    let mut live = rig.open();
    let key = live.create_quote_key().unwrap();
    let held = rig.proxy.client().loaded_handles();
    kill_at(&rig, Command::Quote, 0);

    assert_eq!(warning_codes(&rig.run(&["tpm.random"])), ["tpm-recovered"]);
    assert_eq!(rig.proxy.client().loaded_handles(), held);
    live.quote(&key, b"still here").unwrap();
}

#[test]
fn a_running_agents_quote_key_survives_at_a_dead_ones_handle() {
    let rig = Rig::new();
    let mut live = rig.open();
    kill_at(&rig, Command::Quote, 0);
    let mut sweeper = rig.proxy.client();
    let handle = sweeper.loaded_handles()[0];
    sweeper.flush(handle);
    live.create_quote_key().unwrap();

    rig.open();
    assert_eq!(sweeper.loaded_handles(), [handle]);
}

#[test]
fn a_journal_waits_for_its_own_tpm_at_whatever_address() {
    let (rig, elsewhere) = (Rig::new(), Rig::new());
    kill_at(&rig, Command::Create, 0);
    Tpm::open(&config(&elsewhere.proxy.address(), rig.state.path())).unwrap();
    assert_eq!(rig.journals(), 1);

    let alias = Proxy::start(rig.proxy.port());
    Tpm::open(&config(&alias.address(), rig.state.path())).unwrap();
    rig.assert_clean();
}

#[test]
fn a_damaged_journal_is_dropped_and_nothing_is_flushed_for_it() {
    let rig = Rig::new();
    let folder = rig.state.path().join("tpm-journal");
    std::fs::create_dir(&folder).unwrap();
    let nested = "[".repeat(100_000);
    for (name, text) in [("a", ""), ("b", "{\"address\": \"\u{0}"), ("c", &nested)] {
        std::fs::write(folder.join(name).with_extension("json"), text).unwrap();
    }
    let theirs = rig.proxy.client().create_object();
    assert_eq!(rig.open().warnings(), []);
    assert_eq!((rig.proxy.client().loaded_handles(), rig.journals()), (vec![theirs], 0));
}
