use std::time::{Duration, SystemTime};

use trustbench_measure::{Profile, Status, Suite};

use super::pcs_mock::{Fault, Form, PcsMock, response};
use super::{MINT, minted_quote, reason, run, step, warning_codes};
use crate::pcs::Lookup;
use crate::{Config, DcapSuite, OwnQuote, PcsAddress, QuoteFile, Root};

const FETCH: &str = "dcap.verify-fetch";

fn suite_at(pcs: Option<&PcsAddress>, at: Option<u64>) -> DcapSuite {
    let quote =
        Some(QuoteFile::Dcap(OwnQuote { at, ..OwnQuote::parse(&minted_quote(&[7; 64])).unwrap() }));
    let mut suite = DcapSuite::new(Config { quote, pcs: pcs.cloned(), scratch: "unused".into() });
    suite.root = Root::Test(MINT.root_der());
    suite
}

fn suite(service: &PcsMock) -> DcapSuite {
    suite_at(Some(&service.address), None)
}

fn too_many(retry_after: &str) -> Fault {
    Fault::Status(429, format!("Retry-After: {retry_after}"))
}

#[test]
fn every_form_of_service_gives_the_collateral_byte_for_byte() {
    for form in [Form::Intel, Form::Pccs, Form::OlderPccs] {
        let service = PcsMock::start(form, []);
        // Spacing that would not survive being parsed and written again.
        service.state().collateral.tcb_info.insert_str(1, "  ");
        let fetched = service.address.fetch(&minted_quote(&[7; 64])).unwrap();
        assert_eq!(fetched.0, service.state().collateral);
    }
}

#[test]
fn each_sample_makes_four_requests_on_one_new_connection() {
    let service = PcsMock::start(Form::Pccs, []);

    let run = run(&mut suite(&service), &[step(FETCH, 1, 3)]);

    assert_eq!(run.measurements[0].samples_ns.len(), 3, "{run:?}");
    let state = service.state();
    assert_eq!((state.requests.len(), state.connections), (12, 3));
}

#[test]
fn a_quote_without_a_collateral_file_has_it_fetched_once() {
    let service = PcsMock::start(Form::Intel, []);
    let steps = [step("dcap.verify", 1, 2), step("dcap.verify-cached", 2, 2)];

    let run = run(&mut suite(&service), &steps);

    assert!(run.measurements.iter().all(|measured| measured.status == Status::Ok), "{run:?}");
    assert_eq!(service.state().requests.len(), 4);
}

#[test]
fn an_old_time_does_not_spoil_fresh_collateral() {
    let service = PcsMock::start(Form::Intel, []);
    let run = run(&mut suite_at(Some(&service.address), Some(1_600_000_000)), &[step(FETCH, 1, 1)]);
    assert_eq!(run.measurements[0].status, Status::Ok, "{run:?}");
}

#[test]
fn nothing_is_fetched_without_both_an_address_and_an_own_quote() {
    let service = PcsMock::start(Form::Intel, []);
    let pcs = Some(service.address.clone());
    let standard = DcapSuite::new(Config { quote: None, pcs, scratch: "unused".into() });
    for mut suite in [standard, suite_at(None, None)] {
        let run = run(&mut suite, &[step(FETCH, 1, 1)]);
        assert_eq!(run.measurements[0].status, Status::Skipped);
        assert!(reason(&run, 0).contains("--quote") && reason(&run, 0).contains("--pcs"));
    }
    let run = run(&mut suite_at(None, None), &[step("dcap.verify", 1, 1)]);
    assert!(reason(&run, 0).contains("--collateral"));

    suite(&service).diagnose();
    suite(&service).plan(Profile::Full);
    assert_eq!(service.state().connections, 0);
}

#[test]
fn a_short_pause_is_sat_out_and_ends_the_sweep() {
    let service = PcsMock::start(Form::Intel, [too_many("2")]);

    let run = run(&mut suite(&service), &[step(FETCH, 1, 1), step(FETCH, 2, 2)]);

    let (measurement, requests) = (&run.measurements[0], &service.state().requests);
    assert_eq!(
        (measurement.samples_ns.len(), measurement.retries, measurement.failures),
        (1, 1, 0)
    );
    assert!(requests[1].0 - requests[0].0 >= Duration::from_secs(2));
    assert!(measurement.elapsed_ns.unwrap() - measurement.samples_ns[0] > 1_990_000_000);
    assert_eq!((requests.len(), run.measurements[1].status), (5, Status::Skipped));
    assert_eq!(warning_codes(&run), ["pcs-throttled"]);
}

