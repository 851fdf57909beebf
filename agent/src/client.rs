//! The HTTP client of a trustbench server.

use std::fmt;
use std::io::Write;
use std::net::IpAddr;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::Value;
use ureq::http::{Response, StatusCode, Uri};
use ureq::tls::{Certificate, RootCerts, TlsConfig};
use ureq::typestate::WithBody;
use ureq::{Agent, Body, Proxy, RequestBuilder};

use crate::PROGRAM;
use crate::catalog::METRICS;
use crate::terminal::inert;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
const TOTAL_TIMEOUT: Duration = Duration::from_secs(60);
const MAX_ANSWER_BYTES: u64 = 256 << 10;

/// A server's base address, which may have a path.
#[derive(Clone, Debug)]
pub struct Server {
    base: String,
    origin: String,
    is_loopback: bool,
}

pub struct Receipt {
    pub url: String,
    pub is_repeat: bool,
    answer: Value,
}

/// An answer that is not a success. Any other error means that no usable answer came.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    /// Only a trustbench server gives one; a gateway in front of it does not.
    pub code: Option<String>,
    pub retry_after: Option<Duration>,
    message: String,
}

impl Server {
    pub fn post_run(&self, envelope: &[u8]) -> Result<Receipt> {
        self.deliver(self.post("/api/v1/runs"), envelope)
    }

    /// Only an enrolled host may post here, so a fleet's run cannot become public by mistake.
    pub fn post_fleet_run(&self, envelope: &[u8], host_header: &str) -> Result<Receipt> {
        let request = self.post("/api/v1/fleet/runs").header("Trustbench-Host", host_header);
        self.deliver(request, envelope)
    }

    pub fn post_json(&self, path: &str, body: &[u8]) -> Result<Value> {
        Ok(self.answer(self.post(path).send(body))?.1)
    }

    pub fn get_json(&self, path: &str, query: &[(&str, String)], token: &str) -> Result<Value> {
        let request = self
            .agent()
            .get(format!("{}{path}", self.base))
            .query_pairs(query.iter().map(|(name, value)| (*name, value.as_str())))
            .header("Authorization", format!("Bearer {token}"));
        Ok(self.answer(request.call())?.1)
    }

    pub fn conclusion(&self, receipt: &Receipt) -> Option<Value> {
        let is_plain = |id: &&str| id.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let id = receipt.answer["id"].as_str().filter(is_plain)?;
        let request = self.agent().get(format!("{}/api/v1/runs/{id}/conclusion", self.base));
        Some(self.answer(request.call()).ok()?.1)
    }

    /// Whether others on the way could read what is sent.
    pub fn is_exposed(&self) -> bool {
        !self.is_loopback && !self.origin.starts_with("https:")
    }

    /// A member that every trustbench server's answer has, safe to print.
    pub fn text(&self, answer: &Value, member: &str) -> Result<String> {
        let text = answer[member].as_str().with_context(|| {
            format!("the answer of {self} has no `{member}`. Is it a trustbench server?")
        })?;
        Ok(inert(&format!("{text:.2000}")))
    }

    /// The page that an answer points to.
    pub fn link(&self, answer: &Value) -> Result<String> {
        let url = self.text(answer, "url")?;
        Ok(if url.starts_with('/') { format!("{}{url}", self.origin) } else { url })
    }

    fn post(&self, path: &str) -> RequestBuilder<WithBody> {
        self.agent().post(format!("{}{path}", self.base)).content_type("application/json")
    }

    /// Every release of the server reads gzip, so there is nothing to negotiate.
    fn deliver(&self, request: RequestBuilder<WithBody>, envelope: &[u8]) -> Result<Receipt> {
        let mut gzip = GzEncoder::new(Vec::new(), Compression::best());
        gzip.write_all(envelope)?;
        let sent = request.header("Content-Encoding", "gzip").send(gzip.finish()?);
        let (status, answer) = self.answer(sent)?;
        Ok(Receipt { url: self.link(&answer)?, is_repeat: status == StatusCode::OK, answer })
    }

    fn answer(&self, sent: Result<Response<Body>, ureq::Error>) -> Result<(StatusCode, Value)> {
        let mut response =
            sent.map_err(explain).with_context(|| format!("no answer from {self}"))?;
        let body = response.body_mut().with_config().limit(MAX_ANSWER_BYTES).read_to_vec();
        // What is not JSON, such as a gateway's error page, says no more than its status does.
        let answer: Value =
            body.ok().and_then(|body| serde_json::from_slice(&body).ok()).unwrap_or_default();
        if !response.status().is_success() {
            bail!(Refusal::new(self, &response, &answer));
        }
        Ok((response.status(), answer))
    }

    fn agent(&self) -> Agent {
        #[allow(deprecated, reason = "ring lacks post-quantum groups; tokens sent can be revoked")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(provider.into())
            .root_certs(system_roots())
            .build();
        Agent::config_builder()
            .user_agent(format!("{PROGRAM}/{}", env!("CARGO_PKG_VERSION")))
            .proxy(if self.is_loopback { None } else { Proxy::try_from_env() })
            .tls_config(tls)
            // The user agreed to send the result to this address and no other.
            .max_redirects(0)
            .http_status_as_error(false)
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(TOTAL_TIMEOUT))
            .build()
            .into()
    }
}

