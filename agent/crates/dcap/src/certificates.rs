//! X.509 certificates in the files that a user names.

use std::ops::RangeInclusive;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use x509_cert::der::{self, AnyRef, Decode, Reader, SliceReader};
use x509_cert::name::Name;

use crate::input;

/// More than any chain needs, and few enough to check at once.
const MAX_CERTIFICATES: usize = 256;

/// A certificate with the very bytes that it came in, which are what was signed.
#[derive(Clone, Debug)]
pub struct Certificate {
    pub der: Vec<u8>,
    pub fields: x509_cert::Certificate,
}

impl Certificate {
    pub fn from_der(der: &[u8]) -> der::Result<Self> {
        Ok(Self { fields: Decode::from_der(der)?, der: der.to_vec() })
    }

    /// One or more, in PEM or DER. The error completes the sentence "the file ...".
    pub fn all_in(content: &[u8]) -> Result<Vec<Self>, String> {
        let pieces = match content {
            [0x30, 0x81 | 0x82, ..] => split_der(content).ok(),
            _ => {
                CertificateDer::pem_slice_iter(input::text(content).unwrap_or_default().as_bytes())
                    .map(|piece| Some(piece.ok()?.to_vec()))
                    .collect()
            }
        };
        let read =
            |pieces: Vec<Vec<u8>>| pieces.iter().map(|der| Self::from_der(der).ok()).collect();
        let certificates: Vec<Self> =
            pieces.and_then(read).ok_or("holds a certificate that is damaged or cut short")?;
        match certificates.len() {
            0 => Err("holds no certificate in PEM or DER".to_owned()),
            1..=MAX_CERTIFICATES => Ok(certificates),
            _ => Err(format!("holds over {MAX_CERTIFICATES} certificates")),
        }
    }

    pub fn signed_part(&self) -> der::Result<&[u8]> {
        SliceReader::new(AnyRef::from_der(&self.der)?.value())?.tlv_bytes()
    }

    /// An RSA key in PKCS #1, or an uncompressed point.
    pub fn public_key(&self) -> &[u8] {
        self.fields.tbs_certificate().subject_public_key_info().subject_public_key.raw_bytes()
    }

    pub fn subject(&self) -> String {
        common_name(self.fields.tbs_certificate().subject())
    }

    pub fn issuer(&self) -> String {
        common_name(self.fields.tbs_certificate().issuer())
    }

    /// In Unix time.
    pub fn validity(&self) -> RangeInclusive<u64> {
        let validity = self.fields.tbs_certificate().validity();
        let [first, last] = [validity.not_before, validity.not_after];
        first.to_unix_duration().as_secs()..=last.to_unix_duration().as_secs()
    }
}

fn split_der(content: &[u8]) -> der::Result<Vec<Vec<u8>>> {
    let (mut reader, mut pieces) = (SliceReader::new(content)?, Vec::new());
    // Padding, or a line ending that a shell added, may follow the last one.
    while reader.peek_byte() == Some(0x30) {
        pieces.push(reader.tlv_bytes()?.to_vec());
    }
    Ok(pieces)
}

fn common_name(name: &Name) -> String {
    name.common_name().ok().flatten().map(String::from).unwrap_or_default()
}
