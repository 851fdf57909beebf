//! An SEV-SNP host that throttles, or a driver that has lost its key, is asked nothing more.

use std::time::Duration;

use trustbench_measure::{Collected, Status, Step};

use super::tsm_fuse::StandIn;
use super::tsm_kernel::{Fault, Kernel};
use super::{reason, run, step, warning_codes};
use crate::{Config, DcapSuite, Provider};

const SNP: &str = "snp.generate";

/// The run, and how many requests reached the driver.
fn sweep(script: &[Option<Fault>], steps: &[Step]) -> (Collected, usize) {
    let mut kernel = Kernel::new(Provider::Snp);
    kernel.script.extend(script.iter().chain(&[None; 100]));
    let guest = StandIn::mount(kernel);
    let mut suite = DcapSuite::new(Config { quote: None, pcs: None, scratch: "unused".into() });
    suite.report_root = guest.path().to_owned();
    let run = run(&mut suite, steps);
    let asked = script.len() + 100 - guest.kernel().script.len();
    (run, asked)
}

const THROTTLED: Option<Fault> = Some(Fault::Delay(Duration::from_secs(2)));

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn the_first_throttled_request_is_the_last_even_with_others_waiting() {
    let (run, asked) = sweep(&[None, None, THROTTLED], &[step(SNP, 8, 50), step(SNP, 16, 50)]);

    let first = &run.measurements[0];
    assert_eq!((asked, first.samples_ns.len(), first.failures), (3, 3, 0));
    assert_eq!(run.measurements[1].status, Status::Skipped);
    assert!(reason(&run, 1).contains("throttles"));
    assert_eq!(warning_codes(&run), ["snp-throttled"]);
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn throttling_during_the_warm_up_is_no_failure() {
    let mut warmed = step(SNP, 1, 50);
    warmed.budget.warmup = 1;
    let (run, asked) = sweep(&[THROTTLED], &[warmed]);
    assert_eq!((asked, run.measurements[0].status), (1, Status::Skipped));
    assert_eq!(warning_codes(&run), ["snp-throttled"]);
}

#[test]
#[cfg_attr(not(has_fuse), ignore = "needs the right to mount a FUSE file system")]
fn a_lost_key_is_explained_and_not_tried_again() {
    for (errno, cause) in
        [(libc::ETIMEDOUT, "throttled a request"), (libc::ENOTTY, "earlier request")]
    {
        let (run, asked) =
            sweep(&[Some(Fault::Errno(errno))], &[step(SNP, 4, 50), step(SNP, 8, 50)]);

        assert_eq!(
            (asked, run.measurements[0].status, run.measurements[0].failures),
            (1, Status::Failed, 1)
        );
        assert!(reason(&run, 0).contains(cause) && reason(&run, 0).contains("until it restarts"));
        assert_eq!(run.measurements[1].status, Status::Skipped);
    }
    // Samples that came before would hide the reason, so a warning has it too.
    let (run, _) = sweep(&[None, Some(Fault::Errno(libc::ETIMEDOUT))], &[step(SNP, 1, 50)]);
    assert!(
        run.measurements[0].status == Status::Ok && run.warnings[0].message.contains("ETIMEDOUT")
    );
}
