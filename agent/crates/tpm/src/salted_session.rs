//! Salted sessions with SHA-256 and AES-128-CFB, which hide a parameter from whoever taps the bus.
//!
//! The formulas are those of the TPM 2.0 Library, Part 1. Every password here is empty, so a
//! session's key is all that goes into its HMACs.

use aes::Aes128;
use cfb_mode::cipher::{AsyncStreamCipher, KeyIvInit};
use cfb_mode::{Decryptor, Encryptor};
use ring::hmac::{self, HMAC_SHA256};
use tpm2_protocol::TpmWriter;
use tpm2_protocol::data::{TpmCc, TpmSt, TpmaSession, TpmsAuthCommand, TpmtPublic};
use tpm2_protocol::frame::{TpmFrame, tpm_marshal_command};

use crate::crypto::{Digest, agree, public_point, random, sha256};
use crate::error::{Result, check};
use crate::reply::{Fields, HEADER_BYTES, Reply};
use crate::template::sized_digest;
use crate::transport::MAX_FRAME;

/// Both key derivations count their blocks from one, and one block is all that is needed.
const FIRST_BLOCK: [u8; 4] = 1_u32.to_be_bytes();
const DERIVED_BITS: [u8; 4] = 256_u32.to_be_bytes();
const AES_KEY_BYTES: usize = 16;

/// A secret that only the TPM that holds an ECC key can work out too.
pub(crate) struct Salt {
    secret: Digest,
    /// Our half of the key agreement, as a marshalled TPMS_ECC_POINT.
    pub point: Vec<u8>,
}

impl Salt {
    pub fn agree_with(key: &TpmtPublic) -> Result<Self> {
        let (ours, shared) = agree(key)?;
        let theirs = &public_point(key)?[1..33];
        let secret = sha256(&[&FIRST_BLOCK[..], &shared, b"SECRET\0", &ours.x, theirs].concat());
        let sized = |number: &[u8]| [&(number.len() as u16).to_be_bytes(), number].concat();
        Ok(Self { secret, point: [sized(&ours.x), sized(&ours.y)].concat() })
    }
}

pub(crate) struct SaltedSession {
    pub handle: u32,
    key: Digest,
    /// For the next command, until its reply has been checked.
    our_nonce: Digest,
    tpm_nonce: Vec<u8>,
}

impl SaltedSession {
    /// The nonces are those of the StartAuthSession that gave `handle`.
    pub fn new(handle: u32, salt: &Salt, our_nonce: &Digest, tpm_nonce: &[u8]) -> Self {
        let key = derive(&salt.secret, b"ATH\0", tpm_nonce, our_nonce);
        Self { handle, key, our_nonce: random(), tpm_nonce: tpm_nonce.to_vec() }
    }

    /// Hides the first parameter of the next command.
    pub fn encrypt(&self, mut parameter: Digest) -> Digest {
        let secret = derive(&self.key, b"CFB\0", &self.our_nonce, &self.tpm_nonce);
        let (key, iv) = secret.split_at(AES_KEY_BYTES);
        Encryptor::<Aes128>::new(key.into(), iv.into()).encrypt(&mut parameter);
        parameter
    }

    /// This session's part of a command. The first of two also covers the one that encrypts.
    pub fn sign(
        &self,
        command_hash: &Digest,
        attributes: TpmaSession,
        encrypting: Option<&Self>,
    ) -> Result<TpmsAuthCommand> {
        let attributes = attributes | TpmaSession::CONTINUE_SESSION;
        let other_nonce = encrypting.map_or(&[][..], |session| &session.tpm_nonce);
        let message = [
            &command_hash[..],
            &self.our_nonce,
            &self.tpm_nonce,
            other_nonce,
            &[attributes.bits()],
        ];
        Ok(TpmsAuthCommand {
            session_handle: self.handle.into(),
            nonce: sized_digest(&self.our_nonce),
            session_attributes: attributes,
            hmac: mac(&self.key, &message.concat())[..].try_into()?,
        })
    }

    /// Checks that the TPM signed the reply in this session, which was the command's last, and
    /// decrypts the reply's first parameter.
    pub fn open(&mut self, command: TpmCc, reply: &Reply) -> Result<Vec<u8>> {
        let mut sessions = reply.sessions();
        let (nonce, attributes, signature) = loop {
            let entry = (sessions.sized()?, sessions.take(1)?, sessions.sized()?);
            if sessions.0.is_empty() {
                break entry;
            }
        };
        let (success, Fields(parameters)) = ([0; 4], reply.fields());
        let reply_hash = sha256(&[&success, &command.value().to_be_bytes(), parameters].concat());
        let message = [&reply_hash, nonce, &self.our_nonce, attributes].concat();
        let verified = hmac::verify(&hmac::Key::new(HMAC_SHA256, &self.key), &message, signature);
        check(verified.is_ok(), "the session's HMAC does not verify")?;

        let secret = derive(&self.key, b"CFB\0", nonce, &self.our_nonce);
        let (key, iv) = secret.split_at(AES_KEY_BYTES);
        let mut parameter = reply.fields().sized()?.to_vec();
        Decryptor::<Aes128>::new(key.into(), iv.into()).decrypt(&mut parameter);
        (self.our_nonce, self.tpm_nonce) = (random(), nonce.to_vec());
        Ok(parameter)
    }
}

/// What a session signs of a command: its code, the Name of each handle, and its parameters.
pub(crate) fn command_hash(command: &impl TpmFrame, names: &[&[u8]]) -> Result<Digest> {
    let mut buffer = [0; MAX_FRAME];
    let mut writer = TpmWriter::new(&mut buffer);
    tpm_marshal_command(command, TpmSt::NoSessions, &[], &mut writer)?;
    let length = writer.len();
    let parameters = &buffer[HEADER_BYTES + size_of::<u32>() * names.len()..length];
    Ok(sha256(&[&command.cc().value().to_be_bytes()[..], &names.concat(), parameters].concat()))
}

/// The TPM's KDFa.
fn derive(key: &Digest, label: &[u8], newer_nonce: &[u8], older_nonce: &[u8]) -> Digest {
    mac(key, &[&FIRST_BLOCK, label, newer_nonce, older_nonce, &DERIVED_BITS].concat())
}

fn mac(key: &Digest, message: &[u8]) -> Digest {
    let tag = hmac::sign(&hmac::Key::new(HMAC_SHA256, key), message);
    tag.as_ref().try_into().expect("HMAC-SHA-256 gives 32 bytes")
}
