//! The kernel's error numbers, as what they mean for this interface.

use std::io;

use super::Provider;

#[derive(Debug, thiserror::Error)]
pub enum TsmError {
    #[error("not a confidential guest whose kernel offers reports (configfs-tsm)")]
    Unavailable,
    #[error("no permission to ask the kernel for a report")]
    Permission,
    #[error("not {0} guest")]
    OtherProvider(Provider),
    #[error("an earlier request is still with the host (EBUSY)")]
    Busy,
    #[error("a signal interrupted the request (EINTR)")]
    Interrupted,
    #[error("the host did not answer in time (ETIMEDOUT)")]
    TimedOut,
    #[error(
        "the host throttled a request for a minute (ETIMEDOUT), so the kernel has disabled its \
         key, and this guest gets no report until it restarts"
    )]
    ThrottledTooLong,
    #[error(
        "the kernel disabled its key after an earlier request failed (ENOTTY), so this guest gets \
         no report until it restarts"
    )]
    KeyDisabled,
    #[error("the host gave an empty reply; its quote service may be down")]
    EmptyReply,
    #[error("the report's generation counter shows a lost write or another writer")]
    Interference,
    #[error("the reply is not a report over the bytes that were asked for")]
    WrongReport,
    #[error("the kernel refused the request: {0}")]
    Kernel(io::Error),
}

impl TsmError {
    /// Whether this host cannot be asked at all, as opposed to having failed.
    pub fn rules_out_host(&self) -> bool {
        matches!(self, Self::Unavailable | Self::Permission | Self::OtherProvider(_))
    }

    pub fn remedy(&self) -> &'static str {
        match self {
            Self::Unavailable | Self::OtherProvider(_) => {
                "Run inside such a guest, on Linux 6.7 or later with configfs mounted and the \
                 tdx_guest or sev_guest module loaded."
            }
            Self::Permission => "Run as root, where /sys/kernel/config is writable.",
            _ => "Check the kernel's log and the host's quote service.",
        }
    }
}

impl From<io::Error> for TsmError {
    fn from(error: io::Error) -> Self {
        match error.raw_os_error() {
            _ if cfg!(windows) => Self::Unavailable,
            Some(libc::ENOENT | libc::ENXIO) => Self::Unavailable,
            Some(libc::EACCES | libc::EPERM | libc::EROFS) => Self::Permission,
            Some(libc::EBUSY) => Self::Busy,
            Some(libc::EINTR) => Self::Interrupted,
            Some(libc::ETIMEDOUT) => Self::TimedOut,
            Some(libc::ENOTTY) => Self::KeyDisabled,
            _ => Self::Kernel(error),
        }
    }
}
