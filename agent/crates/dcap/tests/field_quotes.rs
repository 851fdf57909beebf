//! Real quotes and collateral that a strict or a careless reader gets wrong.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use trustbench_dcap::{Config, DcapSuite, QuoteFile};
use trustbench_measure::{Collected, Profile, Status, Suite};

const AUGUST: u64 = 1_786_800_000;
const MARCH: u64 = 1_773_964_800;

fn field(name: &str) -> PathBuf {
    Path::new(env!("TEST_DATA")).join("field/quotes").join(name)
}

/// What `doctor` says of the quote, and the codes of the warnings of a run that must succeed.
fn outcome(quote: &str, collateral: &Path, at: u64) -> (String, Vec<String>) {
    let quote = Some(QuoteFile::load(&field(quote), Some(collateral), Some(at)).unwrap());
    let mut suite = DcapSuite::new(Config { quote, pcs: None, scratch: "unused".into() });
    let mut steps = suite.plan(Profile::Quick)[..3].to_vec();
    steps.iter_mut().for_each(|step| (step.budget.warmup, step.budget.samples) = (0, 1));
    let mut run = Collected::default();
    suite.run(&steps, &mut run);
    assert!(run.measurements.iter().all(|measured| measured.status == Status::Ok), "{run:?}");
    (suite.diagnose().remove(0).detail, run.warnings.into_iter().map(|each| each.code).collect())
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn each_field_quote_is_timed_with_its_status_and_warnings() {
    let (stale, service, debug) = ("quote-not-up-to-date", "quote-service-td", "quote-debug-mode");
    let cases: [(_, _, _, _, &[&str]); 5] = [
        ("near", "near.number-arrays", AUGUST, "tdx-v4 quote verifies as UpToDate", &[]),
        ("sibling", "near.collateral", AUGUST, "quote verifies as OutOfDate", &[stale]),
        (
            "service-td",
            "service-td.collateral",
            MARCH,
            "tdx-v5 quote verifies as OutOfDate",
            &[stale, service],
        ),
        ("debug-td", "debug-td.collateral", MARCH, "tdx-v4 quote verifies", &[stale, debug]),
        ("tdx-v5", "tdx-v5.collateral", MARCH, "tdx-v5 quote verifies as UpToDate", &[]),
    ];
    for (quote, collateral, at, verdict, warnings) in cases {
        let (said, warned) =
            outcome(&format!("{quote}.quote"), &field(&format!("{collateral}.json")), at);
        assert!(said.contains(verdict), "{quote}: {said}");
        assert_eq!(warned, warnings, "{quote}");
    }
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn bytes_may_be_node_buffers_too() {
    let text = std::fs::read(field("near.number-arrays.json")).unwrap();
    let mut collateral: Value = serde_json::from_slice(&text).unwrap();
    collateral["pck_crl"] = json!({"type": "Buffer", "data": collateral["pck_crl"]});
    let file = tempfile::NamedTempFile::new().unwrap();
    serde_json::to_writer(&file, &collateral).unwrap();
    assert!(outcome("near.quote", file.path(), AUGUST).0.ends_with("UpToDate"));
}
