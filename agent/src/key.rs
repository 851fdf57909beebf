//! The host key, which is this host's identity on every server.

use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::rand::SystemRandom;
use ring::signature::{Ed25519KeyPair, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::pki_types::pem::PemObject;

use crate::os;

const MAX_FILE_BYTES: u64 = 4096;

pub struct HostKey(Ed25519KeyPair);

impl HostKey {
    pub fn path(state_dir: &Path) -> PathBuf {
        state_dir.join("host.key")
    }

    pub fn load_or_create(state_dir: &Path) -> Result<Self> {
        if let Some(key) = Self::load(state_dir)? {
            return Ok(key);
        }
        create(state_dir).with_context(|| {
            format!(
                "cannot make a host key in {} (--state names another folder)",
                state_dir.display()
            )
        })?;
        let path = Self::path(state_dir);
        Self::load(state_dir)?.with_context(|| format!("{} is a broken link", path.display()))
    }

    pub fn load(state_dir: &Path) -> Result<Option<Self>> {
        let path = Self::path(state_dir);
        let unreadable = || format!("cannot read the host key {}", path.display());
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.with_context(unreadable)?,
        };
        let mut pem = Vec::new();
        file.take(MAX_FILE_BYTES).read_to_end(&mut pem).with_context(unreadable)?;
        let pair = parse(&pem).with_context(|| {
            format!(
                "the host key {} is damaged. Restore it from a backup, or move it away to start \
                 again as a new host",
                path.display()
            )
        })?;
        ensure!(
            os::is_private(&path).with_context(unreadable)?,
            "other users have access to the host key. Run: {}",
            os::command_to_make_private(&path)
        );
        Ok(Some(Self(pair)))
    }

    pub fn public(&self) -> &[u8] {
        self.0.public_key().as_ref()
    }

    pub fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.sign(message).as_ref().to_vec()
    }
}

/// The key appears whole or not at all, and of two first runs the first to finish wins.
fn create(state_dir: &Path) -> Result<()> {
    os::create_private_dir(state_dir)?;
    // PKCS #8 version 2 holds the public key too, so damage cannot pass for another key.
    let der = Ed25519KeyPair::generate_pkcs8(&SystemRandom::new())
        .map_err(|_| anyhow!("the system gave no random numbers"))?;
    let body = textwrap::fill(&BASE64_STANDARD.encode(der), 64);
    let mut file = os::private_file(state_dir)?;
    write!(file, "-----BEGIN PRIVATE KEY-----\n{body}\n-----END PRIVATE KEY-----\n")?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(HostKey::path(state_dir)) {
        Err(failure) if failure.error.kind() != ErrorKind::AlreadyExists => {
            return Err(failure.error.into());
        }
        _ => os::sync_dir(state_dir),
    }
    Ok(())
}

fn parse(pem: &[u8]) -> Option<Ed25519KeyPair> {
    // Whatever stands before the first dash is no part of the key.
    let pem = &pem[pem.iter().position(|&byte| byte == b'-')?..];
    let der = PrivatePkcs8KeyDer::from_pem_slice(pem).ok()?;
    Ed25519KeyPair::from_pkcs8_maybe_unchecked(der.secret_pkcs8_der()).ok()
}
