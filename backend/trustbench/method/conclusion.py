"""A run's answer to "is my TPM normal, and should I do anything?", in words.

The agent's twin is `agent/src/verdict/conclusion.rs`.
"""

import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import NamedTuple, Protocol

from trustbench.catalog import Series
from trustbench.method import firmware
from trustbench.method.constants import CONSTANTS
from trustbench.method.intervals import MIN_DEVICES
from trustbench.method.peers import Machine, Peers
from trustbench.method.scale import amount
from trustbench.method.verdict import Finding, Verdict, landmark_order
from trustbench.method.vocabulary import Transport

_WORDS: dict[str, dict[str, str]] = tomllib.loads(
    files(__package__).joinpath("conclusion.toml").read_text("utf-8")
)
_UNLOCK: str = CONSTANTS["verdict"]["unlock"]
_DISTURBANCES: list[str] = CONSTANTS["verdict"]["disturbances"]


class Flaw(firmware.Flaw, Protocol):
    @property
    def id(self) -> str: ...


class Caution(Protocol):
    """A warning that the agent recorded."""

    @property
    def code(self) -> str: ...
    @property
    def message(self) -> str: ...
    @property
    def remedy(self) -> str | None: ...


class Update(NamedTuple):
    """What the firmware advice recommends for a measured version."""

    target: str
    speed: str
    """A sentence on how fast the target is."""


class ChipRange(NamedTuple):
    """The fastest and the slowest hardware platform for one series."""

    fastest: str
    least_ms: float
    slowest: str
    most_ms: float


class Stalled(NamedTuple):
    commands: int
    longest_ms: float | None


@dataclass(frozen=True)
class Examined:
    """All that is known of a run's TPM."""

    name: str
    family: str
    class_: str
    machine: Machine
    finding: Finding | None
    flaws: Sequence[Flaw] = ()
    update: Update | None = None
    newer_firmware: Sequence[str] = ()
    """Oldest first."""
    stalls: Stalled | None = None
    """None where the samples are unknown."""
    failures: int = 0
    cautions: Sequence[Caution] = ()
    chips: Mapping[str, ChipRange] = field(default_factory=dict)

    @property
    def landmark(self) -> str | None:
        """The best known operation that both this run and real chips have timed."""
        shared = self.chips.keys() & self.machine.times_ms.keys()
        return min(shared, key=landmark_order, default=None)

    @property
    def needs_real_chips(self) -> bool:
        return self.finding is None or self.class_ == "software"

    def flaws_that_are(self, verdict: str) -> list[Flaw]:
        return [flaw for flaw in self.flaws if flaw.verdict == verdict]


class Line(NamedTuple):
    topic: str
    text: str


class Conclusion(NamedTuple):
    verdict: Verdict
    headline: str
    lines: list[Line]


def conclude(tpm: Examined | None, processor: Finding | None = None) -> Conclusion:
    others = [Line("Processor", _processor(processor))] if processor else []
    if tpm is None:
        lines = [*others, Line("Next", _say("next", "find-tpm"))]
        verdict = processor.judgement.verdict if processor else "unknown"
        return Conclusion(verdict, _say("headline", "no-tpm"), lines)

    verdict = tpm.finding.judgement.verdict if tpm.finding else "unknown"
    topics = {
        "TPM": _identity(tpm),
        "Speed": _speed(tpm),
        "Flaws": _flaws(tpm),
        "Updates": _updates(tpm),
        "Stalls": _stalls(tpm.stalls),
        "Failures": [_say("failures", "some", count=tpm.failures)] * bool(tpm.failures),
        "Unlock": _unlock(tpm),
    }
    lines = [Line(topic, text) for topic, parts in topics.items() if (text := " ".join(parts))]
    return Conclusion(verdict, _headline(tpm), [*lines, *others, Line("Next", _next(tpm, verdict))])


def _headline(tpm: Examined) -> str:
    if tpm.class_ == "software":
        return _say("headline", "emulator")
    if tpm.finding is None:
        return _say("headline", "no-peers" if tpm.landmark else "nothing-comparable")
    judgement = tpm.finding.judgement
    if tpm.finding.wider:
        return _say("headline", "typical-firmware")
    if judgement.whole:
        return _say("headline", judgement.verdict, ratio=_ratio(judgement.ratio))
    worst = judgement.example
    operation = _title(worst.series)
    return _say("headline", "slower-in-part", operation=operation, ratio=_ratio(worst.ratio))


def _identity(tpm: Examined) -> Iterator[str]:
    version = tpm.machine.kind.firmware
    yield _say("tpm", "named" if version else "unversioned", name=tpm.name, firmware=version)
    yield _say("tpm", tpm.class_)


