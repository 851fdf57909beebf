import numpy as np
import pytest

from trustbench.method.intervals import Estimate
from trustbench.method.sketch import POINTS, converted, in_order, points_of

SHAPES = {
    "smooth": lambda random, size: random.lognormal(random.normal(2, 0.2), 0.1, size),
    "polled": lambda random, size: random.integers(4, 8, size) + random.normal(0, 0.01, size),
    "tied": lambda random, size: random.choice([5.0, 6.0, 60.0], size, p=[0.01, 0.9, 0.09]),
}


def merged(groups):
    kept = [np.sort(own)[points_of(len(own))] if len(own) > POINTS else own for own in groups]
    return in_order(kept, [len(own) for own in groups])


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seed", range(10))
def test_merged_sketches_are_off_by_at_most_one_vote_in_256(shape, seed):
    random = np.random.default_rng(seed)
    sizes = [*random.integers(POINTS + 1, 30_000, random.integers(1, 8)), 1, 40][: seed + 1]
    groups = [SHAPES[shape](random, size) for size in sizes]
    exact, sketched = np.sort(np.concatenate(groups)), merged(groups)
    assert (len(sketched), sketched[0], sketched[-1]) == (len(exact), exact[0], exact[-1])
    slack = len(exact) // 256 + 1
    for rank in random.integers(slack, len(exact) - slack, 100).tolist():
        assert exact[rank - slack] <= sketched[rank] <= exact[rank + slack]


def test_few_votes_stay_exact():
    assert list(merged([np.array([3.0, 1.0]), np.array([2.0])])) == [1, 2, 3]


def test_a_sketch_of_times_turns_into_one_of_rates():
    times = np.random.default_rng(0).uniform(5, 10, 5_000)
    rates = Estimate.of_sorted(converted(merged([times]), lambda ms: 1000 / ms))
    assert rates[:-1] == pytest.approx(Estimate.of(1000 / times)[:-1], rel=0.003)
