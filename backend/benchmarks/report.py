"""The benchmark's table, with a column for each size of database."""

import sys
import time
from collections.abc import Sequence
from typing import TypeVar

_T = TypeVar("_T")


class Report:
    """Prints each row as soon as it is known. A lone value goes under the larger size."""

    def __init__(self, sizes: Sequence[int]) -> None:
        print(f"| What | {sizes[0]:,} runs | {sizes[1]:,} runs | Target | Verdict |")
        print("|---|---|---|---|---|", flush=True)

    def row(self, what: str, values: Sequence[float], form: str) -> None:
        _print(what, values, form, "", "")

    def at_most(self, what: str, values: Sequence[float], form: str, limit: float) -> None:
        _print(what, values, form, f"at most {form.format(limit)}", _verdict(max(values) <= limit))

    def at_least(self, what: str, values: Sequence[float], form: str, limit: float) -> None:
        _print(what, values, form, f"at least {form.format(limit)}", _verdict(min(values) >= limit))

    def growth(self, what: str, values: Sequence[float], form: str, limit: float) -> None:
        factor = values[1] / values[0]
        verdict = f"{_verdict(factor <= limit)}: {factor:.2f} x"
        _print(what, values, form, f"grows at most {limit} x", verdict)


def say(progress: _T) -> _T:
    print(time.strftime("%X"), progress, file=sys.stderr)
    return progress


def _verdict(met: bool) -> str:
    return "met" if met else "**missed**"


def _print(what: str, values: Sequence[float], form: str, target: str, verdict: str) -> None:
    cells = [""] * (2 - len(values)) + [form.format(value) for value in values]
    print(f"| {' | '.join([what, *cells, target, verdict])} |", flush=True)
