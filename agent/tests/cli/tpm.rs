//! Whole runs against swtpm, and what they leave in it.

use std::fs;
use std::time::Duration;

use trustbench_tpm_testkit::{Chip, Command, Delays, Fault, Injection, Proxy, Swtpm};

use crate::sandbox::{Sandbox, column};

struct Rig {
    sandbox: Sandbox,
    proxy: Proxy,
    /// Another program's key, which must outlive every run.
    bystander: u32,
    _swtpm: Swtpm,
}

impl Rig {
    fn new() -> Self {
        let swtpm = Swtpm::start();
        let proxy = Proxy::start(swtpm.port());
        Self {
            sandbox: Sandbox::new(),
            bystander: proxy.client().create_object(),
            proxy,
            _swtpm: swtpm,
        }
    }

    fn run(&self, flags: &str) -> String {
        format!("run --tpm {} --out r {flags}", self.proxy.address())
    }

    fn is_clean(&self) -> bool {
        let mut client = self.proxy.client();
        client.loaded_handles() == [self.bystander] && client.pcr_sha256(16) == [0; 32]
    }
}

#[test]
fn a_whole_run_measures_every_suite_identifies_nothing_and_leaves_nothing() {
    let rig = Rig::new();
    rig.sandbox.agent(&rig.run("--profile quick")).exits(0).prints("software, over a socket");
    assert!(rig.is_clean());

    let payload = rig.sandbox.payload("r");
    assert_eq!(payload["tpm"]["transport"], "socket");
    let measurements = &payload["measurements"];
    let outcomes: Vec<_> =
        column(measurements, "metric").into_iter().zip(column(measurements, "status")).collect();
    for metric in ["tpm.unseal", "tpm.quote.ecdsa-p256", "dcap.verify", "tls.nested", "task.unlock"]
    {
        assert!(outcomes.contains(&(metric, "ok")), "{metric} in {outcomes:?}");
    }

    let text = payload.to_string();
    let folder = rig.sandbox.path("");
    for private in ["127.0.0.1", folder.to_str().unwrap().trim_end_matches('/')] {
        assert!(!text.contains(private), "{private}");
    }
    for file in ["/etc/machine-id", "/sys/class/dmi/id/product_uuid", "/proc/sys/kernel/hostname"] {
        let private = fs::read_to_string(file).unwrap_or_default();
        // A short name, such as "debian", can be a word of some other fact.
        assert!(private.len() < 12 || !text.contains(private.trim()), "{file}");
    }
}

#[test]
fn a_run_that_needs_no_tpm_sends_it_nothing() {
    let rig = Rig::new();
    rig.proxy.take_log();
    rig.sandbox.agent(&rig.run("--profile quick --only dcap.verify-cached")).exits(0);
    assert!(rig.proxy.take_log().is_empty());
}

#[test]
fn a_failing_tpm_fails_its_own_series_and_is_left_clean() {
    let rig = Rig::new();
    rig.proxy.inject(Injection::new(Command::Sign, Fault::Truncate));
    let line = rig.run("--profile quick --only tpm.sign.ecdsa-p256,tls.handshake");
    rig.sandbox.agent(&line).exits(4).prints("Failed");
    assert_eq!(column(&rig.sandbox.payload("r")["measurements"], "status"), ["failed", "ok"]);
    assert!(rig.is_clean());
}

#[test]
fn doctor_saves_a_diagnostic_that_names_the_failure_and_no_place() {
    let rig = Rig::new();
    rig.proxy.inject(Injection::new(Command::Hmac, Fault::Code(0x101)));
    let doctor = |file| format!("doctor --tpm {} --diagnostic {file}", rig.proxy.address());
    rig.sandbox.agent(&doctor("d")).exits(0).says("Failed: tpm.hmac.sha256. Saved d");
    let saved = fs::read_to_string(rig.sandbox.path("d")).unwrap();
    assert!(saved.contains("TPM_RC_FAILURE") && !saved.contains("127.0.0.1"));
    assert!(saved.parse::<Chip>().is_ok() && rig.is_clean());

    rig.proxy.take_log();
    rig.sandbox.agent(&doctor("absent/d")).exits(1).says("cannot save");
    assert!(rig.proxy.take_log().is_empty());
}

#[test]
fn a_named_tpm_that_is_not_there_is_reported_without_its_path() {
    let sandbox = Sandbox::new();
    sandbox.agent("run --only tpm.random --tpm device:secret-name --out r").exits(4);
    assert!(!sandbox.payload("r").to_string().contains("secret-name"));
}

#[test]
fn ctrl_c_while_a_key_is_loaded_flushes_it() {
    let rig = Rig::new();
    rig.proxy.set_delays(Delays::default().with(Command::Sign, Duration::from_millis(300)));
    let agent =
        rig.sandbox.start(&rig.run("--profile full --only tpm.sign.ecdsa-p256,tls.handshake"));
    while !rig.proxy.wait_for_log().iter().any(|exchange| exchange.command == Command::Sign) {}
    assert!(!rig.is_clean());
    agent.signal(libc::SIGINT);
    agent.finish().exits(130);
    assert!(rig.is_clean());
}

#[test]
fn the_run_after_a_kill_removes_what_was_left() {
    for (command, metric) in
        [(Command::Sign, "tpm.sign.ecdsa-p256"), (Command::PcrExtend, "tpm.pcr-extend")]
    {
        let rig = Rig::new();
        rig.proxy.inject(Injection::new(command, Fault::Hang).after(1).times(1));
        let agent = rig.sandbox.start(&rig.run(&format!("--only {metric}")));
        rig.proxy.wait_for_hang();
        agent.signal(libc::SIGKILL);
        agent.finish();
        assert!(!rig.is_clean(), "{metric}");

        rig.sandbox
            .agent(&rig.run("--profile quick --only tpm.random"))
            .exits(0)
            .prints("was killed");
        assert!(rig.is_clean(), "{metric}");
    }
}
