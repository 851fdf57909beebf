//! The other ways to reach a software TPM.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use std::{env, thread};

use trustbench_measure::{Profile, Status};
use trustbench_tpm::{TpmSuite, TransportKind};
use trustbench_tpm_testkit::Swtpm;

use crate::rig::{assert_explained, config, not_ok, run};

struct Process(Child);

impl Process {
    fn start(command: &mut Command, is_ready: impl Fn() -> bool) -> Self {
        let mut process = Self(command.stdout(Stdio::null()).spawn().unwrap());
        while !is_ready() {
            assert_eq!(process.0.try_wait().unwrap(), None);
            thread::sleep(Duration::from_millis(10));
        }
        process
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
fn swtpm_is_measured_over_a_unix_socket() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new("swtpm");
    command.args(["socket", "--tpm2", "--flags", "not-need-init", "--tpmstate", "dir=."]);
    command.args(["--server", "type=unixio,path=tpm", "--pid", "file=pid"]).current_dir(&folder);
    let _swtpm = Process::start(&mut command, || folder.path().join("pid").exists());
    measure(&format!("swtpm:path={}", folder.path().join("tpm").display()), folder.path());
}

/// swtpm's data port understands the reference simulator's framing too.
#[test]
fn swtpm_is_measured_in_the_reference_simulators_protocol() {
    let (swtpm, state) = (Swtpm::start_cold(), tempfile::tempdir().unwrap());
    measure(&format!("mssim:host=127.0.0.1,port={}", swtpm.port()), state.path());
}

#[test]
#[ignore = "set TRUSTBENCH_MSSIM to IBM's tpm_server"]
fn the_reference_simulator_is_switched_on_and_measured() {
    let folder = tempfile::tempdir().unwrap();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let mut command = Command::new(env::var_os("TRUSTBENCH_MSSIM").unwrap());
    command.args(["-port", &port.to_string()]).current_dir(&folder);
    let listens = |port| TcpStream::connect(("127.0.0.1", port)).is_ok();
    let _simulator = Process::start(&mut command, || listens(port) && listens(port + 1));
    // It starts switched on, so the signal for "power off" comes first.
    let mut platform = TcpStream::connect(("127.0.0.1", port + 1)).unwrap();
    platform.write_all(&2_u32.to_be_bytes()).unwrap();
    platform.read_exact(&mut [0; 4]).unwrap();
    drop(platform);
    measure(&format!("mssim:host=127.0.0.1,port={port}"), folder.path());
}

#[test]
fn a_simulator_that_is_off_is_switched_on_at_the_next_port() {
    let pair = || {
        let commands = TcpListener::bind("127.0.0.1:0").ok()?;
        let port = commands.local_addr().ok()?.port();
        Some((port, commands, TcpListener::bind(("127.0.0.1", port.checked_add(1)?)).ok()?))
    };
    let (port, commands, platform) = (0..20).find_map(|_| pair()).unwrap();
    let simulator = thread::spawn(move || {
        let (mut commands, mut signals) = (commands.accept().unwrap().0, [[0; 4]; 2]);
        assert!(commands.read(&mut [0; 64]).unwrap() > 0);
        commands.write_all(&[0; 8]).unwrap();
        let mut platform = platform.accept().unwrap().0;
        for (signal, answer) in signals.iter_mut().zip([0_u32, 1]) {
            platform.read_exact(signal).unwrap();
            platform.write_all(&answer.to_be_bytes()).unwrap();
        }
        signals.map(u32::from_be_bytes)
    });
    let state = tempfile::tempdir().unwrap();
    let suite = TpmSuite::new(config(&format!("mssim:host=127.0.0.1,port={port}"), state.path()));
    let random = &run(suite, Profile::Quick, &["tpm.random"]).measurements[0];
    assert_explained(random, Status::Skipped, "refuses to be switched on");
    assert_eq!(simulator.join().unwrap(), [1, 11]);
}

fn measure(address: &str, state: &Path) {
    let suite = || TpmSuite::new(config(address, state));
    let collected = run(suite(), Profile::Standard, &["tpm."]);
    assert_eq!(not_ok(&collected), ["tpm.nv-read"]);
    assert_eq!(suite().info().unwrap().transport, TransportKind::Socket);
    suite().vouch(&[1; 32]).unwrap();
}
