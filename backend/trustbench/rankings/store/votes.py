"""Votes to and from their tables, where a device's votes share a few rows.

A tally reads every vote of a platform. With a row for each, that would be sixty times the rows.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.database import BINARY, as_read, one_of, text_array
from trustbench.method import caps
from trustbench.method.tally import Votes
from trustbench.method.vocabulary import Provenance, Setting, Tier
from trustbench.method.votes import Vote
from trustbench.rankings.store import sketches
from trustbench.rankings.store.models import Condition, Sketch, Slate, SlateKind

# A stored format. The score's throughput is not a number.
_RECORD = np.dtype([("value", "<f8"), ("throughput", "<f8"), ("runs", "u1"), ("run_id", "S16")])
_KIND = ("pool", "platform_id", "firmware", "latest", *Provenance._fields)

_Row = sa.Row[*tuple[Any, ...]]


class Reach(NamedTuple):
    """What some kinds of slate vote on."""

    series: set[str]
    firmwares: set[str]


class Change(NamedTuple):
    """A device's slate has joined this kind, or left it."""

    device_id: int
    kind_id: bytes


def write(session: Session, votes_by_device: Mapping[int, Sequence[Vote]]) -> list[Change]:
    kinds = {}
    rows: list[dict[str, Any]] = []
    for device_id, votes in votes_by_device.items():
        for number, slate in enumerate(_sort_into_slates(votes)):
            first = slate[0]
            known_of = {**first.setting._asdict(), **first._asdict(), **first.provenance._asdict()}
            kind = {name: known_of[name] for name in _KIND}
            kind["traits"] = dict(first.provenance.traits)
            kind["series"] = [vote.setting.series for vote in slate]
            kind_id = hashlib.sha256(to_json(kind)).digest()[:16]
            kinds[kind_id] = {"id": kind_id, **kind}
            figures = [(v.value, v.throughput, v.runs, v.typical_run_id) for v in slate]
            place = {"device_id": device_id, "number": number, "kind_id": kind_id}
            rows.append(
                {**place, "cap": first.cap, "records": np.array(figures, _RECORD).tobytes()}
            )
    connection = session.connection()
    known = set(connection.scalars(sa.select(SlateKind.id).where(SlateKind.id.in_(kinds))))
    if new := [kind for kind_id, kind in kinds.items() if kind_id not in known]:
        connection.execute(insert(SlateKind), new)
    if rows:
        connection.execute(insert(Slate), rows)
    return [Change(row["device_id"], row["kind_id"]) for row in rows]


def withdraw(session: Session, device_ids: Sequence[int]) -> list[Change]:
    """Deletes these devices' votes."""
    gone = sa.delete(Slate).where(one_of(Slate.device_id, device_ids))
    rows = session.connection().execute(gone.returning(Slate.device_id, Slate.kind_id))
    return [Change(row.device_id, row.kind_id) for row in rows]


def reach_of(session: Session, kind_ids: Collection[bytes]) -> dict[tuple[str, str], Reach]:
    """By pool and platform."""
    place = (SlateKind.pool, SlateKind.platform_id, SlateKind.firmware)
    query = sa.select(as_read(SlateKind.series), *place).where(one_of(SlateKind.id, kind_ids))
    found: dict[tuple[str, str], Reach] = defaultdict(lambda: Reach(set(), set()))
    for keys, pool, platform_id, firmware in session.execute(query):
        found[pool, platform_id].series.update(keys)
        found[pool, platform_id].firmwares.add(firmware)
    return found


def forget_unused_kinds(session: Session, kind_ids: Collection[bytes]) -> None:
    used = sa.select(Slate.device_id).where(Slate.kind_id == SlateKind.id).limit(1)
    unused = sa.delete(SlateKind).where(used.scalar_subquery().is_(None))
    session.connection().execute(unused.where(one_of(SlateKind.id, kind_ids)))


def read_every_vote(
    session: Session, series: Collection[str], *kinds: Condition
) -> dict[bytes, list[Votes]]:
    """The votes on these series, by the id of each kind of slate that meets the conditions."""
    rows = _read(session, series, kinds, None, sketched=False)
    crowded = _crowded_caps(rows, across_platforms=False)
    return {row.id: list(_unpacked(row, series, crowded)) for row in rows}


def read_votes(
    session: Session,
    series: Collection[str],
    *kinds: Condition,
    without_device: int | None = None,
    across_platforms: bool = False,
) -> list[Votes]:
    """As `read_every_vote`, but a kind that has a sketch answers with that.

    Votes that will be tallied `across_platforms` share their allowances across them too.
    """
    rows = _read(session, series, kinds, without_device, sketched=True)
    crowded = _crowded_caps(rows, across_platforms=across_platforms)
    return [votes for row in rows for votes in _unpacked(row, series, crowded)]


def read_votes_of_one(
    session: Session, series: str, *kinds: Condition, across_platforms: bool = False
) -> list[Votes]:
    return read_votes(session, [series], *kinds, across_platforms=across_platforms)


def _sort_into_slates(votes: Sequence[Vote]) -> list[list[Vote]]:
    slates: dict[object, list[Vote]] = defaultdict(list)
    for vote in sorted(votes):
        at = vote.setting
        slates[at.pool, at.platform_id, at.firmware, vote.latest, vote.provenance, vote.cap].append(
            vote
        )
    return list(slates.values())


