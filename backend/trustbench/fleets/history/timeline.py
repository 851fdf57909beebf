"""Loads a fleet's recent runs as the arrays that detection takes, and keeps their names."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject
from trustbench.database import BINARY
from trustbench.fleets.detection.history import (
    ABSENT,
    ALL_FAILED,
    CPU,
    RUNS_KEPT,
    TPM,
    UNKNOWN,
    History,
    Troubles,
    groups,
    value_type,
)
from trustbench.fleets.detection.robust import Floats, Ints
from trustbench.fleets.history.setups import TROUBLE, Setup, load_setups, unpack
from trustbench.fleets.models import FleetHost
from trustbench.fleets.vocabulary import Fact, HostState

FACTS = list(Fact)
MAX_SERIES = 256
"""Hosts choose their parameters, and each series is a column for every run of the fleet."""

_SUBJECTS = {Subject.TPM: TPM, Subject.CPU: CPU}
_RUNS_AT_ONCE = 1000
_HOSTS_AT_ONCE = 1000
# A very large fleet has hosts enough for evidence, and gives up depth to bound a worker's memory.
_RUNS_IN_ALL, _FEWEST_RUNS = 200_000, 15
# Both pack many runs into a row: the driver takes seconds to hand over a row for each run.
_RECENT = sa.text("""
    SELECT host.id, recent.heads FROM fleet_hosts host, LATERAL (
        SELECT string_agg(
            int8send(run_id) || int8send(setup_id) || float8send(date_part('epoch', at)), ''
        ) AS heads
        FROM (
            SELECT * FROM fleet_runs WHERE fleet_host_id = host.id AND at IS NOT NULL
            ORDER BY at DESC, run_id DESC LIMIT :runs
        ) last
    ) recent
    WHERE team_id = :team AND state = 'active' AND NOT cloned AND recent.heads IS NOT NULL
        AND host.id > :after
    ORDER BY host.id LIMIT :hosts
""")
_HEAD = np.dtype([("run", ">i8"), ("setup", ">i8"), ("time", ">f8")])
_FIGURES = sa.text("""
    SELECT array_agg(place - 1), string_agg(values_ms, ''),
        string_agg(coalesce(troubles, CAST(repeat('\\000', length(values_ms) / 2) AS bytea)), '')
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
    pools: list[str]
    """A track's number is its host's id times the number of these, plus its pool's place."""
    series: list[Series]
    versions: list[str]
    """What the numbers among the history's facts stand for."""

    def setup(self, row: int) -> Setup:
        return self.setups[int(self.setup_numbers[row])]

    def moment(self, row: int) -> datetime:
        return datetime.fromtimestamp(self.history.time[row], UTC)

    def track(self, row: int) -> Track:
        host, pool = divmod(int(self.history.track[row]), len(self.pools))
        return Track(host=host, pool=self.pools[pool])

    def number_of(self, version: str | None) -> int:
        """One that no run has, if the version has left the history."""
        return self._numbers.get(version, len(self.versions))

    @cached_property
    def places(self) -> dict[int, int]:
        """Each host's position among `history.current`."""
        hosts = self.history.host[self.history.current].tolist()
        return {host: place for place, host in enumerate(hosts)}

    @cached_property
    def columns(self) -> dict[str, int]:
        return {series.key: column for column, series in enumerate(self.series)}

    @cached_property
    def _numbers(self) -> dict[str | None, int]:
        return {version: number for number, version in enumerate(self.versions)}


def load_timeline(session: Session, team_id: int) -> Timeline:
    timeline = _outline(session, team_id)
    _fill(session, timeline)
    return timeline


def _outline(session: Session, team_id: int) -> Timeline:
    """All but the figures, whose arrays are empty."""
    hosts, heads = _heads(session, team_id)
    ids, numbers, uses = np.unique(heads["setup"], return_inverse=True, return_counts=True)
    by_id = load_setups(session, ids.tolist())
    setups = [by_id[each] for each in ids.tolist()]
    pools = sorted({setup.pool_of(Subject.TPM).key for setup in setups})
    tracks = hosts * len(pools) + _pools_of_runs(hosts, heads, numbers, setups, pools)
    order = np.lexsort((heads["run"], heads["time"], tracks))
    numbers = numbers[order].astype(np.int32)

    series = _commonest_series(setups, uses.tolist())
    versions = sorted({version for setup in setups for version in setup.facts.values()})
    codes: dict[str | None, int] = {version: code for code, version in enumerate(versions)}
    facts = [[codes.get(setup.facts.get(fact), UNKNOWN) for fact in FACTS] for setup in setups]
    peers = np.empty((len(setups), 2), dtype=np.int32)
    for subject, column in _SUBJECTS.items():
        peers[:, column] = numbered([(s.pool_of(subject), s.platform_of(subject)) for s in setups])
    shape, narrowest = (len(order), len(series)), np.min_scalar_type(-len(versions) - 2)
    history = History(
        track=tracks[order],
        host=hosts[order],
        time=heads["time"][order].astype(float),
        peers=peers[numbers],
        facts=np.array(facts, dtype=narrowest).reshape(-1, len(FACTS))[numbers],
        values=np.full(shape, np.nan, dtype=value_type(*shape)),
        origins=np.full((len(np.unique(tracks)), len(series)), np.nan, dtype=np.float32),
        subject=np.array([_SUBJECTS[each.subject] for each in series], dtype=int),
        troubles=Troubles.none_yet(tracks[order], len(series)),
    )
    run_ids = heads["run"][order].astype(int)
    return Timeline(history, run_ids, numbers, setups, pools, series, versions)


