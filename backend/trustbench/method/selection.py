"""Which pool and view a question is answered from."""

from collections.abc import Iterable

from trustbench.method.pool import Pool
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import View

TRUSTED_TO_RANK = 2
"""Platforms. One alone makes no ranking."""


def choose_view(trusted: int, *, needed: int = 1) -> View:
    """The trusted view as soon as it has as many figures as the question needs."""
    return "trusted" if trusted >= needed else "all"


def in_view(standings: Iterable[Standing], view: View | None = None) -> list[Standing]:
    """One standing per setting, best pool first. Without a view, the trusted one if it exists."""
    wanted = (view,) if view else ("all", "trusted")
    found = [standing for standing in standings if standing.view in wanted]
    chosen = {s.setting: s for s in sorted(found, key=lambda s: s.view == "trusted")}
    return sorted(
        chosen.values(), key=lambda s: (Pool.from_key(s.setting.pool).preference, s.setting)
    )
