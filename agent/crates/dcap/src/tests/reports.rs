//! `snp.verify`, on minted reports and on real ones.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use trustbench_dcap_mint::snp::{Guest, Minted, SnpMint};
use trustbench_measure::{Collected, Profile, Status, Suite};

use super::{reason, run, step, warning_codes};
use crate::certificates::Certificate;
use crate::snp::{Authorities, OwnReport, Report};
use crate::{Config, DcapSuite, QuoteFile, fuzzing, time, vector};

const SNP: &str = "snp.verify";
const REPORT: &[u8] = include_bytes!("../../vector/snp/report.bin");
const VCEK: &[u8] = include_bytes!("../../vector/snp/vcek.der");

/// A real report's file, its certificate's, and a time at which that held.
type Real = (&'static str, &'static str, u64);
const MILAN: Real = ("milan_attestation_report.bin", "milan_vcek.pem", 1_790_000_000);
const GENOA: Real = ("genoa_attestation_report.bin", "genoa_vcek.pem", 1_790_000_000);
const CLOUD: Real = ("test-vlek-report.bin", "test-vlek.der", 1_750_000_000);

static MINT: LazyLock<SnpMint> = LazyLock::new(|| SnpMint::new(2048).unwrap());

fn minted(guest: Guest) -> OwnReport {
    let Minted { report, certificate } = MINT.report(guest).unwrap();
    OwnReport {
        certificates: Certificate::all_in(&certificate).unwrap(),
        authorities: Authorities::only(
            &Certificate::from_der(&MINT.signer_der().unwrap()).unwrap(),
        ),
        at: Some(time::OF_STANDARD_VECTORS),
        ..OwnReport::new(Report::parse(&report).unwrap())
    }
}

/// The files, one after another.
fn data(names: &[&str]) -> Vec<u8> {
    let read = |name| fs::read(Path::new(env!("TEST_DATA")).join("snp").join(name)).unwrap();
    names.iter().flat_map(read).collect()
}

fn load(report: &[u8], collateral: &[u8], at: u64) -> Result<OwnReport, String> {
    let folder = tempfile::tempdir().unwrap();
    let (report_path, collateral_path) = (folder.path().join("r"), folder.path().join("c"));
    fs::write(&report_path, report).and(fs::write(&collateral_path, collateral)).unwrap();
    match QuoteFile::load(&report_path, Some(&collateral_path), Some(at)) {
        Ok(QuoteFile::Snp(own)) => Ok(own),
        Ok(QuoteFile::Dcap(_)) => Err("taken for a quote".to_owned()),
        Err(error) => Err(error.to_string()),
    }
}

fn verify(own: &OwnReport) -> Result<(), String> {
    let outcome = own.verifier().unwrap().and_then(|verifier| verifier.verify(&own.report));
    outcome.map_err(|rejection| rejection.to_string())
}

fn verify_files(report: &str, collateral: &[&str], at: u64) -> Result<(), String> {
    verify(&load(&data(&[report]), &data(collateral), at)?)
}

