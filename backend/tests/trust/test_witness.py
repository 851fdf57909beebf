import random
from collections import Counter
from itertools import accumulate, product

import pytest

from trustbench.trust.witness import judge


def status(claims, intervals=None, disturbed=()):
    clocks = accumulate(intervals or [20] * (len(claims) - 1), initial=1000)
    return judge(claims, list(clocks), [i in disturbed for i in range(len(claims))]).status


def honest_run(rng, count, latency, stall_chance=0, stall_ms=1, step=1):
    """Claims and clocks of a host that stalls before and after the chip reads its clock, and
    between quotes. The clock advances by `step`, and is up to 3% off."""

    def stall(chance=stall_chance):
        return rng.expovariate(1 / stall_ms) if rng.random() < chance else 0

    now, claims, clocks = rng.uniform(0, 1e6), [], []
    read_at, rate, spread = rng.random(), rng.uniform(0.97, 1.03), rng.choice([0, 0.01, 0.1])
    for _ in range(count):
        work = latency * rng.lognormvariate(0, spread)
        before, after = read_at * work + stall(), (1 - read_at) * work + stall()
        claims.append(before + after)
        clocks.append(int((now + before) * rate // step * step))
        now += before + after + 0.2 + stall(stall_chance / 5)
    return claims, clocks


def outcome(claims, clocks):
    return judge(claims, clocks, [False] * len(claims)).status


@pytest.mark.parametrize("claim", [15.5, 20, 25])
def test_a_claim_within_the_clocks_trim_passes(claim):
    assert status([claim] * 30) == "witnessed"


@pytest.mark.parametrize(
    "claims",
    [
        [10] * 30,
        [14] * 30,
        [0.1] * 30,
        [40] * 30,
        [10, 30] * 15,
        [12, 12, 36] * 10,
        [10] * 29 + [310],
    ],
)
def test_claims_that_are_scaled_or_skewed_fail(claims):
    assert status(claims) == "failed"


def test_each_claim_is_held_to_its_own_interval():
    intervals = [20] * 15 + [60] * 14
    assert status([20] * 15 + [60] * 15, intervals) == "witnessed"
    assert status([60] * 15 + [20] * 15, intervals) == "failed"


def test_a_clock_that_stands_for_longer_than_any_step_or_runs_backwards_fails():
    assert status([20] * 30, [0] * 29) == "cannot-be-judged"
    assert status([200] * 30, [0] * 29) == "failed"
    assert status([20] * 3, [20, -1]) == "failed"


@pytest.mark.parametrize(
    ("claims", "intervals"), [([0.4] * 30, [1] * 29), ([20] * 4, None), ([20], None)]
)
def test_fast_or_few_quotes_cannot_be_judged(claims, intervals):
    assert status(claims, intervals) == "cannot-be-judged"


def test_an_interval_with_a_retry_is_left_out():
    assert status([20] * 30, [90, 20] * 14 + [90], range(1, 30, 2)) == "witnessed"
    assert status([20] * 30, [90] * 29, range(30)) == "cannot-be-judged"


@pytest.mark.parametrize("count", [10, 30])
@pytest.mark.parametrize("latency", [0.4, 8, 20, 200])
@pytest.mark.parametrize(("stall_chance", "stall_ms"), [(0.2, 30), (0.5, 10), (0.9, 20)])
def test_an_honest_run_on_a_busy_host_does_not_fail(count, latency, stall_chance, stall_ms):
    rng = random.Random(6)
    runs = (honest_run(rng, count, latency, stall_chance, stall_ms) for _ in range(150))
    assert Counter(outcome(*run) for run in runs)["failed"] == 0


@pytest.mark.parametrize("step", [1, 2, 3.9, 5, 7, 10, 15.625, 20, 50, 100, 250, 1000])
def test_an_honest_run_does_not_fail_whatever_the_clocks_step(step):
    rng = random.Random(15)
    hosts = [(0, 1), (0.03, 30), (0.5, 10)]
    latencies = [0.4, 6, 20, 71, 200, 560, 0.8 * step, step, 1.2 * step]
    for count, latency, host in product([5, 10, 30, 100], latencies, hosts):
        assert outcome(*honest_run(rng, count, latency, *host, step)) != "failed"


@pytest.mark.parametrize(("step", "latency"), [(10, 24), (15.625, 20), (100, 71), (1000, 560)])
def test_sums_witness_a_coarse_clock_and_catch_its_cheats(step, latency):
    claims, clocks = honest_run(random.Random(15), 100, latency, step=step)
    halved = [claim / 2 for claim in claims]
    assert outcome(claims, clocks) == "witnessed"
    assert outcome(halved, clocks) == "failed"
    assert outcome([2 * claim for claim in claims], clocks) == "failed"
    assert outcome([*halved[:-1], sum(halved)], clocks) == "failed"


def test_true_sums_do_not_witness_a_false_median():
    claims, clocks = honest_run(random.Random(15), 100, 50, step=100)
    assert outcome(claims, clocks) == "witnessed"
    assert outcome([10, 10, 10, 170] * 25, clocks) == "cannot-be-judged"


@pytest.mark.parametrize("latency", [8, 20, 71, 200])
def test_a_fine_clock_is_not_taken_for_a_coarse_one(latency):
    rng = random.Random(15)
    for _ in range(50):
        claims, clocks = honest_run(rng, 30, latency, 0.03, 30)
        assert outcome(claims, clocks) == "witnessed"
        assert outcome([claim / 2 for claim in claims], clocks) == "failed"


def test_a_short_series_can_fail_but_not_for_stalls_that_add_up():
    assert status([10] * 5) == "failed"
    assert status([10, 71, 15, 56, 10], [30, 51, 36, 42]) != "failed"
