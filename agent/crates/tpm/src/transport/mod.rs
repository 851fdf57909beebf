//! Moves one command to a TPM and its reply back, and times that.

#[cfg(unix)]
mod device;
mod mssim;
mod service_code;
mod socket;
mod stream;
#[cfg(windows)]
mod tbs;
#[cfg(any(windows, test))]
mod virtual_handles;
mod worker;

use std::time::Duration;

use serde::{Deserialize, Serialize};
use trustbench_measure::Warning;

use self::mssim::Mssim;
use self::socket::Socket;
use self::stream::Stream;
use crate::Address;
use crate::error::{Error, Result};
pub use service_code::ServiceCode;

/// The size of the Linux driver's buffer, and so of the largest command or reply.
pub(crate) const MAX_FRAME: usize = 4096;

const DIRECT_DEVICE: &str = "/dev/tpm0";
pub(crate) const SHARED_DEVICE: &str = "/dev/tpmrm0";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum TransportKind {
    Device,
    ResourceManager,
    Tbs,
    Socket,
}

pub(crate) trait Transport: Send {
    /// The reply and the time of the round trip alone. After an error, the next call starts
    /// afresh and never returns the reply to an earlier command.
    fn exchange(&mut self, command: &[u8], timeout: Duration) -> Result<(Duration, Vec<u8>)>;
}

pub(crate) struct Opened {
    pub transport: Box<dyn Transport>,
    pub route: Route,
}

/// How the TPM was reached.
pub(crate) struct Route {
    pub address: Address,
    pub kind: TransportKind,
    pub driver: Option<String>,
    pub fallback: Option<Warning>,
}

pub(crate) fn open(address: Option<&Address>) -> Result<Opened> {
    match address {
        Some(address) => open_at(address),
        None if cfg!(windows) => open_at(&Address::Tbs),
        None => open_default(open_at),
    }
}

fn open_at(address: &Address) -> Result<Opened> {
    let (transport, kind, driver): (Box<dyn Transport>, _, _) = match address {
        #[cfg(unix)]
        Address::Device(path) => {
            let node = device::Node::identify(path)?;
            (Box::new(node.open()?), node.kind, node.driver)
        }
        #[cfg(windows)]
        Address::Device(_) => return Err(Error::NotATpm),
        Address::Swtpm { host, port } => {
            (Box::new(Socket(Stream::tcp(host, *port)?)), TransportKind::Socket, None)
        }
        Address::SwtpmPath(path) => {
            (Box::new(Socket(Stream::unix(path)?)), TransportKind::Socket, None)
        }
        Address::Mssim { host, port } => {
            (Box::new(Mssim(Stream::tcp(host, *port)?)), TransportKind::Socket, None)
        }
        #[cfg(windows)]
        Address::Tbs => (Box::new(tbs::open()?), TransportKind::Tbs, None),
        #[cfg(unix)]
        Address::Tbs => return Err(Error::WindowsOnly),
    };
    let route = Route { address: address.clone(), kind, driver, fallback: None };
    Ok(Opened { transport, route })
}

fn open_default(open: impl Fn(&Address) -> Result<Opened>) -> Result<Opened> {
    let refusal = match open(&Address::Device(DIRECT_DEVICE.into())) {
        // A container is often given the shared device alone.
        Err(refusal @ (Error::Busy | Error::Forbidden | Error::NoDevice)) => refusal,
        outcome => return outcome,
    };
    let (state, remedy) = match refusal {
        Error::Busy => ("is in use", "Run again when no other program has /dev/tpm0 open."),
        Error::Forbidden => ("is closed to this user", "Run as root to measure the TPM directly."),
        _ => ("is missing", "Make /dev/tpm0 available to measure the TPM directly."),
    };
    let mut opened = match open(&Address::Device(SHARED_DEVICE.into())) {
        Err(Error::NoDevice) => return Err(refusal),
        outcome => outcome?,
    };
    opened.route.fallback = Some(Warning {
        code: "tpm-resource-manager".into(),
        message: format!(
            "{DIRECT_DEVICE} {state}, so {SHARED_DEVICE} was used. It reloads keys around every \
             command, so these results are slower and are ranked apart."
        ),
        remedy: remedy.into(),
    });
    Ok(opened)
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Mute;

    impl Transport for Mute {
        fn exchange(&mut self, _: &[u8], _: Duration) -> Result<(Duration, Vec<u8>)> {
            Err(Error::Unresponsive)
        }
    }

    /// The route taken when the two devices refuse in these ways.
    fn route(direct: Option<Error>, shared: Option<Error>) -> Result<Route> {
        let opened = open_default(|address| {
            let (refusal, kind) = match address.to_string().as_str() {
                "device:/dev/tpm0" => (&direct, TransportKind::Device),
                _ => (&shared, TransportKind::ResourceManager),
            };
            let route = Route { address: address.clone(), kind, driver: None, fallback: None };
            refusal.clone().map_or(Ok(Opened { transport: Box::new(Mute), route }), Err)
        });
        opened.map(|opened| opened.route)
    }

    #[test]
    fn the_direct_device_comes_first() {
        let route = route(None, None).unwrap();
        assert_eq!((route.kind, route.fallback), (TransportKind::Device, None));
    }

    #[test]
    fn falling_back_says_why() {
        for (refusal, why) in [(Error::Busy, "is in use"), (Error::Forbidden, "closed to this")] {
            let route = route(Some(refusal), None).unwrap();
            assert_eq!(route.address.to_string(), "device:/dev/tpmrm0");
            assert!(route.fallback.unwrap().message.contains(why));
        }
    }

    #[test]
    fn with_neither_device_the_more_useful_error_is_given() {
        let error = |direct, shared| route(Some(direct), Some(shared)).err();
        assert_eq!(error(Error::Busy, Error::NoDevice), Some(Error::Busy));
        assert_eq!(error(Error::Busy, Error::Forbidden), Some(Error::Forbidden));
    }
}
