//! Where a TPM is, as `--tpm` spells it.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    /// A kernel device such as `/dev/tpm0` or `/dev/tpmrm0`.
    Device(PathBuf),
    /// The data port of a software TPM.
    Swtpm { host: String, port: u16 },
    /// The same as a Unix socket.
    SwtpmPath(PathBuf),
    /// The command port of Microsoft's or IBM's simulator.
    Mssim { host: String, port: u16 },
    /// Windows TPM Base Services.
    Tbs,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "{0}; expected device:PATH, swtpm:host=HOST,port=PORT, swtpm:path=SOCKET, \
     mssim:host=HOST,port=PORT or tbs"
)]
pub struct AddressError(String);

impl FromStr for Address {
    type Err = AddressError;

    fn from_str(text: &str) -> Result<Self, AddressError> {
        match text.split_once(':').unwrap_or((text, "")) {
            ("device", "") => Err(AddressError("the device has no path".into())),
            ("device", path) => Ok(Self::Device(path.into())),
            ("swtpm", "path=") => Err(AddressError("the socket has no path".into())),
            ("swtpm", options) => match options.strip_prefix("path=") {
                Some(path) if !path.contains(',') => Ok(Self::SwtpmPath(path.into())),
                _ => host_and_port("swtpm", options).map(|(host, port)| Self::Swtpm { host, port }),
            },
            ("mssim", options) => {
                host_and_port("mssim", options).map(|(host, port)| Self::Mssim { host, port })
            }
            ("tbs", "") => Ok(Self::Tbs),
            _ => Err(AddressError(format!("{text:?} is not a TPM address"))),
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Device(path) => write!(f, "device:{}", path.display()),
            Self::Swtpm { host, port } => write!(f, "swtpm:host={host},port={port}"),
            Self::SwtpmPath(path) => write!(f, "swtpm:path={}", path.display()),
            Self::Mssim { host, port } => write!(f, "mssim:host={host},port={port}"),
            Self::Tbs => f.write_str("tbs"),
        }
    }
}

/// An option that is left out has the default that tpm2-tools gives it.
fn host_and_port(kind: &str, options: &str) -> Result<(String, u16), AddressError> {
    let (mut host, mut port) = ("localhost", 2321);
    for option in options.split(',').filter(|option| !option.is_empty()) {
        match option.split_once('=') {
            Some(("host", "")) => return Err(AddressError("the host is empty".into())),
            Some(("host", name)) => host = name,
            Some(("port", number)) => {
                port = number.parse().ok().filter(|port| *port != 0).ok_or_else(|| {
                    AddressError(format!("{number:?} is not a port from 1 to 65535"))
                })?;
            }
            Some(("path", _)) if kind == "swtpm" => {
                return Err(AddressError("a path cannot go with other options".into()));
            }
            _ => return Err(AddressError(format!("{option:?} is not a {kind} option"))),
        }
    }
    Ok((host.to_owned(), port))
}
