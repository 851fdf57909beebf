//! Just enough of the TPM's wire format to tell commands apart.

use std::io::{self, Read};
use std::str::FromStr;

/// Response codes.
pub mod rc {
    pub const FAILURE: u32 = 0x101;
    pub const PCR_CHANGED: u32 = 0x128;
    pub const COMMAND_CODE: u32 = 0x143;
    /// Of the second parameter, which is a template.
    pub const ATTRIBUTES: u32 = 0x2C2;
    pub const OBJECT_MEMORY: u32 = 0x902;
    pub const YIELDED: u32 = 0x908;
    pub const TESTING: u32 = 0x90A;
    pub const LOCKOUT: u32 = 0x921;
    pub const RETRY: u32 = 0x922;
}

macro_rules! commands {
    ($($name:ident = $code:literal,)*) => {
        /// The commands that the agent may send. Any other is `Forbidden`.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Command {
            $($name,)*
            Forbidden(u32),
        }

        impl Command {
            fn from_code(code: u32) -> Self {
                match code {
                    $($code => Self::$name,)*
                    _ => Self::Forbidden(code),
                }
            }
        }

        impl FromStr for Command {
            type Err = String;

            fn from_str(name: &str) -> Result<Self, String> {
                match name {
                    $(stringify!($name) => Ok(Self::$name),)*
                    _ => Err(format!("{name:?} is none of:{}", concat!($(" ", stringify!($name)),*))),
                }
            }
        }
    };
}

commands! {
    CreatePrimary = 0x131,
    PcrReset = 0x13D,
    Startup = 0x144,
    ActivateCredential = 0x147,
    NvRead = 0x14E,
    PolicySecret = 0x151,
    Create = 0x153,
    EcdhZGen = 0x154,
    Hmac = 0x155,
    Load = 0x157,
    Quote = 0x158,
    RsaDecrypt = 0x159,
    Sign = 0x15D,
    Unseal = 0x15E,
    EncryptDecrypt = 0x164,
    FlushContext = 0x165,
    NvReadPublic = 0x169,
    PolicyOr = 0x171,
    ReadPublic = 0x173,
    RsaEncrypt = 0x174,
    StartAuthSession = 0x176,
    VerifySignature = 0x177,
    GetCapability = 0x17A,
    GetRandom = 0x17B,
    Hash = 0x17D,
    PcrRead = 0x17E,
    PolicyPcr = 0x17F,
    PcrExtend = 0x182,
    PolicyGetDigest = 0x189,
    EncryptDecrypt2 = 0x193,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyType {
    Rsa,
    Ecc,
    /// An HMAC or AES key, or sealed data.
    Symmetric,
}

/// Picks out commands: `*`, `Sign` or `Sign/rsa` as text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Selector {
    Any,
    All(Command),
    With(Command, KeyType),
}

impl Selector {
    pub(crate) fn matches(self, exchange: &Exchange) -> bool {
        match self {
            Self::Any => true,
            Self::All(command) => command == exchange.command,
            Self::With(command, key) => command == exchange.command && exchange.key == Some(key),
        }
    }
}

impl From<Command> for Selector {
    fn from(command: Command) -> Self {
        Self::All(command)
    }
}

impl FromStr for Selector {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        Ok(match text.split_once('/') {
            None if text == "*" => Self::Any,
            None => Self::All(text.parse()?),
            Some((name, "rsa")) => Self::With(name.parse()?, KeyType::Rsa),
            Some((name, "ecc")) => Self::With(name.parse()?, KeyType::Ecc),
            Some((name, "symmetric")) => Self::With(name.parse()?, KeyType::Symmetric),
            Some((_, key)) => return Err(format!("{key:?} is not rsa, ecc or symmetric")),
        })
    }
}

/// A command that reached the proxy.
#[derive(Clone, Debug)]
pub struct Exchange {
    pub command: Command,
    /// The key that the command makes, loads or uses.
    pub key: Option<KeyType>,
    pub request: Vec<u8>,
    /// The TPM's whole reply, whatever the client then got, or the reply injected in its place.
    pub reply: Vec<u8>,
}

impl Exchange {
    pub(crate) fn new(request: Vec<u8>) -> Self {
        let command = Command::from_code(word(&request, 6).unwrap_or_default());
        let mut exchange = Self { command, key: None, request, reply: Vec::new() };
        exchange.key = exchange.public_area().map(|area| match area {
            [0, 0x01, ..] => KeyType::Rsa,
            [0, 0x23, ..] => KeyType::Ecc,
            _ => KeyType::Symmetric,
        });
        exchange
    }

    /// The first word after the header, which is the first handle of a command that has one.
    pub fn handle(&self) -> Option<u32> {
        word(&self.request, 10)
    }

    pub fn response_code(&self) -> Option<u32> {
        word(&self.reply, 6)
    }

    /// The authorisation area and the parameters of a command that has sessions.
    pub fn sessions_and_parameters(&self) -> Option<(&[u8], &[u8])> {
        let start = if self.command == Command::NvRead { 18 } else { 14 };
        let length = word(self.request.strip_prefix(&[0x80, 0x02])?, start - 2)?;
        self.request.get(start + 4..)?.split_at_checked(length as usize)
    }

    /// The TPMT_PUBLIC in a Create, CreatePrimary or Load.
    pub fn public_area(&self) -> Option<&[u8]> {
        if !matches!(self.command, Command::Create | Command::CreatePrimary | Command::Load) {
            return None;
        }
        let (_private, rest) = split_sized(self.sessions_and_parameters()?.1)?;
        Some(split_sized(rest)?.0)
    }
}

pub(crate) fn word(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

pub(crate) fn read_frame(stream: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; 10];
    stream.read_exact(&mut frame)?;
    let size = word(&frame, 2).filter(|size| (10..=4096).contains(size));
    frame.resize(size.ok_or(io::ErrorKind::InvalidData)? as usize, 0);
    stream.read_exact(&mut frame[10..])?;
    Ok(frame)
}

pub(crate) fn frame(tag: u16, code: u32, body: &[u8]) -> Vec<u8> {
    let size = 10 + body.len() as u32;
    [&tag.to_be_bytes()[..], &size.to_be_bytes(), &code.to_be_bytes(), body].concat()
}

fn split_sized(bytes: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = bytes.split_first_chunk()?;
    rest.split_at_checked(u16::from_be_bytes(*length).into())
}
