//! Why a TPM did not do something, in words that can be published: no path, host or address.

use std::time::Duration;
use std::{fmt, io};

use tpm2_protocol::TpmError;
use tpm2_protocol::data::{TpmCc, TpmRc, TpmRcBase};
use trustbench_measure::{Measurement, Series, Status};

use crate::ServiceCode;

pub(crate) type Result<T> = std::result::Result<T, Error>;

const AS_ADMINISTRATOR: &str = "Open the terminal with \"Run as administrator\", and try again.";

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("no TPM device was found")]
    NoDevice,
    #[error("the given device is not a TPM, so it was not opened")]
    NotATpm,
    #[error("this user has no permission to open the TPM")]
    Forbidden,
    #[error("another program has the TPM open")]
    Busy,
    #[error("the TPM could not be reached: {0}")]
    Unreachable(String),
    #[error("TPM Base Services are Windows only")]
    WindowsOnly,
    #[error("{0}")]
    Service(ServiceCode),
    #[error("this is a TPM 1.2, and only TPM 2.0 can be measured")]
    Tpm12,
    #[error("the TPM's clean-up journal cannot be kept in the state folder: {0}")]
    Journal(String),
    #[error("the TPM's endorsement hierarchy has a password or is switched off")]
    EndorsementClosed,
    #[error("this is not the TPM that quoted the run")]
    OtherTpm,
    /// Going on could disturb something that is not ours.
    #[error("{0}")]
    Unsafe(&'static str),
    #[error("the TPM has no {0}")]
    Lacks(&'static str),
    #[error("{command} answered {code}")]
    Refused { command: TpmCc, code: ResponseCode },
    #[error("the TPM did not answer within {0:?}")]
    Timeout(Duration),
    #[error("the TPM has stopped answering")]
    Unresponsive,
    #[error("the connection to the TPM broke: {0}")]
    Broken(String),
    #[error("the TPM's reply was cut short")]
    Truncated,
    #[error("PCR 7 has changed since the secret was sealed")]
    PcrMoved,
    #[error("malformed TPM data: {0}")]
    Malformed(String),
    #[error("wrong answer: {0}")]
    WrongAnswer(&'static str),
    #[error("the command is not on the allow-list, so it was not sent")]
    NotAllowed,
}

impl Error {
    /// The measurement of a series that this error prevented: skipped, unsupported or failed.
    pub fn measurement(&self, series: &Series) -> Measurement {
        match self.status() {
            Status::Skipped => Measurement::skipped(series, self),
            Status::Unsupported => Measurement::unsupported(series, self),
            _ => Measurement::failed(series, self),
        }
    }

    /// What the user can do about it.
    pub fn remedy(&self) -> Option<&'static str> {
        Some(match self {
            Self::NoDevice => {
                "Enable the TPM (Intel PTT or AMD fTPM) in the firmware settings, \
                 or name a software TPM with --tpm swtpm:host=HOST,port=PORT."
            }
            Self::NotATpm if cfg!(windows) => "Leave out --tpm: Windows has no TPM device file.",
            Self::Forbidden if cfg!(windows) => AS_ADMINISTRATOR,
            Self::Refused { code: ResponseCode::BLOCKED_BY_WINDOWS, .. } => AS_ADMINISTRATOR,
            Self::Service(_) => "Check the TPM's status in tpm.msc, or restart Windows.",
            Self::NotATpm | Self::WindowsOnly => {
                "Leave out --tpm, or give --tpm device:/dev/tpm0 or device:/dev/tpmrm0."
            }
            Self::Forbidden => "Run as root, or join the group that owns /dev/tpmrm0 (often tss).",
            Self::Busy => "Leave out --tpm, or give --tpm device:/dev/tpmrm0, which can be shared.",
            Self::Unreachable(_) => {
                "Check the --tpm address, and that the simulator is running if used."
            }
            Self::Tpm12 => {
                "Some makers offer a firmware update to TPM 2.0. It erases the TPM's keys."
            }
            Self::OtherTpm => "Name the one that did with --tpm.",
            Self::Journal(_) => "Give --state a folder that this user can write to.",
            Self::Timeout(_) => "Wait for other programs to finish with the TPM, then try again.",
            _ => return None,
        })
    }

    /// That of a series that this error prevented.
    pub fn status(&self) -> Status {
        match self {
            Self::NoDevice
            | Self::NotATpm
            | Self::Forbidden
            | Self::Busy
            | Self::Unreachable(_)
            | Self::WindowsOnly
            | Self::Service(_)
            | Self::Journal(_)
            | Self::Unsafe(_) => Status::Skipped,
            Self::Tpm12 | Self::Lacks(_) => Status::Unsupported,
            Self::Refused { code, .. } => code.status(),
            _ => Status::Failed,
        }
    }

    /// Whether another attempt at the same operation would be useless or too slow.
    pub(crate) fn is_final(&self) -> bool {
        match self {
            Self::Timeout(_) | Self::Unresponsive => true,
            Self::Refused { code, .. } if code.asks_for_resend() => true,
            _ => self.status() != Status::Failed,
        }
    }

    pub(crate) fn is(&self, base: TpmRcBase) -> bool {
        matches!(self, Self::Refused { code, .. } if code.base() == Some(base))
    }

    pub(crate) fn broken(error: io::Error) -> Self {
        Self::Broken(error.to_string())
    }
}

impl From<TpmError> for Error {
    fn from(error: TpmError) -> Self {
        Self::Malformed(error.to_string())
    }
}

pub(crate) fn check(holds: bool, otherwise: &'static str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::WrongAnswer(otherwise)) }
}

/// A response code other than success.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResponseCode(pub u32);

impl ResponseCode {
    /// Marks a TPM code that a resource manager gave on the TPM's behalf.
    const RESOURCE_MANAGER_LAYER: u32 = 0x000B_0000;
    /// What Windows answers in the TPM's place. It has one list of allowed commands for
    /// administrators, and a shorter one for other users.
    const BLOCKED_BY_WINDOWS: Self = Self(0x8028_0400);

    pub(crate) fn asks_for_resend(self) -> bool {
        matches!(self.base(), Some(TpmRcBase::Retry | TpmRcBase::Yielded | TpmRcBase::Testing))
    }

    pub(crate) fn base(self) -> Option<TpmRcBase> {
        let layer = self.0 & 0xFFFF_0000;
        let code = if layer == Self::RESOURCE_MANAGER_LAYER { self.0 - layer } else { self.0 };
        TpmRc::try_from(code).ok().map(|code| code.base())
    }

    fn status(self) -> Status {
        use TpmRcBase::*;
        match self.base() {
            Some(
                CommandCode | Asymmetric | Symmetric | Hash | Curve | Scheme | KeySize | Mode
                | Type | Kdf | Mgf,
            ) => Status::Unsupported,
            Some(Lockout | BadAuth | AuthFail | Hierarchy | Disabled) => Status::Skipped,
            _ if self == Self::BLOCKED_BY_WINDOWS => Status::Skipped,
            _ => Status::Failed,
        }
    }

    fn meaning(self) -> Option<&'static str> {
        use TpmRcBase::*;
        Some(match self.base()? {
            CommandCode => "this TPM does not offer the command",
            _ if self.status() == Status::Unsupported => "this TPM does not offer the algorithm",
            _ if self.asks_for_resend() => "the TPM stayed busy however often it was asked",
            Lockout => "the TPM is locked out after too many wrong passwords",
            BadAuth | AuthFail => "it needs a password, and none is ever tried",
            Hierarchy | Disabled => "it is switched off in the firmware settings",
            ObjectMemory | SessionMemory | SessionHandles => "other software has filled the slots",
            Initialize => "the firmware has not started the TPM",
            Failure => "the TPM is in failure mode until the next restart",
            PcrChanged => "other software kept changing the PCRs",
            _ => return None,
        })
    }
}

impl fmt::Display for ResponseCode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::BLOCKED_BY_WINDOWS {
            let meaning = "Windows blocks the command, or keeps it for administrators";
            return write!(f, "TPM_E_COMMAND_BLOCKED ({:#x}): {meaning}", self.0);
        }
        match self.base() {
            Some(base) => write!(f, "{base} ({:#x})", self.0)?,
            None => write!(f, "an unknown code ({:#x})", self.0)?,
        }
        self.meaning().map_or(Ok(()), |meaning| write!(f, ": {meaning}"))
    }
}
