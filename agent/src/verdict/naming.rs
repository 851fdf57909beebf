//! What a TPM is and which flaws it has. The service's twin is its `platforms` package.

use std::ops::Range;

use serde::Serialize;

use super::table::{Advisory, Generation, Model, TABLE};
use super::versions::{self, Version};
use crate::host::Host;
use crate::payload::RunContext;

/// Below 9 the same numbers belong to other engines, and far above they are a graphics card's.
const ME_MAJORS: Range<u32> = 9..30;
const FIRST_CSME: u32 = 12;
/// Until ME 11.8.50, PTT reported the version of its engine. Later numbers start at 302.
const FIRST_OWN_NUMBER: u32 = 100;

#[derive(Serialize)]
pub struct Platform {
    pub id: String,
    pub name: String,
    pub class: String,
    pub family: String,
}

#[derive(Serialize)]
pub struct Flaw {
    pub id: &'static str,
    pub title: &'static str,
    pub source_url: &'static str,
    pub verdict: Exposure,
    pub fixed_version: Option<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
pub enum Exposure {
    #[serde(rename = "affected")]
    Affected,
    #[serde(rename = "not affected")]
    NotAffected,
    #[serde(rename = "cannot tell")]
    CannotTell,
}

/// What a TPM and its host say about themselves.
pub struct Identity<'a> {
    maker: String,
    vendor_string: String,
    firmware: Version,
    is_socket: bool,
    host: &'a Host,
}

impl Platform {
    pub fn is_hardware(&self) -> bool {
        matches!(self.class.as_str(), "discrete" | "firmware")
    }

    pub fn is_emulator(&self) -> bool {
        self.class == "software"
    }

    fn extend(&mut self, id: &str, name: &str) {
        self.id = slug(&format!("{} {id}", self.id));
        self.name += name;
    }
}

impl<'a> Identity<'a> {
    pub fn of(context: &'a RunContext) -> Option<Self> {
        context.tpm.as_ref()?;
        let fact = |name| context.tpm_text(name).unwrap_or_default();
        let maker = fact("manufacturer").trim_matches(['\0', ' ']);
        let is_maker = maker.len() <= 4 && maker.bytes().all(|byte| byte.is_ascii_alphanumeric());
        let bytes = hex::decode(fact("vendor_string_hex")).unwrap_or_default().into_iter();
        let printable: String =
            bytes.filter(|b| (0x20..0x7F).contains(b)).map(char::from).collect();
        Some(Self {
            maker: if is_maker { maker.to_uppercase() } else { String::new() },
            vendor_string: printable.trim().to_owned(),
            firmware: versions::parse(fact("firmware")),
            is_socket: fact("transport") == "socket",
            host: &context.host.facts,
        })
    }

    pub fn platform(&self) -> Platform {
        let maker = TABLE.makers.iter().find(|maker| maker.ids.contains(&self.maker));
        let Some(model) = maker.and_then(|maker| maker.models.iter().find(|m| self.fits(m))) else {
            return self.unrecognised();
        };
        let Model { id, name, class, family, .. } = model;
        let (id, name, class, family) = (id.clone(), name.clone(), class.clone(), family.clone());
        let mut platform = Platform { id, name, class, family };
        match model.split_by.as_deref() {
            Some("amd-generation") => self.add_amd_generation(&mut platform),
            Some("intel-engine") => self.add_intel_engine(&mut platform),
            _ => {}
        }
        platform
    }

    /// The version as its maker writes it.
    pub fn firmware(&self) -> String {
        match self.firmware[..] {
            // Infineon's build number is the middle two bytes of the second firmware word.
            [major, minor, high, low] if self.maker == "IFX" => {
                let word = high << 16 | low;
                versions::format(&[major, minor, word >> 8, word & 0xFF])
            }
            _ => versions::format(&self.firmware),
        }
    }

    /// Every listed advisory of this TPM's maker.
    pub fn flaws(&self) -> Vec<Flaw> {
        let listed = TABLE.advisories.iter().filter(|each| each.manufacturer == self.maker);
        let judged = listed.map(|advisory| match advisory.judged_by.as_deref() {
            Some("intel-engine") => judge(advisory, &self.engine_version()),
            _ => judge(advisory, &self.firmware),
        });
        if self.platform().is_hardware() { judged.collect() } else { Vec::new() }
    }

