//! Reads a chip from JSON. TPMScan's summaries and the agent's diagnostic share their capabilities'
//! names. The first sums up what the chip did, and the second lists each command.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::Duration;

use serde::Deserialize;

use super::{Chip, Key, Operation};
use crate::command::word;
use crate::swtpm::BANKS;
use crate::{Fault, rc};

const CREATE: u32 = 0x153;
const CIPHERS: [u32; 2] = [0x164, 0x193];
/// CreatePrimary, Create and Load.
const WITH_PUBLIC_AREA: [u32; 3] = [0x131, CREATE, 0x157];

/// TPMScan's names for the commands that it times.
const NAMES: [(&str, &[u32]); 9] = [
    ("Create", &[CREATE]),
    ("EncryptDecrypt", &CIPHERS),
    ("GetRandom", &[0x17B]),
    ("HMAC", &[0x155]),
    ("Hash", &[0x17D]),
    ("RSA_Decrypt", &[0x159]),
    ("RSA_Encrypt", &[0x174]),
    ("Sign", &[0x15D]),
    ("VerifySignature", &[0x177]),
];

#[derive(Default, Deserialize)]
#[serde(default)]
struct Description {
    manufacturer: Option<String>,
    vendor_string_hex: Option<String>,
    firmware: Option<String>,
    revision: Option<String>,
    pcr_banks: Option<Vec<String>>,
    transient_slots: Option<u32>,
    input_buffer_bytes: Option<u32>,
    commands: Option<String>,
    algorithms: Option<String>,
    curves: Option<String>,
    median_ms: Option<BTreeMap<String, f64>>,
    always_refused: BTreeMap<String, String>,
    steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Step {
    trace: Vec<Sent>,
}

#[derive(Deserialize)]
struct Sent {
    command: String,
    key: Option<Key>,
    /// Absent where no reply came.
    code: Option<String>,
    ms: Option<f64>,
}

impl FromStr for Chip {
    type Err = String;

    fn from_str(json: &str) -> Result<Self, String> {
        let json = json.trim_start_matches('\u{feff}');
        let told: Description = serde_json::from_str(json).map_err(|error| error.to_string())?;
        let list = |text: &Option<String>| {
            text.as_ref().map(|text| text.split_whitespace().map(hex).collect()).transpose()
        };
        let banks = told.pcr_banks.as_ref().map(|names| names.iter().map(|n| bank(n)).collect());
        let mut chip = Self {
            firmware: told.firmware.as_deref().map(firmware).transpose()?,
            pcr_banks: banks.transpose()?,
            properties: properties(&told)?,
            commands: list(&told.commands)?,
            algorithms: list(&told.algorithms)?,
            curves: list(&told.curves)?,
            slots: told.transient_slots,
            ..Self::default()
        };
        chip.learn_from_summary(&told)?;
        chip.learn_from_trace(told.steps.iter().flat_map(|step| &step.trace))?;
        Ok(chip)
    }
}

impl Chip {
    fn learn_from_summary(&mut self, told: &Description) -> Result<(), String> {
        for (name, code) in &told.always_refused {
            let fault = Fault::Code(hex(code)?);
            self.refusals.extend(operations(name)?.into_iter().map(|each| (each, fault)));
        }
        let Some(medians) = &told.median_ms else { return Ok(()) };
        for (name, ms) in medians {
            let time = duration(*ms)?;
            self.times.extend(operations(name)?.into_iter().map(|each| (each, time)));
        }
        // TPMScan does not say why an operation is missing, but these chips fit the erratum.
        let has_no_cipher = CIPHERS.iter().all(|code| super::lacks(&self.commands, Some(*code)));
        self.has_aes_erratum = has_no_cipher && !medians.contains_key("Create/aes");
        Ok(())
    }

    /// An operation is refused only if it never worked, and takes its median time if it did.
    fn learn_from_trace<'a>(&mut self, all: impl Iterator<Item = &'a Sent>) -> Result<(), String> {
        let mut worked: BTreeMap<Operation, Vec<Duration>> = BTreeMap::new();
        for sent in all {
            let command = hex(&sent.command)?;
            let is_known = |key: &Key| {
                matches!(key, Key::Rsa | Key::Ecc) || WITH_PUBLIC_AREA.contains(&command)
            };
            let operation = (command, sent.key.filter(is_known));
            match sent.code.as_deref().map(hex).transpose()? {
                Some(0) => {
                    let time = duration(sent.ms.unwrap_or_default())?;
                    worked.entry(operation).or_default().push(time);
                }
                Some(code) => {
                    self.has_aes_erratum |= (sent.key, code) == (Some(Key::Aes), rc::ATTRIBUTES);
                    self.refusals.insert(operation, Fault::Code(code));
                }
                None => drop(self.refusals.insert(operation, Fault::Hang)),
            }
        }
        for (operation, mut times) in worked {
            times.sort();
            self.refusals.remove(&operation);
            self.times.insert(operation, times[times.len() / 2]);
        }
        Ok(())
    }
}

/// By their TPM_PT numbers.
fn properties(told: &Description) -> Result<BTreeMap<u32, u32>, String> {
    let words = |first: u32, count: usize, mut bytes: Vec<u8>| {
        bytes.resize(4 * count, 0);
        (first..).zip((0..count).filter_map(move |index| word(&bytes, 4 * index)))
    };
    let mut properties = BTreeMap::new();
    if let Some(name) = &told.manufacturer {
        properties.extend(words(0x105, 1, name.clone().into_bytes()));
    }
    if let Some(text) = &told.vendor_string_hex {
        let bytes = hex::decode(text).map_err(|_| format!("{text:?} is not hex"))?;
        properties.extend(words(0x106, 4, bytes));
    }
    if let Some(text) = &told.revision {
        let hundredths = text.replace('.', "").parse();
        properties.insert(0x102, hundredths.map_err(|_| format!("{text:?} is not a revision"))?);
    }
    properties.extend(told.input_buffer_bytes.map(|bytes| (0x10D, bytes)));
    properties.extend(told.transient_slots.map(|slots| (0x10E, slots)));
    Ok(properties)
}

/// From a name such as `Hash` or `Sign/rsa`.
fn operations(text: &str) -> Result<Vec<Operation>, String> {
    let unknown = || format!("{text:?} is not an operation that TPMScan times");
    let (name, key) = text.split_once('/').map_or((text, None), |(name, key)| (name, Some(key)));
    let key = serde_json::from_value(key.into()).map_err(|_| unknown())?;
    let (_, codes) = NAMES.iter().find(|(known, _)| *known == name).ok_or_else(unknown)?;
    Ok(codes.iter().map(|code| (*code, key)).collect())
}

fn firmware(text: &str) -> Result<[u8; 8], String> {
    let parts: Result<Vec<u16>, _> = text.split('.').map(str::parse).collect();
    let bytes: Vec<_> = parts.into_iter().flatten().flat_map(u16::to_be_bytes).collect();
    bytes.try_into().map_err(|_| format!("{text:?} is not a firmware version of four numbers"))
}

fn bank(name: &str) -> Result<u16, String> {
    let known = BANKS.iter().find(|(known, _)| *known == name);
    known.map(|(_, id)| *id).ok_or_else(|| format!("swtpm has no {name} bank"))
}

fn duration(ms: f64) -> Result<Duration, String> {
    Duration::try_from_secs_f64(ms / 1e3).map_err(|_| format!("{ms} is not a time"))
}

fn hex(text: &str) -> Result<u32, String> {
    u32::from_str_radix(text.trim_start_matches("0x"), 16)
        .map_err(|_| format!("{text:?} is not hex"))
}
