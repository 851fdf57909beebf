//! swtpm made to answer as real chips do.

use std::fs;

use serde_json::{Value, json};
use trustbench_measure::{Collected, Profile, Status, Suite};
use trustbench_tpm_testkit::{Command, Fault, Injection, KeyType, Selector};

use crate::rig::{Rig, assert_explained, not_ok, run};
use crate::safety::run_everything_within_the_rules;

const WITHOUT_ECC: &str = r#"{"algorithms": "1 4 5 6 8 b 14 17 25 43"}"#;

/// The commands without which a metric cannot be measured, any one of each group.
const NEEDS: [(&str, &[&str]); 6] = [
    ("tpm.hmac.sha256", &["155"]),
    ("tpm.encrypt.aes-128-cfb", &["164", "193"]),
    ("tpm.decrypt.aes-128-cfb", &["164", "193"]),
    ("tpm.ecdh.p256", &["154"]),
    ("tpm.encrypt.rsa-2048", &["174"]),
    // The TPM itself makes the ciphertext.
    ("tpm.decrypt.rsa-2048", &["174"]),
];

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn a_few_of_tpmscans_kinds_measure_all_that_they_can() {
    let few = ["INTC/9.5.", "NTC/1.3.0.1/10cf", "STM/73.4."];
    let is_among_few = |kind: &Value| few.iter().any(|run| text(kind, "run").starts_with(run));
    tpmscan_kinds().into_iter().filter(is_among_few).for_each(check_kind);
}

#[test]
#[ignore = "make test-chips runs it"]
fn the_whole_wall_measures_all_that_it_can() {
    let kinds = tpmscan_kinds();
    assert_eq!(kinds.len(), 32);
    kinds.into_iter().for_each(check_kind);
}

#[test]
fn without_ecc_the_rest_is_measured_under_an_rsa_parent() {
    // This one lists ECC, and refuses it all the same.
    let boaster = Rig::new();
    for command in [Command::CreatePrimary, Command::Create] {
        let template = Selector::With(command, KeyType::Ecc);
        boaster.proxy.inject(Injection::new(template, Fault::Code(0x2CA)));
    }
    for rig in [Rig::imitating(WITHOUT_ECC), boaster] {
        let run = run_everything_within_the_rules(&rig);
        assert_unsupported_are(&run, needs_ecc);
    }
}

#[test]
fn any_one_bank_serves_and_is_named_where_it_is_the_work() {
    for (banks, named) in [
        (json!(["sha1"]), " bank=sha1"),
        (json!(["sha384"]), " bank=sha384"),
        (json!(["sha1", "sha512"]), " bank=sha512"),
        (json!(["sha1", "sha256", "sha384"]), ""),
    ] {
        let rig = Rig::imitating(&json!({"pcr_banks": banks}).to_string());
        let run = rig.run(&["tpm.pcr-", "tpm.quote.ecdsa"]);
        assert_eq!(not_ok(&run), [""; 0]);
        let series: Vec<_> = run.measurements.iter().map(|each| each.series.to_string()).collect();
        let pcr = |verb| format!("tpm.pcr-{verb}{named}");
        assert_eq!(series, [pcr("read"), pcr("extend"), "tpm.quote.ecdsa-p256".into()]);
        let mut tpm = rig.open();
        let sealed = tpm.seal_to_pcr(b"disk key").unwrap();
        assert_eq!(tpm.unlock(&sealed).unwrap().1, b"disk key");
        drop(tpm);
        rig.assert_clean();
    }
}

#[test]
fn the_aes_erratum_is_unsupported_and_no_failure() {
    let rig = Rig::new();
    let create = Selector::With(Command::Create, KeyType::Symmetric);
    // swtpm then refuses to encrypt with the key's older form.
    for times in [1, u32::MAX] {
        rig.proxy.inject(Injection::new(create, Fault::Code(0x2C2)).times(times));
        assert_explained(&rig.run_one("tpm.encrypt.aes"), Status::Unsupported, "AES keys");
        rig.assert_clean();
    }
}

#[test]
fn a_signature_that_is_refused_only_sometimes_is_a_failure() {
    let rig = Rig::new();
    rig.proxy.inject(Injection::new(Command::VerifySignature, Fault::Code(0x2DB)).after(1));
    assert_eq!(rig.run_one("tpm.verify.ecdsa").failures, 2);
}

#[test]
fn a_brief_connection_makes_no_rsa_key() {
    for (chip, skipped) in [("{}", 1), (WITHOUT_ECC, 2)] {
        let rig = Rig::imitating(chip);
        let mut suite = rig.suite();
        suite.forgo_long_commands();
        let run = run(suite, Profile::Standard, &["tpm.random", "tpm.seal", "tpm.sign.rsa"]);
        assert_eq!(not_ok(&run).len(), skipped);
        assert_explained(&run.measurements[2], Status::Skipped, "needs an RSA key");
        assert!(rig.proxy.take_log().iter().all(|sent| sent.key != Some(KeyType::Rsa)));
    }
}

fn check_kind(kind: Value) {
    println!("{}", kind["run"]);
    let rig = Rig::imitating(&kind.to_string());
    let info = serde_json::to_value(rig.suite().info()).unwrap();
    for fact in ["manufacturer", "firmware"] {
        assert_eq!(info[fact], kind[fact]);
    }
    for fact in ["revision", "pcr_banks"] {
        assert_eq!(info["capabilities"][fact], kind[fact]);
    }
    assert!(rig.suite().diagnose().iter().all(|finding| finding.ready));

    let has = |list, code: &str| text(&kind, list).split(' ').any(|each| each == code);
    let lacks_command = |metric: &str| {
        let needed = NEEDS.iter().find(|(name, _)| *name == metric);
        needed.is_some_and(|(_, codes)| !codes.iter().any(|code| has("commands", code)))
    };
    let cannot_verify = kind["always_refused"].get("VerifySignature/ecc").is_some();
    assert_unsupported_are(&run_everything_within_the_rules(&rig), |metric| {
        lacks_command(metric)
            || needs_ecc(metric) && !has("algorithms", "23")
            || metric == "tpm.verify.ecdsa-p256" && cannot_verify
    });
}

#[track_caller]
fn assert_unsupported_are(run: &Collected, is_beyond_it: impl Fn(&str) -> bool) {
    for each in &run.measurements {
        let due = if is_beyond_it(&each.series.metric) { Status::Unsupported } else { Status::Ok };
        assert_eq!((each.status, each.failures), (due, 0), "{each:?}");
    }
    assert_eq!(run.warnings, []);
}

fn needs_ecc(metric: &str) -> bool {
    metric.ends_with("p256") || metric == "tpm.load"
}

fn text<'a>(kind: &'a Value, name: &str) -> &'a str {
    kind[name].as_str().unwrap()
}

fn tpmscan_kinds() -> Vec<Value> {
    let lines = fs::read_to_string(concat!(env!("TEST_DATA"), "/tpmscan/chips.jsonl")).unwrap();
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}
