//! A run's answer in words. The service's twin is `method/conclusion.py`.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use trustbench_measure::Warning;

use super::judge::{Finding, Verdict, landmark_order};
use super::machine::Machine;
use super::naming::{Exposure, Flaw};
use super::peers::{Peers, line};
use super::table::{Kin, TABLE, Update};
use super::versions;
use crate::catalog::METRICS;
use crate::method::CONSTANTS;
use crate::payload::made_inert;
use crate::stalls::Stalls;
use crate::units::latency;

static WORDS: LazyLock<BTreeMap<String, BTreeMap<String, String>>> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../backend/trustbench/method/conclusion.toml"))
        .expect("the compiled-in words are valid")
});

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Words {
    pub headline: String,
    pub lines: Vec<Line>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub topic: String,
    pub text: String,
}

/// All that is known of a run's TPM.
pub struct Examined<'a> {
    pub machine: Machine,
    pub finding: Option<Finding>,
    pub flaws: Vec<Flaw>,
    pub stalls: Option<Stalls>,
    pub warnings: &'a [Warning],
}

impl Words {
    pub fn from_answer(answer: serde_json::Value) -> Option<Self> {
        Self::deserialize(made_inert(answer)).ok()
    }

    pub fn without_tpm() -> Self {
        let next = Line { topic: "Next".into(), text: say("next", "find-tpm", &[]) };
        Self { headline: say("headline", "no-tpm", &[]), lines: vec![next] }
    }
}

