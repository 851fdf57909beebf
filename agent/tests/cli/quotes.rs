//! Real quotes from the test data, through `--quote`.

use std::os::unix::fs::symlink;
use std::path::Path;

use crate::sandbox::Sandbox;

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs the real quotes in TRUSTBENCH_TEST_DATA")]
fn real_quotes_are_measured_as_their_own_series_or_rejected() {
    let data = Path::new(env!("TEST_DATA")).join("dcap");
    let sandbox = Sandbox::new();
    symlink(data, sandbox.path("data")).unwrap();
    for (name, at, code, text) in [
        ("tdx-v4-flashbots", 1_769_509_141, 0, "dcap.verify tdx-v4"),
        ("tdx-v4-phala", 1_751_600_000, 0, "dcap.verify tdx-v4"),
        ("sgx-v3-phala", 1_751_600_000, 0, "ConfigurationAndSWHardeningNeeded"),
        ("tdx-v5-no-tcb-level", 1_772_700_000, 4, "No matching TCB level found"),
    ] {
        let files = format!("--quote data/{name}.quote --collateral data/{name}.collateral.json");
        let line = format!("run --profile quick --only dcap.verify {files} --at {at} --out r");
        sandbox.agent(&line).exits(code).prints(text);
        assert!(!sandbox.payload("r").to_string().contains(name));
    }
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn a_real_report_is_measured_by_its_own_metric_and_named_by_the_other() {
    let sandbox = Sandbox::new();
    symlink(concat!(env!("TEST_DATA"), "/snp"), sandbox.path("data")).unwrap();
    let files = "--quote data/milan_attestation_report.bin --collateral data/milan_vcek.pem";
    for (metric, at, code, text) in [
        ("snp.verify", 1_790_000_000, 0, "snp.verify snp-v3"),
        ("snp.verify", 1_750_000_000, 4, "not valid yet"),
        ("dcap.verify", 1_790_000_000, 4, "snp.verify"),
    ] {
        let line = format!("run --profile quick --only {metric} {files} --at {at} --out r");
        sandbox.agent(&line).exits(code).prints(text);
    }
}
