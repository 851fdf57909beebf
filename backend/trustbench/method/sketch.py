"""Many votes as a few of their order statistics, so that a tally on request has a bounded cost."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import cast

import numpy as np
from numpy.typing import NDArray

Figures = NDArray[np.float64]

POINTS = 257
"""With these, a quantile of merged sketches is off by at most one vote in 256."""


def points_of(size: int) -> NDArray[np.intp]:
    """Which of that many sorted votes a sketch keeps: evenly spaced, with the first and last."""
    return np.linspace(0, size - 1, POINTS).round().astype(np.intp)


def in_order(arrays: Sequence[Figures], sizes: Sequence[int]) -> Sequence[float]:
    """Joined and sorted. They read as Python's floats, though few are ever made into one.

    An array that is shorter than its size is the sketch of that many votes.
    """
    joined = np.concatenate(arrays)
    if len(joined) == sum(sizes):
        joined.sort()
        return cast(Sequence[float], joined.data)
    return _Weighted(joined, np.concatenate(list(map(_weights, map(len, arrays), sizes))))


def converted(ordered: Sequence[float], convert: Callable[[Figures], Figures]) -> Sequence[float]:
    """What `in_order` gave, in another unit and in order again."""
    if isinstance(ordered, _Weighted):
        points = convert(ordered.points)
        return ordered if points is ordered.points else _Weighted(points, ordered.weights)
    return in_order([convert(np.asarray(ordered))], [len(ordered)])


class _Weighted(Sequence[float]):
    """Each point stands in the middle of the votes that it stands for. Others are interpolated."""

    def __init__(self, points: Figures, weights: Figures) -> None:
        order = points.argsort(kind="stable")
        self.points, self.weights = points[order], weights[order]
        passed = self.weights.cumsum()
        self._size = round(float(passed[-1]))
        self._values = cast(Sequence[float], self.points.data)
        self._ranks = cast(Sequence[float], (passed - (self.weights + 1) / 2).data)

    def __len__(self) -> int:
        return self._size

    def __getitem__(self, index: int) -> float:  # type: ignore[override]
        rank = range(self._size)[index]
        values, ranks = self._values, self._ranks
        if rank <= ranks[0] or rank >= ranks[-1]:
            return values[0 if rank <= ranks[0] else -1]
        above = bisect_left(ranks, rank)
        share = (ranks[above] - rank) / (ranks[above] - ranks[above - 1])
        return values[above] - (values[above] - values[above - 1]) * share


@lru_cache(maxsize=256)
def _weights(points: int, size: int) -> Figures:
    step = (size - 1) / (points - 1) if points > 1 else 1.0
    weights = np.full(points, step)
    weights[[0, -1]] = (step + 1) / 2
    return weights