impl Examined<'_> {
    pub fn verdict(&self) -> Verdict {
        self.finding.as_ref().map_or(Verdict::Unknown, |finding| finding.verdict)
    }

    pub fn words(&self) -> Words {
        let count = self.machine.failures;
        let failures =
            (count > 0).then(|| say("failures", "some", &[("count", &count.to_string())]));
        let topics = [
            ("TPM", self.identity()),
            ("Speed", self.speed()),
            ("Flaws", self.flaws()),
            ("Updates", self.updates()),
            ("Stalls", Vec::from_iter(self.stalls())),
            ("Failures", Vec::from_iter(failures)),
            ("Unlock", Vec::from_iter(self.unlock())),
            ("Next", vec![self.next()]),
        ];
        let said = topics.into_iter().filter(|(_, parts)| !parts.is_empty());
        let lines = said.map(|(topic, parts)| Line { topic: topic.into(), text: parts.join(" ") });
        Words { headline: self.headline(), lines: lines.collect() }
    }

    fn headline(&self) -> String {
        let name = match &self.finding {
            _ if self.machine.platform.is_emulator() => "emulator",
            None if self.landmark().is_some() => "no-peers",
            None => "nothing-comparable",
            Some(finding) if finding.wider.is_some() => "typical-firmware",
            Some(finding) if finding.is_whole => {
                let values = [("ratio", &*ratio(finding.ratio))];
                return say("headline", &name_of(finding.verdict), &values);
            }
            Some(finding) => {
                let worst = finding.example();
                let values = [("operation", title(worst.series)), ("ratio", &ratio(worst.ratio()))];
                return say("headline", "slower-in-part", &values);
            }
        };
        say("headline", name, &[])
    }

    fn identity(&self) -> Vec<String> {
        let Machine { platform, firmware, .. } = &self.machine;
        let name = if firmware.is_empty() { "unversioned" } else { "named" };
        let values = [("name", &*platform.name), ("firmware", firmware)];
        vec![say("tpm", name, &values), say("tpm", &platform.class, &[])]
    }

    fn speed(&self) -> Vec<String> {
        if let Some(finding) = &self.finding {
            return self.comparison(finding);
        }
        Vec::from_iter(self.landmark().map(|series| {
            let chips = &TABLE.chips[series];
            let values = [
                ("operation", title(series)),
                ("own", &latency(self.machine.times_ms[series])),
                ("fastest", &chips.fastest),
                ("least", &latency(chips.least_ms)),
                ("slowest", &chips.slowest),
                ("most", &latency(chips.most_ms)),
            ];
            say("speed", "real-chips", &values)
        }))
    }

    fn comparison(&self, finding: &Finding) -> Vec<String> {
        let (machine, peers) = (&self.machine, &finding.peers);
        let line = line(&peers.groups[0].firmware).unwrap_or_default().to_string();
        let values = [
            ("machines", &*machines(peers)),
            ("family", &machine.platform.family),
            ("line", &line),
        ];
        let mut parts = vec![say("speed", &name_of(peers.kin), &values)];
        if peers.kin == Kin::Generation && peers.machines() < TABLE.enough_machines {
            parts.push(say("speed", "few", &[]));
        }
        for (name, each) in [("example", Some(finding)), ("wider", finding.wider.as_deref())] {
            parts.extend(each.map(Finding::example).map(|example| {
                let (own, usual) = (latency(example.own_ms), latency(example.peers_ms));
                let values =
                    [("operation", title(example.series)), ("own", &own), ("peers", &usual)];
                say("speed", name, &values)
            }));
        }
        let has_swaps = || peers.times_ms.keys().any(|series| machine.swaps_ms[*series] > 0.0);
        let caveats = [
            machine.is_quick.then_some("quick"),
            machine
                .is_managed()
                .then(|| if has_swaps() { "swaps-removed" } else { "keyless-only" }),
            machine.is_windows().then_some("windows"),
            machine.is_passthrough.then_some("passthrough"),
        ];
        parts.extend(caveats.into_iter().flatten().map(|name| say("speed", name, &[])));
        parts
    }

    fn flaws(&self) -> Vec<String> {
        let open = self.flaws_that_are(Exposure::Affected);
        let open = open.chain(self.flaws_that_are(Exposure::CannotTell)).map(|flaw| {
            let name = match (flaw.verdict, flaw.fixed_version) {
                (Exposure::Affected, Some(_)) => "affected",
                (Exposure::Affected, None) => "affected-unfixed",
                _ => "possible",
            };
            let fix = flaw.fixed_version.unwrap_or_default();
            say("flaws", name, &[("title", flaw.title), ("id", flaw.id), ("fix", fix)])
        });
        let mut parts: Vec<_> = open.collect();
        if parts.is_empty() && !self.flaws.is_empty() {
            parts.push(say("flaws", "none", &[]));
        }
        parts
    }

    fn updates(&self) -> Vec<String> {
        let newer = self.newer_firmware();
        let listed = newer.last().map(|newest| {
            let name = if newer.len() > 1 { "newer" } else { "newer-one" };
            say("updates", name, &[("count", &newer.len().to_string()), ("newest", newest)])
        });
        let speed = self.update().map(|update| update.speed.clone());
        listed.into_iter().chain(speed).collect()
    }

    fn stalls(&self) -> Option<String> {
        let Stalls { count, longest_ms, .. } = self.stalls.as_ref()?;
        let Some(longest) = longest_ms else { return Some(say("stalls", "none", &[])) };
        let values = [("count", &*count.to_string()), ("longest", &latency(*longest))];
        Some(say("stalls", if *count > 1 { "some" } else { "one" }, &values))
    }

    fn unlock(&self) -> Option<String> {
        let time = self.machine.times_ms.get(&CONSTANTS.verdict.unlock)?;
        let is_real = !self.machine.platform.is_emulator();
        is_real.then(|| say("unlock", "cost", &[("time", &latency(*time))]))
    }

    /// The one step that matters most.
    fn next(&self) -> String {
        let update_to = |target: &str| say("next", "update", &[("target", target)]);
        let target = self.update().map(|update| update.target.as_str());
        let is_slower = self.verdict() == Verdict::Slower;
        let disturbances = &CONSTANTS.verdict.disturbances;
        let disturbance = self.warnings.iter().find(|each| disturbances.contains(&each.code));
        let name = match (disturbance.filter(|_| is_slower), target) {
            _ if self.machine.platform.is_emulator() => "real-tpm",
            _ if self.has_flaw(Exposure::Affected) => {
                return update_to(target.unwrap_or(&self.published_fix()));
            }
            _ if self.machine.failures > 0 => "failures",
            (Some(Warning { message, remedy, .. }), _) => {
                return say("next", "disturbed", &[("message", message), ("remedy", remedy)]);
            }
            (_, Some(target)) => return update_to(target),
            _ if is_slower => "repeat",
            _ if self.stalls.as_ref().is_some_and(|stalls| stalls.count > 0) => "watch",
            _ if self.has_flaw(Exposure::CannotTell) => "ask",
            _ if self.verdict() == Verdict::Unknown => "share",
            _ => "nothing",
        };
        say("next", name, &[])
    }

    /// The highest version that the advisories name, and any pattern such as `3.*.2.*`.
    fn published_fix(&self) -> String {
        let fixes =
            || self.flaws_that_are(Exposure::Affected).filter_map(|flaw| flaw.fixed_version);
        let release = fixes().filter(|fix| !fix.contains('*')).max_by_key(|fix| numbers(fix));
        match (fixes().find(|fix| fix.contains('*')), release) {
            (Some(pattern), Some(release)) => {
                format!("a version numbered {pattern} from {release} on")
            }
            (Some(pattern), None) => format!("a version numbered {pattern}"),
            (None, Some(release)) => format!("{release} or later"),
            (None, None) => "the newest that its maker offers".to_owned(),
        }
    }

    fn flaws_that_are(&self, verdict: Exposure) -> impl Iterator<Item = &Flaw> {
        self.flaws.iter().filter(move |flaw| flaw.verdict == verdict)
    }

    fn has_flaw(&self, verdict: Exposure) -> bool {
        self.flaws_that_are(verdict).next().is_some()
    }

    fn update(&self) -> Option<&'static Update> {
        let Machine { platform, firmware, .. } = &self.machine;
        TABLE
            .updates
            .iter()
            .find(|each| each.generation == platform.id && each.firmware == *firmware)
    }

    /// The measured versions that this TPM could move to, oldest first.
    fn newer_firmware(&self) -> Vec<&'static str> {
        let Machine { platform, firmware, .. } = &self.machine;
        let is_shared = CONSTANTS.verdict.one_firmware_families.contains(&platform.family);
        // The first number names a discrete chip's part, and AMD's design. No update changes it.
        let keeps_line = is_shared || platform.class == "discrete";
        let own = versions::parse(firmware);
        let mut newer: Vec<_> = (TABLE.published.iter())
            .filter(|each| {
                each.generation == platform.id || is_shared && each.family == platform.family
            })
            .filter(|each| !keeps_line || line(&each.firmware) == line(firmware))
            .map(|each| (versions::parse(&each.firmware), each.firmware.as_str()))
            .filter(|(version, _)| !own.is_empty() && *version > own)
            .collect();
        newer.sort();
        newer.dedup();
        newer.into_iter().map(|(_, name)| name).collect()
    }

    /// The best known operation that both this run and real chips have timed.
    fn landmark(&self) -> Option<&str> {
        let shared = self.machine.times_ms.keys().filter(|key| TABLE.chips.contains_key(*key));
        shared.map(String::as_str).min_by_key(|series| landmark_order(series))
    }
}

fn machines(peers: &Peers) -> String {
    let name = if peers.machines() == 1 { "trusted-one" } else { "trusted" };
    say("machines", name, &[("count", &peers.machines().to_string())])
}

/// In one pass, so that a value which holds braces stays as it is.
fn say(topic: &str, name: &str, values: &[(&str, &str)]) -> String {
    let parts = WORDS[topic][name].split(['{', '}']).enumerate();
    let values = BTreeMap::from_iter(values.iter().copied());
    parts.map(|(index, part)| if index % 2 == 1 { values[part] } else { part }).collect()
}

fn name_of(variant: impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}

fn title(series: &str) -> &'static str {
    &METRICS[series.split('?').next().unwrap_or(series)].title
}

fn ratio(ratio: f64) -> String {
    if ratio < 1.0 { format!("{ratio:.2}") } else { format!("{ratio:.1}") }
}

fn numbers(version: &str) -> Vec<u32> {
    let digits = version.split(|letter: char| !letter.is_ascii_digit());
    digits.filter_map(|number| number.parse().ok()).collect()
}
