"""Whether other firmware would help: the version to move to, and what it fixes or speeds up."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, Protocol

from trustbench.method.intervals import Estimate
from trustbench.method.scale import Scale, amount
from trustbench.method.ties import indistinguishable
from trustbench.method.wording import counted, listed

Action = Literal["update", "ask", "keep"]

NOTICEABLE = 1.1
"""A smaller factor in speed is not worth an update, however certain it is."""
_VERSIONS_NAMED = 4


class Flaw(Protocol):
    """A published advisory, as it applies to one version."""

    @property
    def title(self) -> str: ...
    @property
    def verdict(self) -> str: ...
    @property
    def fixed_version(self) -> str | None: ...


class Timed(NamedTuple):
    series: str
    pool: str


@dataclass(frozen=True)
class Version:
    name: str
    number: tuple[int, ...]
    trusted: bool
    """Some trusted device runs it, so it exists."""
    flaws: Sequence[Flaw] = ()
    estimates: Mapping[Timed, Estimate] = field(default_factory=dict)
    """In the catalogue's unit, the best pool first. Of trusted devices alone, if it has any."""

    def having(self, verdict: str) -> list[Flaw]:
        return [flaw for flaw in self.flaws if flaw.verdict == verdict]


class Change(NamedTuple):
    """One series on two versions."""

    series: str
    before: Estimate
    after: Estimate
    speedup: float


@dataclass(frozen=True)
class Advice:
    action: Action
    summary: str
    target: str | None = None
    """The version to move to: a measured one, or else what the advisories ask for."""
    fixes: Sequence[str] = ()
    """The titles of the advisories that updating settles."""
    changes: Sequence[Change] = ()
    """What is noticeably faster or slower on the newer version, the greatest gain first."""
    speed: str = ""
    """The summary's sentence on how fast a measured target is."""


def newer_versions(own: Version, versions: Iterable[Version], platform_class: str) -> list[Version]:
    """Those that a device could move to, oldest first.

    Anyone can invent a version, so unproven ones count only while there is no trusted one.
    """
    known = sorted(versions, key=lambda version: version.number)
    return [
        version
        for version in [each for each in known if each.trusted] or known
        if version.number > own.number
        # A discrete chip's first number names the part, which no update changes.
        and (platform_class != "discrete" or version.number[0] == own.number[0])
    ]


def advise(own: Version, versions: Iterable[Version], platform_class: str) -> Advice:
    """For a device on `own`, given every measured version of its platform."""
    return _advice([_move(own, versions, platform_class)], f"firmware {own.name}")


def advise_anyone(versions: Sequence[Version], platform_class: str) -> Advice:
    """For a reader whose version is unknown. There must be at least one."""
    known = sorted([each for each in versions if each.trusted] or versions, key=lambda v: v.number)
    moves = [_move(own, known, platform_class) for own in known]
    return _advice(moves, "any measured version" if len(known) > 1 else f"firmware {known[0].name}")


@dataclass(frozen=True)
class _Move:
    """From one version to the best newer one, if there is any."""

    own: Version
    to: Version | None
    compared: int = 0
    changes: Sequence[Change] = ()

    @property
    def flaws(self) -> list[Flaw]:
        return self.own.having("affected")

    @property
    def cures(self) -> bool:
        """The newer version is trusted, and known to be rid of every flaw."""
        if self.to is None or not self.to.trusted:
            return False
        return set(_titles(self.flaws)) <= set(_titles(self.to.having("not affected")))

    @property
    def gain(self) -> float:
        """Its greatest speed-up, unless something else slows by more."""
        speedups = [change.speedup for change in self.changes] or [1]
        return max(speedups) if max(speedups) * min(speedups) > 1 else 1


def _move(own: Version, versions: Iterable[Version], platform_class: str) -> _Move:
    flawed = set(_titles(own.having("affected")))
    moves = [
        _Move(own, version, len(_shared(own, version)))
        for version in newer_versions(own, versions, platform_class)
        if set(_titles(version.having("affected"))) <= flawed
    ]
    # Some runs time only the cheapest commands, which say little about the firmware.
    most = max((move.compared for move in moves), default=0)
    best = max(
        reversed(moves),
        key=lambda move: (move.cures, move.compared * 2 >= most),
        default=_Move(own, None),
    )
    return replace(best, changes=_changes(own, best.to, platform_class)) if best.to else best


def _shared(own: Version, other: Version) -> list[Timed]:
    """Each series that says something about firmware, in the best pool that both have it in."""
    shared: dict[str, Timed] = {}
    for timed in own.estimates:
        series = Scale.of(timed.series).series
        if timed in other.estimates and series and not series.metric.erratic:
            shared.setdefault(timed.series, timed)
    return list(shared.values())


