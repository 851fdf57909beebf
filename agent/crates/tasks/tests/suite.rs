mod rig;

use std::time::Duration;

use rig::Rig;
use trustbench_measure::{Budget, Collected, Measurement, Profile, Series, Status, Step, Suite};
use trustbench_tasks::TaskSuite;
use trustbench_tpm::{Address, Config};
use trustbench_tpm_testkit::{Command, Delays, Fault, Injection, rc};

const SAMPLES: u32 = 6;
const BUDGET: Budget = Budget { warmup: 0, samples: SAMPLES, time: Duration::from_secs(600) };

fn https(concurrency: u64) -> Series {
    Series::new("task.tls-tpm-key").with("concurrency", concurrency)
}

fn attested() -> Series {
    Series::new("task.attested-handshake").with("attester", "tpm")
}

fn measure(rig: &mut Rig, series: Series) -> Measurement {
    rig.run(&[Step { series, budget: BUDGET }]).remove(0)
}

fn shortened(steps: Vec<Step>) -> Vec<Step> {
    steps.into_iter().map(|step| Step { budget: BUDGET, ..step }).collect()
}

/// The distinct requests of one kind that the TPM has carried out.
fn distinct(rig: &Rig, command: Command) -> usize {
    let log = rig.proxy.take_log().into_iter();
    let done = log.filter(|sent| sent.command == command && sent.response_code() == Some(0));
    done.map(|sent| sent.request).collect::<std::collections::BTreeSet<_>>().len()
}

#[test]
fn every_planned_series_runs_on_allowed_commands() {
    let mut rig = Rig::start();
    let steps = shortened(rig.suite.plan(Profile::Full));
    let measurements = rig.run(&steps);
    assert!(measurements.iter().map(|m| &m.series).eq(steps.iter().map(|step| &step.series)));
    for measurement in measurements {
        let by_tdx = measurement.series.to_string().ends_with("tdx");
        let status = if by_tdx { Status::Skipped } else { Status::Ok };
        assert_eq!((measurement.status, measurement.failures), (status, 0), "{measurement:?}");
    }
    assert!(!rig.proxy.take_log().iter().any(|sent| matches!(sent.command, Command::Forbidden(_))));
}

#[test]
fn the_tpm_signs_every_handshake_one_at_a_time() {
    let mut rig = Rig::start();
    rig.proxy.set_delays(Delays::default().with(Command::Sign, Duration::from_millis(20)));
    let measurement = measure(&mut rig, https(5));
    let count = measurement.samples_ns.len();
    assert!(count >= SAMPLES as usize);
    assert_eq!(distinct(&rig, Command::Sign), count);
    assert!(measurement.elapsed_ns.unwrap() >= count as u64 * 20_000_000);
}

#[test]
fn every_attested_handshake_waits_for_a_fresh_quote() {
    let mut rig = Rig::start();
    rig.proxy.set_delays(Delays::default().with(Command::Quote, Duration::from_millis(20)));
    let measurement = measure(&mut rig, attested());
    assert_eq!(distinct(&rig, Command::Quote), SAMPLES as usize);
    assert!(measurement.samples_ns.iter().min() >= Some(&20_000_000));
}

#[test]
fn an_unlock_includes_all_five_commands() {
    use Command::{CreatePrimary, Load, PolicyPcr, StartAuthSession, Unseal};
    let mut rig = Rig::start();
    let commands = [CreatePrimary, Load, StartAuthSession, PolicyPcr, Unseal].into_iter();
    let slowed = |delays: Delays, command| delays.with(command, Duration::from_millis(20));
    rig.proxy.set_delays(commands.fold(Delays::default(), slowed));
    let measurement = measure(&mut rig, Series::new("task.unlock"));
    assert!(measurement.samples_ns.iter().min() >= Some(&100_000_000));
}

#[test]
fn a_wrong_answer_is_a_failure_and_never_a_sample() {
    let cases = [
        (https(1), Command::Sign, "BadSignature"),
        (attested(), Command::Quote, "does not verify"),
        (Series::new("task.unlock"), Command::Unseal, "other bytes"),
        (Series::new("task.unlock-systemd"), Command::Unseal, "HMAC does not verify"),
    ];
    for (series, command, cause) in cases {
        let mut rig = Rig::start();
        rig.proxy.inject(Injection::new(command, Fault::Corrupt(30)));
        let measurement = measure(&mut rig, series);
        assert_eq!((measurement.status, measurement.failures), (Status::Failed, 3));
        assert!(measurement.reason.as_ref().unwrap().contains(cause), "{measurement:?}");
    }
}

#[test]
fn a_passing_fault_is_counted_and_the_task_goes_on() {
    let mut rig = Rig::start();
    rig.proxy.inject(Injection::new(Command::Sign, Fault::Code(rc::FAILURE)).after(2).times(1));
    let measurement = measure(&mut rig, https(1));
    assert_eq!((measurement.samples_ns.len(), measurement.failures), (SAMPLES as usize - 1, 1));

    rig.proxy.inject(Injection::new(Command::Quote, Fault::Code(rc::RETRY)).times(2));
    let measurement = measure(&mut rig, attested());
    assert_eq!((measurement.retries, measurement.failures), (2, 0));
}

#[test]
fn baselines_run_where_there_is_no_tpm() {
    let state = tempfile::tempdir().unwrap();
    let address = Some(Address::Device(state.path().join("tpm0")));
    let config = Config { address, state_dir: state.path().into(), quote_seed: Vec::new() };
    let (mut suite, mut collected) = (TaskSuite::new(config, None), Collected::default());
    suite.run(&shortened(suite.plan(Profile::Quick)), &mut collected);
    assert_eq!(collected.measurements.len(), 8);
    for measurement in collected.measurements {
        let is_baseline = measurement.series.metric.ends_with("-baseline");
        let status = if is_baseline { Status::Ok } else { Status::Skipped };
        assert_eq!((measurement.status, measurement.reason.is_none()), (status, is_baseline));
    }
}
