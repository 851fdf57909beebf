import math
from datetime import UTC, datetime, timedelta
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.interval_coverage import POPULATIONS, coverage
from trustbench.method.intervals import MIN_DEVICES, Estimate, interval_depth, ratio_interval
from trustbench.method.tally import Votes, tally
from trustbench.method.ties import indistinguishable, places
from trustbench.method.vocabulary import Provenance, Setting, Tier
from trustbench.method.votes import Figures, cast

values = st.lists(st.floats(0.001, 1e6), min_size=1, max_size=30)


def marked(estimates, polled):
    return [each._replace(polled_ms=each.value if polled else None) for each in estimates]


def ranks(*platforms, polled=False):
    estimates = [Estimate.of(votes) for votes in platforms]
    return [p.rank for p in places(marked(estimates, polled))]


def around(value, spread):
    return [value - spread, *[value] * 4, value + spread]


@pytest.mark.parametrize("count", [*range(1, 20), 99, 100, 101, 1000, 2001])
def test_the_interval_is_the_narrowest_that_covers_95_percent(count):
    def missed(depth):
        return 2 * sum(math.comb(count, below) for below in range(depth)) / 2**count

    depth = interval_depth(count)
    assert missed(depth) <= 0.05 < missed(depth + 1)
    assert (depth > 0) == (count >= MIN_DEVICES)


@given(values)
def test_an_estimate_is_in_order(votes):
    estimate = Estimate.of(votes)
    low, high = estimate.interval or (estimate.value, estimate.value)
    assert min(votes) <= low <= estimate.value <= high <= max(votes)
    assert estimate.min <= estimate.q1 <= estimate.value <= estimate.q3 <= estimate.max


def test_a_ratio_interval_turns_over_with_its_ratio():
    low, high = ratio_interval(12, (11, 15), 6, (5, 6.5))
    assert 11 / 6.5 < low < 2 < high < 15 / 5
    assert ratio_interval(6, (5, 6.5), 12, (11, 15)) == pytest.approx((1 / high, 1 / low))


def test_a_ratio_interval_keeps_a_value_on_its_very_end():
    for tick in range(2, 200):
        low, high = ratio_interval(tick, (tick, tick + 1), tick + 1, (tick + 1, tick + 1))
        assert low <= 1 <= high


@pytest.mark.parametrize("population", POPULATIONS)
@pytest.mark.parametrize("devices", [6, 17])
def test_intervals_cover_the_truth(population, devices):
    measured = coverage(population, devices, trials=1000)
    assert min(measured) > 0.93


def test_overlapping_platforms_tie_and_distant_ones_do_not():
    assert ranks(around(100, 5), around(103, 5), around(130, 5)) == [1, 1, 3]


def test_a_chain_of_neighbours_does_not_tie_its_ends():
    chain = [around(2 + 0.6 * step, 0) for step in range(6)]
    assert ranks(*chain, polled=True) == [1, 1, 3, 3, 5, 5]
    estimates = [Estimate.of(votes) for votes in chain]
    near = [place.near_above for place in places(marked(estimates, True))]
    assert near == [False, False, True, False, True, False]


def test_a_vague_platform_ties_with_the_nearer_of_two_distinct_ones():
    assert ranks(around(100, 1), around(105, 90), around(140, 1)) == [1, 1, 3]
    assert ranks(around(100, 1), around(135, 90), around(140, 1)) == [1, 2, 2]


def test_a_provisional_platform_ties_with_its_neighbours_only():
    assert ranks([95], around(100, 1), [150]) == [1, 1, 3]
    assert ranks(around(10, 1), [1, 199], around(1000, 1)) == [1, 2, 3]
    assert ranks([100, 140], around(138, 1)) == [1, 1]


@given(st.lists(values, max_size=8), st.booleans())
def test_all_who_share_a_rank_cannot_be_told_apart(platforms, polled):
    estimates = sorted(map(Estimate.of, platforms), key=lambda estimate: estimate.value)
    estimates = marked(estimates, polled)
    placed = list(zip(estimates, places(estimates), strict=True))
    for (one, above), (other, below) in combinations(placed, 2):
        assert above.rank <= below.rank
        if above.rank == below.rank:
            assert indistinguishable(one, other)
        else:
            assert one.value < other.value


@given(st.lists(st.integers(1, 4), min_size=1, max_size=30))
def test_typical_runs_are_the_middle_ones_even_among_equal_votes(votes):
    ids = [f"run{number}" for number in range(len(votes))]
    setting = Setting("series", "pool", "platform", "")
    ones = np.ones(len(votes))
    figures = np.array(votes, float), ones, ones, np.array(ids, bytes)
    batch = Votes(setting, True, Provenance(Tier.SIGNED, False), *figures)
    expected = [run_id for _, run_id in sorted(zip(votes, ids, strict=True))]
    while len(expected) > 9:
        expected = expected[1:-1]
    assert next(tally([batch])).typical_run_ids == expected


@given(st.data())
def test_a_device_has_one_latest_vote_whatever_the_order(data):
    runs = data.draw(
        st.lists(
            st.tuples(st.sampled_from("12"), st.integers(0, 3), st.sampled_from(Tier), values),
            min_size=1,
        )
    )
    start = datetime(2026, 1, 1, tzinfo=UTC)
    measured = [
        Figures(
            pool="pool",
            platform_id="platform",
            firmware=firmware,
            finished_at=start + timedelta(day),
            run_id=str(number),
            provenance=Provenance(tier, tier == Tier.VERIFIED),
            latencies={f"series{each}": figures[0] for each in (0, len(figures) % 3)},
            throughputs={f"series{each}": figures[-1] for each in (0, len(figures) % 3)},
        )
        for number, (firmware, day, tier, figures) in enumerate(runs)
    ]
    votes = cast(measured)
    latest = sorted(vote.setting.series for vote in votes if vote.latest)
    assert latest == sorted({series for run in measured for series in run.latencies})
    assert cast(data.draw(st.permutations(measured))) == votes
