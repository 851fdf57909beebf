//! `compare` with several runs a side, and `--fail-on`.

use serde_json::{Value, json};

use crate::sandbox::{Outcome, Sandbox, column};
use crate::signed::{ok, payload, seal};

const GATE: &str = "compare --before b0 b1 b2 --after a0 a1 a2 --fail-on slower";

/// Fifty samples within 0.5% of `micros`.
fn steady(metric: &str, micros: u64) -> Value {
    ok(metric, &(0..50).map(|index| micros * (995 + index * 7 % 11)).collect::<Vec<_>>())
}

fn sides(before: [Value; 3], after: [Value; 3]) -> Sandbox {
    let sandbox = Sandbox::new();
    for (side, runs) in [("b", before), ("a", after)] {
        for (index, measurements) in runs.into_iter().enumerate() {
            let mut run = payload(measurements);
            run["nonce"] = format!("{side}{index}").into();
            sandbox.write(&format!("{side}{index}"), seal(&run));
        }
    }
    sandbox
}

fn one_series(before: [u64; 3], after: [u64; 3]) -> Sandbox {
    let run = |micros| json!([steady("dcap.verify", micros)]);
    sides(before.map(run), after.map(run))
}

fn verdicts(outcome: Outcome) -> String {
    column(&outcome.json()["series"], "verdict").join(" ")
}

#[test]
fn a_slowdown_beyond_the_spread_between_runs_fails_the_gate_and_only_the_gate() {
    let sandbox = one_series([1000, 1020, 990], [1250, 1270, 1240]);
    sandbox.agent(GATE).exits(5).prints("1.25×").prints("Gate failed: 1 series slower.");
    sandbox.agent(&format!("{GATE} --format csv")).exits(5).says("Gate failed");
    sandbox.agent(&format!("{GATE} --threshold 30")).exits(0).prints("Gate passed");
    sandbox.agent("compare --before b0 b1 b2 --after a0 a1 a2").exits(0).prints("1 slower");
    sandbox.agent("compare --before a0 a1 a2 --after b0 b1 b2 --fail-on slower").exits(0);
    sandbox.agent("compare b0 a0").exits(0).prints("1 slower");
}

#[test]
fn what_runs_differ_by_anyway_passes_although_one_pair_would_not() {
    let sandbox = one_series([1000, 1300, 1100], [1350, 1050, 1400]);
    let gate = sandbox.agent(&format!("{GATE} --format json")).exits(0);
    assert_eq!(gate.json()["sees_run_to_run_noise"], true);
    assert_eq!(verdicts(gate), "unclear");
    for files in ["--before b0 --after a0", "--before b0 b0 b0 --after a0 a0"] {
        let pair = sandbox.agent(&format!("compare {files} --fail-on slower")).exits(5);
        pair.prints("cannot see run-to-run noise");
    }
}

#[test]
fn a_change_that_would_count_alone_must_be_clearer_among_many_series() {
    let (before, after) = ([1000, 1040, 960], [1130, 1175, 1085]);
    one_series(before, after).agent(GATE).exits(5);
    let run = |micros| {
        let others = (0..20).map(|index| steady(&format!("other.{index}"), 1000));
        Value::from_iter(others.chain([steady("dcap.verify", micros)]))
    };
    sides(before.map(run), after.map(run)).agent(GATE).exits(0).prints("1 unclear");
}

#[test]
fn runs_that_agree_by_luck_are_judged_by_the_noise_of_similar_series() {
    let noisy = [700, 1000, 1400];
    let run = |micros, index: usize| {
        let others = ["dcap.verify-cached", "dcap.fs-baseline"].map(|m| steady(m, noisy[index]));
        json!([steady("dcap.verify", micros), others[0], others[1]])
    };
    let side = |micros| [0, 1, 2].map(|index| run(micros, index));
    sides(side(1000), side(1250)).agent(GATE).exits(0).prints("noise could hide it in 1.");
}

#[test]
fn a_series_that_worked_and_now_fails_or_is_missing_fails_the_gate() {
    let kept = || steady("dcap.verify", 1000);
    let both = || json!([kept(), steady("tpm.seal", 9000)]);
    let failed = || json!([kept(), {"metric": "tpm.seal", "status": "failed"}]);
    let missing = || json!([kept()]);
    for (before, after, code, expected) in [
        ([both(), both(), both()], [failed(), failed(), failed()], 5, "same only-before"),
        ([both(), both(), both()], [missing(), missing(), missing()], 5, "same only-before"),
        ([both(), both(), both()], [both(), failed(), both()], 5, "same intermittent"),
        ([both(), failed(), both()], [both(), failed(), both()], 0, "same same"),
        ([failed(), failed(), failed()], [both(), both(), both()], 0, "same only-after"),
    ] {
        let gate = sides(before, after).agent(&format!("{GATE} --format json")).exits(code);
        assert_eq!(verdicts(gate), expected);
    }
}

#[test]
fn markdown_starts_with_the_answer() {
    let sandbox = one_series([1000, 1020, 990], [1250, 1270, 1240]);
    let report = sandbox.agent(&format!("{GATE} --format markdown")).exits(5);
    assert!(report.stdout.starts_with("**Gate failed: 1 series slower.**\n\n"));
    report.prints("| dcap.verify | 1.00 ms | 1.25 ms | 1.25× | &lt;0.001 | slower |");
}

#[test]
fn a_gate_without_both_sides_gives_no_verdict() {
    let sandbox = one_series([1; 3], [1; 3]);
    for files in ["b0", "--before b0", "--after a0", "b0 a0 --before b1 --after a1", "b0 a0 a1"] {
        sandbox.agent(&format!("compare --fail-on slower {files}")).exits(2);
    }
    sandbox.agent("compare --before b0 --after gone --fail-on slower").exits(1).says("gone");
}
