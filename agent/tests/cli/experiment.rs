//! Runs of the user's own design.

use std::time::Duration;

use serde_json::{Value, json};
use trustbench_tpm_testkit::{Command, Delays, Proxy, Swtpm};

use crate::sandbox::{Sandbox, column};

fn measurements(sandbox: &Sandbox) -> Vec<Value> {
    sandbox.payload("r")["measurements"].as_array().unwrap().clone()
}

fn count(measurement: &Value) -> usize {
    measurement["samples_ns"].as_array().map_or(0, Vec::len)
}

#[test]
fn lists_are_crossed_and_each_series_has_exactly_the_samples_asked_for() {
    let sandbox = Sandbox::new();
    let lists = "--bytes 96KiB,3KiB,3072 --concurrency 1,3";
    (sandbox.agent(&format!("run --suite tls {lists} --samples 7 --label mine --out r")).exits(0))
        .says("Plan 10 series, 7 samples each")
        .says("tls.nested, tls.single: bytes 3 KiB, 96 KiB × chunk 16 KiB × concurrency 1, 3")
        .says("Estimate about 1 s")
        .prints("Run mine, standard profile")
        .prints("tls.nested 96 KiB ×3");
    let mut expected = Vec::from([1, 3].map(|n| json!(["tls.handshake", {"concurrency": n}])));
    for (bytes, n) in [(3072, 1), (3072, 3), (98_304, 1), (98_304, 3)] {
        let params = json!({"bytes": bytes, "chunk": 16_384, "concurrency": n});
        expected.extend(["tls.single", "tls.nested"].map(|metric| json!([metric, params])));
    }
    let all = measurements(&sandbox);
    assert_eq!(Vec::from_iter(all.iter().map(|m| json!([m["metric"], m["params"]]))), expected);
    assert!(all.iter().all(|each| count(each) == 7 && each["custom"] == true));
    assert_eq!(all.last().unwrap()["app_bytes"], 7 * 3 * 98_304);
    assert_eq!(sandbox.payload("r")["label"], "mine");
}

#[test]
fn every_suite_takes_the_lists_and_the_count_even_below_the_concurrency() {
    let (sandbox, swtpm) = (Sandbox::new(), Swtpm::start());
    let only = "tpm.hash.sha256,tpm.random,dcap.verify-cached,task.tls-tpm-key";
    let line = format!("--only {only} --bytes 100 --concurrency 2,5 --samples 3");
    sandbox.agent(&format!("run {line} --tpm {} --out r", swtpm.address())).exits(0);
    let all = measurements(&sandbox);
    assert_eq!(all.iter().map(count).collect::<Vec<_>>(), [3; 6]);
    assert_eq!(all[1]["params"], json!({"bytes": 100}));
    assert_eq!(all[3]["params"], json!({"concurrency": 5, "vector": "standard"}));
    assert_eq!(all[5]["params"], json!({"concurrency": 5}));
}

#[test]
fn only_what_the_profile_does_not_measure_is_marked_custom() {
    let (sandbox, swtpm) = (Sandbox::new(), Swtpm::start());
    let line = "run --profile quick --only tpm.hash.sha1 --bytes 256,300 --budget 1h --out r";
    sandbox.agent(&format!("{line} --tpm {}", swtpm.address())).exits(0).says("all but 1 series");
    let marks: Vec<_> = measurements(&sandbox).iter().map(|each| each["custom"].clone()).collect();
    assert_eq!(marks, [Value::Null, true.into()]);
    assert!(!column(&sandbox.payload("r")["warnings"], "code").contains(&"budget-cut"));
}

#[test]
fn a_budget_cuts_what_does_not_fit_and_says_so() {
    let (sandbox, swtpm) = (Sandbox::new(), Swtpm::start());
    let proxy = Proxy::start(swtpm.port());
    proxy.set_delays(Delays::default().with(Command::GetRandom, Duration::from_millis(20)));
    let line = "run --only tpm.random,tpm.create.rsa-2048 --samples 5000 --budget 5s --out r";
    (sandbox.agent(&format!("{line} --tpm {}", proxy.address())).exits(0))
        .says("which --budget cuts to 5 s")
        .prints("--budget cut the samples of 1 series: tpm.random (")
        .prints("--budget left out 1 series: tpm.create.rsa-2048");
    let all = measurements(&sandbox);
    assert!((1..250).contains(&count(&all[0])));
    assert_eq!(all[1]["reason"], "--budget left no time for it");
}

#[test]
fn a_profiles_series_that_the_budget_shortens_is_custom() {
    let (sandbox, swtpm) = (Sandbox::new(), Swtpm::start());
    let proxy = Proxy::start(swtpm.port());
    proxy.set_delays(Delays::default().with(Command::GetRandom, Duration::from_millis(20)));
    let line = "run --profile full --only tpm.random --budget 3s --out r";
    sandbox.agent(&format!("{line} --tpm {}", proxy.address())).exits(0).prints("no board ranks");
    assert_eq!(measurements(&sandbox)[0]["custom"], true);
}

#[test]
fn what_cannot_be_measured_or_stored_is_refused_first_with_its_limit() {
    let (sandbox, swtpm) = (Sandbox::new(), Swtpm::start());
    let many = Vec::from_iter((1..=200).map(|number| number.to_string())).join(",");
    for (flags, limit) in [
        (format!("--bytes 96KiB --tpm {}", swtpm.address()), "holds at most 1024 bytes"),
        ("--suite tls --bytes 2GiB".into(), "an upload holds at most 1024 MiB"),
        ("--suite tls --chunk 65MiB".into(), "a chunk holds at most 64 MiB"),
        ("--concurrency 1,257".into(), "limit of 256"),
        ("--concurrency 0".into(), "from 1"),
        ("--bytes 0".into(), "one byte or more"),
        ("--samples 100001".into(), "limit of 100000 a series"),
        ("--suite tls --samples 100000".into(), "limit of 500000 samples"),
        (format!("--suite tls --bytes {many} --chunk {many} --concurrency {many}"), "1000 series"),
        ("--suite tpm --samples 1001".into(), "at most 1000"),
        ("--only tpm.random --chunk 1KiB".into(), "none of the chosen metrics takes --chunk"),
        ("--budget 120".into(), "with its unit"),
        (format!("--label {}", "x".repeat(101)), "1 to 100 characters"),
        ("--label a\x1bb".into(), "without control characters"),
    ] {
        let outcome = sandbox.agent(&format!("run --out r {flags}")).exits(2).says(limit);
        assert!(!outcome.stderr.contains("[1/") && !sandbox.path("r").exists(), "{flags}");
    }
}
