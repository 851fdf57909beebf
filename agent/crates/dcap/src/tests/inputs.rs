use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Collateral, OwnQuote, PcsAddress, QuoteFile, Verifier, vector};

const COLLATERAL: &str = include_str!("../../vector/collateral.json");

/// One text as editors and shells save it.
fn saved_forms(text: &str) -> Vec<Vec<u8>> {
    let windows = format!("{text}\n").replace('\n', "\r\n");
    let marked = format!("\u{feff}{windows}");
    let mut forms = vec![text.into(), windows.clone().into(), marked.clone().into()];
    for text in [windows, marked] {
        forms.push(text.encode_utf16().flat_map(u16::to_le_bytes).collect());
        forms.push(text.encode_utf16().flat_map(u16::to_be_bytes).collect());
    }
    forms
}

fn load(quote: &[u8], collateral: &[u8]) -> Result<OwnQuote, String> {
    let folder = tempfile::tempdir().unwrap();
    let (quote_path, collateral_path) = (folder.path().join("q"), folder.path().join("c"));
    fs::write(&quote_path, quote).unwrap();
    fs::write(&collateral_path, collateral).unwrap();
    match QuoteFile::load(&quote_path, Some(&collateral_path), None)
        .map_err(|error| error.to_string())?
    {
        QuoteFile::Dcap(quote) => Ok(quote),
        QuoteFile::Snp(_) => Err("taken for a report".to_owned()),
    }
}

#[test]
fn collateral_reads_alike_however_it_was_saved() {
    let standard = vector::quote();
    for form in saved_forms(COLLATERAL) {
        assert_eq!(load(&standard.bytes, &form).unwrap().collateral, standard.collateral);
    }
}

#[test]
fn a_quote_in_hex_or_base64_reads_like_the_binary() {
    let quote = vector::quote().bytes;
    let wrapped = quote.chunks(48).map(|line| STANDARD.encode(line) + "\n").collect();
    for text in [
        hex::encode(&quote),
        format!("0x{}", hex::encode_upper(&quote)),
        format!("\"{}\"", STANDARD.encode(&quote)),
        URL_SAFE_NO_PAD.encode(&quote),
        wrapped,
    ] {
        for form in saved_forms(&text) {
            assert_eq!(load(&form, COLLATERAL.as_bytes()).unwrap().bytes, quote);
        }
    }
}

#[test]
fn a_bad_file_is_named_with_its_cause() {
    let (quote, collateral) = (&vector::quote().bytes[..], COLLATERAL.as_bytes());
    let (too_large, too_deep) = (vec![4; (1 << 20) + 1], "[".repeat(100_000));
    let cases: [(&[u8], &[u8], &str, &str); 10] = [
        (b"", collateral, "quote", "is empty"),
        (&too_large, collateral, "quote", "limit of 1 MiB"),
        (&quote[..1000], collateral, "quote", "ends after 1000 bytes"),
        (b"hello", collateral, "quote", "not a TDX or SGX quote"),
        (collateral, quote, "quote", "holds JSON"),
        (quote, quote, "collateral", "it must be JSON"),
        (quote, &collateral[..500], "collateral", "not valid JSON"),
        (quote, b"{}", "collateral", "missing field `pck_crl_issuer_chain`"),
        (quote, too_deep.as_bytes(), "collateral", "is not"),
        (quote, &too_large, "collateral", "limit of 1 MiB"),
    ];
    for (quote, collateral, role, cause) in cases {
        let error = load(quote, collateral).unwrap_err();
        assert!(error.starts_with(&format!("the {role} file")) && error.contains(cause), "{error}");
    }
    let missing = QuoteFile::load(Path::new("absent.quote"), None, None).unwrap_err().to_string();
    assert!(missing.contains("\"absent.quote\" cannot be read"), "{missing}");
}

#[test]
fn a_rejection_is_short_plain_text_whatever_the_collateral_holds() {
    let standard = vector::quote();
    let mut collateral = standard.collateral.unwrap();
    let status = format!("\\u001b[2J{}", "x".repeat(5000));
    collateral.0.tcb_info = collateral.0.tcb_info.replace("UpToDate", &status);

    let verifier = Verifier::new(vector::ROOT, collateral, standard.at);

    let reason = verifier.verify(&standard.bytes).unwrap_err().to_string();
    assert!(reason.contains("[2J") && !reason.contains('\x1b') && reason.len() < 300, "{reason}");
}

#[test]
fn a_time_outside_the_collateral_suggests_one_that_works() {
    let standard = vector::quote();
    let verify = |at| {
        Verifier::new(vector::ROOT, standard.collateral.clone().unwrap(), Some(at))
            .verify(&standard.bytes)
    };
    for at in [0, 4_000_000_000, 1_767_225_600_000, u64::MAX] {
        let reason = verify(at).unwrap_err().to_string();
        let suggested = reason.split("--at ").nth(1).unwrap().split(' ').next().unwrap();
        verify(suggested.parse().unwrap()).unwrap();
    }
}

#[test]
fn a_service_address_is_read_in_its_usual_spellings() {
    for (text, base, is_loopback) in [
        ("https://localhost:8081/sgx/certification/v4/", "https://localhost:8081", true),
        (" http://[::1]:8081 ", "http://[::1]:8081", true),
        ("https://cache.invalid/pccs/tdx/certification/v4", "https://cache.invalid/pccs", false),
        ("https://localhost.invalid/", "https://localhost.invalid", false),
    ] {
        let address: PcsAddress = text.parse().unwrap();
        assert_eq!((address.base.as_str(), address.is_loopback), (base, is_loopback));
        assert!(address.root_crl_url.starts_with(base) && !address.is_intel);
    }
    let intel: PcsAddress = "https://API.trustedservices.intel.com/".parse().unwrap();
    assert!(intel.is_intel && intel.root_crl_url.ends_with("/IntelSGXRootCA.der"));

    for text in ["", "localhost:8081", "ftp://a", "http://u:p@a", "http://a?b", "http://a:99999"] {
        assert!(text.parse::<PcsAddress>().is_err(), "{text}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn arbitrary_bytes_are_refused(version in 0..7_u8, rest: Vec<u8>) {
        let bytes = [&[version, 0][..], &rest].concat();
        prop_assert!(QuoteFile::parse(&bytes).is_err() && Collateral::parse(&bytes).is_err());
    }

    #[test]
    fn a_cut_quote_is_refused_and_a_padded_one_is_read(cut: prop::sample::Index) {
        let mut quote = vector::quote().bytes;
        let length = cut.index(quote.len());
        prop_assert!(OwnQuote::parse(&quote[..length]).is_err());
        quote.resize(quote.len() + length, 0);
        prop_assert_eq!(OwnQuote::parse(&quote).unwrap().kind, "tdx-v4");
    }
}
