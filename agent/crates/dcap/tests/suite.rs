//! What a host with no special hardware and no options gets.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use trustbench_dcap::{Config, DcapSuite};
use trustbench_measure::{Collected, Measurement, Profile, Status, Suite};

fn suite(scratch: &Path) -> DcapSuite {
    DcapSuite::new(Config { quote: None, pcs: None, scratch: scratch.to_owned() })
}

fn baseline(scratch: &Path) -> Measurement {
    let (mut suite, mut run) = (suite(scratch), Collected::default());
    suite.run(&[suite.plan(Profile::Quick).pop().unwrap()], &mut run);
    run.measurements.remove(0)
}

#[test]
fn a_quick_run_verifies_the_standard_vector() {
    let scratch = tempfile::tempdir().unwrap();
    let mut suite = suite(scratch.path());
    let mut steps = suite.plan(Profile::Quick);
    steps.retain(|step| !step.series.metric.ends_with(".generate"));
    let mut run = Collected::default();

    suite.run(&steps, &mut run);

    let outcomes: Vec<_> =
        run.measurements.iter().map(|m| (m.series.to_string(), m.status)).collect();
    let expected = [
        ("dcap.verify concurrency=1 vector=standard", Status::Ok),
        ("dcap.verify concurrency=4 vector=standard", Status::Ok),
        ("dcap.verify-cached concurrency=1 vector=standard", Status::Ok),
        ("dcap.verify-fetch concurrency=1 vector=standard", Status::Skipped),
        ("snp.verify concurrency=1 vector=standard", Status::Ok),
        ("dcap.fs-baseline concurrency=1", Status::Ok),
    ];
    assert_eq!(outcomes, expected.map(|(series, status)| (series.to_owned(), status)), "{run:?}");
    assert!(run.measurements.iter().all(|measurement| measurement.failures == 0));
    assert_eq!(run.warnings, []);
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_full_profile_sweeps_from_1_to_128() {
    let plan = suite(Path::new("unused")).plan(Profile::Full);
    for metric in ["dcap.verify", "dcap.verify-cached", "snp.verify", "dcap.fs-baseline"] {
        let steps = plan.iter().filter(|step| step.series.metric == metric);
        let sweep: Vec<_> = steps.filter_map(|step| step.series.number("concurrency")).collect();
        assert_eq!(sweep, [1, 2, 4, 8, 16, 32, 64, 128]);
    }
}

#[test]
fn the_budgets_fit_their_profiles() {
    for (profile, seconds) in [(Profile::Quick, 2), (Profile::Standard, 15)] {
        let plan = suite(Path::new("unused")).plan(profile);
        let total: Duration = plan.iter().map(|step| step.budget.time).sum();
        assert!(total <= Duration::from_secs(seconds), "{profile:?}: {total:?}");
    }
}

#[test]
fn a_directory_stays_while_its_owner_lives_and_goes_after_a_kill() {
    let scratch = tempfile::tempdir().unwrap();
    let [claimed, users] = ["trustbench-worker-0123456789abcdef", "trustbench-worker-notes"]
        .map(|name| scratch.path().join(name));
    fs::create_dir(&claimed).and(fs::create_dir(&users)).unwrap();
    fs::write(claimed.join("file"), "half written").unwrap();
    let lock = File::open(&claimed).unwrap();
    lock.lock().unwrap();
    let mut owner = Command::new("sleep").arg("600").stdin(lock).spawn().unwrap();

    baseline(scratch.path());
    let stayed = claimed.exists();
    owner.kill().and_then(|()| owner.wait()).unwrap();
    baseline(scratch.path());

    assert!(stayed && !claimed.exists() && users.exists());
}

#[test]
fn an_unusable_scratch_folder_is_a_reason_without_its_path() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let measurement = baseline(&file.path().join("private-name"));
    let reason = measurement.reason.unwrap();
    assert_eq!(measurement.status, Status::Skipped);
    assert!(reason.contains("scratch folder") && !reason.contains("private-name"), "{reason}");
}
