//! A server on loopback that gives set answers and keeps what it is sent.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, channel};
use std::thread;

use flate2::read::GzDecoder;
use rustls::pki_types::PrivateKeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};

pub struct Server {
    pub url: String,
    requests: Receiver<Request>,
}

pub struct Request {
    pub line: String,
    pub headers: Vec<String>,
    /// Unpacked, where it came as gzip.
    pub body: Vec<u8>,
    pub sent_bytes: usize,
}

impl Server {
    pub fn accepting() -> Self {
        Self::answering("201 Created", ACCEPTED)
    }

    /// `head` is the status, and any further header lines.
    pub fn answering(head: &str, body: &str) -> Self {
        Self::answering_in_turn(&[(head, body)])
    }

    /// The last answer is repeated.
    pub fn answering_in_turn(answers: &[(&str, &str)]) -> Self {
        Self::start(answers, None)
    }

    /// Also returns its self-signed certificate, as PEM.
    pub fn accepting_over_tls() -> (Self, String) {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = PrivateKeyDer::Pkcs8(identity.signing_key.serialize_der().into());
        #[allow(deprecated, reason = "a test needs no post-quantum key exchange")]
        let provider = rustls::crypto::ring::default_provider();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key);
        (
            Self::start(&[("201 Created", ACCEPTED)], Some(config.unwrap().into())),
            identity.cert.pem(),
        )
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.try_iter().collect()
    }

    fn start(answers: &[(&str, &str)], tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let answer = |(head, body): &(&str, &str)| {
            format!("HTTP/1.1 {head}\r\ncontent-length: {}\r\n\r\n{body}", body.len())
        };
        let mut answers: Vec<_> = answers.iter().map(answer).collect();
        let (sender, requests) = channel();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let mut stream: Box<dyn Stream> = match tls.clone() {
                    Some(tls) => {
                        Box::new(StreamOwned::new(ServerConnection::new(tls).unwrap(), socket))
                    }
                    None => Box::new(socket),
                };
                if let Some(request) = read_request(&mut stream) {
                    let _ = sender.send(request);
                    let _ = stream.write_all(answers[0].as_bytes());
                    if answers.len() > 1 {
                        answers.remove(0);
                    }
                }
            }
        });
        Self { url, requests }
    }
}

const ACCEPTED: &str = r#"{"id": "7", "url": "/runs/7"}"#;

trait Stream: Read + Write {}

impl<T: Read + Write> Stream for T {}

fn read_request(stream: impl Read) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let lines = (&mut reader).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    let mut body = vec![0; length.unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let sent_bytes = body.len();
    if head.iter().any(|line| line == "content-encoding: gzip") {
        let packed = std::mem::take(&mut body);
        GzDecoder::new(&packed[..]).read_to_end(&mut body).ok()?;
    }
    Some(Request { line: head.first()?.clone(), headers: head[1..].to_vec(), body, sent_bytes })
}
