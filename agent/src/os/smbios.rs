//! Reads the firmware's SMBIOS table (DMTF DSP0134), which Windows hands over unparsed.

use crate::terminal::inert;

const HEADER_BYTES: usize = 4;
/// Each entry of Intel's Firmware Version Info: two string numbers, three bytes and a build.
const VERSION_ENTRY_BYTES: usize = 7;

pub struct Smbios<'a>(Vec<Structure<'a>>);

struct Structure<'a> {
    /// Begins with the header, and so with the type.
    fields: &'a [u8],
    strings: &'a [u8],
}

impl<'a> Smbios<'a> {
    /// Keeps the structures before any damage.
    pub fn parse(mut table: &'a [u8]) -> Self {
        let next = || {
            let length =
                table.get(1).map(|&length| length.into()).filter(|&n| n >= HEADER_BYTES)?;
            let (fields, rest) = table.split_at_checked(length)?;
            let end = rest.windows(2).position(|pair| pair == [0, 0])?;
            table = &rest[end + 2..];
            Some(Structure { fields, strings: &rest[..end] })
        };
        Self(std::iter::from_fn(next).collect())
    }

    /// By the name that Linux gives the string.
    pub fn string(&self, name: &str) -> Option<String> {
        let (kind, offset) = match name {
            "bios_vendor" => (0, 4),
            "bios_version" => (0, 5),
            "bios_date" => (0, 8),
            "sys_vendor" => (1, 4),
            "product_name" => (1, 5),
            "product_version" => (1, 6),
            "board_vendor" => (2, 4),
            "board_name" => (2, 5),
            "chassis_asset_tag" => (3, 8),
            _ => return None,
        };
        let structure = self.first(kind)?;
        structure.string(*structure.fields.get(offset)?)
    }

    /// The system's UUID in hex, unless the firmware left it as all zeros or all ones.
    pub fn uuid(&self) -> Option<String> {
        let uuid = self.first(1)?.fields.get(8..24)?;
        (uuid != [0; 16] && uuid != [0xFF; 16]).then(|| hex::encode(uuid))
    }

    /// Firmware built on Intel's reference code lists this, under a type of its maker's choosing.
    pub fn me_version(&self) -> Option<String> {
        self.0.iter().filter(|structure| structure.fields[0] >= 0x80).find_map(|structure| {
            let (entries, _) = structure.fields.get(5..)?.as_chunks::<VERSION_ENTRY_BYTES>();
            let &[_, _, major, minor, hotfix, low, high] = entries.iter().find(|entry| {
                structure.string(entry[0]).is_some_and(|name| name == "ME Firmware Version")
            })?;
            let build = u16::from_le_bytes([low, high]);
            // A disabled engine is listed as all zeros or all ones.
            (major != 0 && major != 0xFF).then(|| format!("{major}.{minor}.{hotfix}.{build}"))
        })
    }

    fn first(&self, kind: u8) -> Option<&Structure<'a>> {
        self.0.iter().find(|structure| structure.fields[0] == kind)
    }
}

impl Structure<'_> {
    fn string(&self, number: u8) -> Option<String> {
        let bytes = self.strings.split(|&byte| byte == 0).nth(number.checked_sub(1)?.into())?;
        Some(inert(String::from_utf8_lossy(bytes).trim())).filter(|text| !text.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn structure(kind: u8, fields: &[u8], strings: &str) -> Vec<u8> {
        [&[kind, 4 + fields.len() as u8, 0, 0], fields, strings.as_bytes(), &[0, 0]].concat()
    }

    fn desktop(me_major: u8) -> Vec<u8> {
        let versions = [2, 1, 0, 12, 0, 0, 1, 0, 2, 3, me_major, 1, 25, 0x49, 0x07];
        [
            structure(0, &[1, 2, 0, 0xF0, 3], "AMI\0F\x1b7 \x0003/14/2024"),
            structure(32, &[0; 7], ""),
            structure(1, &[2, 0, 0, 1], "serial\0ASUS"),
            structure(2, &[0, 1], "   "),
            structure(0xDD, &versions, "Reference Code - ME\0ME Firmware Version\0Consumer SKU"),
        ]
        .concat()
    }

    #[test]
    fn strings_are_found_by_their_numbers() {
        let table = desktop(16);
        let names = ["bios_version", "bios_date", "sys_vendor", "product_name", "board_name"];
        let strings = names.map(|name| Smbios::parse(&table).string(name).unwrap_or("-".into()));
        assert_eq!(strings, ["F\u{fffd}7", "03/14/2024", "ASUS", "-", "-"]);
    }

    #[test]
    fn the_me_version_is_read_unless_the_engine_is_off() {
        let version = |major| Smbios::parse(&desktop(major)).me_version();
        assert_eq!([16, 0, 0xFF].map(version), [Some("16.1.25.1865".into()), None, None]);
    }

    #[test]
    fn a_uuid_that_was_never_set_is_none() {
        let uuid = |byte| Smbios::parse(&structure(1, &[byte; 20], "")).uuid();
        assert_eq!([0xAB, 0, 0xFF].map(uuid), [Some("ab".repeat(16)), None, None]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(8),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn damage_costs_only_what_follows_it(at in 30..desktop(16).len(), byte: u8, is_cut: bool) {
            let mut table = desktop(16);
            table[at] = byte;
            table.truncate(if is_cut { at } else { usize::MAX });
            let smbios = Smbios::parse(&table);
            let _ = (smbios.me_version(), smbios.string("chassis_asset_tag"));
            prop_assert_eq!(smbios.string("bios_vendor").unwrap(), "AMI");
        }
    }
}
