"""Keeps each host's baseline, and raises it by what was accepted.

A stored level never changes. An acceptance lies on top of it, so undoing one loses nothing.
"""

from collections import defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from trustbench.fleets.detection import comparability
from trustbench.fleets.detection.baselines import Levels, forgive_quirks, form, no_levels
from trustbench.fleets.detection.robust import Floats, Ints, Mask, count
from trustbench.fleets.enrolment import hosts
from trustbench.fleets.enrolment.admission import mark_pending
from trustbench.fleets.history.timeline import Timeline, Track
from trustbench.fleets.incidents.ledger import LEVEL, Ledger
from trustbench.fleets.models import Baseline, FleetHost
from trustbench.fleets.schemas import HostSelection
from trustbench.fleets.vocabulary import HostHealth, HostState, Symptom

# One run in some other way, such as a first try by hand, sets no standard.
_RUNS_TO_ESTABLISH = 2
_TRACKS_AT_ONCE = 500
_KEY = ["fleet_host_id", "pool"]


@dataclass(frozen=True)
class Baselines:
    tracks: dict[Track, int]
    """The rows of the levels. Each host's current track comes first, as in `history.current`."""
    levels: Levels
    usual: Floats
    """The ranked figures of the current tracks, before anything was accepted."""
    since: dict[Track, datetime]
    """Of the tracks that are established."""
    accepted_at: dict[Track, datetime]

    @property
    def current(self) -> Levels:
        return {symptom: each[: len(self.usual)] for symptom, each in self.levels.items()}

    def raise_to(
        self, symptom: Symptom, tracks: list[Track], columns: Ints, levels: Floats
    ) -> None:
        """`levels` has a row for each of the tracks."""
        rows = np.array([self.tracks.get(track, -1) for track in tracks], dtype=int)
        cells = np.ix_(rows[rows >= 0], columns)
        self.levels[symptom][cells] = np.fmax(self.levels[symptom][cells], levels[rows >= 0])


def keep_baselines(session: Session, team_id: int, timeline: Timeline, ledger: Ledger) -> Baselines:
    """Loads them, and stores those that the latest runs have completed."""
    history = timeline.history
    latest = np.concatenate([history.current, np.setdiff1d(history.latest, history.current)])
    tracks = {timeline.track(row): at for at, row in enumerate(latest.tolist())}
    known = sa.select(Baseline.fleet_host_id, Baseline.pool, Baseline.since, Baseline.accepted_at)
    since, accepted_at = {}, {}
    for row in session.execute(known.join(FleetHost).where(*_watched(team_id))):
        tracks.setdefault(track := Track(row.fleet_host_id, row.pool), len(tracks))
        since[track] = row.since
        if row.accepted_at:
            accepted_at[track] = row.accepted_at

    levels = no_levels(len(tracks), len(timeline.series))
    _load(session, team_id, ledger, tracks, levels)
    for start in range(0, len(latest), _TRACKS_AT_ONCE):
        rows = latest[start : start + _TRACKS_AT_ONCE]
        theirs = {symptom: each[start : start + len(rows)] for symptom, each in levels.items()}
        _complete(session, timeline, ledger, rows, theirs, since)
        forgive_quirks(history, rows, theirs)
    usual = levels[Symptom.SLOWER][: len(history.current)].copy()
    return Baselines(tracks, levels, usual, since, accepted_at)


def incomparable(timeline: Timeline, baselines: Baselines) -> tuple[Mask, Mask]:
    """For each host: it looks worse in a new pool, and it measures too little to tell."""
    history = timeline.history
    worse, lacking = np.zeros(len(history.current), bool), comparability.measures_less(history)
    by_host: dict[int, list[Track]] = defaultdict(list)
    for track in sorted(baselines.since, key=baselines.since.__getitem__):
        by_host[track.host].append(track)

    new, old = [], []
    for place, row in enumerate(history.current.tolist()):
        track = timeline.track(row)
        accepted_at, theirs = baselines.accepted_at.get(track), by_host[track.host]
        if accepted_at and accepted_at > timeline.moment(history.tracks.start[row]):
            lacking[place] = False
        if not accepted_at and theirs and theirs[0] != track:
            accepted = [each for each in theirs if each in baselines.accepted_at]
            standard = max(accepted, key=baselines.accepted_at.__getitem__, default=theirs[0])
            new.append(place)
            old.append(baselines.tracks[standard])

    now, then = ({s: each[rows] for s, each in baselines.levels.items()} for rows in (new, old))
    # The better of the first runs and the latest, so that a spike among the first does not last.
    recent = history.level_up_to(history.current[new], np.arange(len(timeline.series)))
    now[Symptom.SLOWER] = np.fmin(now[Symptom.SLOWER], recent)
    worse[new] = comparability.looks_worse(history, now, then)
    lacking[new] |= comparability.shares_nothing(history, now, then)
    return worse, lacking | (count(history.values[history.current].T) == 0)


