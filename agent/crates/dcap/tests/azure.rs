//! `azure.generate`, on swtpm set up as a paravisor sets up its vTPM, with recorded reports.

#![cfg(unix)]

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;
use std::{fs, thread};

use base64::Engine;
use base64::engine::general_purpose::{URL_SAFE, URL_SAFE_NO_PAD};
use ring::digest::{SHA256, digest};
use tempfile::TempDir;
use trustbench_dcap::{Config, DcapSuite, Vtpm};
use trustbench_measure::{Collected, Finding, Measurement, Profile, Status, Suite};
use trustbench_tpm_testkit::{Command as TpmCommand, Proxy, Swtpm};

/// swtpm's limit on an index. A report is longer, so its rest goes in a second one.
const FIRST_PART: usize = 2048;
const REPORT_BYTES: usize = 2600;
const KEY: &str = "fixedtpm|fixedparent|sensitivedataorigin|userwithauth|restricted|sign";

struct Vm {
    tpm: Swtpm,
    folder: TempDir,
}

impl Vm {
    fn start() -> Self {
        Self { tpm: Swtpm::start_with_control(), folder: tempfile::tempdir().unwrap() }
    }

    /// Runs a program of tpm2-tools, and gives what it printed.
    fn tool(&self, line: &str) -> String {
        let mut words = line.split(' ');
        let output = Command::new(words.next().unwrap())
            .args(words)
            .env("TPM2TOOLS_TCTI", self.tpm.address())
            .current_dir(&self.folder)
            .output()
            .unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Makes the attestation key, and gives its modulus.
    fn make_key(&self, attributes: &str) -> Vec<u8> {
        let public = self.tool(&format!(
            "tpm2_createprimary -C e -G rsa2048:rsassa-sha256:null -a {attributes} -c key"
        ));
        self.tool("tpm2_evictcontrol -c key 0x81000003");
        self.tool("tpm2_flushcontext -t");
        hex::decode(public.lines().find_map(|line| line.strip_prefix("rsa: ")).unwrap()).unwrap()
    }

    /// With the attributes that OpenHCL gives the index, and a password as it does.
    fn store(&self, report: &[u8]) {
        let mut report = report.to_vec();
        report.resize(REPORT_BYTES, 0);
        for (index, part) in ["0x01400001", "0x01400011"].into_iter().zip(report.chunks(FIRST_PART))
        {
            fs::write(self.folder.path().join("part"), part).unwrap();
            let attributes = "authread|authwrite|ownerread|platformcreate|no_da";
            self.tool(&format!(
                "tpm2_nvdefine {index} -C p -s {} -p secret -a {attributes}",
                part.len()
            ));
            self.tool(&format!("tpm2_nvwrite {index} -P secret -i part"));
        }
    }

    /// The measurement, the warnings' codes, `doctor`'s line, and every command sent.
    fn measure(&self) -> (Measurement, Vec<String>, Option<Finding>, Vec<TpmCommand>) {
        let proxy = Proxy::start(self.tpm.port());
        let address = format!("swtpm:host=127.0.0.1,port={}", join_the_two_parts(proxy.port()));
        let tpm = trustbench_tpm::Config {
            address: Some(address.parse().unwrap()),
            state_dir: self.folder.path().to_owned(),
            quote_seed: Vec::new(),
        };
        let mut suite = suite().with_vtpm(Vtpm::new(tpm, false));
        let mut run = run_only(&mut suite, "azure.generate");
        let found = suite.diagnose().into_iter().find(|found| found.subject.contains("Azure"));
        let sent = proxy.take_log().into_iter().map(|exchange| exchange.command).collect();
        let warnings = run.warnings.into_iter().map(|warning| warning.code).collect();
        (run.measurements.remove(0), warnings, found, sent)
    }
}

/// Listens on a port of its own, where the two indices look like one.
fn join_the_two_parts(tpm_port: u16) -> u16 {
    fn frame(stream: &mut TcpStream) -> io::Result<Vec<u8>> {
        let mut frame = vec![0; 6];
        stream.read_exact(&mut frame)?;
        frame.resize(u32::from_be_bytes(*frame.last_chunk().unwrap()) as usize, 0);
        stream.read_exact(&mut frame[6..]).map(|()| frame)
    }
    let relay = move |mut agent: TcpStream| -> io::Result<()> {
        let mut tpm = TcpStream::connect(("127.0.0.1", tpm_port))?;
        loop {
            let mut command = frame(&mut agent)?;
            let code = u16::from_be_bytes([command[8], command[9]]);
            let offset = command.last_chunk_mut().unwrap();
            if let (0x14E, Some(rest)) =
                (code, u16::from_be_bytes(*offset).checked_sub(FIRST_PART as u16))
            {
                *offset = rest.to_be_bytes();
                command[17] = 0x11;
            }
            tpm.write_all(&command)?;
            let mut reply = frame(&mut tpm)?;
            if let (0x169, Some(size)) = (code, reply.get_mut(24..26)) {
                size.copy_from_slice(&(REPORT_BYTES as u16).to_be_bytes());
            }
            agent.write_all(&reply)?;
        }
    };
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    thread::spawn(move || listener.incoming().flatten().for_each(|agent| drop(relay(agent))));
    port
}

fn suite() -> DcapSuite {
    DcapSuite::new(Config { quote: None, pcs: None, scratch: "unused".into() })
}

fn run_only(suite: &mut DcapSuite, metric: &str) -> Collected {
    let mut steps = suite.plan(Profile::Quick);
    steps.retain(|step| step.series.metric == metric);
    let mut run = Collected::default();
    suite.run(&steps, &mut run);
    run
}

fn recorded(hardware: &str) -> Vec<u8> {
    let path = Path::new(env!("TEST_DATA")).join(format!("snp/azure/{hardware}-evidence.json"));
    let evidence: serde_json::Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    URL_SAFE.decode(evidence["hcl_report"].as_str().unwrap()).unwrap()
}

/// A report of this type whose unsigned SEV-SNP part binds the key with this modulus.
fn constructed(report_type: u32, modulus: &[u8]) -> Vec<u8> {
    let claims =
        format!(r#"{{"keys":[{{"kid":"HCLAkPub","n":"{}"}}]}}"#, URL_SAFE_NO_PAD.encode(modulus));
    let mut report =
        [&b"HCLA"[..], &[0; 108], digest(&SHA256, claims.as_bytes()).as_ref()].concat();
    report.resize(1216, 0);
    report.extend([0, 1, report_type, 1, claims.len() as u32].map(u32::to_le_bytes).concat());
    [report, claims.into()].concat()
}

#[test]
#[cfg_attr(not(has_test_data), ignore = "needs TRUSTBENCH_TEST_DATA")]
fn recorded_reports_are_recognised_and_timed() {
    for (hardware, name) in [("snp", "an SEV-SNP guest"), ("tdx", "a TDX guest")] {
        let vm = Vm::start();
        vm.make_key(&format!("{KEY}|noda"));
        vm.store(&recorded(hardware));

        let (measurement, warnings, found, _) = vm.measure();

        assert_eq!((measurement.status, measurement.failures), (Status::Ok, 0), "{measurement:?}");
        assert!(found.unwrap().detail.starts_with(name));
        // The private key that the recording binds never left Azure.
        assert_eq!(warnings, ["paravisor-other-key"]);
    }
}

#[test]
fn a_sample_is_a_whole_read_and_a_quote_and_nothing_is_written() {
    use TpmCommand::*;
    let vm = Vm::start();
    vm.store(&constructed(2, &vm.make_key(&format!("{KEY}|noda"))));

    let (measurement, warnings, found, sent) = vm.measure();

    assert_eq!(measurement.series.to_string(), "azure.generate attester=software");
    assert!(measurement.status == Status::Ok && warnings.is_empty() && found.unwrap().ready);
    let samples = sent.windows(4).filter(|run| *run == [NvRead, NvRead, NvRead, Quote]).count();
    assert!(samples >= measurement.samples_ns.len());
    let harmless = [GetCapability, NvReadPublic, NvRead, ReadPublic, Quote];
    assert!(sent.iter().all(|command| harmless.contains(command)), "{sent:?}");
}

#[test]
fn a_key_that_could_count_towards_lockout_is_never_used() {
    let vm = Vm::start();
    vm.store(&constructed(2, &vm.make_key(KEY)));
    let (measurement, _, _, sent) = vm.measure();
    assert_eq!(measurement.status, Status::Skipped);
    assert!(measurement.reason.unwrap().contains("lockout") && !sent.contains(&TpmCommand::Quote));
}

#[test]
fn an_owner_password_is_named_and_costs_no_try() {
    let vm = Vm::start();
    vm.store(&constructed(2, &[1]));
    vm.tpm.client().set_owner_password();
    let (measurement, ..) = vm.measure();
    assert_eq!(measurement.status, Status::Skipped);
    assert!(measurement.reason.unwrap().contains("owner has a password"));
    assert_eq!(vm.tpm.client().lockout_counter(), 0);
}

#[test]
fn only_a_sound_report_of_a_confidential_vm_is_timed() {
    let mut unbound = constructed(2, &[1]);
    unbound[112] ^= 1;
    for (report, status, cause) in [
        (None, Status::Skipped, "holds no report"),
        (Some(b"another maker's index".to_vec()), Status::Skipped, "holds no report"),
        (Some(constructed(3, &[1])), Status::Skipped, "holds no report"),
        (Some(unbound), Status::Failed, "does not bind"),
        (Some(constructed(2, &[1])), Status::Unsupported, "no attestation key"),
    ] {
        let vm = Vm::start();
        report.inspect(|report| vm.store(report));
        let (measurement, _, found, _) = vm.measure();
        assert_eq!((measurement.status, found.is_none()), (status, status == Status::Skipped));
        assert!(measurement.reason.unwrap().contains(cause), "{cause}");
    }
}

#[test]
fn an_index_that_the_owner_may_not_read_is_no_report() {
    let vm = Vm::start();
    vm.tpm.client().store_certificate(0x0140_0001, b"", true);
    assert_eq!(vm.measure().0.status, Status::Skipped);
}

#[test]
fn a_real_tpm_is_asked_only_behind_a_paravisor_where_the_other_metrics_point_to_it() {
    let folder = tempfile::tempdir().unwrap();
    let tpm = trustbench_tpm::Config {
        address: Some(trustbench_tpm::Address::Device(folder.path().join("absent"))),
        state_dir: folder.path().to_owned(),
        quote_seed: Vec::new(),
    };
    assert!(Vtpm::new(tpm.clone(), false).is_none());
    let mut suite = suite().with_vtpm(Vtpm::new(tpm, true));
    let reason = run_only(&mut suite, "snp.generate").measurements.remove(0).reason.unwrap();
    assert!(reason.contains("azure.generate"), "{reason}");
    assert!(suite.diagnose().iter().all(|found| !found.detail.contains("not a confidential")));
}
