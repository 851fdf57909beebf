"""Votes to and from their tables, where a device's votes share a few rows.

A tally reads every vote of a platform. With a row for each, that would be sixty times the rows.
"""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import sqlalchemy as sa
from pydantic_core import to_json
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.database import BINARY, as_read, text_array
from trustbench.method import caps
from trustbench.method.tally import Votes
from trustbench.method.vocabulary import Cell, Provenance, Setting, Tier
from trustbench.method.votes import Vote
from trustbench.rankings.store.models import Condition, Slate, SlateKind

# A stored format. The score's throughput is not a number.
_RECORD = np.dtype([("value", "<f8"), ("throughput", "<f8"), ("runs", "u1"), ("run_id", "S16")])
_KIND = ("pool", "platform_id", "firmware", "latest", *Provenance._fields)


def write(session: Session, votes_by_device: Mapping[int, Sequence[Vote]]) -> None:
    kinds, rows = {}, []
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


def withdraw(session: Session, device_ids: Sequence[int]) -> set[Cell]:
    """Deletes these devices' votes, and returns where they were cast."""
    gone = sa.delete(Slate).where(Slate.device_id.in_(device_ids)).returning(Slate.kind_id).cte()
    kinds = session.connection().execute(
        sa.select(as_read(SlateKind.series), SlateKind.pool, SlateKind.platform_id).where(
            SlateKind.id.in_(sa.select(gone.c.kind_id))
        )
    )
    return {Cell(key, pool, platform_id) for keys, pool, platform_id in kinds for key in keys}


def forget_unused_kinds(session: Session) -> None:
    used = sa.select(Slate.device_id).where(Slate.kind_id == SlateKind.id).limit(1)
    session.connection().execute(sa.delete(SlateKind).where(used.scalar_subquery().is_(None)))


def read_votes(
    session: Session, series: Collection[str], *kinds: Condition, without_device: int | None = None
) -> list[Votes]:
    """The votes on these series, from the kinds of slate that meet the conditions."""
    others = () if without_device is None else (Slate.device_id != without_device,)
    rows = _read(session, as_read(SlateKind.series), Slate.records, kinds, others)
    return list(_unpacked(rows, series))


def read_votes_of_one(session: Session, series: str, *kinds: Condition) -> list[Votes]:
    """As `read_votes`, but the database cuts the one vote out of each slate."""
    # As a subquery, the position is found once for a kind, and not for each of its slates.
    position = sa.select(sa.func.array_position(SlateKind.series, series)).correlate(SlateKind)
    start = (position.scalar_subquery() - 1) * _RECORD.itemsize + 1
    record = sa.func.substr(Slate.records, start, _RECORD.itemsize)
    keys = text_array(series)
    rows = _read(session, keys, record, (*kinds, SlateKind.series.contains(keys)), ())
    return list(_unpacked(rows, [series]))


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
    keys: sa.ColumnElement[Any],
    records: sa.SQLColumnExpression[Any],
    kinds: Sequence[Condition],
    slates: Sequence[Condition],
) -> Sequence[Any]:
    """A row for each kind, with its slates end to end."""
    cast = (
        sa.select(
            as_read(sa.func.array_agg(Slate.cap)).label("caps"),
            as_read(sa.func.string_agg(records, b"")).label("records"),
        )
        .where(Slate.kind_id == SlateKind.id, *slates)
        .correlate(SlateKind)
        .lateral()
    )
    traits = (SlateKind.__table__.c[name] for name in _KIND)
    query = sa.select(*traits, keys.label("series"), cast).join(cast, sa.true())
    rows = session.connection().execute(query.where(*kinds), execution_options=BINARY)
    return [row for row in rows if row.records]


def _unpacked(rows: Sequence[Any], wanted: Collection[str]) -> Iterator[Votes]:
    crowded = _crowded_caps(rows)
    for row in rows:
        pool, platform_id, firmware, latest = row.pool, row.platform_id, row.firmware, row.latest
        provenance = Provenance(Tier(row.tier), row.trusted, tuple(sorted(row.traits.items())))
        slates = np.frombuffer(row.records, _RECORD).reshape(len(row.caps), len(row.series))
        for cap, alike in _by_cap(slates, row.caps, crowded):
            # Copied, each series' figures lie together, which sorts and joins far faster.
            values, rates, runs = (alike[name].T.copy() for name in ("value", "throughput", "runs"))
            run_ids = alike["run_id"].T
            for position, key in enumerate(row.series):
                if key in wanted:
                    yield Votes(
                        setting=Setting(key, pool, platform_id, firmware),
                        latest=latest,
                        provenance=provenance,
                        values=values[position],
                        throughputs=rates[position],
                        runs=runs[position],
                        typical_run_ids=run_ids[position],
                        cap=cap,
                    )


def _crowded_caps(rows: Sequence[Any]) -> set[str]:
    """Most senders have a device or two. Telling those apart would make a batch of every vote."""
    counts: dict[tuple[str, str], Counter[str | None]] = defaultdict(Counter)
    for row in rows:
        counts[row.pool, row.platform_id].update(row.caps)
    return {
        cap
        for sharing in counts.values()
        for cap, count in sharing.items()
        if cap and count > 1 and count > caps.allowance(cap)
    }


def _by_cap(
    slates: np.ndarray, shared: Sequence[str | None], crowded: set[str]
) -> list[tuple[str | None, np.ndarray]]:
    if crowded.isdisjoint(shared):
        return [(None, slates)]
    positions: dict[str | None, list[int]] = defaultdict(list)
    for position, cap in enumerate(shared):
        positions[cap if cap in crowded else None].append(position)
    return [(cap, slates[own]) for cap, own in positions.items()]
