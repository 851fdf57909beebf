"""When two figures cannot be told apart, and the ranks that follow."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

from trustbench.method.constants import CONSTANTS
from trustbench.method.intervals import Estimate, ratio_interval

POLLING_GAP_MS: float = CONSTANTS["polling_gap_ms"]
_RUN_JITTER_MS = 0.45
# A provisional figure has no interval. For ties alone it stands for its devices' range, kept
# between these factors of its value: never so tight that it wins by luck, nor so wide that it
# ties with everything.
PROVISIONAL_REACH = (1.1, 1.5)


@dataclass(frozen=True, slots=True)
class Place:
    rank: int
    tied: bool
    near_above: bool


def polling_gap_ms(*, of_single_runs: bool) -> float:
    """One run's figure jitters more than a median of devices, so it gets half a poll more."""
    return POLLING_GAP_MS + (_RUN_JITTER_MS if of_single_runs else 0)


def within_polling_gap(one_ms: float | None, other_ms: float | None) -> bool:
    """Of the times of one operation, each None unless a driver polled a hardware TPM for it."""
    if one_ms is None or other_ms is None:
        return False
    return abs(one_ms - other_ms) < POLLING_GAP_MS


def indistinguishable(one: Estimate, other: Estimate) -> bool:
    if within_polling_gap(one.polled_ms, other.polled_ms):
        return True
    low, high = ratio_interval(one.value, _reach(one), other.value, _reach(other))
    return low <= 1 <= high


def places(best_first: Sequence[Estimate]) -> list[Place]:
    """Ranks as in sport (1, 1, 3).

    Neighbouring groups merge only if no member of one can be told from a member of the other, so
    a chain of near neighbours does not tie its two ends. The narrowest gaps close first, so a vague
    figure ties with the side that it is nearer to.
    """
    values = [estimate.value for estimate in best_first]
    gaps = sorted((max(pair) / min(pair), index) for index, pair in enumerate(pairwise(values)))
    group_of = [range(index, index + 1) for index in range(len(values))]
    for _, index in gaps:
        upper, lower = group_of[index], group_of[index + 1]
        if all(indistinguishable(best_first[a], best_first[b]) for a, b in product(upper, lower)):
            merged = range(upper.start, lower.stop)
            group_of[merged.start : merged.stop] = [merged] * len(merged)

    return [
        Place(
            rank=group.start + 1,
            tied=len(group) > 1,
            near_above=0 < index == group.start
            and indistinguishable(best_first[index - 1], best_first[index]),
        )
        for index, group in enumerate(group_of)
    ]


def _reach(estimate: Estimate) -> tuple[float, float]:
    least, most = PROVISIONAL_REACH
    return estimate.interval or (
        min(max(estimate.min, estimate.value / most), estimate.value / least),
        max(min(estimate.max, estimate.value * most), estimate.value * least),
    )
