//! Timed round trips to a software TPM, over TCP or a Unix socket.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream, ToSocketAddrs};
#[cfg(unix)]
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::MAX_FRAME;
use crate::error::{Error, Result};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);

/// The largest reply, with room for a simulator's words around it.
const MAX_MESSAGE: usize = MAX_FRAME + 8;

pub(super) struct Stream {
    peer: Peer,
    /// Dropped after any error, so that a late reply cannot pass for the next one.
    connection: Option<Box<dyn Connection>>,
    buffer: Vec<u8>,
}

impl Stream {
    pub fn tcp(host: &str, port: u16) -> Result<Self> {
        let mut last_error = io::Error::from(ErrorKind::AddrNotAvailable);
        for address in (host, port).to_socket_addrs().map_err(unreachable)? {
            match Self::to(Peer::Tcp(address)) {
                Ok(stream) => return Ok(stream),
                Err(error) => last_error = error,
            }
        }
        Err(unreachable(last_error))
    }

    pub fn unix(path: &Path) -> Result<Self> {
        Self::to(Peer::Unix(path.to_owned())).map_err(unreachable)
    }

    /// A stream to the port after this one's, if something listens there.
    pub fn on_next_port(&self) -> Option<Self> {
        let Peer::Tcp(mut address) = self.peer else { return None };
        address.set_port(address.port().checked_add(1)?);
        Self::to(Peer::Tcp(address)).ok()
    }

    /// `size` tells the length of the whole reply from its start, once enough of that has come.
    pub fn round_trip(
        &mut self,
        request: &[u8],
        timeout: Duration,
        size: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<(Duration, Vec<u8>)> {
        let mut connection =
            self.connection.take().map_or_else(|| self.peer.dial(), Ok).map_err(Error::broken)?;
        connection.set_patience(timeout).map_err(Error::broken)?;

        let start = Instant::now();
        connection.write_all(request).map_err(Error::broken)?;
        let mut filled = 0;
        let elapsed = loop {
            match connection.read(&mut self.buffer[filled..]) {
                Ok(0) if filled == 0 => return Err(Error::Broken("it was closed".into())),
                Ok(0) => return Err(Error::Truncated),
                Ok(count) => filled += count,
                Err(error) => match error.kind() {
                    ErrorKind::Interrupted => {}
                    ErrorKind::WouldBlock | ErrorKind::TimedOut => {
                        return Err(Error::Timeout(timeout));
                    }
                    _ => return Err(Error::broken(error)),
                },
            }
            let elapsed = start.elapsed();
            match size(&self.buffer[..filled]) {
                Some(size) if size == filled => break elapsed,
                Some(size) if size < filled || size > MAX_MESSAGE => {
                    return Err(Error::Malformed(format!("a reply claims to be {size} bytes")));
                }
                _ if elapsed >= timeout => return Err(Error::Timeout(timeout)),
                _ => connection.ask_for_the_rest(),
            }
        };

        self.connection = Some(connection);
        Ok((elapsed, self.buffer[..filled].to_vec()))
    }

    fn to(peer: Peer) -> io::Result<Self> {
        Ok(Self { connection: Some(peer.dial()?), peer, buffer: vec![0; MAX_MESSAGE] })
    }
}

enum Peer {
    Tcp(SocketAddr),
    #[cfg_attr(windows, expect(dead_code))]
    Unix(PathBuf),
}

impl Peer {
    fn dial(&self) -> io::Result<Box<dyn Connection>> {
        match self {
            Self::Tcp(address) => {
                let stream = TcpStream::connect_timeout(address, CONNECT_TIMEOUT)?;
                stream.set_nodelay(true)?;
                stream.set_write_timeout(Some(CONNECT_TIMEOUT))?;
                Ok(Box::new(stream))
            }
            #[cfg(unix)]
            Self::Unix(path) => {
                let stream = UnixStream::connect(path)?;
                stream.set_write_timeout(Some(CONNECT_TIMEOUT))?;
                Ok(Box::new(stream))
            }
            #[cfg(windows)]
            Self::Unix(_) => Err(io::Error::other("a socket's path cannot be used on Windows")),
        }
    }
}

trait Connection: Read + Write + Send {
    fn set_patience(&self, timeout: Duration) -> io::Result<()>;

    fn ask_for_the_rest(&self) {}
}

impl Connection for TcpStream {
    fn set_patience(&self, timeout: Duration) -> io::Result<()> {
        self.set_read_timeout(Some(timeout))
    }

    /// The reference simulator writes a reply in three parts, and its system holds the second
    /// back until the first is acknowledged. Left alone, Linux would wait 40 ms to do that.
    #[cfg(target_os = "linux")]
    fn ask_for_the_rest(&self) {
        let _ = std::os::linux::net::TcpStreamExt::set_quickack(self, true);
    }
}

#[cfg(unix)]
impl Connection for UnixStream {
    fn set_patience(&self, timeout: Duration) -> io::Result<()> {
        self.set_read_timeout(Some(timeout))
    }
}

fn unreachable(error: io::Error) -> Error {
    Error::Unreachable(error.to_string())
}
