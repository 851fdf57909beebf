use std::net::TcpListener;

use trustbench_measure::{Profile, Status, Suite};
use trustbench_tpm::{Address, TpmSuite};

use crate::rig::{assert_explained, config, run, warning_codes};

#[test]
fn addresses_print_as_they_parse() {
    for text in [
        "device:/dev/tpm0",
        "swtpm:host=::1,port=2321",
        "swtpm:path=/run/a=b",
        "mssim:host=h,port=1",
        "tbs",
    ] {
        assert_eq!(text.parse::<Address>().unwrap().to_string(), text);
    }
    assert_eq!("swtpm:port=9".parse(), Ok(Address::Swtpm { host: "localhost".into(), port: 9 }));
}

#[test]
fn a_bad_address_names_its_fault() {
    for (text, fault) in [
        ("/dev/tpm0", "is not a TPM address"),
        ("device:", "has no path"),
        ("swtpm:port=65536", "is not a port"),
        ("swtpm:port=0", "is not a port"),
        ("swtpm:host=", "host is empty"),
        ("swtpm:pat=x", "is not a swtpm option"),
        ("swtpm:path=", "has no path"),
        ("swtpm:path=x,port=1", "cannot go with other options"),
        ("mssim:path=x", "is not a mssim option"),
    ] {
        let message = text.parse::<Address>().unwrap_err().to_string();
        assert!(message.contains(fault) && message.contains("expected device:PATH"), "{message}");
    }
}

#[test]
fn a_tpm_that_cannot_be_had_is_skipped_with_a_reason_that_names_no_place() {
    let folder = tempfile::tempdir().unwrap();
    let disk = folder.path().join("tpm0");
    std::fs::write(&disk, "precious").unwrap();
    // While this connection lasts, its own port is taken but has no listener.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let closed_port = holder.local_addr().unwrap().port();

    for (address, words) in [
        ("tbs".to_owned(), "Windows only"),
        (format!("device:{}", folder.path().join("absent").display()), "no TPM device"),
        (format!("device:{}", disk.display()), "not a TPM"),
        (format!("swtpm:host=127.0.0.1,port={closed_port}"), "could not be reached"),
        (format!("mssim:host=127.0.0.1,port={closed_port}"), "could not be reached"),
        (format!("swtpm:path={}", disk.display()), "could not be reached"),
    ] {
        let suite = || TpmSuite::new(config(&address, folder.path()));
        let collected = run(suite(), Profile::Quick, &["tpm."]);
        for measurement in &collected.measurements {
            assert_explained(measurement, Status::Skipped, words);
            assert!(!measurement.reason.as_ref().unwrap().contains(['/', '.']));
        }
        assert_eq!(warning_codes(&collected), ["tpm-unavailable"]);
        assert_eq!(suite().info(), None);
        let finding = suite().diagnose().remove(0);
        assert!(!finding.ready && finding.remedy.is_some());
    }
    assert_eq!(std::fs::read(disk).unwrap(), b"precious");
}
