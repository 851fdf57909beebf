//! Mints SEV-SNP reports and their certificates, in the shape of AMD's.

use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use ring::rand::SystemRandom;
use ring::signature::{
    ECDSA_P384_SHA384_FIXED_SIGNING, EcdsaKeyPair, KeyPair, RSA_PSS_SHA384, RsaKeyPair,
};
use yasna::models::ObjectIdentifier;
use yasna::tags::{TAG_UTCTIME, TAG_UTF8STRING};
use yasna::{DERWriter, Tag, construct_der};

use crate::STANDARD_REPORT_DATA;
use crate::pki::{EXPIRY_YEAR, FIRST_YEAR};
use crate::platform::filler;

const SIGNER_NAME: &str = "trustbench Test Signing Key";
const AMD_EXTENSIONS: [u64; 8] = [1, 3, 6, 1, 4, 1, 3704, 1];

/// What a minted report says of its guest.
#[derive(Clone, Copy, Debug)]
pub struct Guest {
    pub version: u8,
    pub is_turin: bool,
    /// A cloud's key signs it, not the chip's.
    pub uses_vlek: bool,
    pub masks_chip_id: bool,
    pub is_debuggable: bool,
}

/// A report, and the certificate in DER of the key that signed it.
pub struct Minted {
    pub report: Vec<u8>,
    pub certificate: Vec<u8>,
}

/// A test signing key, in the place of AMD's ASK. What it issues is valid from 2025 to 2048.
pub struct SnpMint {
    key: RsaKeyPair,
}

impl Guest {
    pub const STANDARD: Self = Self {
        version: 3,
        is_turin: false,
        uses_vlek: false,
        masks_chip_id: false,
        is_debuggable: false,
    };

    /// Each patch level's last arc in a certificate, its byte in a report, and its value.
    fn patch_levels(self) -> Vec<(u64, usize, u8)> {
        match self.is_turin {
            true => vec![(9, 0, 1), (1, 1, 2), (2, 2, 3), (3, 3, 4), (8, 7, 200)],
            false => [(1, 0, 4), (2, 1, 1), (3, 6, 24), (8, 7, 219)]
                .into_iter()
                .chain((4..=7).map(|reserved| (reserved, reserved as usize - 2, 0)))
                .collect(),
        }
    }

    fn chip_id(self) -> Vec<u8> {
        filler::<64>("chip")[..if self.is_turin { 8 } else { 64 }].to_vec()
    }
}

impl SnpMint {
    /// AMD's keys have 4,096 bits. ring cannot make an RSA key, so the `openssl` program does.
    pub fn new(bits: u32) -> Result<Self> {
        let made = Command::new("openssl")
            .args(["genpkey", "-algorithm", "RSA", "-outform", "DER", "-pkeyopt"])
            .arg(format!("rsa_keygen_bits:{bits}"))
            .output()
            .context("cannot run openssl")?;
        ensure!(made.status.success(), "openssl made no key");
        let key = RsaKeyPair::from_der(&made.stdout).or(RsaKeyPair::from_pkcs8(&made.stdout));
        Ok(Self { key: key.map_err(|error| anyhow!("the key is unusable: {error}"))? })
    }

    /// The self-signed certificate that a verifier must trust in place of AMD's.
    pub fn signer_der(&self) -> Result<Vec<u8>> {
        let rsa = algorithm(&[1, 2, 840, 113_549, 1, 1, 1], &construct_der(|der| der.write_null()));
        self.issue(SIGNER_NAME, &rsa, self.key.public_key().as_ref(), &[])
    }

    pub fn report(&self, guest: Guest) -> Result<Minted> {
        let (random, scheme) = (SystemRandom::new(), &ECDSA_P384_SHA384_FIXED_SIGNING);
        let key = EcdsaKeyPair::generate_pkcs8(scheme, &random)
            .ok()
            .and_then(|key| EcdsaKeyPair::from_pkcs8(scheme, key.as_ref(), &random).ok())
            .context("no key could be made")?;
        let mut report = unsigned_report(guest);
        let signature = key.sign(&random, &report).map_err(|_| anyhow!("signing failed"))?;
        for scalar in signature.as_ref().chunks(48) {
            report.extend(scalar.iter().rev().chain(&[0; 24]));
        }
        report.resize(1184, 0);

        let p384 = algorithm(&[1, 2, 840, 10_045, 2, 1], &oid(&[1, 3, 132, 0, 34]));
        let name = if guest.uses_vlek { "trustbench VLEK" } else { "trustbench VCEK" };
        let certificate = self.issue(name, &p384, key.public_key().as_ref(), &extensions(guest))?;
        Ok(Minted { report, certificate })
    }

