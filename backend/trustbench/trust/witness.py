"""Judges claimed quote latencies by the TPM's signed clock.

The chip reads its clock once in each quote, at a moment that we cannot know. So a quote overlaps
two intervals on that clock, the one that ends at its reading and the one that starts there, and
an honest latency lies near or between them. A busy host can delay any one quote on either side
of its reading, so a few may disagree. To move the median, half must.

A clock that advances in coarse steps says little about one quote. Stretches of quotes are then
judged by their sums.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean, median, quantiles

from trustbench.trust.clock_step import COARSEST_MS, coarse_step, steady_error
from trustbench.trust.schemas import Witness, WitnessedQuote
from trustbench.trust.vocabulary import WitnessStatus

# How far TPM2_ClockRateAdjust moves swtpm's clock, in chip time per real time.
SLOWEST_CLOCK = 0.857
FASTEST_CLOCK = 1.2
SLACK_MS = 2
"""A millisecond clock's step, and the agent's work between two quotes."""
MIN_LATENCY_MS = 6
"""Below this, the tolerances would let a halved latency pass."""
MIN_QUOTES = 5
# In a short series, half can be strange by chance.
_MIN_STRANGE = 8
# More disagreement than chance explains, even where each claim is a usual one.
_SHUFFLED_SHARE = 0.85
_MIN_SHUFFLED = 20
# The allowance for a trimmed clock covers an error of this share of an interval.
_TOLERATED_ERROR = 0.07
# A stretch is long enough that one step, or the quote at its end, is a small part of it.
_STRETCH_STEPS = 5
_STRETCH_INTERVALS = 4
# One stall between two quotes spoils a whole stretch, so most must disagree.
_MIN_WRONG_STRETCHES = 3
_WRONG_STRETCH_SHARE = 0.75


@dataclass(frozen=True)
class _Stretch:
    """Quotes in a row, and the time on the chip's clock from the first to the one after them."""

    quotes: range
    claimed_ms: float
    chip_ms: int
    agrees: bool


def judge(
    claimed_ms: Sequence[float], clocks_ms: Sequence[int], disturbed: Sequence[bool]
) -> Witness:
    """One item of each for every quote. `disturbed` marks the interval before a quote as holding
    more than quotes."""
    intervals = [after - before for before, after in pairwise(clocks_ms)]
    if any(interval < 0 for interval in intervals):
        return without_quotes(WitnessStatus.FAILED, "The chip's clock runs backwards.")
    if clocks_ms[:1] == clocks_ms[-1:] and sum(claimed_ms[1:-1]) * SLOWEST_CLOCK > COARSEST_MS:
        return without_quotes(WitnessStatus.FAILED, "The chip's clock stands still.")
    if not intervals:
        return without_quotes(WitnessStatus.CANNOT_BE_JUDGED, "One quote makes no interval.")

    undisturbed = [each for each, skip in zip(intervals, disturbed[1:], strict=True) if not skip]
    step, error = coarse_step(clocks_ms), steady_error(undisturbed or intervals)
    slack = SLACK_MS + step if error is None else max(SLACK_MS, step * (error - _TOLERATED_ERROR))
    quotes = []
    for index, claim in enumerate(claimed_ms):
        around = [each for each in (index - 1, index) if 0 <= each < len(intervals)]
        clean = [intervals[each] for each in around if not disturbed[each + 1]]
        candidates = clean or [intervals[each] for each in around]
        nearest = min((abs(interval - claim), interval) for interval in candidates)[1]
        agrees = _agrees(claim, clean, slack) if clean else None
        quotes.append(WitnessedQuote(claimed_ms=claim, chip_ms=nearest, agrees=agrees))

    if obstacle := _obstacle(quotes):
        return _unjudged(quotes, obstacle)
    status, reason = _conclude(quotes, undisturbed, slack)
    if step and error is None and status is not WitnessStatus.FAILED:
        return _judge_sums(quotes, _stretches(claimed_ms, clocks_ms, disturbed, step), step)
    return Witness(status=status, reason=reason, quotes=quotes)


def without_quotes(status: WitnessStatus, reason: str) -> Witness:
    return Witness(status=status, reason=reason, quotes=[])


def _unjudged(quotes: Sequence[WitnessedQuote], reason: str) -> Witness:
    unjudged = [quote.model_copy(update={"agrees": None}) for quote in quotes]
    return Witness(status=WitnessStatus.CANNOT_BE_JUDGED, reason=reason, quotes=unjudged)


def _agrees(claim: float, intervals: Sequence[float], slack_ms: float) -> bool:
    shortest, longest = claim * SLOWEST_CLOCK - slack_ms, claim * FASTEST_CLOCK + slack_ms
    return longest >= min(intervals) and shortest <= max(intervals)