impl Receipt {
    /// What the submitter should know about a run that was stored.
    pub fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        if self.answer["visibility"] == "private" {
            notes.push("It is private to this host's team.".to_owned());
        }
        match self.answer["status"].as_str() {
            Some("quarantined") => notes.push("It is held for review, and not ranked.".to_owned()),
            Some("hidden") => notes.push("The server's operator has hidden it.".to_owned()),
            _ => {}
        }
        let reasons = self.answer["reasons"].as_array().into_iter().flatten();
        let reasons = reasons.filter_map(|each| each["reason"].as_str());
        notes.extend(reasons.map(|reason| inert(&format!("{reason:.1000}"))));
        if let Some(cause) = self.answer["evidence_error"].as_str() {
            notes.push(inert(&format!("Its evidence was refused: {cause:.1000}")));
        }
        notes
    }
}

impl Refusal {
    /// Says the cause that an RFC 9457 problem gives, and what the headers say to do.
    fn new(server: &Server, response: &Response<Body>, problem: &Value) -> Self {
        let header = |name| response.headers().get(name).and_then(|value| value.to_str().ok());
        let wait = header("retry-after").and_then(|text| text.parse::<u32>().ok());
        let mut message = format!("{server} answered {}", response.status());
        if let Some(cause) = problem["detail"].as_str().or(problem["title"].as_str()) {
            message += &format!(": {cause:.1000}");
        }
        if let Some(metric) = problem["detail"].as_str().and_then(newer_metric) {
            message += &format!(
                ". That server is older than this agent, and does not know {metric}. It will take \
                 the run once its operator has upgraded it. Until then, measure without that \
                 metric, by --suite or --only"
            );
        }
        if let Some(location) = header("location") {
            message += &format!(" (it points to {location:.200}, and redirects are not followed)");
        }
        if let Some(seconds) = wait {
            message += &format!(" (wait {seconds} s)");
        }
        Self {
            status: response.status().as_u16(),
            code: problem["code"].as_str().map(str::to_owned),
            retry_after: wait.map(|seconds| Duration::from_secs(seconds.into())),
            message,
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}

impl FromStr for Server {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const EXPECTED: &str = "expected an address that starts with http:// or https://";
        let uri: Uri = text.trim().parse().map_err(|_| EXPECTED)?;
        let (Some(scheme @ ("http" | "https")), Some(authority)) =
            (uri.scheme_str(), uri.authority())
        else {
            return Err(EXPECTED);
        };
        if uri.query().is_some() || authority.as_str().contains('@') {
            return Err(
                "expected the server's address alone, with no query, user name or password",
            );
        }
        let has_port = authority.as_str() != authority.host();
        if authority.host().is_empty() || has_port && authority.port().is_none() {
            return Err("expected a host, and a port up to 65535 if there is one");
        }
        let host = authority.host().trim_matches(['[', ']']).to_ascii_lowercase();
        let is_loopback = host.rsplit('.').next() == Some("localhost")
            || host.parse::<IpAddr>().is_ok_and(|address| address.to_canonical().is_loopback());
        let origin = format!("{scheme}://{authority}");
        Ok(Self {
            base: format!("{origin}{}", uri.path().trim_end_matches('/')),
            origin,
            is_loopback,
        })
    }
}

impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.base)
    }
}

/// A metric of ours that a server calls unknown. Version 0.1.0 gives no code for that, only words.
fn newer_metric(detail: &str) -> Option<&'static String> {
    METRICS.keys().find(|name| detail.contains(&format!("unknown metric '{name}'")))
}

/// The built-in roots serve only a system that has none, such as an initramfs.
fn system_roots() -> RootCerts {
    let roots = rustls_native_certs::load_native_certs().certs;
    if roots.is_empty() {
        return RootCerts::WebPki;
    }
    roots.iter().map(|der| Certificate::from_der(der).to_owned()).into()
}

fn explain(error: ureq::Error) -> anyhow::Error {
    match error {
        ureq::Error::Timeout(_) => anyhow!("it took too long"),
        error if error.to_string().contains("UnknownIssuer") => {
            anyhow!(
                "its certificate is not from a trusted authority (SSL_CERT_FILE names your own)"
            )
        }
        ureq::Error::Io(error) => error.into(),
        error => anyhow!("{error}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_counts_as_loopback() {
        let is_loopback = |text: &str| text.parse::<Server>().unwrap().is_loopback;
        for local in
            ["http://localhost:80", "http://127.0.0.2", "https://[::1]:8/x", "http://a.LOCALHOST"]
        {
            assert!(is_loopback(local), "{local}");
        }
        for remote in ["http://localhost.example", "http://127.0.0.1.example", "http://192.0.2.1"] {
            assert!(!is_loopback(remote), "{remote}");
        }
    }

    #[test]
    fn what_is_not_a_base_address_is_refused() {
        for text in ["", "localhost:80", "ftp://a", "http://a?b", "http://u:p@a", "http://a:99999"]
        {
            assert!(text.parse::<Server>().is_err(), "{text}");
        }
    }
}
