"""Which pool and view a question is answered from.

Keys are free, so there is one rule: what is unproven never displaces what is trusted. It fills
gaps, in bounded room. A question that names a view gets that view, without this preference.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from typing import NamedTuple, TypeVar

from trustbench.method.pool import Pool
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import View

_Entry = TypeVar("_Entry")

TRUSTED_TO_RANK = 2
"""Platforms. One alone makes no ranking."""


class Room(NamedTuple):
    """How many unproven entries an answer holds: half as many as trusted ones, within these."""

    least: int
    most: int


ROWS = Room(10, 200)
"""Of a board, of the directory, and curves."""
RESULTS = Room(20, 600)
"""On a platform's page: of the whole platform, and again of its versions."""
NAMES = Room(4, 30)
"""A platform's firmware versions, or the values of a filter."""


def choose_view(trusted: int, *, needed: int = 1) -> View:
    """The trusted view as soon as it has as many figures as the question needs."""
    return "trusted" if trusted >= needed else "all"


def is_trusted(standing: Standing) -> bool:
    return standing.view == "trusted"


def in_view(standings: Iterable[Standing], view: View | None = None) -> list[Standing]:
    """One standing for each setting. The best come first: trusted before unproven, then by pool."""
    wanted = (view,) if view else ("all", "trusted")
    found = [standing for standing in standings if standing.view in wanted]
    chosen = {standing.setting: standing for standing in sorted(found, key=is_trusted)}
    return sorted(
        chosen.values(), key=lambda s: (not is_trusted(s), _preference(s.setting.pool), s.setting)
    )


def trusted_or_all(standings: Iterable[Standing]) -> list[Standing]:
    """Where a question takes one answer, unproven standings give it only for want of others."""
    found = list(standings)
    return list(filter(is_trusted, found)) or found


def choose_pool(
    subjects: Iterable[Iterable[Standing]],
    *,
    enough: int | None = None,
    wanted: str | None = None,
    among: Collection[str] = (),
    firm: Callable[[Standing], bool] = is_trusted,
) -> str | None:
    """The pool that most of the subjects have, each with its standings `in_view` on one series.

    Only `firm` standings have a say, if there are any, and they count up to `enough` subjects.
    `among` narrows the choice, and `wanted` settles a draw.
    """
    offers = [list(own) for own in subjects]
    having = Counter(pool for own in offers for pool in {s.setting.pool for s in own if firm(s)})
    if not having:
        having = Counter(pool for own in offers for pool in {s.setting.pool for s in own})
        # Nothing is proven, so a crowd is no reason to leave the pool that was wanted.
        enough = enough and 1
    return min(
        [pool for pool in having if pool in among] or having,
        key=lambda pool: (
            -min(having[pool], enough or len(offers)),
            pool != wanted,
            _preference(pool),
        ),
        default=None,
    )


def fit(
    entries: Sequence[_Entry],
    room: Room,
    *,
    trusted: Callable[[_Entry], bool],
    devices: Callable[[_Entry], int],
    group: Callable[[_Entry], Hashable] = id,
    asked: bool = False,
) -> list[_Entry]:
    """In their order: every trusted entry, and the groups of others that have the most devices.

    The room is at its most where nothing is trusted, or unproven entries are `asked` for.
    """
    unproven: dict[Hashable, list[_Entry]] = defaultdict(list)
    for entry in entries:
        if not trusted(entry):
            unproven[group(entry)].append(entry)
    proven = len(entries) - sum(map(len, unproven.values()))
    left = room.most if asked or not proven else min(max(room.least, proven // 2), room.most)
    kept: set[Hashable] = set()
    for key, own in sorted(unproven.items(), key=lambda item: -max(map(devices, item[1]))):
        if len(own) <= left or not kept:
            kept.add(key)
            left -= len(own)
    return [entry for entry in entries if trusted(entry) or group(entry) in kept]


def devices_of(standing: Standing) -> int:
    return standing.value.size


def _preference(pool: str) -> tuple[bool, bool, int]:
    return Pool.from_key(pool).preference
