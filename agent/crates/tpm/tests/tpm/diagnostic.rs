use serde_json::{Value, json};
use trustbench_tpm::Diagnostic;
use trustbench_tpm_testkit::{Command, Fault, Injection, KeyType, Selector, rc};

use crate::rig::{RSA_CERTIFICATE, Rig};

fn take(rig: &Rig) -> Value {
    serde_json::to_value(Diagnostic::take(&rig.config())).unwrap()
}

/// Everything but the commands, whose times and resends vary.
fn outline(mut diagnostic: Value) -> Value {
    for step in diagnostic["steps"].as_array_mut().unwrap() {
        step["trace"].take();
    }
    diagnostic
}

fn step<'a>(diagnostic: &'a Value, name: &str) -> &'a Value {
    diagnostic["steps"].as_array().unwrap().iter().find(|step| step["name"] == name).unwrap()
}

#[test]
fn the_proxy_imitates_a_chip_from_its_diagnostic() {
    let chip = json!({
        "manufacturer": "ACME", "vendor_string_hex": "6f6464", "firmware": "1.2.3.4",
        "revision": "1.16", "pcr_banks": ["sha1"], "transient_slots": 2, "curves": "3",
        "always_refused": {"Create/aes": "0x2c2", "HMAC": "0x143"},
    });
    let rig = Rig::imitating(&chip.to_string());
    let ecdsa = Selector::With(Command::Sign, KeyType::Ecc);
    rig.proxy.inject(Injection::new(ecdsa, Fault::Code(rc::FAILURE)));
    let reported = take(&rig);
    rig.assert_clean();
    for (name, status) in [
        ("tpm.sign.ecdsa-p256", "failed"),
        ("tpm.sign.rsa-2048", "ok"),
        ("tpm.hmac.sha256", "unsupported"),
        ("tpm.encrypt.aes-128-cfb", "unsupported"),
        ("evidence", "ok"),
    ] {
        assert_eq!(step(&reported, name)["status"], status, "{name}");
    }
    assert_eq!([&reported["firmware"], &reported["curves"]], ["1.2.3.4", "3"]);

    let imitated = take(&Rig::imitating(&reported.to_string()));
    assert_eq!(outline(imitated), outline(reported));
}

#[test]
fn two_chips_of_a_kind_differ_only_in_their_times() {
    let [one, other] = [(); 2].map(|()| {
        let rig = Rig::new();
        rig.proxy.client().store_certificate(RSA_CERTIFICATE, b"", true);
        let mut diagnostic = take(&rig);
        for step in diagnostic["steps"].as_array_mut().unwrap() {
            assert_eq!(step["status"], "ok", "{step}");
            let trace = step["trace"].as_array_mut().unwrap();
            trace.iter_mut().for_each(|sent| assert!(sent["ms"].take().is_f64()));
        }
        diagnostic
    });
    assert_eq!(one, other);
}

#[test]
fn a_tpm_that_refuses_the_first_question_still_gives_a_diagnostic() {
    let rig = Rig::new();
    rig.proxy.inject(Injection::new(Selector::Any, Fault::Code(rc::FAILURE)));
    let reported = take(&rig);
    let connect = step(&reported, "connect");
    assert_eq!([&connect["trace"][0]["command"], &connect["trace"][0]["code"]], ["0x17a", "0x101"]);
    assert_eq!(outline(take(&Rig::imitating(&reported.to_string()))), outline(reported));
}
