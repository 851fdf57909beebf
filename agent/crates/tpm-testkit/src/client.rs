//! Plays the other software on a machine: looks into a TPM, and sets it up as owners do.

use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use crate::command::{frame, read_frame, word};
use crate::swtpm::BANKS;

const OWNER: u32 = 0x4000_0001;
const ENDORSEMENT: u32 = 0x4000_000B;
const PLATFORM: u32 = 0x4000_000C;
const NULL: u32 = 0x4000_0007;

const NV_OWNER_WRITE_AND_AUTH_READ: u32 = 0x0004_0002;
const NV_NO_DA: u32 = 0x0200_0000;

pub struct Client(TcpStream);

impl Client {
    pub fn connect(port: u16) -> Self {
        Self::try_connect(port).expect("the TPM accepts a connection")
    }

    /// Every loaded object and session, and every saved session.
    pub fn loaded_handles(&mut self) -> Vec<u32> {
        let ranges = [0x8000_0000, 0x0200_0000, 0x0300_0000];
        ranges.into_iter().flat_map(|first| self.capability(1, first, 64)).collect()
    }

    /// How many failed authorisations count towards lockout.
    pub fn lockout_counter(&mut self) -> u32 {
        self.capability(6, 0x20E, 1)[1]
    }

    /// The PCR's value in each active bank, end to end.
    pub fn pcr_in_all_banks(&mut self, pcr: u32) -> Vec<u8> {
        let bits = hex::encode(&(1_u32 << pcr).to_le_bytes()[..3]);
        let replies =
            BANKS.map(|(_, id)| self.call(0x17E, &format!("00000001 {id:04x} 03 {bits}")));
        replies.iter().filter_map(|reply| reply.get(20..)).flatten().copied().collect()
    }

    pub fn pcr_sha256(&mut self, pcr: u32) -> [u8; 32] {
        let bits = hex::encode(&(1_u32 << pcr).to_le_bytes()[..3]);
        *self.call(0x17E, &format!("00000001 000b 03 {bits}")).last_chunk().expect("a digest")
    }

    pub fn extend_pcr_sha256(&mut self, pcr: u32) {
        self.call_authorised(0x182, pcr, &format!("00000001 000b {}", "ab".repeat(32)));
    }

    pub fn extend_pcr_sha1(&mut self, pcr: u32) {
        self.call_authorised(0x182, pcr, &format!("00000001 0004 {}", "ab".repeat(20)));
    }

    pub fn reset_pcr(&mut self, pcr: u32) {
        self.call_authorised(0x13D, pcr, "");
    }

    /// Loads an ECC storage key, and gives its handle.
    pub fn create_object(&mut self) -> u32 {
        let template = "0023 000b 00030472 0000 0006 0080 0043 0010 0003 0010 0000 0000";
        let parameters = format!("0004 0000 0000 001a {template} 0000 00000000");
        word(&self.call_authorised(0x131, NULL, &parameters), 0).expect("a handle")
    }

    /// Starts a policy session, and gives its handle.
    pub fn start_session(&mut self) -> u32 {
        let body = format!("{NULL:x} {NULL:x} 0010 {} 0000 01 0010 000b", "cd".repeat(16));
        word(&self.call(0x176, &body), 0).expect("a handle")
    }

    /// Runs TPM2_PolicyAuthValue, which gives the session a policy of its own.
    pub fn advance_session(&mut self, session: u32) {
        self.call(0x16B, &format!("{session:08x}"));
    }

    pub fn flush(&mut self, handle: u32) {
        self.call(0x165, &format!("{handle:08x}"));
    }

    pub fn set_owner_password(&mut self) {
        self.call_authorised(0x129, OWNER, &sized(b"owner"));
    }

    pub fn set_endorsement_password(&mut self) {
        self.call_authorised(0x129, ENDORSEMENT, &sized(b"endorsement"));
    }