def accept_new_ways(session: Session, team_id: int, wanted: HostSelection) -> int:
    """Makes the way in which hosts now measure their standard, and returns how many they are."""
    doubted = FleetHost.checked.in_(
        [HostHealth.UNCOMPARED, HostHealth.UNMEASURED]
    ) & FleetHost.pool.is_not(None)
    now = datetime.now(UTC)
    tracks = sa.select(
        FleetHost.id, FleetHost.pool, sa.literal(now), sa.literal(now), sa.literal(b"")
    )
    add = insert(Baseline).from_select(
        ["fleet_host_id", "pool", "since", "accepted_at", "levels"],
        tracks.where(*_watched(team_id), *hosts.selected(team_id, wanted), doubted),
    )
    accept = add.on_conflict_do_update(index_elements=_KEY, set_={"accepted_at": now})
    mark_pending(session, team_id)
    return len(session.scalars(accept.returning(Baseline.fleet_host_id)).all())


def undo_last_acceptance(session: Session, team_id: int) -> int:
    theirs = Baseline.fleet_host_id.in_(sa.select(FleetHost.id).filter_by(team_id=team_id))
    last = session.scalar(sa.select(sa.func.max(Baseline.accepted_at)).where(theirs))
    undo = sa.update(Baseline).where(theirs, Baseline.accepted_at == last).values(accepted_at=None)
    undone = session.scalars(undo.returning(Baseline.fleet_host_id)).all() if last else []
    hosts.await_analysis(session, team_id, FleetHost.id.in_(undone))
    return len(undone)


def _watched(team_id: int) -> tuple[sa.ColumnElement[bool], ...]:
    return FleetHost.team_id == team_id, FleetHost.state == HostState.ACTIVE


def _load(
    session: Session, team_id: int, ledger: Ledger, tracks: dict[Track, int], levels: Levels
) -> None:
    query = sa.select(Baseline.fleet_host_id, Baseline.pool, Baseline.levels).join(FleetHost)
    found = session.execute(
        query.where(*_watched(team_id)).execution_options(yield_per=_TRACKS_AT_ONCE)
    )
    for stored in found.partitions():
        some = [row for row in stored if Track(row.fleet_host_id, row.pool) in tracks]
        rows = np.array([tracks[Track(row.fleet_host_id, row.pool)] for row in some], dtype=int)
        owners, columns, records = ledger.read([row.levels for row in some], LEVEL)
        for symptom in Symptom:
            levels[symptom][rows[owners], columns] = records[symptom.value]


def _complete(
    session: Session,
    timeline: Timeline,
    ledger: Ledger,
    latest: Ints,
    levels: Levels,
    since: dict[Track, datetime],
) -> None:
    """Fills the gaps in `levels` from the history, and stores what can no longer change."""
    history = timeline.history
    gaps = np.isnan(levels[Symptom.SLOWER])
    wanted = np.flatnonzero(
        (gaps & ~np.isnan(history.values[latest])).any(axis=1) | gaps.all(axis=1)
    )
    formed, rows = form(history, latest[wanted]), []
    for symptom in Symptom:
        known = levels[symptom][wanted]
        levels[symptom][wanted] = np.where(gaps[wanted], formed.levels[symptom], known)
    for place, firm in zip(wanted.tolist(), formed.firm & gaps[wanted], strict=True):
        row = int(latest[place])
        track, first = timeline.track(row), int(history.tracks.start[row])
        if row + 1 - first < _RUNS_TO_ESTABLISH or (track in since and not firm.any()):
            continue
        records = np.empty(firm.sum(), dtype=LEVEL)
        records["series"] = ledger.numbers[firm]
        for symptom in Symptom:
            records[symptom.value] = levels[symptom][place, firm]
        began = since.setdefault(track, timeline.moment(first))
        rows.append(
            {
                "fleet_host_id": track.host,
                "pool": track.pool,
                "since": began,
                "levels": records.tobytes(),
            }
        )
    if rows:
        add = insert(Baseline)
        longer = {"levels": Baseline.levels.op("||")(add.excluded.levels)}
        upsert = add.on_conflict_do_update(index_elements=_KEY, set_=longer)
        session.connection().execute(upsert, rows)
