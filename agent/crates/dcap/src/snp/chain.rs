//! Whose signatures on certificates are believed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use ring::signature::{RSA_PSS_2048_8192_SHA384, UnparsedPublicKey};
use x509_cert::der::Encode;
use x509_cert::der::asn1::UintRef;

use super::amd_keys;
use crate::certificates::Certificate;

const EXPONENT: [u8; 3] = [1, 0, 1];

#[derive(Clone, Debug)]
pub struct Authorities {
    pub roots: Vec<Authority>,
    pub signers: Vec<Authority>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Authority {
    pub name: String,
    /// In PKCS #1.
    key: Vec<u8>,
}

impl Authorities {
    pub fn amd() -> Self {
        let authority = |(name, modulus): (&str, &str)| {
            let modulus = STANDARD.decode(modulus).expect("the table is in base64");
            let numbers = [&modulus[..], &EXPONENT].map(|number| UintRef::new(number).ok());
            let key = numbers.map(|number| number.expect("a number fits")).to_der();
            Authority { name: name.to_owned(), key: key.expect("a key can be encoded") }
        };
        Self {
            roots: amd_keys::ROOTS.map(authority).into(),
            signers: amd_keys::SIGNERS.map(authority).into(),
        }
    }

    /// For minted reports.
    pub fn only(signer: &Certificate) -> Self {
        Self { roots: Vec::new(), signers: vec![signer.into()] }
    }
}

impl Authority {
    /// AMD signs every certificate with RSA-PSS and SHA-384.
    pub fn has_signed(&self, certificate: &Certificate) -> bool {
        let (key, fields) =
            (UnparsedPublicKey::new(&RSA_PSS_2048_8192_SHA384, &self.key), &certificate.fields);
        let (Ok(signed), Some(signature)) =
            (certificate.signed_part(), fields.signature().as_bytes())
        else {
            return false;
        };
        fields.signature_algorithm() == fields.tbs_certificate().signature()
            && key.verify(signed, signature).is_ok()
    }
}

impl From<&Certificate> for Authority {
    fn from(certificate: &Certificate) -> Self {
        Self { name: certificate.subject(), key: certificate.public_key().to_vec() }
    }
}