    /// rcgen cannot sign with RSA-PSS, so the certificate is put together here.
    fn issue(
        &self,
        name: &str,
        kind: &[u8],
        key: &[u8],
        extensions: &[Vec<u8>],
    ) -> Result<Vec<u8>> {
        let time = |year: i32| tagged_text(TAG_UTCTIME, &format!("{:02}0101000000Z", year % 100));
        let mut fields = vec![
            explicit(0, &integer(2)),
            integer(0),
            rsa_pss(),
            distinguished_name(SIGNER_NAME),
            sequence(&[time(FIRST_YEAR), time(EXPIRY_YEAR)]),
            distinguished_name(name),
            sequence(&[kind.to_vec(), bits(key)]),
        ];
        fields.extend((!extensions.is_empty()).then(|| explicit(3, &sequence(extensions))));
        let signed = sequence(&fields);
        let mut signature = vec![0; self.key.public().modulus_len()];
        self.key
            .sign(&RSA_PSS_SHA384, &SystemRandom::new(), &signed, &mut signature)
            .map_err(|_| anyhow!("signing failed"))?;
        Ok(sequence(&[signed, rsa_pss(), bits(&signature)]))
    }
}

fn unsigned_report(guest: Guest) -> Vec<u8> {
    let mut report = vec![0; 0x2A0];
    let mut put =
        |offset: usize, bytes: &[u8]| report[offset..][..bytes.len()].copy_from_slice(bytes);
    put(0x00, &[guest.version]);
    put(0x08, &(0x3_0000 | u32::from(guest.is_debuggable) << 19).to_le_bytes());
    put(0x34, &[1]);
    put(0x48, &[u8::from(guest.uses_vlek) << 2]);
    put(0x50, &STANDARD_REPORT_DATA);
    put(0x90, &filler::<48>("measurement"));
    for (_, position, level) in guest.patch_levels() {
        // The current, reported, committed and launch versions.
        [0x38, 0x180, 0x1E0, 0x1F0].into_iter().for_each(|start| put(start + position, &[level]));
    }
    if guest.version >= 3 {
        put(0x188, if guest.is_turin { &[0x1A, 2, 1] } else { &[0x19, 1, 1] });
    }
    if !guest.masks_chip_id {
        put(0x1A0, &guest.chip_id());
    }
    report
}

fn extensions(guest: Guest) -> Vec<Vec<u8>> {
    let extension = |arcs: &[u64], value: &[u8]| {
        let value = construct_der(|der| der.write_bytes(value));
        sequence(&[oid(&[&AMD_EXTENSIONS, arcs].concat()), value])
    };
    let text = |text| construct_der(|der| der.write_ia5_string(text));
    let mut all = vec![extension(&[1], &integer(0)), extension(&[2], &text("trustbench"))];
    let levels = guest.patch_levels().into_iter();
    all.extend(levels.map(|(arc, _, level)| extension(&[3, arc], &integer(level))));
    all.push(match guest.uses_vlek {
        true => extension(&[5], &text("CN=cloud.trustbench.invalid")),
        false => extension(&[4], &guest.chip_id()),
    });
    all
}

/// Six parts, as AMD's names have, because parsing them is part of the real cost.
fn distinguished_name(name: &str) -> Vec<u8> {
    let parts =
        [(11, "Test"), (6, "ZZ"), (7, "Test only"), (8, "ZZ"), (10, "trustbench"), (3, name)];
    sequence(&parts.map(|(arc, text)| {
        let part = sequence(&[oid(&[2, 5, 4, arc]), tagged_text(TAG_UTF8STRING, text)]);
        construct_der(|der| der.write_set(|set| set.next().write_der(&part)))
    }))
}

fn rsa_pss() -> Vec<u8> {
    let null = construct_der(|der| der.write_null());
    let sha384 = algorithm(&[2, 16, 840, 1, 101, 3, 4, 2, 2], &null);
    let mgf1 = algorithm(&[1, 2, 840, 113_549, 1, 1, 8], &sha384);
    let parameters = [explicit(0, &sha384), explicit(1, &mgf1), explicit(2, &integer(48))];
    algorithm(&[1, 2, 840, 113_549, 1, 1, 10], &sequence(&parameters))
}

fn algorithm(arcs: &[u64], parameters: &[u8]) -> Vec<u8> {
    sequence(&[oid(arcs), parameters.to_vec()])
}

fn sequence(items: &[Vec<u8>]) -> Vec<u8> {
    construct_der(|der| {
        der.write_sequence(|list| items.iter().for_each(|item| list.next().write_der(item)));
    })
}

fn explicit(number: u64, item: &[u8]) -> Vec<u8> {
    construct_der(|der| der.write_tagged(Tag::context(number), |inner| inner.write_der(item)))
}

fn tagged_text(tag: Tag, text: &str) -> Vec<u8> {
    let write = |inner: DERWriter| inner.write_bytes(text.as_bytes());
    construct_der(|der| der.write_tagged_implicit(tag, write))
}

fn oid(arcs: &[u64]) -> Vec<u8> {
    construct_der(|der| der.write_oid(&ObjectIdentifier::from_slice(arcs)))
}

fn integer(value: u8) -> Vec<u8> {
    construct_der(|der| der.write_u8(value))
}

fn bits(bytes: &[u8]) -> Vec<u8> {
    construct_der(|der| der.write_bitvec_bytes(bytes, bytes.len() * 8))
}
