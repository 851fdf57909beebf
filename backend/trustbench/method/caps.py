"""Limits what one sender, or one machine, adds to a platform's figure."""

from collections.abc import Sequence
from typing import TypeVar

from trustbench.method.vocabulary import Cap

_Vote = TypeVar("_Vote")

VOTES = {
    # An office counts in full.
    Cap.SENDER: 12,
    # These are trusted, so one sender must stay short of the six votes that give an interval.
    Cap.CLOUD_TPM: 3,
    Cap.TDX_MACHINE: 1,
}


def allowance(cap: str) -> int:
    return VOTES[Cap(cap.partition(":")[0])]


def thin(ordered: Sequence[_Vote], cap: str) -> Sequence[_Vote]:
    """Evenly spaced ones, so that an honest crowd keeps its median and its spread."""
    size, kept = len(ordered), allowance(cap)
    if size <= kept:
        return ordered
    return [ordered[(2 * step + 1) * size // (2 * kept)] for step in range(kept)]
