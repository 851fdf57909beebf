//! swtpm's data channel: bare commands and replies.

use std::time::Duration;

use super::Transport;
use super::stream::Stream;
use crate::error::Result;
use crate::reply::declared_size;

pub(super) struct Socket(pub Stream);

impl Transport for Socket {
    fn exchange(&mut self, command: &[u8], timeout: Duration) -> Result<(Duration, Vec<u8>)> {
        self.0.round_trip(command, timeout, declared_size)
    }
}