def _read(
    session: Session,
    series: Collection[str],
    kinds: Sequence[Condition],
    without_device: int | None,
    *,
    sketched: bool,
) -> Sequence[_Row]:
    query = _query(one_series=len(series) == 1, sketched=sketched).where(*kinds)
    asked = {"wanted": " ".join(series), "device": without_device}
    rows = session.connection().execute(query, asked, execution_options=BINARY)
    return [row for row in rows if row.records or row.sketch]


@cache
def _query(*, one_series: bool, sketched: bool) -> sa.Select[*tuple[Any, ...]]:
    """A row for each kind, with its sketch or its slates end to end. The database cuts each down
    to the span from the first series that is wanted to the last."""
    wanted = sa.bindparam("wanted", type_=sa.Text)
    device = sa.bindparam("device", type_=sa.BigInteger)
    if one_series:
        position = sa.func.array_position(SlateKind.series, wanted)
        # The offset keeps it a subquery, which is run once for a kind and not for each slate.
        ends = sa.select(position.label("first"), position.label("last")).offset(0)
    else:
        keys = sa.func.unnest(SlateKind.series).table_valued("key", with_ordinality="position")
        keys = keys.render_derived()
        number = sa.cast(keys.c.position, sa.Integer)
        ends = sa.select(sa.func.min(number).label("first"), sa.func.max(number).label("last"))
        ends = ends.where(keys.c.key.in_(sa.select(sa.func.unnest(text_array(wanted)))))
    span = ends.correlate(SlateKind).lateral()

    def cut(records: sa.SQLColumnExpression[bytes], size: int) -> sa.ColumnElement[bytes]:
        start, length = (span.c.first - 1) * size + 1, (span.c.last - span.c.first + 1) * size
        return sa.func.substr(records, start, length)

    of_kind = Slate.kind_id == SlateKind.id
    slates = (
        sa.select(
            as_read(sa.func.array_agg(Slate.cap)).label("caps"),
            as_read(sa.func.string_agg(cut(Slate.records, _RECORD.itemsize), b"")).label("records"),
        )
        .where(of_kind, Slate.device_id.is_distinct_from(device), Sketch.kind_id.is_(None))
        .correlate(SlateKind, Sketch, span)
        .lateral()
    )
    own = sa.select(sa.func.count()).where(of_kind, Slate.device_id == device).correlate(SlateKind)
    return (
        sa.select(
            *(SlateKind.__table__.c[name] for name in ("id", *_KIND)),
            as_read(SlateKind.series[span.c.first : span.c.last]).label("series"),
            slates,
            as_read(cut(Sketch.records, sketches.RECORD.itemsize)).label("sketch"),
            (Sketch.size - own.scalar_subquery()).label("size"),
        )
        .select_from(SlateKind)
        .join(span, span.c.first.is_not(None))
        .outerjoin(Sketch, Sketch.kind_id == SlateKind.id if sketched else sa.false())
        .join(slates, sa.true())
    )


def _unpacked(row: _Row, wanted: Collection[str], crowded: set[str]) -> Iterator[Votes]:
    pool, platform_id, firmware, latest = row.pool, row.platform_id, row.firmware, row.latest
    provenance = Provenance(Tier(row.tier), row.trusted, tuple(sorted(row.traits.items())))
    settings = [Setting(key, pool, platform_id, firmware) for key in row.series]
    if row.sketch:
        batches = sketches.unpack(row.sketch, row.size, settings, latest, provenance)
        yield from (votes for votes in batches if votes.setting.series in wanted)
        return
    slates = np.frombuffer(row.records, _RECORD).reshape(len(row.caps), len(settings))
    for cap, alike in _by_cap(slates, row.caps, crowded):
        # Copied, each series' figures lie together, which sorts and joins far faster.
        values, rates, runs = (alike[name].T.copy() for name in ("value", "throughput", "runs"))
        run_ids = alike["run_id"].T
        for position, setting in enumerate(settings):
            if setting.series in wanted:
                yield Votes(
                    setting=setting,
                    latest=latest,
                    provenance=provenance,
                    values=values[position],
                    throughputs=rates[position],
                    runs=runs[position],
                    typical_run_ids=run_ids[position],
                    cap=cap,
                )


def _crowded_caps(rows: Sequence[_Row], *, across_platforms: bool) -> set[str]:
    """Most senders have a device or two. Telling those apart would make a batch of every vote."""
    counts: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    for row in rows:
        counts[row.pool, "" if across_platforms else row.platform_id].update(row.caps or ())
    return {
        cap
        for sharing in counts.values()
        for cap, count in sharing.items()
        if cap and count > 1 and count > caps.allowance(cap)
    }


def _by_cap(
    slates: np.ndarray, shared: Sequence[str | None], crowded: set[str]
) -> list[tuple[str | None, np.ndarray]]:
    if not crowded or crowded.isdisjoint(shared):
        return [(None, slates)]
    positions: dict[str | None, list[int]] = defaultdict(list)
    for position, cap in enumerate(shared):
        positions[cap if cap in crowded else None].append(position)
    return [(cap, slates[own]) for cap, own in positions.items()]
