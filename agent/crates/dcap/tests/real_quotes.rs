//! Quotes from real hardware, under Intel's root.

mod real;

use std::fs;

use real::{FLASHBOTS, PHALA_SGX, PHALA_TDX};
use trustbench_dcap::{Collateral, Config, DcapSuite, QuoteFile, Root, Verdict, Verifier};
use trustbench_measure::{Collected, Profile, Status, Suite};

const NO_TCB_LEVEL: (&str, u64) = ("tdx-v5-no-tcb-level", 1_772_700_000);

/// The outcome of full verification, which cached verification must share.
fn verify((name, at): (&str, u64)) -> Result<Verdict, String> {
    let (quote, collateral) = real::files(name);
    let quote = fs::read(quote).unwrap();
    let verifier = Verifier::new(Root::Intel, Collateral::load(&collateral).unwrap(), Some(at));
    let full = verifier.verify(&quote).map_err(|rejection| rejection.to_string());
    let cached = verifier.cached(&quote).and_then(|cached| cached.verify(&quote));
    assert_eq!(cached.map_err(|rejection| rejection.to_string()), full);
    full
}

/// The quick profile's `dcap.verify` and `dcap.verify-cached`.
fn measure((name, at): (&str, u64)) -> Collected {
    let (quote, collateral) = real::files(name);
    let quote = Some(QuoteFile::load(&quote, Some(&collateral), Some(at)).unwrap());
    let mut suite = DcapSuite::new(Config { quote, pcs: None, scratch: "unused".into() });
    let mut run = Collected::default();
    suite.run(&suite.plan(Profile::Quick)[..3], &mut run);
    run
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs the real quotes in TRUSTBENCH_TEST_DATA")]
fn each_quote_gives_its_known_verdict() {
    let flashbots = "74276a648f1fd491f474a2d52c72d850e3768157b43ec297a9917482bd77278b\
                     a1882588391d1956b6f6466ad8b8dccd55f57221ad81b420f746fa8db0f8637d";
    let phala = "9a9d48e7f6799642d3d1b34e1e5e1742d4bb02dd6ddd551862c1211d35c304f9\
                 eca3efdbb481601c163cf52493d6e44aed55d51ec39b7e518fadb92c2b523f20";
    let hello = format!("{:0<128}", hex::encode("Hello, world!"));
    for (quote, status, advisories, report_data) in [
        (FLASHBOTS, "UpToDate", "", flashbots),
        (PHALA_TDX, "UpToDate", "", phala),
        (PHALA_SGX, "ConfigurationAndSWHardeningNeeded", "INTEL-SA-00289 INTEL-SA-00615", &hello),
    ] {
        let outcome = verify(quote);
        let verdict = outcome.unwrap();
        assert_eq!(verdict.status, status);
        assert_eq!(verdict.advisories.join(" "), advisories);
        assert_eq!(hex::encode(verdict.report_data), report_data);
    }
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs the real quotes in TRUSTBENCH_TEST_DATA")]
fn windows_include_both_ends_and_not_a_second_more() {
    for (quote @ (name, _), first, last) in [
        (FLASHBOTS, 1_769_507_399, 1_772_096_505),
        (PHALA_TDX, 1_750_329_147, 1_752_919_234),
        (PHALA_SGX, 1_750_330_571, 1_752_919_278),
        (NO_TCB_LEVEL, 1_771_412_331, 1_774_003_274),
    ] {
        let within = verify(quote);
        for at in [first, last] {
            assert_eq!(verify((name, at)), within, "{name} at {at}");
        }
        for at in [first - 1, last + 1] {
            let rejection = verify((name, at)).unwrap_err().to_lowercase();
            assert!(rejection.contains("future") || rejection.contains("expired"), "{rejection}");
        }
    }
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs the real quotes in TRUSTBENCH_TEST_DATA")]
fn an_own_quote_is_a_series_of_its_kind() {
    for (quote, kind, status) in [
        (FLASHBOTS, "tdx-v4", Status::Ok),
        (PHALA_TDX, "tdx-v4", Status::Ok),
        (PHALA_SGX, "sgx-v3", Status::Ok),
        (NO_TCB_LEVEL, "tdx-v5", Status::Failed),
    ] {
        let run = measure(quote);
        assert_eq!(run.warnings.len(), usize::from(quote == PHALA_SGX));
        for measurement in run.measurements {
            assert_eq!(measurement.series.params["vector"], kind.into());
            assert_eq!((measurement.status, measurement.failures), (status, 0));
            let rejection = "the quote was rejected: No matching TCB level found";
            assert_eq!(measurement.reason.as_deref(), (quote == NO_TCB_LEVEL).then_some(rejection));
        }
    }
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs the real quotes in TRUSTBENCH_TEST_DATA")]
fn the_warning_for_another_status_names_it_and_its_advisories() {
    let run = measure(PHALA_SGX);
    assert_eq!(
        run.warnings[0].message,
        "The quote is genuine, but its status is ConfigurationAndSWHardeningNeeded, with \
         advisories INTEL-SA-00289, INTEL-SA-00615."
    );
}
