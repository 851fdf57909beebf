//! Which TLS certificates of a collateral service are accepted, and what is said of the rest.

use std::fs;
use std::process::Command;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair, date_time_ymd};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::version::{TLS12, TLS13};

use super::minted_quote;
use super::pcs_mock::{Form, PcsMock, tls_config};
use crate::{NamedCertificates, PcsAddress};

/// A certificate and a key, in PEM.
type Identity = (String, String);

/// As the install script of Intel's PCCS makes it: self-signed, and without the host's name.
fn as_intel_installs_it() -> Identity {
    let folder = tempfile::tempdir().unwrap();
    for line in [
        "req -new -newkey rsa:2048 -nodes -keyout key -out request -subj /O=Example",
        "x509 -req -days 365 -in request -signkey key -out certificate",
    ] {
        let run = Command::new("openssl").args(line.split(' ')).current_dir(&folder).output();
        assert!(run.unwrap().status.success());
    }
    ["certificate", "key"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap()).into()
}

/// The service's identity, and its authority's certificate.
fn from_an_authority(name: &str, last_year: i32) -> (Identity, String) {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(rcgen::DnType::CommonName, "Example CA");
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
    let mut params = CertificateParams::new([name.to_owned()]).unwrap();
    params.not_after = date_time_ymd(last_year, 1, 1);
    let key = KeyPair::generate().unwrap();
    ((params.signed_by(&key, &authority).unwrap().pem(), key.serialize_pem()), authority.pem())
}

/// Fetches as from another machine, and requires TLS 1.2 and 1.3 to agree.
fn fetch((certificate, key): &Identity, named: Option<&str>) -> Result<(), String> {
    let named = named.map(|pem| {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, pem).unwrap();
        NamedCertificates::load(file.path()).unwrap()
    });
    let [older, newer] = [&TLS12, &TLS13].map(|version| {
        let certificate = CertificateDer::from_pem_slice(certificate.as_bytes()).unwrap();
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).unwrap();
        let service =
            PcsMock::start_with(Form::Pccs, Some(tls_config(certificate, key, version)), []);
        let address = PcsAddress { is_loopback: false, ..service.address.clone() };
        let outcome = address.trusting(named.clone()).fetch(&minted_quote(&[7; 64]));
        assert_eq!(service.state().requests.len(), if outcome.is_ok() { 4 } else { 0 });
        outcome.map(drop).map_err(|error| error.to_string())
    });
    assert_eq!(older, newer);
    newer
}

#[test]
fn a_pccs_as_intel_installs_it_is_trusted_once_its_certificate_is_named() {
    let (pccs, other) = (as_intel_installs_it(), as_intel_installs_it());
    fetch(&pccs, Some(&pccs.0)).unwrap();
    for named in [None, Some(&*other.0)] {
        assert!(fetch(&pccs, named).unwrap_err().contains("with --pcs-certificate"));
    }
    let without_its_key = (pccs.0.clone(), other.1);
    assert!(fetch(&without_its_key, Some(&pccs.0)).is_err());
}

#[test]
fn an_authority_vouches_only_for_the_names_and_dates_that_it_certified() {
    let (service, authority) = from_an_authority("127.0.0.1", 2100);
    fetch(&service, Some(&authority)).unwrap();

    let (misnamed, authority) = from_an_authority("elsewhere.invalid", 2100);
    assert!(fetch(&misnamed, Some(&authority)).unwrap_err().contains("for another host name"));
    assert!(fetch(&service, Some(&authority)).unwrap_err().contains("not trusted"));
    fetch(&misnamed, Some(&misnamed.0)).unwrap();

    let (expired, authority) = from_an_authority("127.0.0.1", 2020);
    for named in [&authority, &expired.0] {
        assert!(fetch(&expired, Some(named)).unwrap_err().contains("has expired"));
    }
}