    /// Stores 512 bytes at `index`. With `no_da`, a wrong password does not count towards lockout.
    pub fn store_certificate(&mut self, index: u32, password: &[u8], no_da: bool) {
        let attributes = NV_OWNER_WRITE_AND_AUTH_READ | if no_da { NV_NO_DA } else { 0 };
        let public = format!("000e {index:08x} 000b {attributes:08x} 0000 0200");
        self.call_authorised(0x12A, OWNER, &format!("{} {public}", sized(password)));
        let write = format!("{OWNER:x} {index:08x} {EMPTY_PASSWORD} {} 0000", sized(&[0x30; 512]));
        succeed(self.send(0x8002, 0x137, &write));
    }

    /// Reads `index` with the empty password, and gives the response code.
    pub fn try_to_read(&mut self, index: u32) -> u32 {
        self.send(0x8002, 0x14E, &format!("{index:08x} {index:08x} {EMPTY_PASSWORD} 0001 0000")).0
    }

    /// Fails to authorise until the TPM refuses to listen.
    pub fn lock_out(&mut self) {
        let index = 0x0150_0000;
        self.store_certificate(index, b"secret", false);
        let locked = (0..64).any(|_| self.try_to_read(index) == crate::rc::LOCKOUT);
        assert!(locked, "the TPM never locked out");
    }

    pub(crate) fn firmware(&mut self) -> Vec<u8> {
        let pairs = self.capability(6, 0x10B, 2);
        [pairs[1], pairs[3]].into_iter().flat_map(u32::to_be_bytes).collect()
    }

    /// Takes effect at the next start.
    pub(crate) fn activate_only(&mut self, active: &[u16]) {
        let pcrs = |id| if active.contains(&id) { "ffffff" } else { "000000" };
        let banks = BANKS.map(|(_, id)| format!("{id:04x} 03 {}", pcrs(id)));
        self.call_authorised(0x12B, PLATFORM, &format!("{:08x} {}", banks.len(), banks.concat()));
    }

    pub(crate) fn shut_down(&mut self) {
        self.call(0x145, "0000");
    }

    pub(crate) fn try_connect(port: u16) -> io::Result<Self> {
        let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(Duration::from_secs(120)))?;
        Ok(Self(stream))
    }

    pub(crate) fn exchange(&mut self, request: &[u8]) -> io::Result<Vec<u8>> {
        self.0.write_all(request)?;
        read_frame(&mut self.0)
    }

    fn capability(&mut self, capability: u32, first: u32, count: u32) -> Vec<u32> {
        let body = self.call(0x17A, &format!("{capability:08x} {first:08x} {count:08x}"));
        body[9..].chunks(4).filter_map(|bytes| word(bytes, 0)).collect()
    }

    fn call(&mut self, code: u32, body_hex: &str) -> Vec<u8> {
        succeed(self.send(0x8001, code, body_hex))
    }

    fn call_authorised(&mut self, code: u32, handle: u32, parameters_hex: &str) -> Vec<u8> {
        succeed(self.send(0x8002, code, &format!("{handle:08x} {EMPTY_PASSWORD} {parameters_hex}")))
    }

    fn send(&mut self, tag: u16, code: u32, body_hex: &str) -> (u32, Vec<u8>) {
        let body = hex::decode(body_hex.replace(' ', "")).expect("hex digits");
        let reply = self.exchange(&frame(tag, code, &body)).expect("the TPM answers");
        (word(&reply, 6).expect("a whole header"), reply[10..].to_vec())
    }
}

const EMPTY_PASSWORD: &str = "00000009 40000009 0000 00 0000";

fn sized(bytes: &[u8]) -> String {
    format!("{:04x}{}", bytes.len(), hex::encode(bytes))
}

fn succeed((code, body): (u32, Vec<u8>)) -> Vec<u8> {
    assert_eq!(code, 0, "the TPM answered {code:#x}");
    body
}
