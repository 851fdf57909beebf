//! Freezes that the proxy injects, as `run`, `show`, `compare` and `watch` tell of them.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use serde_json::{Value, json};
use trustbench_tpm_testkit::{Command, Fault, Injection, Proxy, Swtpm, rc};

use crate::sandbox::Sandbox;
use crate::signed::{ok, payload, seal};

const FREEZE_MS: f64 = 870.0;

struct Rig {
    sandbox: Sandbox,
    proxy: Proxy,
    _swtpm: Swtpm,
}

impl Rig {
    /// Freezes a GetRandom after each of these numbers of others.
    fn freezing(gaps: &[u32]) -> Self {
        let swtpm = Swtpm::start();
        let proxy = Proxy::start(swtpm.port());
        let freeze = Fault::Freeze(Duration::from_secs_f64(FREEZE_MS / 1e3));
        for &gap in gaps {
            proxy.inject(Injection::new(Command::GetRandom, freeze).after(gap).times(1));
        }
        Self { sandbox: Sandbox::new(), proxy, _swtpm: swtpm }
    }

    fn line(&self, command: &str) -> String {
        format!("{command} --tpm {}", self.proxy.address())
    }

    fn json(&self, command: &str) -> Value {
        self.sandbox.agent(&self.line(command)).exits(0).json()
    }
}

/// An overloaded host can really hold the agent back as long as a stall, but not every time.
fn on_a_quiet_try(expected: usize, count_stalls: impl Fn() -> usize) {
    let mut counts = Vec::new();
    while counts.last() != Some(&expected) {
        assert!(counts.len() < 5, "expected {expected} stalls, and saw {counts:?}");
        counts.push(count_stalls());
    }
}

#[test]
fn run_reports_two_freezes_and_none_on_a_clean_tpm() {
    let run = "run --profile quick --only tpm.random,tpm.sign.ecdsa-p256 --out r --format json";
    for gaps in [&[2, 3][..], &[]] {
        on_a_quiet_try(gaps.len(), || {
            let stalls = &Rig::freezing(gaps).json(run)["stalls"];
            let is_seen = stalls["longest_ms"].as_f64() >= Some(FREEZE_MS);
            if is_seen == gaps.is_empty() { usize::MAX } else { count(stalls) }
        });
    }
}

fn count(stalls: &Value) -> usize {
    stalls["count"].as_u64().unwrap() as usize
}

#[test]
fn watch_reports_two_freezes_and_none_on_a_clean_tpm() {
    for gaps in [&[0, 6][..], &[]] {
        on_a_quiet_try(gaps.len(), || {
            let rig = Rig::freezing(gaps);
            let watched = rig.json("watch --for 3s --json");
            let harmless = [Command::GetCapability, Command::Startup, Command::GetRandom];
            assert!(rig.proxy.take_log().iter().all(|sent| harmless.contains(&sent.command)));
            assert!(
                watched["probes"].as_f64()
                    <= Some(watched["seconds"].as_f64().unwrap() * 10.0 + 1.0)
            );
            watched["stalls"].as_array().unwrap().len()
        });
    }
}

#[test]
fn watch_prints_a_stall_as_it_happens_and_concludes_on_ctrl_c() {
    let rig = Rig::freezing(&[6]);
    let mut agent = rig.sandbox.start(&rig.line("watch --for 5m"));
    let mut stdout = BufReader::new(agent.child.stdout.take().unwrap());
    let mut line = String::new();
    stdout.read_line(&mut line).unwrap();
    let (time, stall) = line.split_once("  ").unwrap();
    assert!(humantime::parse_rfc3339(time).is_ok() && stall.starts_with("stall of "), "{line}");

    agent.signal(libc::SIGINT);
    let conclusion = std::io::read_to_string(stdout).unwrap();
    assert!(conclusion.contains("the TPM had") && conclusion.contains("software TPM"));
    agent.finish().exits(130);
}

#[test]
fn watch_explains_a_tpm_that_is_missing_or_stops_answering() {
    let rig = Rig::freezing(&[]);
    rig.sandbox.agent("watch").exits(4).says("cannot watch the TPM");
    rig.sandbox.agent("watch --for 0s").exits(2).says("a second or more");
    rig.proxy.inject(Injection::new(Command::GetRandom, Fault::Code(rc::FAILURE)).after(2));
    rig.sandbox.agent(&rig.line("watch")).exits(4).prints("3 failed").says("stopped answering");
}

#[test]
fn show_and_compare_count_stalls_and_give_the_longest() {
    let sandbox = Sandbox::new();
    for (name, millis) in [("old", [3, 873, 3, 1328, 3]), ("new", [3, 3, 4, 3, 3])] {
        let samples = millis.map(|millis| millis * 1_000_000);
        sandbox.write(name, seal(&payload(json!([ok("tpm.random", &samples)]))));
    }
    sandbox.agent("show old").exits(0).prints("tpm.random 2 1.33 s 3.00 ms 2 stalls, the longest");
    sandbox
        .agent("compare old new")
        .exits(0)
        .prints("Before 2 stalls, the longest 1.33 s After no stalls");
    let stalls = &sandbox.agent("compare old new --format json").json()["stalls"];
    assert_eq!(stalls["before"], sandbox.agent("show old --format json").json()["stalls"]);
    assert_eq!(stalls["before"]["longest_ms"], 1328.0);
    assert_eq!(stalls["after"], json!({"count": 0, "longest_ms": null, "series": []}));
}