def is_watched(series: Series) -> bool:
    """An unranked metric times a network, which says nothing about the host."""
    return series.metric.ranked and not series.metric.retired


def numbered(keys: Sequence[Hashable]) -> Ints:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)


def _heads(session: Session, team_id: int) -> tuple[Ints, NDArray[np.void]]:
    active = sa.select(sa.func.count(FleetHost.id)).filter_by(
        team_id=team_id, state=HostState.ACTIVE
    )
    runs = min(max(_RUNS_IN_ALL // (session.scalar(active) or 1), _FEWEST_RUNS), RUNS_KEPT)
    ids: list[int] = []
    packed: list[bytes] = []
    asked = {"team": team_id, "runs": runs, "hosts": _HOSTS_AT_ONCE, "after": 0}
    while rows := session.execute(_RECENT, asked, execution_options=BINARY).all():
        ids += [row.id for row in rows]
        packed += [row.heads for row in rows]
        asked["after"] = ids[-1]
    hosts = np.repeat(np.array(ids, dtype=int), [len(each) // _HEAD.itemsize for each in packed])
    return hosts, np.frombuffer(b"".join(packed), dtype=_HEAD)


def _pools_of_runs(
    hosts: Ints, heads: NDArray[np.void], numbers: Ints, setups: list[Setup], pools: list[str]
) -> Ints:
    """A run that has lost its TPM stays in the pool of the last that had one."""
    own = np.array([pools.index(s.pool_of(Subject.TPM).key) for s in setups], dtype=int)[numbers]
    order = np.lexsort((heads["run"], heads["time"], hosts))
    decides = np.array([s.transport is not None for s in setups], dtype=bool)[numbers][order]
    decider = order[np.maximum.accumulate(np.where(decides, np.arange(len(order)), 0))]
    inherits = ~decides & np.logical_or.accumulate(decides) & (hosts[decider] == hosts[order])
    own[order[inherits]] = own[decider[inherits]]
    return own


def _fill(session: Session, timeline: Timeline) -> None:
    history, columns, held = timeline.history, timeline.columns, timeline.history.troubles
    kinds = [
        (*map(tuple, (s.series, s.failed, s.skipped)), not s.transport) for s in timeline.setups
    ]
    for alike in groups(numbered(kinds)[timeline.setup_numbers]):
        setup = timeline.setup(alike[0])
        positions = [position for position, key in enumerate(setup.series) if key in columns]
        targets = np.array([columns[setup.series[each]] for each in positions], dtype=int)
        for found, figures, troubles in _figures(session, timeline.run_ids, alike):
            logs, tracks = (
                np.log(figures[:, positions]),
                np.ix_(history.track_numbers[found], targets),
            )
            origins = history.origins[tracks]
            history.origins[tracks] = np.where(np.isnan(origins), logs, origins)
            history.values[found[:, None], targets] = logs - history.origins[tracks]
            places = held.places[found]
            cells = np.ix_(places[places != UNKNOWN], targets)
            kept = troubles[places != UNKNOWN][:, positions]
            held.tails[cells], held.failures[cells] = kept["tail"], kept["failures"]
        places = np.setdiff1d(held.places[alike], [UNKNOWN])
        if setup.transport is None:
            held.failures[np.ix_(places, history.subject == TPM)] = ABSENT
        for keys, mark in ((setup.skipped, ABSENT), (setup.failed, ALL_FAILED)):
            marked = np.array([columns[key] for key in keys if key in columns], dtype=int)
            held.failures[np.ix_(places, marked)] = mark


def _figures(
    session: Session, run_ids: Ints, rows: Ints
) -> Iterator[tuple[Ints, Floats, NDArray[np.void]]]:
    """A few rows at a time, all with the same series. Skips a run that has just been deleted."""
    for start in range(0, len(rows), _RUNS_AT_ONCE):
        some = rows[start : start + _RUNS_AT_ONCE]
        asked = {"runs": " ".join(map(str, run_ids[some].tolist()))}
        found, figures, troubles = session.execute(_FIGURES, asked, execution_options=BINARY).one()
        if figures:
            shape = len(found), -1
            yield (
                some[found],
                unpack(figures).reshape(shape),
                np.frombuffer(troubles, TROUBLE).reshape(shape),
            )


def _commonest_series(setups: list[Setup], uses: list[int]) -> list[Series]:
    runs: Counter[str] = Counter()
    for setup, count in zip(setups, uses, strict=True):
        runs.update(dict.fromkeys(setup.series + setup.failed, count))
    watched = [each for key, _ in runs.most_common() if is_watched(each := Series.from_key(key))]
    return sorted(watched[:MAX_SERIES], key=lambda series: series.position)