    fn fits(&self, model: &Model) -> bool {
        let mut starts = model.vendor_string.iter();
        (!self.is_socket || model.class == "software")
            && (model.guest.is_none() || self.host.guest)
            && (model.vendor_string.is_empty() || starts.any(|s| self.vendor_string.starts_with(s)))
            && (model.firmware.is_empty() || versions::fits(&self.firmware, &model.firmware))
    }

    fn unrecognised(&self) -> Platform {
        let (class, family) =
            if self.is_socket { ("software", "Software TPM") } else { ("unknown", "Unknown TPM") };
        let name = match self.maker.as_str() {
            "" => family.to_owned(),
            maker => format!("{family} reporting as {maker}"),
        };
        Platform { id: slug(&name), name, class: class.into(), family: family.into() }
    }

    fn add_amd_generation(&self, platform: &mut Platform) {
        if let Some(major) = self.firmware.first() {
            platform.extend(&major.to_string(), &format!(" {major}.x"));
        }
        match self.processor().filter(|(vendor, _)| *vendor == "AMD") {
            Some((_, zen)) => platform.extend(&zen.id, &format!(", {}", zen.name)),
            None => platform.name += " (processor unknown)",
        }
    }

    fn add_intel_engine(&self, platform: &mut Platform) {
        let me = self.me_version();
        let cpu = self.processor().map(|(_, generation)| &generation.id);
        let by_me = TABLE.engines.iter().find(|engine| versions::fits(&me, &engine.me));
        let by_ptt = TABLE.engines.iter().find(|engine| {
            versions::fits(&self.firmware, &engine.ptt)
                && !cpu.is_some_and(|id| engine.not_on.contains(id))
        });
        let unlisted = me.first().filter(|&&major| by_me.is_none() && major >= FIRST_CSME);
        if let Some(major) = unlisted {
            platform.extend(&format!("csme-{major}"), &format!(" CSME {major}"));
        } else if let Some(engine) = by_me.or(by_ptt) {
            platform.extend(&engine.id, &format!(" {}", engine.name));
        } else {
            let number = versions::format(&self.firmware[..self.firmware.len().min(2)]);
            platform
                .extend(&number, &format!("{} (engine unknown)", format!(" {number}").trim_end()));
        }
    }

    /// As much of the engine's version as the facts give, which Intel's advisories go by.
    fn engine_version(&self) -> Version {
        let me = self.me_version();
        if !me.is_empty() {
            return me;
        }
        if self.firmware.first().is_some_and(|&major| major < FIRST_OWN_NUMBER) {
            return self.firmware.clone();
        }
        let telling = TABLE.engines.iter().filter(|engine| !engine.ptt_is_shared);
        let first = telling
            .filter(|engine| versions::fits(&self.firmware, &engine.ptt))
            .find_map(|engine| engine.me.first()?.split('.').next());
        versions::parse(first.unwrap_or_default())
    }

    fn me_version(&self) -> Version {
        let me = versions::parse(self.host.me_version.as_deref().unwrap_or_default());
        if me.first().is_some_and(|major| ME_MAJORS.contains(major)) { me } else { Version::new() }
    }

    /// Its vendor's name, and its generation.
    fn processor(&self) -> Option<(&'static str, &'static Generation)> {
        let cpu = &self.host.cpu;
        let vendor = TABLE.processors.iter().find(|vendor| {
            vendor.reported_as.iter().any(|name| name.eq_ignore_ascii_case(cpu.vendor.trim()))
        })?;
        let generation = vendor.generations.iter().find(|each| {
            each.family == cpu.family
                && each.models.iter().any(|&(a, b)| (a..=b).contains(&cpu.model))
        })?;
        Some((&vendor.name, generation))
    }
}

fn judge(advisory: &'static Advisory, version: &[u32]) -> Flaw {
    let fixes_where = |answer| -> Vec<_> {
        let branches = advisory.affected.iter();
        let fitting = branches.filter(|each| versions::matches(version, &each.versions) == answer);
        fitting.map(|each| each.fixed.as_deref()).collect()
    };
    let is_uncertain = versions::matches(version, &advisory.uncertain) != Some(false);
    let (verdict, fixed_version) = match (&fixes_where(Some(true))[..], &fixes_where(None)[..]) {
        ([fixed, ..], _) => (Exposure::Affected, *fixed),
        ([], [fixed]) => (Exposure::CannotTell, *fixed),
        ([], []) if !is_uncertain => (Exposure::NotAffected, None),
        _ => (Exposure::CannotTell, None),
    };
    let Advisory { id, title, source_url, .. } = advisory;
    Flaw { id, title, source_url, verdict, fixed_version }
}

fn slug(text: &str) -> String {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-").to_lowercase()
}