fn measure(file: QuoteFile, metrics: &[&str]) -> Collected {
    let config = Config { quote: Some(file), pcs: None, scratch: "unused".into() };
    run(
        &mut DcapSuite::new(config),
        &metrics.iter().map(|name| step(name, 1, 2)).collect::<Vec<_>>(),
    )
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn real_reports_verify_under_the_built_in_keys_or_with_their_chains() {
    for (report, key, at) in [MILAN, GENOA, CLOUD] {
        verify_files(report, &[key], at).unwrap();
    }
    verify_files(MILAN.0, &[MILAN.1, "milan_ask.pem", "milan_ark.pem"], MILAN.2).unwrap();
    verify_files(GENOA.0, &["genoa_ark.pem", "genoa_ask.pem", GENOA.1], GENOA.2).unwrap();
    let chain = Certificate::all_in(&data(&["milan_vlek_chain.pem"])).unwrap();
    let in_der = [&data(&[CLOUD.1])[..], &chain[0].der, &chain[1].der].concat();
    verify(&load(&data(&[CLOUD.0]), &in_der, CLOUD.2).unwrap()).unwrap();
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn the_built_in_keys_are_those_of_amds_certificates() {
    let amd = Authorities::amd();
    let first = |name: &str| Certificate::all_in(&data(&[name])).unwrap().remove(0);
    for (product, root) in ["milan", "genoa", "turin"].into_iter().zip(&amd.roots) {
        let signer = first(&format!("{product}_ask.pem"));
        assert_eq!(*root, (&first(&format!("{product}_ark.pem"))).into());
        assert!(amd.signers.contains(&(&signer).into()) && root.has_signed(&signer));
    }
    assert!(amd.signers.contains(&(&first("milan_vlek_chain.pem")).into()));
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn a_wrong_chain_is_named() {
    let cases: [(_, &[&str], _); 5] = [
        (MILAN, &[GENOA.1], "the VCEK is another chip's"),
        (CLOUD, &[MILAN.1], "a VLEK signed it"),
        (MILAN, &["milan_ask.pem", "milan_ark.pem"], "holds no VCEK or VLEK"),
        (MILAN, &[MILAN.1, GENOA.1], "holds several"),
        (MILAN, &[MILAN.1, "genoa_ask.pem", "genoa_ark.pem"], "SEV-Genoa, which did not issue"),
    ];
    for ((report, _, at), collateral, cause) in cases {
        let rejection = verify_files(report, collateral, at).unwrap_err();
        assert!(rejection.contains(cause), "{rejection}");
    }
    for (damaged, cause) in [(0, "signature of SEV-Milan on its VCEK"), (1, "no root of AMD's")] {
        let mut chain = Certificate::all_in(&data(&[MILAN.1, "milan_ask.pem"])).unwrap();
        *chain[damaged].der.last_mut().unwrap() ^= 1;
        let in_der = [&chain[0].der[..], &chain[1].der].concat();
        let rejection = verify(&load(&data(&[MILAN.0]), &in_der, MILAN.2).unwrap()).unwrap_err();
        assert!(rejection.contains(cause), "{rejection}");
    }
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn a_wrong_time_is_named_with_one_that_works() {
    for ((report, key, _), at, cause) in [
        (
            CLOUD,
            1_790_000_000,
            "VLEK has expired; it holds from 2024-12-11T00:00:00Z to 2025-12-10",
        ),
        (MILAN, 1_750_000_000, "VCEK is not valid yet"),
        (GENOA, u64::MAX, "(in seconds)"),
    ] {
        let rejection = verify_files(report, &[key], at).unwrap_err();
        assert!(rejection.contains(cause), "{rejection}");
        let suggested = rejection.split("--at ").nth(1).unwrap().split(' ').next().unwrap();
        verify_files(report, &[key], suggested.parse().unwrap()).unwrap();
    }
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn a_changed_byte_of_a_real_report_is_named() {
    for (offset, cause) in [
        (0x50, "its signature is wrong"),
        (0x2A0, "its signature is wrong"),
        (0x2D0, "its signature is wrong"),
        (1183, "its signature is wrong"),
        (0x187, "microcode patch level is 218, but the VCEK is for 219"),
        (0x1DF, "another chip's"),
    ] {
        let mut report = data(&[MILAN.0]);
        report[offset] ^= 1;
        let rejection = verify(&load(&report, &data(&[MILAN.1]), MILAN.2).unwrap()).unwrap_err();
        assert!(rejection.contains(cause), "{offset:#x}: {rejection}");
    }
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn the_report_inside_an_azure_paravisors_verifies_and_a_td_report_is_explained() {
    let member = |file, name: &str| {
        let evidence: serde_json::Value = serde_json::from_slice(&data(&[file])).unwrap();
        evidence[name].as_str().unwrap().to_owned()
    };
    let vcek = URL_SAFE.decode(member("azure/snp-evidence.json", "vcek")).unwrap();
    let load = |file| load(member(file, "hcl_report").as_bytes(), &vcek, MILAN.2);
    verify(&load("azure/snp-evidence.json").unwrap()).unwrap();
    assert!(load("azure/tdx-evidence.json").unwrap_err().contains("from a TDX guest"));
}

#[test]
fn every_version_generation_and_kind_of_key_verifies() {
    for version in 2..=5 {
        for [is_turin, uses_vlek, masks_chip_id] in
            (0..8).map(|n| [1, 2, 4].map(|bit| n & bit != 0))
        {
            let guest = Guest { version, is_turin, uses_vlek, masks_chip_id, ..Guest::STANDARD };
            let own = minted(guest);
            assert_eq!(
                (verify(&own), own.kind),
                (Ok(()), &*format!("snp-v{version}")),
                "{guest:?}"
            );
        }
    }
}

#[test]
fn turins_patch_levels_are_read_where_turin_keeps_them() {
    let turin = minted(Guest { is_turin: true, ..Guest::STANDARD });
    for (position, name) in [(0, "FMC"), (1, "boot loader"), (2, "TEE"), (3, "SNP")] {
        let mut bytes = turin.report.signed_part().to_vec();
        bytes[0x180 + position] += 1;
        bytes.resize(Report::BYTES, 0);
        let own = OwnReport { report: Report::parse(&bytes).unwrap(), ..turin.clone() };
        assert!(verify(&own).unwrap_err().contains(&format!("its {name} patch level")));
    }
}

#[test]
fn the_standard_vector_does_not_pass_as_a_real_report() {
    let rejection = verify(&load(REPORT, VCEK, time::OF_STANDARD_VECTORS).unwrap()).unwrap_err();
    assert!(rejection.contains("not issued by AMD"), "{rejection}");
}

#[test]
fn a_report_in_debug_mode_is_timed_with_a_warning() {
    let own = minted(Guest { is_debuggable: true, ..Guest::STANDARD });
    let run = measure(QuoteFile::Snp(own), &[SNP]);
    assert_eq!(run.measurements[0].samples_ns.len(), 2);
    assert_eq!(warning_codes(&run), ["quote-debug-mode"]);
}

#[test]
fn the_wrong_metric_names_the_right_one() {
    let report = QuoteFile::Snp(minted(Guest::STANDARD));
    let quote = QuoteFile::Dcap(crate::OwnQuote { kind: "tdx-v4", ..vector::quote() });
    for (file, wrong, right) in [(report, "dcap.verify", SNP), (quote, SNP, "dcap.verify")] {
        for (metrics, status) in
            [(&[wrong][..], Status::Failed), (&[wrong, right], Status::Skipped)]
        {
            let run = measure(file.clone(), metrics);
            assert_eq!(run.measurements[0].status, status);
            assert!(reason(&run, 0).contains(&format!("the metric {right} ")), "{run:?}");
        }
    }
}

#[test]
fn an_own_report_is_a_series_of_its_version() {
    let quote = Some(QuoteFile::Snp(minted(Guest { version: 5, ..Guest::STANDARD })));
    let suite = DcapSuite::new(Config { quote, pcs: None, scratch: "unused".into() });
    let plan: Vec<_> =
        suite.plan(Profile::Quick).iter().map(|step| step.series.to_string()).collect();
    assert!(plan.contains(&"snp.verify concurrency=1 vector=snp-v5".to_owned()), "{plan:?}");
}

#[test]
fn files_read_alike_however_they_were_saved() {
    let pem = format!(
        "-----BEGIN CERTIFICATE-----\r\n{}\r\n-----END CERTIFICATE-----\r\n",
        STANDARD.encode(VCEK)
    );
    let utf16 =
        |text: &str| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let reports = [
        [REPORT, &[0; 2816]].concat(),
        hex::encode(REPORT).into(),
        utf16(&STANDARD.encode(REPORT)),
    ];
    let keys = [[VCEK, b"\n"].concat(), format!("subject=VCEK\n{pem}").into(), utf16(&pem)];
    for (report, key) in reports.iter().zip(&keys) {
        let own = load(report, key, 0).unwrap();
        assert_eq!(
            (own.report, &own.certificates[0].der[..]),
            (Report::parse(REPORT).unwrap(), VCEK)
        );
    }
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let (newer, twice, many) = ([&[6], &REPORT[1..]].concat(), REPORT.repeat(2), VCEK.repeat(257));
    let cases: [(&[u8], &[u8], &str); 7] = [
        (&REPORT[..1000], VCEK, "ends after 1000 of 1184 bytes"),
        (&newer, VCEK, "of version 6; only 2 to 5"),
        (&twice, VCEK, "goes on after"),
        (VCEK, REPORT, "is not a TDX or SGX quote, or an SEV-SNP report"),
        (REPORT, &VCEK[..500], "damaged or cut short"),
        (REPORT, &many, "over 256 certificates"),
        (
            REPORT,
            include_bytes!("../../vector/collateral.json"),
            "snp.verify checks against its VCEK",
        ),
    ];
    for (report, collateral, cause) in cases {
        let error = load(report, collateral, 0).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn no_changed_report_or_certificate_verifies(at: prop::sample::Index, flip in 1..=u8::MAX) {
        let mut both = [REPORT, VCEK].concat();
        let at = at.index(both.len());
        both[at] ^= flip;
        let (report, key) = both.split_at(Report::BYTES);
        if let (Ok(report), Ok(certificates)) = (Report::parse(report), Certificate::all_in(key)) {
            let own = OwnReport { report, certificates, ..OwnReport::standard() };
            prop_assert!(verify(&own).is_err());
        }
    }

    #[test]
    fn no_input_causes_a_panic(choice: u8, start in 0..3_usize, rest: Vec<u8>) {
        let start = [&b"HCLA"[..], &REPORT[..4], &VCEK[..16]][start];
        fuzzing::read_evidence(&[&[choice], start, &rest.repeat(16)].concat());
    }
}