#[test]
fn a_long_pause_means_no_further_request() {
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_secs(86_400));
    let unavailable = Fault::Status(503, "Retry-After: 60".to_owned());
    for fault in [too_many("60"), too_many(&u64::MAX.to_string()), too_many(&tomorrow), unavailable]
    {
        for first in [FETCH, "dcap.verify"] {
            let service = PcsMock::start(Form::Intel, [fault.clone()]);

            let run = run(&mut suite(&service), &[step(first, 1, 5), step(FETCH, 2, 5)]);

            assert!(reason(&run, 0).contains("asked for a pause"), "{run:?}");
            assert_eq!(service.state().requests.len(), 1);
        }
    }
}

#[test]
fn a_service_that_keeps_objecting_is_left_alone() {
    let service = PcsMock::start(Form::Intel, vec![Fault::Status(429, String::new()); 50]);

    let run = run(&mut suite(&service), &[step(FETCH, 1, 5)]);

    assert_eq!(run.measurements[0].status, Status::Failed);
    assert_eq!(service.state().requests.len(), 3);
}

#[test]
fn only_a_cache_gets_a_crowd() {
    for (form, expected) in [(Form::Intel, Status::Skipped), (Form::OlderPccs, Status::Ok)] {
        let run = run(&mut suite(&PcsMock::start(form, [])), &[step(FETCH, 8, 8)]);
        assert_eq!(run.measurements[0].status, expected, "{run:?}");
    }
}

#[test]
fn a_bad_answer_fails_with_its_cause_and_without_the_address() {
    let elsewhere = PcsMock::start(Form::Intel, []);
    let whole = response(200, "", &[0x30; 100]);
    for (fault, cause) in [
        (Fault::Status(404, String::new()), "HTTP 404 for the PCK CRL"),
        (Fault::Status(302, format!("Location: {}", elsewhere.address.base)), "HTTP 302"),
        (Fault::Status(200, String::new()), "cannot be read"),
        (Fault::Raw(response(200, "", &vec![0x30; 2 << 20])), "size limit"),
        (Fault::Raw(whole[..whole.len() - 10].to_vec()), "broke off"),
        (Fault::Raw(b"SSH-2.0-server\r\n\r\n".to_vec()), "does not speak HTTP"),
    ] {
        let service = PcsMock::start(Form::Intel, [fault]);

        let run = run(&mut suite(&service), &[step(FETCH, 1, 1), step(FETCH, 2, 2)]);

        assert_eq!(run.measurements[0].status, Status::Failed);
        assert!(reason(&run, 0).contains(cause), "{run:?}");
        assert!(!format!("{run:?}").contains("127.0.0.1"));
        assert_eq!(run.measurements[1].status, Status::Skipped);
    }
    assert_eq!(elsewhere.state().connections, 0);
}

#[test]
fn forged_collateral_is_rejected() {
    let service = PcsMock::start(Form::Intel, []);
    service.state().collateral.tcb_info_signature[9] ^= 1;
    let run = run(&mut suite(&service), &[step(FETCH, 1, 1)]);
    assert!(reason(&run, 0).contains("Signature is invalid for tcb_info"), "{run:?}");
}

#[test]
fn a_silent_service_times_out() {
    let service = PcsMock::start(Form::Intel, [Fault::Silence]);
    let lookup = Lookup::of(&minted_quote(&[7; 64])).unwrap();
    let error = service.address.fetch_now(&lookup, Duration::from_millis(200)).unwrap_err();
    assert_eq!(error.to_string(), "the collateral service did not answer in time");
}

#[test]
fn a_self_signed_certificate_passes_on_loopback_only() {
    let service = PcsMock::start(Form::Pccs, []);
    let remote = PcsAddress { is_loopback: false, ..service.address.clone() };
    let error = remote.fetch(&minted_quote(&[7; 64])).unwrap_err().to_string();
    assert!(error.contains("certificate that is not trusted"), "{error}");
    assert_eq!(service.state().requests.len(), 0);
}
