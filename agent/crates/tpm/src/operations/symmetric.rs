//! HMAC and AES, each over 256 zero bytes.

use std::time::Duration;

use tpm2_protocol::data::{TpmAlgId, TpmRcBase};
use tpm2_protocol::frame::{TpmEncryptDecrypt2Command, TpmEncryptDecryptCommand, TpmHmacCommand};
use trustbench_measure::Series;

use super::{Attempt, Bench};
use crate::crypto::random;
use crate::error::{Error, Result, check};
use crate::objects::Child;
use crate::{Tpm, template};

const MESSAGE: [u8; 256] = [0; 256];
const IV: [u8; 16] = [0; 16];

pub(crate) fn hmac(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    let secret: [u8; 32] = random();
    let expected =
        ring::hmac::sign(&ring::hmac::Key::new(ring::hmac::HMAC_SHA256, &secret), &MESSAGE);
    let (_, key) = bench.tpm.create(template::hmac(), &secret)?;
    bench.with_key(key, move |tpm, key| {
        let command = TpmHmacCommand {
            handles: [tpm.hold(key)?.into()],
            buffer: MESSAGE[..].try_into()?,
            hash_alg: TpmAlgId::Sha256,
        };
        let reply = tpm.link.send_authorised(&command)?;
        check(reply.fields().sized()? == expected.as_ref(), "the HMAC does not match")?;
        Ok(reply.elapsed)
    })
}

pub(crate) fn aes_encrypt(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    aes(bench, Direction::Encrypt).map_err(explain_erratum)
}

pub(crate) fn aes_decrypt(bench: &mut Bench, _: &Series) -> Result<Attempt> {
    aes(bench, Direction::Decrypt).map_err(explain_erratum)
}

/// Both forms of the key have been tried by the time that its attributes are refused here.
fn explain_erratum(error: Error) -> Error {
    match error.is(TpmRcBase::Attributes) {
        true => Error::Lacks("AES keys that both encrypt and decrypt"),
        false => error,
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    Encrypt,
    Decrypt,
}

/// The two forms of one command. Older TPMs have only the first.
#[derive(Clone, Copy)]
enum Cipher {
    EncryptDecrypt,
    EncryptDecrypt2,
}

fn aes(bench: &mut Bench, direction: Direction) -> Result<Attempt> {
    let key = bench.aes_key()?;
    let tpm = &mut bench.tpm;
    let cipher = match Cipher::EncryptDecrypt2.run(tpm, &key, Direction::Encrypt, &MESSAGE) {
        Err(error) if error.is(TpmRcBase::CommandCode) => Cipher::EncryptDecrypt,
        outcome => outcome.map(|_| Cipher::EncryptDecrypt2)?,
    };
    let (_, ciphertext) = cipher.run(tpm, &key, Direction::Encrypt, &MESSAGE)?;
    let (_, plaintext) = cipher.run(tpm, &key, Direction::Decrypt, &ciphertext)?;
    check(ciphertext != MESSAGE && plaintext == MESSAGE, "decryption does not undo encryption")?;
    let (input, expected) = match direction {
        Direction::Encrypt => (plaintext, ciphertext),
        Direction::Decrypt => (ciphertext, plaintext),
    };
    bench.with_key(key, move |tpm, key| {
        let (elapsed, output) = cipher.run(tpm, key, direction, &input)?;
        check(output == expected, "the same input gave another output")?;
        Ok(elapsed)
    })
}

impl Cipher {
    fn run(
        self,
        tpm: &mut Tpm,
        key: &Child,
        direction: Direction,
        input: &[u8],
    ) -> Result<(Duration, Vec<u8>)> {
        let handles = [tpm.hold(key)?.into()];
        let decrypt = (direction == Direction::Decrypt).into();
        // No mode here means the key's own, which is CFB.
        let (mode, iv_in, in_data) = (TpmAlgId::Null, IV[..].try_into()?, input.try_into()?);
        let reply = match self {
            Self::EncryptDecrypt => {
                let command = TpmEncryptDecryptCommand { handles, decrypt, mode, iv_in, in_data };
                tpm.link.send_authorised(&command)?
            }
            Self::EncryptDecrypt2 => {
                let command = TpmEncryptDecrypt2Command { handles, in_data, decrypt, mode, iv_in };
                tpm.link.send_authorised(&command)?
            }
        };
        Ok((reply.elapsed, reply.fields().sized()?.to_vec()))
    }
}
