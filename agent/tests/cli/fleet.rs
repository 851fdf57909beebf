//! `enroll`, `claim`, `gate` and `delete`, against set answers.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::sandbox::{Outcome, SHORT_RUN, Sandbox};
use crate::server::{Request, Server};

pub const WELCOME: (&str, &str) = (
    "201 Created",
    r#"{"team": "ops", "team_name": "Ops\u001b[2J", "name": "db-1", "visibility": "private",
        "url": "/hosts/1"}"#,
);

fn payload(request: &Request) -> Value {
    let envelope: Value = serde_json::from_slice(&request.body).unwrap();
    let bytes = BASE64_STANDARD.decode(envelope["payload"].as_str().unwrap()).unwrap();
    serde_json::from_slice(&bytes).unwrap()
}

#[test]
fn enrolling_sends_labels_and_keeps_no_token() {
    let (sandbox, server) = (Sandbox::new(), Server::answering_in_turn(&[WELCOME]));
    sandbox.write("token", "\u{feff}tbe_secret\r\n");
    let enroll = format!("enroll --server {} --token-file token", server.url);
    let outcome = sandbox.agent(&format!("{enroll} --name db-1 --rack 7 --label role=a=b"));
    let outcome = outcome.exits(0).says("private to the team").prints("/hosts/1");
    assert!(!outcome.stderr.contains('\u{1b}'));
    sandbox.agent(&format!("claim ABCD --server {} --site ams", server.url)).exits(0);

    let sent: Vec<_> = server.requests().iter().map(payload).collect();
    assert_eq!(sent[0]["token"], "tbe_secret");
    assert_eq!(sent[0]["labels"], json!({"name": "db-1", "rack": "7", "role": "a=b"}));
    assert_eq!(sent[1]["code"], "ABCD");
    assert_eq!(sent[1]["labels"], json!({"site": "ams"}), "the name must not be reset");
    assert_eq!(sent[0]["machine"], sent[1]["machine"]);
    let kept = std::fs::read_to_string(sandbox.path("state/fleet/enrolment.json")).unwrap();
    assert!(kept.contains(&server.url) && !kept.contains("secret"));
}

#[test]
fn a_refused_host_is_not_enrolled() {
    let sandbox = Sandbox::new();
    let server = Server::answering("403 Forbidden", r#"{"detail": "The token has expired."}"#);
    let enroll = format!("enroll --server {}", server.url);
    sandbox.agent(&enroll).exits(2).says("TRUSTBENCH_ENROLL_TOKEN");
    sandbox.agent(&format!("{enroll} --token t")).exits(1).says("The token has expired.");
    sandbox.agent("daemon --once").exits(1).says("enroll` first");
}

#[test]
fn the_gate_answers_in_its_exit_code_and_an_error_is_no_verdict() {
    let gate = |head, body| {
        let server = Server::answering(head, body);
        let line = format!("gate --server {} --team ops --change bios=1&6", server.url);
        let output = Sandbox::new().command(&line).env("TRUSTBENCH_API_TOKEN", "tba_1").output();
        let request = server.requests().remove(0);
        assert_eq!(request.line, "GET /api/v1/teams/ops/gate?change=bios&to=1%266 HTTP/1.1");
        assert!(request.headers.contains(&"authorization: Bearer tba_1".to_owned()));
        Outcome::from(output.unwrap())
    };
    gate("200 OK", r#"{"verdict": "pass", "reason": "Flat."}"#).exits(0).prints("pass: Flat.");
    gate("200 OK", r#"{"verdict": "wait", "reason": "2 of 5."}"#).exits(6);
    let failed = r#"{"verdict": "fail", "reason": "Slower.",
                     "incidents": [{"headline": "quote +31%", "url": "/i/1"}]}"#;
    gate("200 OK", failed).exits(5).prints("quote +31%");
    gate("200 OK", "<html>Log in</html>").exits(1).says("Is it a trustbench server?");
    gate("401 Unauthorized", "").exits(1);
}

#[test]
fn the_gate_takes_labels_and_several_changes_but_not_an_old_servers_word_for_them() {
    let gate = |body, flags: &str| {
        let server = Server::answering("200 OK", body);
        let line = format!("gate --server {} --team ops {flags}", server.url);
        let output = Sandbox::new().command(&line).env("TRUSTBENCH_API_TOKEN", "tba_1").output();
        (Outcome::from(output.unwrap()), server.requests().remove(0).line)
    };
    let waiting = r#"{"verdict": "wait", "reason": "Unseen.", "selected": 9, "unvouched_hosts": 3,
        "unvouched": [{"name": "db-1", "why": "silent"}],
        "changes": [{"fact": "bios", "to": "2", "verdict": "pass", "reason": "Flat."},
                    {"fact": "kernel", "to": "7", "verdict": "wait", "reason": "Unseen."}]}"#;
    let flags = "--change bios=2 --change kernel=7 --label site=ams --max-unseen 2.5%";
    let (outcome, asked) = gate(waiting, flags);
    outcome.exits(6).prints("bios=2: pass. Flat.").prints("db-1: silent and 2 more");
    assert!(asked.contains("?change=bios&to=2&change=kernel&to=7&label=site%3Dams&max_unseen=2.5"));
    let printed = gate(waiting, "--format json").0.exits(6).json();
    assert_eq!(printed, serde_json::from_str::<Value>(waiting).unwrap());

    for flags in ["--label a=b", "--change a=1 --change b=2", "--max-unseen 0", "--min-hosts 9"] {
        let (outcome, _) = gate(r#"{"verdict": "pass", "reason": "Flat."}"#, flags);
        assert_eq!(outcome.exits(1).says("older than this agent").stdout, "");
    }
}

#[test]
fn a_step_in_every_start_enrols_once() {
    let (sandbox, server) = (Sandbox::new(), Server::answering_in_turn(&[WELCOME]));
    let enroll = format!("enroll --server {} --unless-enrolled", server.url);
    sandbox.agent(&format!("{enroll} --token t")).exits(0).says("is in the fleet");
    sandbox.agent(&enroll).exits(0).says("enrolled already");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn nothing_is_deleted_unasked_or_with_another_key() {
    let (sandbox, server) = (Sandbox::new(), Server::answering("200 OK", r#"{"deleted": ["a"]}"#));
    let delete = |what: &str| sandbox.agent(&format!("delete {what} --server {}", server.url));
    delete("--all --yes").exits(1).says("no host key");
    sandbox.agent(&format!("{SHORT_RUN} --out mine.json")).exits(0);
    sandbox.agent(&format!("{SHORT_RUN} --out theirs.json --state other")).exits(0);
    delete("mine.json").exits(1).says("nothing was deleted");
    delete("theirs.json --yes").exits(1).says("another host key");
    delete("missing.json --yes").exits(2).says("not a run's id");
    sandbox.agent("delete --all --yes").exits(2).says("--server");
    assert!(server.requests().is_empty());

    sandbox.agent(&format!("delete {}/runs/abcdefgh23456722 --yes", server.url)).exits(0);
    delete("--all --yes").exits(0).says("Deleted 1 run");
    let sent: Vec<_> = server.requests().iter().map(payload).collect();
    assert_eq!((&sent[0]["run"], &sent[1]["all"]), (&json!("abcdefgh23456722"), &json!(true)));
}
