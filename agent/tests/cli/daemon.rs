//! The daemon, against set answers.

use std::fs;

use serde_json::{Value, json};
use trustbench_tpm_testkit::{Command, KeyType, Proxy, Swtpm};

use crate::fleet::WELCOME;
use crate::sandbox::Sandbox;
use crate::server::Server;

const DAEMON: &str = "daemon --profile quick --only dcap.verify-cached";
const TAKEN: (&str, &str) = ("201 Created", r#"{"url": "/runs/7"}"#);
const DOWN: (&str, &str) = ("503 Service Unavailable", "");

fn enrolled(answers: &[(&str, &str)]) -> (Sandbox, Server) {
    let server = Server::answering_in_turn(&[&[WELCOME], answers].concat());
    let sandbox = Sandbox::new();
    sandbox.agent(&format!("enroll --server {} --token t", server.url)).exits(0);
    server.requests();
    (sandbox, server)
}

fn once() -> String {
    format!("{DAEMON} --once")
}

/// The number of each run that was posted since the last call.
fn posted(server: &Server) -> Vec<u64> {
    let number = |request: crate::server::Request| {
        assert_eq!(request.line, "POST /api/v1/fleet/runs HTTP/1.1");
        let headers = request.headers.concat();
        headers.split_once("sequence=").unwrap().1.split(';').next().unwrap().parse().unwrap()
    };
    server.requests().into_iter().map(number).collect()
}

fn files(sandbox: &Sandbox, folder: &str) -> usize {
    fs::read_dir(sandbox.path("state/fleet").join(folder)).unwrap().count()
}

#[test]
fn only_a_daemon_that_is_asked_to_makes_an_rsa_key_or_extends_a_pcr() {
    let swtpm = Swtpm::start();
    let proxy = Proxy::start(swtpm.port());
    let (sandbox, _server) = enrolled(&[TAKEN, TAKEN, TAKEN]);
    for (flags, expected) in [
        ("--suite tpm", [false, false]),
        ("--suite tpm --include tpm.sign.rsa-2048", [true, false]),
        ("--only tpm.pcr-extend", [false, true]),
    ] {
        sandbox.agent(&format!("daemon --once --tpm {} {flags}", proxy.address())).exits(0);
        let log = proxy.take_log();
        let uses_rsa = log.iter().any(|sent| sent.key == Some(KeyType::Rsa));
        let changes = [Command::PcrExtend, Command::PcrReset];
        let changes_pcr = log.iter().any(|sent| changes.contains(&sent.command));
        assert_eq!([uses_rsa, changes_pcr], expected, "{flags}");
        assert!(log.iter().any(|sent| sent.command == Command::PcrRead));
    }
}

#[test]
fn an_outage_is_sat_out_and_the_oldest_run_goes_first() {
    let gateway = ("404 Not Found", "<html>");
    let (sandbox, server) = enrolled(&[DOWN, gateway, DOWN, DOWN, DOWN, TAKEN]);
    let bounded = format!("{} --spool-runs 2", once());
    sandbox.agent(&bounded).exits(3).says("run 1 kept");
    sandbox.agent(&bounded).exits(3);
    sandbox.agent(&bounded).exits(3).says("run 1 dropped undelivered");
    server.requests();
    sandbox.agent(&bounded).exits(0);
    assert_eq!(posted(&server), [2, 3, 4]);
    assert_eq!(files(&sandbox, "spool"), 0);
}

#[test]
fn a_run_that_is_refused_damaged_or_breaks_the_server_blocks_no_other() {
    let invalid = ("422 Unprocessable Entity", r#"{"code": "invalid", "detail": "No good."}"#);
    let broken = ("500 Internal Server Error", "");
    let deleted = ("410 Gone", r#"{"code": "deleted"}"#);
    let (sandbox, server) = enrolled(&[invalid, broken, broken, broken, TAKEN, deleted, TAKEN]);
    sandbox.agent(&once()).exits(3).says("run 1 set aside").says("No good.");
    sandbox.agent(&once()).exits(3).says("run 2 kept");
    sandbox.write("state/fleet/spool/000000.json", "{");
    sandbox.agent(&once()).exits(3).says("run 0 set aside").says("run 3 delivered");
    sandbox.agent(&once()).exits(0).says("run 2 dropped");
    assert_eq!(posted(&server), [1, 2, 2, 2, 3, 2, 4]);
    assert_eq!((files(&sandbox, "spool"), files(&sandbox, "refused")), (0, 2));
}

#[test]
fn a_revoked_host_stops_and_measures_no_more() {
    let (sandbox, _server) = enrolled(&[("403 Forbidden", r#"{"code": "host-revoked"}"#)]);
    sandbox.agent(&format!("{DAEMON} --interval 1s")).exits(7).says("stopping");
    sandbox.agent(&once()).exits(7);
    assert_eq!(files(&sandbox, "spool"), 1);
}

#[test]
fn the_daemon_measures_on_but_stays_away_for_as_long_as_the_server_asks() {
    let (sandbox, server) = enrolled(&[("429 Too Many Requests\r\nretry-after: 3600", "")]);
    let mut daemon = sandbox.start(&format!("{DAEMON} --interval 1s"));
    daemon.wait_for_step("trying again in 1h");
    daemon.wait_for_step("run 3 spooled");
    sandbox.agent(DAEMON).exits(1).says("another daemon");
    daemon.signal(libc::SIGTERM);
    daemon.finish().exits(0).says("runs in the spool");
    assert_eq!(posted(&server), [1]);
}

#[test]
fn a_restart_keeps_the_schedule_unless_the_kernel_has_changed() {
    let (sandbox, _server) = enrolled(&[TAKEN]);
    sandbox.agent(&once()).exits(0);
    let file = "state/fleet/schedule.json";
    let schedule = || serde_json::from_slice::<Value>(&fs::read(sandbox.path(file)).unwrap());
    let due_after_restart = |line| {
        let mut daemon = sandbox.start(DAEMON);
        daemon.wait_for_step(line);
        daemon.signal(libc::SIGTERM);
        daemon.finish().exits(0);
        schedule().unwrap()["due"]["secs_since_epoch"].as_u64().unwrap()
    };
    let mut saved = schedule().unwrap();
    let due = saved["due"]["secs_since_epoch"].as_u64().unwrap();
    assert_eq!(due_after_restart("next run at"), due);

    saved["versions"]["kernel"] = json!("2.6.0");
    sandbox.write(file, saved.to_string());
    assert!(due_after_restart("next run at") < due - 20 * 3600);
}

#[test]
fn a_run_that_is_stopped_half_way_is_not_sent() {
    let (sandbox, server) = enrolled(&[TAKEN]);
    let mut daemon = sandbox.start("daemon --once --suite tls --profile full");
    daemon.wait_for_step("tls.handshake");
    daemon.signal(libc::SIGTERM);
    daemon.finish().exits(130).says("discarded");
    assert!(server.requests().is_empty());
}

#[test]
fn once_has_the_running_daemon_measure_and_tells_how_it_went() {
    let (sandbox, server) = enrolled(&[TAKEN, DOWN]);
    let mut daemon = sandbox.start(DAEMON);
    daemon.wait_for_step("next run at");
    let link = format!("run 1 delivered: {}/teams/ops/runs/7", server.url);
    sandbox.agent("daemon --once").exits(0).says("1 of 1 series measured").says(&link);
    let status = sandbox.agent("status --format json").exits(0).json();
    assert_eq!((&status["daemon_running"], &status["runs_waiting"]), (&json!(true), &json!(0)));

    sandbox.agent("daemon --once").exits(3).says("run 2 kept");
    sandbox.agent("status").exits(8).prints("503").prints("1 waiting");
    daemon.signal(libc::SIGTERM);
    daemon.finish().exits(0);
    assert_eq!(files(&sandbox, "wishes"), 0);
}

#[test]
fn once_measures_by_itself_when_the_other_daemon_ends_and_never_waits_for_an_old_one() {
    let (sandbox, _server) = enrolled(&[TAKEN]);
    let lock = fs::File::create(sandbox.path("state/fleet/daemon.lock")).unwrap();
    lock.lock().unwrap();
    sandbox.agent(&once()).exits(1).says("too old");
    fs::create_dir(sandbox.path("state/fleet/wishes")).unwrap();
    let mut waiting = sandbox.start(&once());
    waiting.wait_for_step("waiting for the running daemon");
    lock.unlock().unwrap();
    waiting.finish().exits(0).says("run 1 delivered");
}

#[test]
fn a_run_that_measured_nothing_is_sent_but_is_no_success() {
    let (sandbox, server) = enrolled(&[TAKEN]);
    sandbox.agent("daemon --once --only tpm.random").exits(4).says("nothing was measured");
    assert_eq!(posted(&server), [1]);
    sandbox.agent("status").exits(8).prints("measured nothing");
}

#[test]
fn status_tells_a_host_that_nothing_measures_from_one_that_another_scheduler_does() {
    Sandbox::new().agent("status").exits(1).says("enroll` first");
    let (sandbox, _server) = enrolled(&[TAKEN]);
    sandbox.agent("status").exits(8).prints("Nothing is measuring");
    sandbox.agent(&once()).exits(0);
    sandbox.agent("status").exits(0).prints("All is well").prints("/teams/ops/runs/7");
    let overdue = json!({"due": {"secs_since_epoch": 1, "nanos_since_epoch": 0}, "versions": {}});
    sandbox.write("state/fleet/schedule.json", overdue.to_string());
    sandbox.agent("status").exits(8).prints("Nothing is measuring");
}
