"""Loads a fleet's recent runs as the arrays that detection takes, and keeps their names."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.database import BINARY
from trustbench.fleets.detection.history import CPU, RUNS_KEPT, TPM, UNKNOWN, History, groups
from trustbench.fleets.detection.robust import Floats, Ints
from trustbench.fleets.history.setups import Setup, load_setups, unpack
from trustbench.fleets.vocabulary import Fact

FACTS = list(Fact)
MAX_SERIES = 256
"""Hosts choose their parameters, and each series is a column for every run of the fleet."""

_RUNS_AT_ONCE = 5000
# Both pack many runs into a row: the driver takes seconds to hand over a row for each run.
_RECENT = sa.text("""
    SELECT host.id, recent.heads FROM fleet_hosts host, LATERAL (
        SELECT string_agg(
            int8send(run_id) || int8send(setup_id) || float8send(date_part('epoch', at)), ''
        ) AS heads
        FROM (
            SELECT * FROM fleet_runs WHERE fleet_host_id = host.id AND at IS NOT NULL
            ORDER BY at DESC LIMIT :runs
        ) last
    ) recent
    WHERE team_id = :team AND state = 'active' AND NOT cloned AND recent.heads IS NOT NULL
""")
_HEAD = np.dtype([("run", ">i8"), ("setup", ">i8"), ("time", ">f8")])
_FIGURES = sa.text("""
    SELECT array_agg(place - 1), string_agg(values_ms, '')
    FROM unnest(CAST(string_to_array(:runs, ' ') AS bigint[])) WITH ORDINALITY asked(run_id, place)
    JOIN fleet_runs USING (run_id) WHERE values_ms IS NOT NULL
""")


class Track(NamedTuple):
    """One host's runs of one pool."""

    host: int
    pool: str


@dataclass(frozen=True)
class Timeline:
    history: History
    """Its hosts are ids of `FleetHost`."""
    run_ids: Ints
    setup_numbers: Ints
    setups: list[Setup]
    series: list[Series]
    versions: list[str]
    """What the numbers among the history's facts stand for."""

    def setup(self, row: int) -> Setup:
        return self.setups[int(self.setup_numbers[row])]

    def moment(self, row: int) -> datetime:
        return datetime.fromtimestamp(self.history.time[row], UTC)

    def track(self, row: int) -> Track:
        return Track(host=int(self.history.host[row]), pool=self.setup(row).pool)

    def number_of(self, version: str | None) -> int:
        """One that no run has, if the version has left the history."""
        return self._numbers.get(version, len(self.versions))

    @cached_property
    def latest_rows(self) -> dict[Track, int]:
        return {self.track(row): row for row in self.history.latest.tolist()}

    @cached_property
    def columns(self) -> dict[str, int]:
        return {series.key: column for column, series in enumerate(self.series)}

    @cached_property
    def _numbers(self) -> dict[str | None, int]:
        return {version: number for number, version in enumerate(self.versions)}


def load_timeline(session: Session, team_id: int) -> Timeline:
    rows = session.execute(
        _RECENT, {"team": team_id, "runs": RUNS_KEPT}, execution_options=BINARY
    ).all()
    heads = np.frombuffer(b"".join(row.heads for row in rows), dtype=_HEAD)
    runs_of_each = [len(row.heads) // _HEAD.itemsize for row in rows]
    hosts = np.repeat(np.array([row.id for row in rows], dtype=int), runs_of_each)

    ids, numbers, uses = np.unique(heads["setup"], return_inverse=True, return_counts=True)
    by_id = load_setups(session, ids.tolist())
    setups = [by_id[each] for each in ids.tolist()]
    tracks = hosts * len(setups) + numbered([setup.pool for setup in setups])[numbers]
    order = np.lexsort((heads["run"], heads["time"], tracks))
    run_ids, numbers = heads["run"][order].astype(int), numbers[order]

    series = _commonest_series(setups, uses.tolist())
    values = np.full((len(order), len(series)), np.nan, dtype=np.float32)
    columns = {each.key: column for column, each in enumerate(series)}
    for alike in groups(numbered([tuple(setup.series) for setup in setups])[numbers]):
        keys = setups[numbers[alike[0]]].series
        positions = [position for position, key in enumerate(keys) if key in columns]
        targets = np.array([columns[keys[position]] for position in positions], dtype=int)
        for found, figures in _figures(session, run_ids, alike):
            values[found[:, None], targets] = np.log(figures[:, positions])

    versions = sorted({version for setup in setups for version in setup.facts.values()})
    codes: dict[str | None, int] = {version: code for code, version in enumerate(versions)}
    facts = [[codes.get(setup.facts.get(fact), UNKNOWN) for fact in FACTS] for setup in setups]
    peers = [
        numbered([(setup.pool, setup.tpm_platform, setup.passthrough) for setup in setups]),
        numbered([(setup.pool, setup.cpu_platform) for setup in setups]),
    ]
    history = History(
        track=tracks[order],
        host=hosts[order],
        time=heads["time"][order].astype(float),
        peers=np.column_stack(peers)[numbers],
        facts=np.array(facts, dtype=np.int32).reshape(-1, len(FACTS))[numbers],
        values=values,
        subject=np.array([TPM if s.subject is Subject.TPM else CPU for s in series], dtype=int),
    )
    return Timeline(history, run_ids, numbers, setups, series, versions)


def numbered(keys: Sequence[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)


def _figures(session: Session, run_ids: Ints, rows: Ints) -> Iterator[tuple[Ints, Floats]]:
    """A few rows at a time, all with the same series. Skips a run that has just been deleted."""
    for start in range(0, len(rows), _RUNS_AT_ONCE):
        some = rows[start : start + _RUNS_AT_ONCE]
        asked = {"runs": " ".join(map(str, run_ids[some].tolist()))}
        found, packed = session.execute(_FIGURES, asked, execution_options=BINARY).one()
        if packed:
            yield some[found], unpack(packed).reshape(len(found), -1)


def _commonest_series(setups: list[Setup], uses: list[int]) -> list[Series]:
    runs: dict[str, int] = {}
    for setup, count in zip(setups, uses, strict=True):
        for key in setup.series:
            runs[key] = runs.get(key, 0) + count
    # Unranked metrics time a network, which says nothing about the host.
    watched = (key for key in runs if Series.from_key(key).metric.ranked)
    commonest = sorted(watched, key=lambda key: -runs[key])[:MAX_SERIES]
    return sorted(map(Series.from_key, commonest), key=lambda series: series.position)
