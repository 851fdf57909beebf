"""An incident with its hosts, as the worker holds it."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Series
from trustbench.fleets.detection.findings import Change
from trustbench.fleets.detection.history import groups
from trustbench.fleets.detection.recovery import recovered
from trustbench.fleets.detection.robust import Floats, Ints, median
from trustbench.fleets.history.timeline import FACTS, Timeline, Track, is_watched, numbered
from trustbench.fleets.incidents import records
from trustbench.fleets.incidents.baselines import Baselines
from trustbench.fleets.incidents.ledger import STEP, Ledger
from trustbench.fleets.models import Incident, IncidentHost


@dataclass(frozen=True)
class Look:
    """All that one analysis knows of a fleet."""

    session: Session
    team_id: int
    timeline: Timeline
    ledger: Ledger
    baselines: Baselines

    @cached_property
    def rows_by_run(self) -> Ints:
        return np.argsort(self.timeline.run_ids)

    def rows_of(self, run_ids: list[int]) -> Ints:
        """Of those that the history still has."""
        known = self.timeline.run_ids
        places = np.searchsorted(known, run_ids, sorter=self.rows_by_run)
        rows = self.rows_by_run[places[places < len(known)]]
        return rows[np.isin(known[rows], run_ids)]


class Steps(NamedTuple):
    """A row for each of some members, and a column for each of `columns`."""

    columns: Ints
    before: Floats
    after: Floats


@dataclass(eq=False)
class Case:
    look: Look
    incident: Incident
    members: dict[Track, IncidentHost] = field(default_factory=dict)
    is_new: bool = False

    @staticmethod
    def load(look: Look, incident: Incident) -> "Case":
        found = look.session.scalars(sa.select(IncidentHost).filter_by(incident_id=incident.id))
        case = Case(look, incident, {Track(each.fleet_host_id, each.pool): each for each in found})
        case._fill_in_steps()
        return case

    @property
    def causes(self) -> list[Change]:
        return [
            Change(FACTS.index(cause.fact), self.look.timeline.number_of(cause.after))
            for cause in records.causes_of(self.incident)
        ]

    @property
    def columns(self) -> Ints:
        """Those of its series that are still measured, the headline's first."""
        known, keys = self.look.timeline.columns, self.series
        return np.array([known[key] for key in keys if key in known], dtype=int)

    @property
    def series(self) -> list[str]:
        return [effect["series"] for effect in self.incident.effects]

    @property
    def unrecovered(self) -> list[Track]:
        return [track for track, member in self.members.items() if not member.recovered]

    @property
    def onsets(self) -> Ints:
        return self.look.rows_of([run for each in self.members.values() for run in each.run_ids])

    def add(self, track: Track, row: int) -> IncidentHost:
        """`row` is the host's first bad run. The caller gives it its steps and figures."""
        timeline = self.look.timeline
        earlier = row - 1 if timeline.history.continues[row] else row
        member = self.members[track] = IncidentHost(
            incident_id=self.incident.id,
            fleet_host_id=track.host,
            pool=track.pool,
            started_at=timeline.moment(row),
            run_ids=[],
            platform_id=timeline.setup(earlier).platform,
            recovered=False,
        )
        self.look.session.add(member)
        return member

    def steps(self, tracks: list[Track]) -> Steps:
        packed = [self.members[track].steps or b"" for track in tracks]
        owners, columns, found = self.look.ledger.read(packed, STEP)
        own = self.columns
        place = np.full(len(self.look.timeline.series), -1)
        place[own] = np.arange(len(own))
        listed = place[columns] >= 0
        before, after = np.full((2, len(tracks), len(own)), np.nan, dtype=np.float32)
        cells = owners[listed], place[columns[listed]]
        before[cells], after[cells] = found["before"][listed], found["after"][listed]
        return Steps(own, before, after)

    def note_steps(
        self, member: IncidentHost, columns: Ints, before: Floats, after: Floats
    ) -> None:
        """Replaces what was known of these series, and keeps the rest."""
        known = ~np.isnan(after - before)
        new = np.empty(known.sum(), dtype=STEP)
        new["series"] = self.look.ledger.numbers[columns[known]]
        new["before"], new["after"] = before[known], after[known]
        both = np.concatenate([new, np.frombuffer(member.steps or b"", dtype=STEP)])
        member.steps = both[np.unique(both["series"], return_index=True)[1]].tobytes()

    def mark_recovered(self) -> None:
        """A host stays recovered until it is found worse again, so one spike undoes nothing."""
        timeline, incident = self.look.timeline, self.incident
        if not any(is_watched(Series.from_key(key)) for key in self.series):
            for member in self.members.values():
                member.recovered = True
        tracks = [track for track in self.members if track.host in timeline.places]
        if not tracks or not len(self.columns):
            return
        steps = self.steps(tracks)
        places = np.array([timeline.places[track.host] for track in tracks])
        rows = timeline.history.current[places]
        back = recovered(
            timeline.history,
            incident.symptom,
            rows=rows,
            columns=steps.columns,
            before=steps.before,
            after=steps.after,
            usual=self.look.baselines.usual[np.ix_(places, steps.columns)],
            versions=timeline.history.facts[np.ix_(rows, [cause.fact for cause in self.causes])],
            step=float(np.log1p(records.effects_of(incident)[0].percent / 100)),
        )
        for track, is_back in zip(tracks, back.tolist(), strict=True):
            self.members[track].recovered |= is_back

    def raise_baselines(self) -> None:
        """Holds the hosts that have not recovered to the levels that this incident reports."""
        tracks = self.unrecovered
        steps = self.steps(tracks)
        self.look.baselines.raise_to(self.incident.symptom, tracks, steps.columns, steps.after)

    def measure_extent(self) -> None:
        tracks, extent = list(self.members), {}
        steps, series = self.steps(tracks), self.look.timeline.series
        platforms = [self.members[track].platform_id for track in tracks]
        for alike in groups(numbered(platforms)):
            usual = median((steps.after - steps.before)[alike]).tolist()
            found = zip(steps.columns.tolist(), usual, strict=True)
            if platform := platforms[alike[0]]:
                extent[platform] = {series[c].key: round(step, 4) for c, step in found if step > 0}
        self.incident.extent = extent

    def count_hosts(self) -> None:
        incident, hosts = self.incident, {track.host for track in self.members}
        incident.hosts = len(hosts)
        incident.recovered_hosts = len(hosts - {track.host for track in self.unrecovered})
        if self.members:
            incident.started_at = min(member.started_at for member in self.members.values())
        if self.look.session.is_modified(incident):
            incident.updated_at = datetime.now(UTC)

    def _fill_in_steps(self) -> None:
        """A member that an earlier release recorded has the levels of one series only."""
        timeline, columns = self.look.timeline, self.columns
        for track, member in self.members.items():
            if member.steps is not None or track.host not in timeline.places:
                continue
            row = int(timeline.history.current[timeline.places[track.host]])
            member.platform_id, member.steps = timeline.setup(row).platform, b""
            if len(onsets := self.look.rows_of(member.run_ids[-1:])):
                before, after = timeline.history.levels_around(onsets, columns)
                self.note_steps(member, columns, before[0], after[0])
            if member.series in timeline.columns:
                own = np.array([timeline.columns[member.series]])
                self.note_steps(member, own, np.log([member.before_ms]), np.log([member.after_ms]))
