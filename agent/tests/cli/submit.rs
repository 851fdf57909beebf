use std::fs::{self, File};
use std::io::Write;
use std::os::fd::FromRawFd;
use std::ptr::{null, null_mut};

use crate::sandbox::{Outcome, SHORT_RUN, Sandbox};
use crate::server::Server;
use crate::signed;

fn with_result() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("r", signed::example());
    sandbox
}

#[test]
fn a_run_posts_the_saved_file_and_ends_with_its_address() {
    let (sandbox, server) = (Sandbox::new(), Server::accepting());
    let outcome =
        sandbox.agent(&format!("{SHORT_RUN} --out r --submit {}/base/ --yes", server.url));
    assert!(outcome.exits(0).stdout.ends_with(&format!("\n{}/runs/7\n", server.url)));
    let requests = server.requests();
    assert_eq!(requests[0].line, "POST /base/api/v1/runs HTTP/1.1");
    assert_eq!(requests[0].body, fs::read(sandbox.path("r")).unwrap());
    assert!(requests[0].sent_bytes < requests[0].body.len(), "the file is compressed");
}

#[test]
fn json_output_stays_json_when_submitting() {
    let server = Server::accepting();
    let outcome =
        Sandbox::new().agent(&format!("{SHORT_RUN} --format json --submit {} -y", server.url));
    assert_eq!(outcome.exits(0).says("/runs/7").json()["measurements"][0]["status"], "ok");
}

#[test]
fn without_a_terminal_nothing_is_sent() {
    let (sandbox, server) = (with_result(), Server::accepting());
    sandbox.write("yes", "y\n");
    let mut command = sandbox.command(&format!("submit r --to {}", server.url));
    let outcome =
        Outcome::from(command.stdin(File::open(sandbox.path("yes")).unwrap()).output().unwrap());
    (outcome.exits(3))
        .says("brand=Ryzen")
        .says("firmware=3.87.0.5")
        .says(&format!("submit r --to {} --yes", server.url));
    assert!(server.requests().is_empty());
}

#[test]
fn on_a_terminal_only_a_yes_sends() {
    for (answer, code, sent) in [("y\n", 0, 1), ("n\n", 3, 0), ("\n", 3, 0)] {
        let (sandbox, server) = (with_result(), Server::accepting());
        let (mut keyboard, mut terminal) = (0, 0);
        // SAFETY: the two descriptors are new, so the files are their only owners.
        let (mut keyboard, terminal) = unsafe {
            assert_eq!(libc::openpty(&mut keyboard, &mut terminal, null_mut(), null(), null()), 0);
            (File::from_raw_fd(keyboard), File::from_raw_fd(terminal))
        };
        keyboard.write_all(answer.as_bytes()).unwrap();
        let mut command = sandbox.command(&format!("submit r --to {}", server.url));
        command.stdin(terminal.try_clone().unwrap()).stderr(terminal);
        Outcome::from(command.output().unwrap()).exits(code);
        let posts = server.requests().into_iter().filter(|each| each.line.starts_with("POST"));
        assert_eq!(posts.count(), sent);
    }
}

#[test]
fn a_submission_ends_with_the_servers_verdict() {
    let receipt = r#"{"id": "7", "url": "/runs/7"}"#;
    let verdict =
        r#"{"headline": "It is slow.", "lines": [{"topic": "Next", "text": "Up\u001bdate."}]}"#;
    let server = Server::answering_in_turn(&[("201 Created", receipt), ("200 OK", verdict)]);
    let outcome = with_result().agent(&format!("submit r --to {} --yes", server.url));

    let outcome = outcome.exits(0).says("The server's verdict: It is slow.").says("Next Up");
    assert!(!outcome.stderr.contains('\u{1b}'));
    assert_eq!(server.requests()[1].line, "GET /api/v1/runs/7/conclusion HTTP/1.1");
}

#[test]
fn a_refusal_gives_its_cause_and_a_retry_command_that_can_be_pasted() {
    let sandbox = Sandbox::new();
    let problem = r#"{"title": "Too many", "detail": "Slow down\u001b[2J"}"#;
    let server = Server::answering("429 Too Many Requests\r\nretry-after: 30", problem);
    (sandbox.agent(&format!("{SHORT_RUN} --out it's;r --submit {} --yes", server.url)).exits(3))
        .says("429 Too Many Requests: Slow down\u{fffd}[2J (wait 30 s)")
        .says(&format!(r"submit 'it'\''s;r' --to {} --yes", server.url));
    sandbox.agent(&format!("submit it's;r --to {} --yes", Server::accepting().url)).exits(0);
}

#[test]
fn only_a_run_s_address_counts_as_success() {
    let elsewhere = Server::accepting();
    let redirect = format!("307 Temporary Redirect\r\nlocation: {}", elsewhere.url);
    for (head, body, code, message) in [
        ("200 OK", r#"{"url": "/runs/7"}"#, 0, "has this run already"),
        ("200 OK", "<html>", 3, "Is it a trustbench server?"),
        ("502 Bad Gateway", "<html>", 3, "502 Bad Gateway"),
        ("nonsense", "", 3, "no answer from"),
        (&redirect, "", 3, "redirects are not followed"),
    ] {
        let server = Server::answering(head, body);
        with_result()
            .agent(&format!("submit r --to {} --yes", server.url))
            .exits(code)
            .says(message);
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_proxy_carries_everything_but_loopback() {
    let (sandbox, server) = (with_result(), Server::accepting());
    let proxy = Server::answering("403 Forbidden", "");
    let submit = |url: &str| {
        let mut command = sandbox.command(&format!("submit r --to {url} --yes"));
        Outcome::from(command.env("HTTPS_PROXY", &proxy.url).output().unwrap())
    };
    submit(&server.url).exits(0);
    assert!(proxy.requests().is_empty());
    submit("https://trustbench.invalid").exits(3);
    assert_eq!(proxy.requests()[0].line, "CONNECT trustbench.invalid:443 HTTP/1.1");
}

#[test]
fn https_trusts_what_the_system_trusts() {
    let (sandbox, (server, certificate)) = (with_result(), Server::accepting_over_tls());
    let line = format!("submit r --to {} --yes", server.url);
    sandbox.agent(&line).exits(3).says("not from a trusted authority");
    sandbox.write("ca.pem", certificate);
    Outcome::from(sandbox.command(&line).env("SSL_CERT_FILE", "ca.pem").output().unwrap()).exits(0);
}

#[test]
fn a_server_that_lacks_a_metric_is_called_older() {
    let detail = "measurements[0]: unknown metric 'task.unlock-systemd'";
    let problem = format!(r#"{{"code": "invalid-payload", "detail": "{detail}"}}"#);
    let server = Server::answering("422 Unprocessable Entity", &problem);
    with_result()
        .agent(&format!("submit r --to {} --yes", server.url))
        .exits(3)
        .says("older than this agent, and does not know task.unlock-systemd");
}
