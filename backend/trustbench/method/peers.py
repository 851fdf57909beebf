"""The nearest honest peers of a run. The agent's twin is `agent/src/verdict/peers.rs`.

Pools keep rankings fair, but they must not leave a person with nothing. So the search widens step
by step, and the answer names the step that found enough machines.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from trustbench.catalog import Series
from trustbench.method.intervals import MIN_DEVICES
from trustbench.method.pool import Pool
from trustbench.method.sketch import in_order
from trustbench.method.vocabulary import Transport

Kin = Literal["generation", "family", "relatives", "firmware"]
"""The same generation; the family's other generations on the same line of firmware; the family's
nearest other line; or the same generation on the very same firmware."""

DIRECT = Pool(transport=Transport.DEVICE)


class Kind(NamedTuple):
    """What a TPM is within its family."""

    generation: str
    """Its platform's id, without any mark of how the generation became known."""
    firmware: str

    @property
    def line(self) -> int | None:
        """The firmware's first number, which makers change with the design."""
        major = self.firmware.partition(".")[0]
        return int(major) if major.isdecimal() else None


class Machine(NamedTuple):
    """The run that is being judged."""

    kind: Kind
    pool: Pool
    times_ms: Mapping[str, float]
    """Its ranked figures, by series."""
    swaps_ms: Mapping[str, float]
    """What the resource manager added to each figure, where that is known."""
    trusted: bool = False

    def times_for(self, step: "Step") -> Mapping[str, float]:
        """The figures that the peers of this step can judge."""
        if step.own_route or self.pool.transport != Transport.RESOURCE_MANAGER:
            return self.times_ms
        return {
            series: time - self.swaps_ms[series]
            for series, time in self.times_ms.items()
            if self.swaps_ms.get(series, time) < time
        }


class PeerVotes(NamedTuple):
    """What some other machines of the family measured for one series."""

    kind: Kind
    series: str
    pool: Pool
    trusted: bool
    times_ms: NDArray[np.float64]
    sketched: int = 0
    """How many machines these stand for, where they are a sketch."""


class Step(NamedTuple):
    kin: Kin
    needed: int
    own_route: bool = False
    """The peers reached their TPM as this run did. Otherwise they used the device directly."""
    trusted: bool = True


class Peers(NamedTuple):
    step: Step
    votes: Sequence[PeerVotes]
    times_ms: Mapping[str, Sequence[float]]
    """In ascending order, by series."""

    @property
    def machines(self) -> int:
        return max(map(len, self.times_ms.values()))


STEPS = (
    Step("generation", MIN_DEVICES, own_route=True),
    Step("generation", MIN_DEVICES),
    Step("family", MIN_DEVICES),
    # Chips of one generation mostly agree, so even one of them says more than a relative.
    Step("generation", 1),
    Step("generation", MIN_DEVICES, own_route=True, trusted=False),
    Step("relatives", 1),
)


def known_swaps(recorded_ms: Mapping[str, float | None]) -> dict[str, float]:
    """The agent runs a keyless command with nothing loaded, so there is nothing to swap."""
    return {
        series: swap or 0
        for series, swap in recorded_ms.items()
        if swap is not None or Series.from_key(series).metric.keyless
    }


def nearest_peers(
    machine: Machine, votes_for: Callable[[Step], Iterable[PeerVotes]]
) -> Peers | None:
    """Unproven runs judge a trusted one only when nothing else can."""
    steps = sorted(STEPS, key=lambda step: machine.trusted and not step.trusted)
    return next(filter(None, (peers_at(step, machine, votes_for(step)) for step in steps)), None)


def peers_at(step: Step, machine: Machine, votes: Iterable[PeerVotes]) -> Peers | None:
    route = replace(machine.pool, quick=False) if step.own_route else DIRECT
    pools, own = (route, replace(route, quick=True)), machine.times_for(step)
    usable = [
        each
        for each in votes
        if each.series in own and each.pool in pools and (each.trusted or not step.trusted)
    ]
    is_kin = _kinship(step.kin, machine.kind, usable)
    chosen = [each for each in usable if is_kin(each.kind)]
    times = _times_by_series(chosen)
    if max(map(len, times.values()), default=0) < step.needed:
        return None
    # Few published runs have every series, so half the number will do for the others.
    return Peers(step, chosen, {k: v for k, v in times.items() if 2 * len(v) >= step.needed})


def _kinship(kin: Kin, own: Kind, votes: Sequence[PeerVotes]) -> Callable[[Kind], bool]:
    if kin == "firmware":
        return lambda other: other == own
    if kin == "generation":
        return lambda other: other.generation == own.generation
    line = own.line
    if kin == "relatives" and line is not None:
        lines = {each.kind.line for each in votes if each.kind.line is not None}
        line = max((each for each in lines if each <= line), default=min(lines, default=line))
    return lambda other: line is not None and other.line == line


def _times_by_series(votes: Iterable[PeerVotes]) -> dict[str, Sequence[float]]:
    """Both profiles time the same commands. Many machines have run both and would count twice, so
    each series takes the profile that more machines have run."""
    profiles: dict[str, dict[bool, list[PeerVotes]]] = defaultdict(lambda: defaultdict(list))
    for each in votes:
        profiles[each.series][each.pool.quick].append(each)
    return {
        series: max((_times(alike[quick]) for quick in sorted(alike)), key=len)
        for series, alike in profiles.items()
    }


def _times(votes: Sequence[PeerVotes]) -> Sequence[float]:
    sizes = [each.sketched or len(each.times_ms) for each in votes]
    return in_order([each.times_ms for each in votes], sizes)