def _obstacle(quotes: Sequence[WitnessedQuote]) -> str | None:
    if sum(quote.agrees is not None for quote in quotes) < MIN_QUOTES:
        return f"Fewer than {MIN_QUOTES} quotes ran undisturbed, which is too few to judge."
    # Both, or claiming to be very fast would be a way round the check.
    if median(max(quote.claimed_ms, quote.chip_ms) for quote in quotes) < MIN_LATENCY_MS:
        return f"Quotes under {MIN_LATENCY_MS} ms are too fast for the chip's millisecond clock."
    return None


def _conclude(
    quotes: Sequence[WitnessedQuote], intervals: Sequence[int], slack_ms: float
) -> tuple[WitnessStatus, str]:
    judged = [quote for quote in quotes if quote.agrees is not None]
    wrong = [quote for quote in judged if not quote.agrees]
    # Stalls move time between neighbours, and leave claims and intervals alike as a whole.
    # Where the totals agree, only a claim beyond nearly all the intervals is strange.
    adds_up = _agrees(fmean(quote.claimed_ms for quote in judged), [fmean(intervals)], slack_ms)
    usual = quantiles(intervals, n=10 if adds_up else 4, method="inclusive")
    strange = [quote for quote in wrong if not _agrees(quote.claimed_ms, usual, slack_ms)]
    moves_median = len(strange) >= max(min(_MIN_STRANGE, len(judged)), len(judged) / 2)
    if moves_median or len(wrong) >= max(_MIN_SHUFFLED, _SHUFFLED_SHARE * len(judged)):
        typical = sorted(wrong, key=lambda quote: quote.claimed_ms - quote.chip_ms)[len(wrong) // 4]
        return WitnessStatus.FAILED, (
            f"{len(wrong)} of {len(judged)} quote times disagree with the chip's signed clock: "
            f"for example, {typical.claimed_ms:.1f} ms is claimed where it counted "
            f"{typical.chip_ms} ms."
        )
    agreeing = len(judged) - len(wrong)
    count = f"{agreeing} of {len(quotes)} quote times agree with the chip's signed clock"
    if agreeing > len(quotes) / 2:
        return WitnessStatus.WITNESSED, f"{count}."
    return WitnessStatus.CANNOT_BE_JUDGED, f"Only {count}. A busy host can cause that."


def _stretches(
    claimed_ms: Sequence[float], clocks_ms: Sequence[int], disturbed: Sequence[bool], step: float
) -> list[_Stretch]:
    stretches, first = [], 0
    for last in range(1, len(claimed_ms)):
        if disturbed[last]:
            first = last
        count, chip = last - first, clocks_ms[last] - clocks_ms[first]
        # As if the clock were read at the start of each quote, and as if at its end.
        sums = sum(claimed_ms[first:last]), sum(claimed_ms[first + 1 : last + 1])
        if count >= _STRETCH_INTERVALS and max(chip, min(sums)) >= _STRETCH_STEPS * step:
            nearest = min(max(chip, min(sums)), max(sums))
            agrees = _agrees(nearest, [chip], count * SLACK_MS + step)
            stretches.append(_Stretch(range(first, last), nearest, chip, agrees))
            first = last
    return stretches


def _judge_sums(
    quotes: Sequence[WitnessedQuote], stretches: Sequence[_Stretch], step: float
) -> Witness:
    clock = f"the chip's signed clock, which advances by up to {step:.0f} ms at a time"
    wrong = [each for each in stretches if not each.agrees]
    judged = [quote.model_copy(update={"agrees": None}) for quote in quotes]
    for stretch in stretches:
        share = {"chip_ms": round(stretch.chip_ms / len(stretch.quotes)), "agrees": stretch.agrees}
        for index in stretch.quotes:
            judged[index] = quotes[index].model_copy(update=share)

    if len(wrong) >= max(_MIN_WRONG_STRETCHES, _WRONG_STRETCH_SHARE * len(stretches)):
        reason = (
            f"{len(wrong)} of {len(stretches)} sums of quote times disagree with {clock}: for "
            f"example, {wrong[0].claimed_ms:.0f} ms is claimed where it counted "
            f"{wrong[0].chip_ms} ms."
        )
        return Witness(status=WitnessStatus.FAILED, reason=reason, quotes=judged)

    # A sum vouches for the mean, and it is the median that is ranked.
    agreeing = [quote.chip_ms for quote in judged if quote.agrees]
    typical = median(quote.claimed_ms for quote in quotes)
    if len(agreeing) > len(quotes) / 2 and _agrees(typical, [fmean(agreeing)], SLACK_MS):
        reason = f"The sums of {len(agreeing)} of {len(quotes)} quote times agree with {clock}."
        return Witness(status=WitnessStatus.WITNESSED, reason=reason, quotes=judged)
    return _unjudged(quotes, f"The quotes are too few or too uneven to judge by {clock}.")
