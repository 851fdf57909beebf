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
