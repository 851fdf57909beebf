"""Sketches to and from their table."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.database import one_of
from trustbench.method.sketch import POINTS, points_of
from trustbench.method.tally import Votes, within_caps
from trustbench.method.vocabulary import Provenance, Setting
from trustbench.rankings.store.models import Sketch

_POINTS_PER_RUN_ID = 8
# A stored format.
RECORD = np.dtype(
    [
        ("values", "<f4", POINTS),
        ("throughputs", "<f4", POINTS),
        ("runs", "<i8", 1),
        ("run_ids", "S16", POINTS // _POINTS_PER_RUN_ID + 1),
    ]
)


class Sketcher:
    """Sketches the kinds that have many votes, from a few of their series at a time."""

    def __init__(self) -> None:
        self._sizes: dict[bytes, int] = {}
        self._records: dict[bytes, dict[str, bytes]] = defaultdict(dict)

    def add(self, kind_id: bytes, batches: Iterable[Votes]) -> None:
        by_series: dict[str, list[Votes]] = defaultdict(list)
        for votes in batches:
            by_series[votes.setting.series].append(votes)
        for series, cast in by_series.items():
            counted = within_caps(cast)
            size = sum(votes.size for votes in counted)
            if size <= POINTS:
                return  # A kind's series all have the same devices.
            self._sizes[kind_id], self._records[kind_id][series] = size, _pack(counted, size)

    def save(self, session: Session) -> None:
        for kind_id, by_series in self._records.items():
            records = b"".join(by_series[series] for series in sorted(by_series))
            row = {"kind_id": kind_id, "size": self._sizes[kind_id], "records": records}
            session.connection().execute(sa.insert(Sketch), row)


def forget(session: Session, kind_ids: Collection[bytes]) -> None:
    session.connection().execute(sa.delete(Sketch).where(one_of(Sketch.kind_id, kind_ids)))


def unpack(
    packed: bytes, size: int, settings: Sequence[Setting], latest: bool, provenance: Provenance
) -> Iterator[Votes]:
    records = np.frombuffer(packed, RECORD)
    values, rates = (records[name].astype(float) for name in ("values", "throughputs"))
    runs, run_ids = records["runs"], records["run_ids"]
    for at, setting in enumerate(settings):
        yield Votes(
            setting, latest, provenance, values[at], rates[at], runs[at], run_ids[at], sketched=size
        )


def _pack(batches: Sequence[Votes], size: int) -> bytes:
    values = np.concatenate([votes.values for votes in batches])
    rates = np.concatenate([votes.throughputs for votes in batches])
    run_ids = np.concatenate([votes.typical_run_ids for votes in batches])
    points = points_of(size)
    kept = values.argsort()[points]
    runs = sum(int(votes.runs.sum()) for votes in batches)
    record = (values[kept], np.sort(rates)[points], runs, run_ids[kept[::_POINTS_PER_RUN_ID]])
    return np.array([record], RECORD).tobytes()
