//! `task.unlock-systemd` on the wire, held against `tpm2_unseal` of systemd 257.

mod rig;

use std::time::Duration;

use rig::Rig;
use trustbench_measure::{Budget, Measurement, Series, Status, Step};
use trustbench_tpm::{Config, Tpm};
use trustbench_tpm_testkit::Command::{self, *};
use trustbench_tpm_testkit::{Delays, Exchange, Fault, Injection, Proxy, Swtpm, rc};

#[rustfmt::skip]
const SYSTEMD: [Command; 10] = [
    Load, StartAuthSession, StartAuthSession, PcrRead, PolicyPcr, PolicyGetDigest, Unseal,
    FlushContext, FlushContext, FlushContext,
];

fn measure(rig: &mut Rig, samples: u32) -> Measurement {
    let budget = Budget { warmup: 0, samples, time: Duration::from_secs(600) };
    rig.run(&[Step { series: Series::new("task.unlock-systemd"), budget }]).remove(0)
}

#[test]
fn it_sends_systemds_commands_and_the_secret_never_crosses_in_clear() {
    const SECRET: &[u8] = b"the key of a disk that nobody has";
    let (swtpm, state) = (Swtpm::start(), tempfile::tempdir().unwrap());
    let proxy = Proxy::start(swtpm.port());
    let address = Some(proxy.address().parse().unwrap());
    let config = Config { address, state_dir: state.path().into(), quote_seed: Vec::new() };
    let mut tpm = Tpm::open(&config).unwrap();
    let sealed = tpm.seal_to_pcr(SECRET).unwrap();
    let shows_secret = |sent: &Exchange| sent.reply.windows(SECRET.len()).any(|at| at == SECRET);

    tpm.unlock(&sealed).unwrap();
    assert!(proxy.take_log().iter().any(shows_secret));

    assert_eq!(tpm.unlock_like_systemd(&sealed).unwrap().1, SECRET);
    let mut log = proxy.take_log();
    assert!(!log.iter().any(shows_secret));
    // Listing handles is the journal's doing.
    log.retain(|sent| sent.command != GetCapability);
    let (parent, log) = log.split_first().unwrap();
    assert_eq!((parent.command, parent.handle()), (CreatePrimary, Some(0x4000_0007)));
    assert_eq!(log.iter().map(|sent| sent.command).collect::<Vec<_>>(), SYSTEMD);
    let (parent, object) = (&parent.reply[10..14], &log[0].reply[10..14]);
    assert_eq!(log[1].request[10..18], [parent, object].concat(), "salted and bound");
    assert_eq!(log[2].request[10..18], [parent, &[0x40, 0, 0, 7]].concat(), "salted");
}

#[test]
fn all_ten_commands_are_timed_and_the_parent_is_not() {
    let mut rig = Rig::start();
    let slowed = |delays: Delays, command| delays.with(command, Duration::from_millis(20));
    let delays = SYSTEMD.into_iter().fold(Delays::default(), slowed);
    rig.proxy.set_delays(delays.with(CreatePrimary, Duration::from_millis(1500)));
    let samples = measure(&mut rig, 1).samples_ns;
    assert!((200_000_000..1_700_000_000).contains(&samples[0]), "{samples:?}");
}

#[test]
fn a_fault_at_any_command_costs_one_sample_and_leaves_nothing() {
    for fault in [Fault::Code(rc::FAILURE), Fault::Truncate] {
        for (position, command) in SYSTEMD.into_iter().enumerate() {
            let mut rig = Rig::start();
            let per_unlock = SYSTEMD.iter().filter(|each| **each == command).count();
            let earlier = SYSTEMD[..position].iter().filter(|each| **each == command).count();
            let in_a_later_unlock =
                (per_unlock + earlier + usize::from(command == FlushContext)) as u32;
            rig.proxy.inject(Injection::new(command, fault).after(in_a_later_unlock).times(1));
            let measurement = measure(&mut rig, 3);
            let outcome = (measurement.samples_ns.len(), measurement.failures);
            assert_eq!(outcome, (2, 1), "{fault:?} at {position}: {measurement:?}");
        }
    }
}

#[test]
fn an_unlock_that_a_pcr_spoils_is_repeated() {
    let mut rig = Rig::start();
    rig.proxy.inject(Injection::new(Unseal, Fault::Code(rc::PCR_CHANGED)).times(2));
    let measurement = measure(&mut rig, 2);
    assert_eq!((measurement.status, measurement.retries, measurement.failures), (Status::Ok, 2, 0));
}
