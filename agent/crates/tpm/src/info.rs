//! The `tpm` object of a result: who made the TPM, and its capability sheet.

use std::fmt::Display;

use serde::{Deserialize, Serialize};
use tpm2_protocol::data::{TpmAlgId, TpmEccCurve, TpmPt};

use crate::TransportKind;
use crate::error::{Error, Result};
use crate::link::Link;
use crate::transport::Route;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TpmInfo {
    pub manufacturer: String,
    pub vendor_string_hex: String,
    pub firmware: String,
    pub transport: TransportKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub driver: Option<String>,
    pub capabilities: Capabilities,
}

/// Names are the specification's, in lower case and without their prefix: `sha256`, `nist_p256`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Capabilities {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub year: Option<u32>,
    pub pcr_banks: Vec<String>,
    pub algorithms: Vec<String>,
    pub curves: Vec<String>,
    pub cipher_modes: Vec<String>,
    /// Zero means no fixed limit.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counters: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session_slots: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object_slots: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub input_buffer_bytes: Option<u32>,
}

impl TpmInfo {
    pub(crate) fn read(link: &mut Link, route: &Route) -> Result<Self> {
        use TpmPt::*;
        let fixed = link.properties(FamilyIndicator)?;
        let word = |property| fixed.get(property).unwrap_or_default();
        let manufacturer = fixed.get(Manufacturer).ok_or(Error::WrongAnswer("no manufacturer"))?;
        let (high, low) = (word(FirmwareVersion1), word(FirmwareVersion2));
        let algorithms = link.algorithms()?;
        let has_curves = algorithms.contains(&TpmAlgId::Ecc.value().into());
        let curves = if has_curves { link.curves()? } else { Vec::new() };
        let banks = link.banks()?.into_iter().map(|bank| bank.hash.into());
        let cipher_modes = u32::from(TpmAlgId::Ctr.value())..=TpmAlgId::Eax.value().into();

        Ok(Self {
            manufacturer: manufacturer_name(manufacturer),
            vendor_string_hex: vendor_string_hex(
                [VendorString1, VendorString2, VendorString3, VendorString4].map(word),
            ),
            firmware: format!("{}.{}.{}.{}", high >> 16, high & 0xFFFF, low >> 16, low & 0xFFFF),
            transport: route.kind,
            driver: route.driver.clone(),
            capabilities: Capabilities {
                revision: fixed.get(Revision).map(|n| format!("{}.{:02}", n / 100, n % 100)),
                year: fixed.get(Year),
                pcr_banks: names::<TpmAlgId>(banks),
                cipher_modes: names::<TpmAlgId>(
                    algorithms.iter().copied().filter(|id| cipher_modes.contains(id)),
                ),
                algorithms: names::<TpmAlgId>(algorithms),
                curves: names::<TpmEccCurve>(curves),
                counters: fixed.get(NvCountersMax),
                session_slots: fixed.get(HrLoadedMin),
                object_slots: fixed.get(HrTransientMin),
                input_buffer_bytes: fixed.get(InputBuffer),
            },
        })
    }
}

fn manufacturer_name(id: u32) -> String {
    let letters = id.to_be_bytes().into_iter().filter(u8::is_ascii_graphic).map(char::from);
    Some(letters.collect::<String>())
        .filter(|name| !name.is_empty())
        .unwrap_or_else(|| format!("{id:08x}"))
}

/// Whole words, without the unused ones at the end.
fn vendor_string_hex(words: [u32; 4]) -> String {
    let used = words.iter().rposition(|word| *word != 0).map_or(0, |last| last + 1);
    words[..used].iter().map(|word| format!("{word:08x}")).collect()
}

fn names<T: TryFrom<u16> + Display>(ids: impl IntoIterator<Item = u32>) -> Vec<String> {
    let name = |id: u32| {
        let known = T::try_from(u16::try_from(id).ok()?).ok()?.to_string();
        known.splitn(3, '_').nth(2).map(str::to_lowercase)
    };
    ids.into_iter().map(|id| name(id).unwrap_or_else(|| format!("{id:#06x}"))).collect()
}
