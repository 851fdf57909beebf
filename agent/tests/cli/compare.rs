use serde_json::{Value, json};

use crate::sandbox::{Sandbox, column};
use crate::signed::{ok, payload, seal};

/// A hundred samples within 2% of `micros`.
fn steady(metric: &str, micros: u64) -> Value {
    ok(metric, &(0..100).map(|index| micros * (980 + index * 7 % 41)).collect::<Vec<_>>())
}

/// Samples on two steps, as a polling driver gives them, a little further apart than a tie.
fn polled(metric: &str, slow_in_20: u64) -> Value {
    let sample = |index: u64| if index % 20 < slow_in_20 { 4_100_000 } else { 3_000_000 };
    ok(metric, &(0..200).map(sample).collect::<Vec<_>>())
}

fn two_results() -> Sandbox {
    let drifting: Vec<_> = (0..100).map(|index| 6_000_000 + index * 100_000).collect();
    let mut spelled_out = steady("tpm.hash.sha1", 2000);
    spelled_out["params"] = json!({"bytes": 256});
    let pairs = [
        (steady("tpm.sign.ecdsa-p256", 20_000), steady("tpm.sign.ecdsa-p256", 30_000)),
        (steady("dcap.verify", 1000), steady("dcap.verify", 700)),
        (steady("tls.handshake", 1000), steady("tls.handshake", 1035)),
        (steady("tpm.hash.sha1", 1500), spelled_out),
        (polled("tpm.random", 9), polled("tpm.random", 11)),
        (steady("tpm.seal", 9500), ok("tpm.seal", &drifting)),
        (ok("tpm.load", &[5_000_000; 2]), steady("tpm.load", 9000)),
        (steady("tpm.unseal", 5000), json!({"metric": "tpm.unseal", "status": "failed"})),
    ];
    let (before, after): (Vec<_>, Vec<_>) = pairs.into_iter().unzip();
    let mut after = payload(after.into());
    after["tpm"]["firmware"] = "3.92.0.5".into();
    let sandbox = Sandbox::new();
    sandbox.write("a", seal(&payload(before.into())));
    sandbox.write("b", seal(&after));
    sandbox
}

#[test]
fn a_change_must_be_both_large_and_beyond_noise() {
    let comparison = two_results().agent("compare a b --format json").exits(0).json();
    assert_eq!(
        column(&comparison["series"], "verdict"),
        ["slower", "faster", "same", "tie", "unclear", "unclear", "too-few-samples", "only-before"]
    );
    assert_eq!(column(&comparison["facts"], "fact"), ["tpm.firmware"]);
}

#[test]
fn the_table_names_what_differs_and_follows_the_threshold() {
    let sandbox = two_results();
    (sandbox.agent("compare a b").exits(0))
        .prints("tpm.firmware: 3.87.0.5 → 3.92.0.5")
        .prints("tpm.sign.ecdsa-p256 20.0 ms 30.0 ms 1.50× <0.001 slower")
        .prints("Measured only before tpm.unseal")
        .prints("1 slower, 1 faster");
    sandbox.agent("compare a b --threshold 2").prints("3 slower, 1 faster");
    sandbox.agent("compare a a").prints("No recorded fact").prints("0 slower, 0 faster");
}
