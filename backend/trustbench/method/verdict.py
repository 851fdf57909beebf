"""Whether a machine is normal for its kind. The agent's twin is `agent/src/verdict/judge.rs`."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from trustbench.catalog import Series
from trustbench.method.constants import CONSTANTS
from trustbench.method.intervals import Estimate
from trustbench.method.peers import Machine, Peers, PeerVotes, Step, nearest_peers, peers_at
from trustbench.method.ties import POLLING_GAP_MS
from trustbench.method.vocabulary import Transport

Verdict = Literal["typical", "faster", "slower", "unknown"]

_RULE = CONSTANTS["verdict"]
LANDMARKS: list[str] = _RULE["landmarks"]


class Band(NamedTuple):
    """The multiples of the peers' median time within which a difference does not matter."""

    low: float
    high: float


USUAL, INDICATIVE = Band(*_RULE["band"]), Band(*_RULE["indicative_band"])


class Operation(NamedTuple):
    """One series of a run beside its peers."""

    series: str
    own_ms: float
    peers: Estimate
    verdict: Verdict
    weight: float
    far_slower: bool

    @property
    def ratio(self) -> float:
        return self.own_ms / self.peers.value


class Judgement(NamedTuple):
    verdict: Verdict
    ratio: float
    """How many times as long as its peers the machine takes, on the whole."""
    whole: bool
    """False where the machine is slower only because some operations are far out."""
    operations: Sequence[Operation]

    @property
    def example(self) -> Operation:
        """The operation that gains or loses the most time, or else the best known one."""
        if self.verdict == "typical":
            return min(self.operations, key=lambda each: landmark_order(each.series))
        like = [each for each in self.operations if each.verdict == self.verdict]
        shown = [each for each in like if self.whole or each.far_slower]
        return max(shown, key=lambda each: abs(each.own_ms - each.peers.value))


class Finding(NamedTuple):
    peers: Peers
    judgement: Judgement
    indicative: bool
    wider: "Finding | None" = None
    """Where only its firmware explains a slow machine: how it stands among the wider peers."""


def can_be_judged(series: Series) -> bool:
    return series.metric.ranked and not series.metric.erratic


def landmark_order(series: str) -> tuple[int, str]:
    """Sorts first the operations that people know best."""
    return LANDMARKS.index(series) if series in LANDMARKS else len(LANDMARKS), series


def judge_run(
    machine: Machine, votes_for: Callable[[Step], Iterable[PeerVotes]], *, polled: bool
) -> Finding | None:
    peers = nearest_peers(machine, votes_for)
    if peers is None:
        return None
    finding = _finding(machine, peers, polled)
    if finding.judgement.verdict != "slower":
        return finding
    # A chip that is as fast as others on its firmware is not faulty. An update is the cure.
    step = peers.step._replace(kin="firmware", needed=_RULE["firmware_peers"])
    alike = peers_at(step, machine, peers.votes)
    if alike is None or (narrow := _finding(machine, alike, polled)).judgement.verdict != "typical":
        return finding
    return narrow._replace(wider=finding)


def judge_machine(
    own_ms: Mapping[str, float], peers_ms: Mapping[str, Sequence[float]], band: Band, polled: bool
) -> Judgement:
    """The operations vote, so one odd series among fifty decides nothing unless it is far out."""
    operations = [
        judge_operation(series, own_ms[series], Estimate.of_sorted(peers_ms[series]), band, polled)
        for series in sorted(peers_ms)
    ]
    # No operation outweighs the next, so that none speaks for the whole machine.
    most = min(sorted(each.weight for each in operations)[-2:])
    operations = [each._replace(weight=min(each.weight, most)) for each in operations]
    half = sum(each.weight for each in operations) / 2
    ratio = _weighted_median(operations, half)

    def carries(verdict: Verdict) -> bool:
        return sum(each.weight for each in operations if each.verdict == verdict) > half

    if carries("slower") or any(each.far_slower for each in operations):
        return Judgement("slower", ratio, carries("slower"), operations)
    return Judgement("faster" if carries("faster") else "typical", ratio, True, operations)


def judge_operation(
    series: str, own_ms: float, peers: Estimate, band: Band, polled: bool
) -> Operation:
    """A difference must matter, lie outside the middle half of the peers, and exceed what a
    driver's polling can cause."""
    gap = POLLING_GAP_MS if polled else 0
    verdict: Verdict = "typical"
    if own_ms > max(peers.value * band.high, peers.q3 + gap):
        verdict = "slower"
    elif own_ms < min(peers.value * band.low, peers.q1 - gap):
        verdict = "faster"
    # An operation says more about a machine the better its peers agree, and the longer it takes.
    doubt = math.log(peers.q3 / peers.q1) + gap / peers.value + _RULE["least_doubt"]
    far = peers.size >= _RULE["far_peers"] and own_ms > peers.q3 * _RULE["far_factor"] + gap
    return Operation(series, own_ms, peers, verdict, 1 / doubt**2, far)


def _finding(machine: Machine, peers: Peers, polled: bool) -> Finding:
    unlike = machine.pool.transport == Transport.TBS or machine.pool.passthrough
    indicative = peers.step.kin == "relatives" or (unlike and not peers.step.own_route)
    band = INDICATIVE if indicative else USUAL
    own = machine.times_for(peers.step)
    return Finding(peers, judge_machine(own, peers.times_ms, band, polled), indicative)


def _weighted_median(operations: Sequence[Operation], half: float) -> float:
    passed = 0.0
    for operation in sorted(operations, key=lambda each: each.ratio):
        passed += operation.weight
        if passed >= half:
            break
    return operation.ratio
