//! A software TPM of one's own, on a free loopback port, stopped when dropped.

use std::net::{Ipv4Addr, TcpListener};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::TempDir;

use crate::{Chip, Client};

pub(crate) const BANKS: [(&str, u16); 4] =
    [("sha1", 0x04), ("sha256", 0x0B), ("sha384", 0x0C), ("sha512", 0x0D)];

const READY: &str = "not-need-init,startup-clear";
const STATE_FILE: &str = "tpm2-00.permall";
const START_TIMEOUT: Duration = Duration::from_secs(60);

/// It serves one connection at a time: a second waits until the first is closed.
pub struct Swtpm {
    process: Child,
    port: u16,
    state: TempDir,
}

impl Swtpm {
    /// A new TPM, ready for commands.
    pub fn start() -> Self {
        Self::launch(READY, false, None)
    }

    /// A new TPM that still waits for TPM2_Startup.
    pub fn start_cold() -> Self {
        Self::launch("not-need-init", false, None)
    }

    /// As `start`, with a control channel on the next port, which tpm2-tss programs need.
    pub fn start_with_control() -> Self {
        Self::launch(READY, true, None)
    }

    /// A new TPM with the chip's PCR banks and firmware version. A proxy imitates the rest.
    pub fn imitating(chip: &Chip) -> Self {
        let factory = Self::start();
        let mut client = factory.client();
        let version = client.firmware();
        if let Some(banks) = &chip.pcr_banks {
            client.activate_only(banks);
        }
        client.shut_down();
        let mut saved = fs::read(factory.state.path().join(STATE_FILE)).expect("a saved state");
        // No command sets the version, but it is kept in the state from manufacture on.
        if let Some(firmware) = chip.firmware {
            let at = saved.windows(8).position(|bytes| bytes == version).expect("a saved version");
            saved[at..at + 8].copy_from_slice(&firmware);
        }
        Self::launch(READY, false, Some(&saved))
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// As `--tpm` takes it.
    pub fn address(&self) -> String {
        address(self.port)
    }

    pub fn client(&self) -> Client {
        Client::connect(self.port)
    }

    /// Another process can take a free port before swtpm binds it, so this tries several.
    fn launch(flags: &str, control: bool, saved: Option<&[u8]>) -> Self {
        let listening = (0..5).find_map(|_| {
            let mut swtpm = Self::spawn(flags, control, saved);
            swtpm.wait_until_listening().then_some(swtpm)
        });
        listening.expect("swtpm starts")
    }

    fn spawn(flags: &str, control: bool, saved: Option<&[u8]>) -> Self {
        let state = TempDir::new().expect("a temporary folder");
        if let Some(saved) = saved {
            fs::write(state.path().join(STATE_FILE), saved).expect("a writable folder");
        }
        let free = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).and_then(|free| free.local_addr());
        let port = free.expect("a free port").port();
        let endpoint = |port: u16| format!("type=tcp,bindaddr=127.0.0.1,port={port}");
        let mut command = Command::new("swtpm");
        command.args(["socket", "--tpm2", "--flags", flags, "--server", &endpoint(port)]);
        command.args(["--tpmstate", &format!("dir={}", state.path().display())]);
        command.args(["--pid", &format!("file={}", state.path().join("pid").display())]);
        if control {
            command.args(["--ctrl", &endpoint(port.wrapping_add(1))]);
        }
        command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
        Self { process: command.spawn().expect("swtpm is installed"), port, state }
    }

    /// swtpm writes its process ID once its ports are bound.
    fn wait_until_listening(&mut self) -> bool {
        let start = Instant::now();
        while !self.state.path().join("pid").exists() {
            if start.elapsed() > START_TIMEOUT || !matches!(self.process.try_wait(), Ok(None)) {
                return false;
            }
            thread::sleep(Duration::from_millis(5));
        }
        true
    }
}

impl Drop for Swtpm {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

pub(crate) fn address(port: u16) -> String {
    format!("swtpm:host=127.0.0.1,port={port}")
}