def _speed(tpm: Examined) -> Iterator[str]:
    if tpm.finding:
        yield from _comparison(tpm, tpm.finding)
    if tpm.needs_real_chips and (series := tpm.landmark):
        chips = tpm.chips[series]
        yield _say(
            "speed",
            "real-chips",
            operation=_title(series),
            own=_time(tpm.machine.times_ms[series]),
            fastest=chips.fastest,
            least=_time(chips.least_ms),
            slowest=chips.slowest,
            most=_time(chips.most_ms),
        )


def _comparison(tpm: Examined, finding: Finding) -> Iterator[str]:
    peers, pool = finding.peers, tpm.machine.pool
    line = peers.votes[0].kind.line
    yield _say("speed", peers.step.kin, machines=_machines(peers), family=tpm.family, line=line)
    if peers.step.kin == "generation" and peers.machines < MIN_DEVICES:
        yield _say("speed", "few")
    for name, each in (("example", finding), ("wider", finding.wider)):
        if each:
            example = each.judgement.example
            own, usual = _time(example.own_ms), _time(example.peers.value)
            yield _say("speed", name, operation=_title(example.series), own=own, peers=usual)
    if pool.quick and not any(each.pool.quick for each in peers.votes):
        yield _say("speed", "quick")
    if peers.step.own_route:
        return
    if pool.transport == Transport.RESOURCE_MANAGER:
        measured = any(tpm.machine.swaps_ms[series] for series in peers.times_ms)
        yield _say("speed", "swaps-removed" if measured else "keyless-only")
    if pool.transport == Transport.TBS:
        yield _say("speed", "windows")
    if pool.passthrough:
        yield _say("speed", "passthrough")


def _flaws(tpm: Examined) -> Iterator[str]:
    affected, possible = tpm.flaws_that_are("affected"), tpm.flaws_that_are("cannot tell")
    for flaw in affected:
        name = "affected" if flaw.fixed_version else "affected-unfixed"
        yield _say("flaws", name, title=flaw.title, id=flaw.id, fix=flaw.fixed_version)
    for flaw in possible:
        yield _say("flaws", "possible", title=flaw.title, id=flaw.id)
    if tpm.flaws and not affected and not possible:
        yield _say("flaws", "none")


def _updates(tpm: Examined) -> Iterator[str]:
    if newer := tpm.newer_firmware:
        name = "newer" if len(newer) > 1 else "newer-one"
        yield _say("updates", name, count=len(newer), newest=newer[-1])
    if tpm.update:
        yield tpm.update.speed


def _stalls(stalls: Stalled | None) -> Iterator[str]:
    if stalls and stalls.longest_ms:
        name = "some" if stalls.commands > 1 else "one"
        yield _say("stalls", name, count=stalls.commands, longest=_time(stalls.longest_ms))
    elif stalls:
        yield _say("stalls", "none")


def _unlock(tpm: Examined) -> Iterator[str]:
    if (time := tpm.machine.times_ms.get(_UNLOCK)) and tpm.class_ != "software":
        yield _say("unlock", "cost", time=_time(time))


def _processor(finding: Finding) -> str:
    return _say("processor", finding.judgement.verdict, machines=_machines(finding.peers))


def _next(tpm: Examined, verdict: Verdict) -> str:
    """The one step that matters most."""
    if tpm.class_ == "software":
        return _say("next", "real-tpm")
    if affected := tpm.flaws_that_are("affected"):
        target = tpm.update.target if tpm.update else firmware.published_fix(affected)
        return _say("next", "update", target=target)
    if tpm.failures:
        return _say("next", "failures")
    if verdict == "slower":
        for caution in tpm.cautions:
            if caution.code in _DISTURBANCES and caution.remedy:
                return _say("next", "disturbed", message=caution.message, remedy=caution.remedy)
    if tpm.update:
        return _say("next", "update", target=tpm.update.target)
    if verdict == "slower":
        return _say("next", "repeat")
    if tpm.stalls and tpm.stalls.commands:
        return _say("next", "watch")
    if tpm.flaws_that_are("cannot tell"):
        return _say("next", "ask")
    return _say("next", "share" if verdict == "unknown" else "nothing")


def _machines(peers: Peers) -> str:
    name = "unproven" if not peers.step.trusted else "trusted" + "-one" * (peers.machines == 1)
    return _say("machines", name, count=peers.machines)


def _say(topic: str, name: str, /, **values: object) -> str:
    return _WORDS[topic][name].format(**values)


def _title(series: str) -> str:
    return Series.from_key(series).metric.title


def _time(ms: float) -> str:
    return amount(ms, "ms")


def _ratio(ratio: float) -> str:
    return f"{ratio:.2f}" if ratio < 1 else f"{ratio:.1f}"
