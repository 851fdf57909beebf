"""Gathers what the method needs to sum a stored run up."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.method import firmware, score
from trustbench.method.conclusion import ChipRange, Examined, Stalled, Update
from trustbench.method.figure import ranked_ms
from trustbench.method.peers import DIRECT, Kind, Machine, known_swaps
from trustbench.method.pool import Pool
from trustbench.method.tally import Standing
from trustbench.method.verdict import LANDMARKS, Finding, can_be_judged, judge_run
from trustbench.method.vocabulary import LATEST
from trustbench.method.votes import TRUSTED_TIERS
from trustbench.platforms import advisories_for
from trustbench.platforms.tpm import HARDWARE
from trustbench.platforms.versions import parse_version
from trustbench.rankings.advice import versions_of
from trustbench.rankings.pages.run.relatives import Relatives, generation_of, holds_a_key_throughout
from trustbench.rankings.store import advisories
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import platforms_by_id
from trustbench.rankings.store.standings import read_standings
from trustbench.runs.facts import RunFacts
from trustbench.runs.models import Device, Run, Summary
from trustbench.runs.schemas import PlatformOut
from trustbench.runs.stalls import stalls_of
from trustbench.runs.statistics import NS_PER_MS
from trustbench.runs.summaries import of_statistics

Chips = Mapping[str, list[tuple[float, PlatformOut]]]
"""By series, each hardware platform's time, the fastest first."""

_PUBLISHED = (StandingRow.view == "trusted", StandingRow.pool == DIRECT.key)


@dataclass(frozen=True)
class Part:
    """A run's TPM, or its processor."""

    machine: Machine
    relatives: Relatives

    @property
    def polled(self) -> bool:
        return self.relatives.platform.platform_class in HARDWARE

    @cached_property
    def finding(self) -> Finding | None:
        return self.judge(self.machine)

    def judge(self, machine: Machine) -> Finding | None:
        return judge_run(machine, self.relatives.votes_for, polled=self.polled)


@dataclass(frozen=True)
class Examination:
    parts: Mapping[Subject, Part]
    tpm: Examined | None
    chips: Chips

    @property
    def processor(self) -> Finding | None:
        return self.parts[Subject.CPU].finding if Subject.CPU in self.parts else None


def examine(session: Session, run: Run) -> Examination:
    summary, facts = session.get_one(Summary, run.id), RunFacts.model_validate(run.facts)
    parts, chips = _parts(session, run, summary, facts), real_chips(session)
    tpm = parts.get(Subject.TPM)
    return Examination(
        parts, _tpm(session, run, summary, facts, tpm, chips) if tpm else None, chips
    )


def _parts(session: Session, run: Run, summary: Summary, facts: RunFacts) -> dict[Subject, Part]:
    # A series with a number of samples of the user's choosing is not ranked, but can be judged.
    by_key = summary.by_series() | of_statistics(facts.custom)
    measured = {Series.from_key(key): each for key, each in by_key.items()}
    approved = session.get_one(Device, run.device_id).approved
    parts = {}
    for subject, platform, version, tier in (
        (Subject.TPM, run.tpm_platform, run.firmware, run.tpm_tier),
        (Subject.CPU, run.cpu_platform, None, run.cpu_tier),
    ):
        if platform is None:
            continue
        own = {series: each for series, each in measured.items() if series.subject is subject}
        times = {s.key: ranked_ms(s, each) for s, each in own.items() if can_be_judged(s)}
        pool = Pool.of(subject, run.profile, run.transport, run.passthrough)
        swaps = {} if holds_a_key_throughout(tier, pool) else _swaps_ms(times, facts)
        kind = Kind(generation_of(platform.id), version or "")
        machine = Machine(kind, pool, times, swaps, approved or tier in TRUSTED_TIERS)
        series = {score.NAME, *(each.key for each in own)}
        parts[subject] = Part(machine, Relatives(session, platform, pool, series, run.device_id))
    return parts


def _tpm(
    session: Session, run: Run, summary: Summary, facts: RunFacts, tpm: Part, chips: Chips
) -> Examined:
    platform, kind = tpm.relatives.platform, tpm.machine.kind
    tpm_facts, stalls = (
        facts.tpm_facts(),
        stalls_of(session, run, summary, of_statistics(facts.custom)),
    )
    versions = measured_versions(session, tpm.relatives.same_firmware)
    return Examined(
        name=platform.name,
        family=platform.family,
        class_=platform.platform_class,
        machine=tpm.machine,
        finding=tpm.finding,
        flaws=advisories_for(tpm_facts) if tpm_facts else (),
        update=updates_among(session, versions, platform.platform_class, kind).get(kind.firmware),
        newer_firmware=_newer_firmware(kind, versions, tpm.relatives),
        stalls=Stalled(stalls.count, stalls.longest_ms) if stalls else None,
        failures=sum(
            omission.status == "failed" and Series.from_key(key).subject is Subject.TPM
            for key, omission in facts.omitted.items()
        ),
        cautions=facts.warnings,
        chips=chip_ranges(chips),
    )


def real_chips(session: Session) -> Chips:
    standings = read_standings(
        session, StandingRow.series.in_(LANDMARKS), StandingRow.firmware == LATEST, *_PUBLISHED
    )
    platforms = platforms_by_id(session, (each.setting.platform_id for each in standings))
    chips: dict[str, list[tuple[float, PlatformOut]]] = {}
    for each in sorted(standings, key=lambda each: (each.value.value, each.setting)):
        platform = platforms[each.setting.platform_id]
        if platform.platform_class in HARDWARE:
            chips.setdefault(each.setting.series, []).append((each.value.value, platform))
    return chips


def chip_ranges(chips: Chips) -> dict[str, ChipRange]:
    ranges = {}
    for series, rows in chips.items():
        (least, fastest), (most, slowest) = rows[0], rows[-1]
        ranges[series] = ChipRange(fastest.name, least, slowest.name, most)
    return ranges


def measured_versions(session: Session, platform_ids: Collection[str]) -> list[Standing]:
    by_firmware = StandingRow.firmware != LATEST
    return read_standings(
        session, StandingRow.platform_id.in_(platform_ids), by_firmware, *_PUBLISHED
    )


def updates_among(
    session: Session, standings: Iterable[Standing], platform_class: str, kind: Kind
) -> dict[str, Update]:
    """By version. Another generation's speed would say more of its processor than its firmware."""
    own = [each for each in standings if generation_of(each.setting.platform_id) == kind.generation]
    versions = versions_of(own, advisories.by_firmware(session, own))
    wanted = [each for each in versions.values() if kind.firmware in ("", each.name)]
    advised = {
        each.name: firmware.advise(each, versions.values(), platform_class) for each in wanted
    }
    return {
        name: Update(advice.target, advice.speed)
        for name, advice in advised.items()
        if advice.target and advice.speed
    }


def _newer_firmware(kind: Kind, standings: Iterable[Standing], relatives: Relatives) -> list[str]:
    names = {each.setting.firmware for each in standings}
    names = {name for name in names if relatives.can_run(name, kind)}
    own, *versions = (
        firmware.Version(name, parse_version(name), trusted=True)
        for name in (kind.firmware, *names)
    )
    newer = (
        firmware.newer_versions(own, versions, relatives.platform.platform_class)
        if own.number
        else []
    )
    return [version.name for version in newer]


def _swaps_ms(series: Iterable[str], facts: RunFacts) -> dict[str, float]:
    recorded = {key: facts.totals[key].swap_ns if key in facts.totals else None for key in series}
    return known_swaps({key: ns and ns / NS_PER_MS for key, ns in recorded.items()})
