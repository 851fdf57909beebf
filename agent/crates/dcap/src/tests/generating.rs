use std::collections::BTreeSet;
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use trustbench_measure::{Collected, Profile, Status, Step, Suite};

use super::tsm_fuse::StandIn;
use super::tsm_kernel::{Fault, Kernel};
use super::{MINT, reason, run, step, warning_codes};
use crate::metrics::generate::looks_like_polling;
use crate::{Collateral, Config, DcapSuite, Provider, Quoter, Root, TsmError, Verifier};

const TDX: &str = "dcap.generate";
const SNP: &str = "snp.generate";

fn suite(report_root: &Path) -> DcapSuite {
    let mut suite = DcapSuite::new(Config { quote: None, pcs: None, scratch: "unused".into() });
    suite.report_root = report_root.to_owned();
    suite
}

fn tdx_guest(script: impl IntoIterator<Item = Option<Fault>>) -> StandIn {
    let mut kernel = Kernel::new(Provider::Tdx);
    kernel.script.extend(script);
    StandIn::mount(kernel)
}

/// Whatever happens in a run, it must leave no directory behind.
fn run_cleanly(guest: &StandIn, steps: &[Step]) -> Collected {
    let run = run(&mut suite(guest.path()), steps);
    assert_eq!(guest.kernel().directories.len(), 0);
    run
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn the_stand_in_keeps_the_kernels_protocol() {
    let guest = tdx_guest([]);
    let file = |name| guest.path().join("a").join(name);
    fs::create_dir(file("")).unwrap();

    let mut inblob = fs::OpenOptions::new().write(true).open(file("inblob")).unwrap();
    io::Write::write_all(&mut inblob, &[7; 64]).unwrap();
    assert_eq!(fs::read(file("outblob")).unwrap_err().raw_os_error(), Some(libc::EINVAL));
    assert_eq!(fs::read(file("generation")).unwrap(), b"0\n");
    drop(inblob);

    assert_eq!(fs::read(file("generation")).unwrap(), b"1\n");
    assert_eq!(fs::read(file("outblob")).unwrap(), fs::read(file("outblob")).unwrap());
    assert_eq!(guest.kernel().requests.len(), 1);
    assert!(fs::remove_file(file("inblob")).is_err());
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn a_quote_carries_the_bytes_that_were_asked_for_and_verifies() {
    let guest = tdx_guest([]);
    let quote = Quoter::open_in(guest.path(), Provider::Tdx).unwrap().quote(&[7; 64]).unwrap();

    let collateral = Collateral(MINT.collateral().unwrap());
    let verdict = Verifier::new(Root::Test(MINT.root_der()), collateral, None).verify(&quote);
    assert_eq!(verdict.unwrap().report_data, [7; 64]);
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn each_sample_is_a_fresh_report_in_its_workers_own_directory() {
    let guest = tdx_guest([]);
    guest.kernel().latency = Duration::from_millis(5);

    let run = run_cleanly(&guest, &[step(TDX, 8, 24)]);

    let (measurement, kernel) = (&run.measurements[0], guest.kernel());
    let samples = measurement.samples_ns.len();
    assert!(samples >= 24 && measurement.failures == 0, "{measurement:?}");
    assert_eq!(kernel.requests.iter().collect::<BTreeSet<_>>().len(), samples);
    assert_eq!(kernel.most_directories, 8);
    // One lock: more workers add no throughput.
    assert!(measurement.elapsed_ns.unwrap() >= samples as u64 * 5_000_000);
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn only_the_guests_own_kind_is_measured() {
    for (provider, privlevel_floor, own, other) in
        [(Provider::Tdx, 0, TDX, SNP), (Provider::Snp, 0, SNP, TDX), (Provider::Snp, 2, SNP, TDX)]
    {
        let guest = StandIn::mount(Kernel::new(provider));
        guest.kernel().privlevel_floor = privlevel_floor;

        let run = run_cleanly(&guest, &[step(own, 1, 3), step(other, 1, 3)]);

        assert_eq!(run.measurements[0].samples_ns.len(), 3, "{run:?}");
        assert_eq!(run.measurements[1].status, Status::Skipped);
        let expected = if other == TDX { "not a TDX guest" } else { "not an SEV-SNP guest" };
        assert_eq!(reason(&run, 1), expected);
    }
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn a_host_without_a_provider_is_skipped_and_told_what_would_help() {
    let unloaded = StandIn::mount(Kernel::default());
    let folder = tempfile::tempdir().unwrap();
    for root in [unloaded.path(), &folder.path().join("absent")] {
        let run = run(&mut suite(root), &[step(TDX, 1, 3)]);
        assert_eq!(run.measurements[0].status, Status::Skipped);
        assert!(reason(&run, 0).starts_with("not a confidential guest"));
        assert!(suite(root).diagnose()[2].remedy.as_ref().unwrap().contains("Linux 6.7"));
    }
    let denied = TsmError::from(io::Error::from_raw_os_error(libc::EACCES));
    assert!(denied.rules_out_host() && denied.remedy().contains("root"));
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn planning_and_diagnosing_see_the_provider_and_ask_for_no_report() {
    let guest = tdx_guest([]);
    let plan = suite(guest.path()).plan(Profile::Full);
    let count = |metric| plan.iter().filter(|step| step.series.metric == metric).count();
    assert_eq!((count(TDX), count(SNP)), (8, 1));

    let ready: Vec<_> = suite(guest.path()).diagnose().iter().map(|found| found.ready).collect();
    assert_eq!(ready, [true, false, true, false, true]);
    let kernel = guest.kernel();
    assert!(kernel.requests.is_empty() && kernel.directories.is_empty());
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn a_signal_and_the_busy_spell_after_it_are_retries() {
    let script = [libc::EINTR, libc::EBUSY, libc::EBUSY].map(|errno| Some(Fault::Errno(errno)));
    let guest = tdx_guest(script);

    let measurement = &run_cleanly(&guest, &[step(TDX, 1, 2)]).measurements[0];

    assert_eq!(
        (measurement.samples_ns.len(), measurement.retries, measurement.failures),
        (2, 3, 0)
    );
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn a_bad_exchange_is_a_failure_and_never_a_sample() {
    for fault in [Fault::Empty, Fault::Foreign, Fault::LostWrite, Fault::OtherWriter] {
        let guest = tdx_guest([None, Some(fault)]);
        let measurement = &run_cleanly(&guest, &[step(TDX, 1, 3)]).measurements[0];
        assert_eq!((measurement.samples_ns.len(), measurement.failures), (2, 1));
    }
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn a_lasting_fault_is_named_and_ends_the_sweep() {
    for (fault, cause) in [
        (Fault::Empty, "empty reply"),
        (Fault::Foreign, "not a report over the bytes"),
        (Fault::OtherWriter, "generation counter"),
        (Fault::Errno(libc::EBUSY), "still with the host"),
        (Fault::Errno(libc::ETIMEDOUT), "did not answer"),
        (Fault::Errno(libc::EIO), "os error 5"),
    ] {
        let guest = tdx_guest([Some(fault); 100]);

        let run = run_cleanly(&guest, &[step(TDX, 1, 1), step(TDX, 4, 4)]);

        assert_eq!(run.measurements[0].status, Status::Failed);
        assert!(reason(&run, 0).contains(cause), "{run:?}");
        assert_eq!(run.measurements[1].status, Status::Skipped);
    }
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn directories_of_dead_agents_go_and_all_others_stay() {
    let guest = tdx_guest([]);
    let mut living = Quoter::open_in(guest.path(), Provider::Tdx).unwrap();
    let [dead, foreign] =
        ["trustbench-worker-0123456789abcdef", "report0"].map(|name| guest.path().join(name));
    fs::create_dir(&dead).and(fs::create_dir(&foreign)).unwrap();

    run(&mut suite(guest.path()), &[step(TDX, 1, 1)]);

    assert!(!dead.exists() && foreign.exists());
    living.quote(&[7; 64]).unwrap();
}

#[test]
fn a_slow_driver_cuts_the_sweep_short() {
    let guest = tdx_guest([]);
    guest.kernel().latency = Duration::from_secs(1);
    let mut crowd = step(TDX, 128, 128);
    crowd.budget.time = Duration::from_secs(10);

    let run = run_cleanly(&guest, &[step(TDX, 1, 1), crowd]);

    assert!(reason(&run, 1).contains("longer than this profile allows"));
    assert_eq!(guest.kernel().requests.len(), 1);
    // A busy machine may push the sample past what looks like polling.
    let polled = looks_like_polling(&[Duration::from_nanos(run.measurements[0].samples_ns[0])]);
    assert_eq!(warning_codes(&run) == ["tdx-whole-second-polling"], polled);
}

#[test]
fn polling_is_told_from_slow_hardware() {
    let polls = |ms: &[u64]| {
        looks_like_polling(&ms.iter().copied().map(Duration::from_millis).collect::<Vec<_>>())
    };
    assert!(polls(&[1026]) && polls(&[2004, 39, 39, 39]));
    assert!(
        !polls(&[]) && !polls(&[39]) && !polls(&[990, 1400]) && !polls(&[1026, 39, 39, 39, 39])
    );
}