def _changes(own: Version, other: Version, platform_class: str) -> list[Change]:
    changes = []
    for timed in _shared(own, other):
        scale = Scale.of(timed.series)
        before, after = (scale.polled(v.estimates[timed], platform_class) for v in (own, other))
        speedup = scale.speedup(after.value, before.value)
        if max(speedup, 1 / speedup) >= NOTICEABLE and not indistinguishable(before, after):
            changes.append(Change(timed.series, before, after, speedup))
    return sorted(changes, key=lambda change: -change.speedup)


def _advice(moves: Sequence[_Move], subject: str) -> Advice:
    if flawed := [move for move in moves if move.flaws]:
        return _for_safety(flawed)

    unsure = [move.own for move in moves if move.own.having("cannot tell")]
    if unsure:
        titles = _quoted(flaw for version in unsure for flaw in version.having("cannot tell"))
        safety = (
            f"Ask the maker about {_names(unsure)}: the version alone cannot rule out {titles}."
        )
    else:
        safety = f"No listed advisory affects {subject}."
    move = _most_telling(moves)
    if move.to and move.to.trusted and move.gain > 1:
        summary = f"Update firmware {move.own.name} to {move.to.name} for speed."
        speed = _speed(move)
        return Advice(
            "update", f"{summary} {speed} {safety}", move.to.name, (), move.changes, speed
        )
    return Advice("ask" if unsure else "keep", f"{safety} {_speed(move)}")


def _for_safety(flawed: Sequence[_Move]) -> Advice:
    """A version that leaves a flaw in place is neither offered nor quoted for its speed."""
    by_target: dict[str, list[_Move]] = defaultdict(list)
    for move in flawed:
        by_target[move.to.name if move.to and move.cures else published_fix(move.flaws)].append(
            move
        )
    sentences = [
        f"Update {_names([move.own for move in moves])} to {target}, which fixes "
        f"{_quoted(flaw for move in moves for flaw in move.flaws)}."
        for target, moves in by_target.items()
    ]
    fixes = _titles(flaw for move in flawed for flaw in move.flaws)
    cured = [move for move in flawed if move.cures]
    if cured and (move := _most_telling(cured)).to:
        summary = " ".join([*sentences, _speed(move)])
        return Advice("update", summary, move.to.name, fixes, move.changes, _speed(move))
    summary = " ".join([*sentences, "No trusted run shows how fast the fixed firmware is."])
    return Advice("update", summary, published_fix(flawed[-1].flaws), fixes)


def published_fix(flaws: Iterable[Flaw]) -> str:
    """The highest version that the advisories name, and any pattern such as `3.*.2.*`."""
    named = {flaw.fixed_version for flaw in flaws if flaw.fixed_version}
    patterns = sorted(name for name in named if "*" in name)
    releases = sorted(named - set(patterns), key=lambda name: [*map(int, re.findall(r"\d+", name))])
    numbered = f"a version numbered {listed(patterns)}" if patterns else None
    if not releases:
        return numbered or "the newest that its maker offers"
    return f"{numbered} from {releases[-1]} on" if numbered else f"{releases[-1]} or later"


def _most_telling(moves: Sequence[_Move]) -> _Move:
    return max(moves, key=lambda move: (move.gain, move.compared, move.to is not None))


def _speed(move: _Move) -> str:
    if move.to is None:
        return "No newer version is known to be better."
    if not move.compared:
        return f"Version {move.to.name} was not measured in the same way, so its speed is unknown."
    lead = "From" if move.to.trusted else "Going by unproven runs, from"
    lead = f"{lead} {move.own.name} to {move.to.name},"
    if not move.changes:
        return f"{lead} speed is about the same over {counted(move.compared, 'shared operation')}."

    best, worst = move.changes[0], move.changes[-1]
    shown = [best] * (best.speedup > 1) + [worst] * (worst.speedup < 1)
    devices = f"{counted(shown[0].before.size, 'device')}, then {shown[0].after.size}"
    return f"{lead} {', but '.join(map(_change, shown))} ({devices})."


def _change(change: Change) -> str:
    scale = Scale.of(change.series)
    before, after = (amount(each.value, scale.unit) for each in (change.before, change.after))
    return f"“{scale.fields['title']}” goes from {before} to {after}"


def _names(versions: Sequence[Version]) -> str:
    if len(versions) <= _VERSIONS_NAMED:
        return f"firmware {listed([version.name for version in versions])}"
    return f"{len(versions)} firmware versions ({versions[0].name} … {versions[-1].name})"


def _titles(flaws: Iterable[Flaw]) -> list[str]:
    return list(dict.fromkeys(flaw.title for flaw in flaws))


def _quoted(flaws: Iterable[Flaw]) -> str:
    return listed([f"“{title}”" for title in _titles(flaws)])
