//! Verifying a report against the certificate of the key that signed it.

use ring::signature::{ECDSA_P384_SHA384_FIXED, UnparsedPublicKey};
use x509_cert::der::Decode;
use x509_cert::der::oid::ObjectIdentifier as Oid;

use super::chain::{Authorities, Authority};
use super::report::{KeyKind, Report};
use crate::certificates::Certificate;
use crate::{input, time};

// The extensions of a VCEK or VLEK, from AMD's specification of its key distribution service.
const BOOT_LOADER: Oid = Oid::new_unwrap("1.3.6.1.4.1.3704.1.3.1");
const TEE: Oid = Oid::new_unwrap("1.3.6.1.4.1.3704.1.3.2");
const SNP: Oid = Oid::new_unwrap("1.3.6.1.4.1.3704.1.3.3");
const MICROCODE: Oid = Oid::new_unwrap("1.3.6.1.4.1.3704.1.3.8");
const FMC: Oid = Oid::new_unwrap("1.3.6.1.4.1.3704.1.3.9");
const CHIP_ID: Oid = Oid::new_unwrap("1.3.6.1.4.1.3704.1.4");
const CLOUD_ID: Oid = Oid::new_unwrap("1.3.6.1.4.1.3704.1.5");

/// Each patch level's name, its extension, and its byte in a report's TCB version.
type Layout = &'static [(&'static str, Oid, usize)];

const MILAN_AND_GENOA: Layout = &[
    ("boot loader", BOOT_LOADER, 0),
    ("TEE", TEE, 1),
    ("SNP", SNP, 6),
    ("microcode", MICROCODE, 7),
];
const TURIN: Layout = &[
    ("FMC", FMC, 0),
    ("boot loader", BOOT_LOADER, 1),
    ("TEE", TEE, 2),
    ("SNP", SNP, 3),
    ("microcode", MICROCODE, 7),
];

const DAY: u64 = 24 * 60 * 60;

pub struct ReportVerifier {
    signers: Vec<Authority>,
    /// The VCEK or VLEK in DER. A verifier is sent one with each report, so each call parses it.
    certificate: Vec<u8>,
    at: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the report was rejected: {0}")]
pub struct ReportRejection(String);

impl ReportVerifier {
    /// `given` is one VCEK or VLEK and any of its issuers, in any order. A signing key among them
    /// must come from a root of `authorities`, and then takes the place of the built-in ones.
    pub fn new(
        authorities: &Authorities,
        given: &[Certificate],
        at: u64,
    ) -> Result<Self, ReportRejection> {
        let (keys, issuers): (Vec<_>, Vec<_>) =
            given.iter().partition(|certificate| key_kind(certificate).is_some());
        let certificate = match keys[..] {
            [key] => key,
            [] => return reject("the collateral holds no VCEK or VLEK, only other certificates"),
            _ => return reject("the collateral holds several VCEKs or VLEKs, and must hold one"),
        };
        let mut signers = Vec::new();
        for issuer in issuers {
            if !authorities.roots.iter().any(|root| root.has_signed(issuer)) {
                return reject("the collateral holds an issuer that no root of AMD's has signed");
            }
            check_time(issuer, "an issuer in the collateral", at)?;
            signers.extend(Some(issuer.into()).filter(|key| !authorities.roots.contains(key)));
        }
        let is_issuer = |signer: &Authority| signer.name == certificate.issuer();
        if signers.is_empty() {
            signers.clone_from(&authorities.signers);
        } else if !signers.iter().any(is_issuer) {
            return reject(format!(
                "the collateral's chain has {}, which did not issue its VCEK or VLEK",
                input::printable(&signers[0].name)
            ));
        }
        Ok(Self { signers, certificate: certificate.der.clone(), at })
    }

    pub fn verify(&self, report: &Report) -> Result<(), ReportRejection> {
        let Ok(certificate) = Certificate::from_der(&self.certificate) else {
            return reject("its certificate is damaged");
        };
        let kind = match (report.key_kind(), key_kind(&certificate)) {
            (Some(wanted), Some(given)) if wanted == given => given,
            (Some(wanted), _) => {
                return reject(format!("a {wanted} signed it, but the collateral holds none"));
            }
            (None, _) => return reject("it is unsigned, or names an unknown kind of key"),
        };
        let issuer = certificate.issuer();
        let Some(signer) = self.signers.iter().find(|signer| signer.name == issuer) else {
            return reject(format!(
                "its {kind} was not issued by AMD for a Milan, Genoa or Turin processor"
            ));
        };
        if !signer.has_signed(&certificate) {
            return reject(format!("the signature of {} on its {kind} is wrong", signer.name));
        }
        check_time(
            &certificate,
            if kind == KeyKind::Vcek { "its VCEK" } else { "its VLEK" },
            self.at,
        )?;
        check_chip(report, &certificate)?;
        check_patch_levels(report, &certificate, kind)?;
        let key = UnparsedPublicKey::new(&ECDSA_P384_SHA384_FIXED, certificate.public_key());
        match report.signature().map(|signature| key.verify(report.signed_part(), &signature)) {
            Some(Ok(())) => Ok(()),
            _ => reject(format!("its signature is wrong: it was changed, or is another {kind}'s")),
        }
    }
}

fn key_kind(certificate: &Certificate) -> Option<KeyKind> {
    let vcek = extension(certificate, CHIP_ID).map(|_| KeyKind::Vcek);
    vcek.or(extension(certificate, CLOUD_ID).map(|_| KeyKind::Vlek))
}

fn check_time(certificate: &Certificate, name: &str, at: u64) -> Result<(), ReportRejection> {
    let validity = certificate.validity();
    if validity.contains(&at) {
        return Ok(());
    }
    let state = if at < *validity.start() { "is not valid yet" } else { "has expired" };
    // Reasons are published, and the second at which a certificate was issued could identify it.
    let whole_days = validity.start().next_multiple_of(DAY)..=validity.end() / DAY * DAY;
    reject(format!("{name} {state}; it {}", time::advice(&whole_days, at)))
}

/// Turin's identifier has 8 bytes, which the report pads with zeros.
fn check_chip(report: &Report, certificate: &Certificate) -> Result<(), ReportRejection> {
    let (Some(certified), reported) = (extension(certificate, CHIP_ID), report.chip_id()) else {
        return Ok(());
    };
    if *reported == [0; 64] || reported.starts_with(certified) {
        return Ok(());
    }
    reject("the VCEK is another chip's")
}

fn check_patch_levels(
    report: &Report,
    certificate: &Certificate,
    kind: KeyKind,
) -> Result<(), ReportRejection> {
    let layout = if extension(certificate, FMC).is_some() { TURIN } else { MILAN_AND_GENOA };
    for &(name, id, position) in layout {
        let reported = report.reported_tcb()[position];
        match extension(certificate, id).and_then(|level| u8::from_der(level).ok()) {
            Some(certified) if certified == reported => {}
            Some(certified) => {
                return reject(format!(
                    "its {name} patch level is {reported}, but the {kind} is for {certified}; \
                     a firmware update makes a new {kind}"
                ));
            }
            None => return reject(format!("its {kind} names no {name} patch level")),
        }
    }
    Ok(())
}

fn extension(certificate: &Certificate, id: Oid) -> Option<&[u8]> {
    let extensions = certificate.fields.tbs_certificate().extensions()?;
    Some(extensions.iter().find(|extension| extension.extn_id == id)?.extn_value.as_bytes())
}

fn reject<T>(cause: impl Into<String>) -> Result<T, ReportRejection> {
    Err(ReportRejection(cause.into()))
}
