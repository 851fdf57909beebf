"""Gives a finding's numbers their names and units."""

import math
from collections import Counter

import numpy as np

from trustbench.fleets.detection.findings import Finding
from trustbench.fleets.history.timeline import FACTS, Timeline, Track
from trustbench.fleets.models import IncidentHost
from trustbench.fleets.schemas import FactChange, SeriesEffect
from trustbench.fleets.wording import milliseconds, percent, series_fields


def causes(timeline: Timeline, finding: Finding) -> list[FactChange]:
    history, named = timeline.history, []
    for column, value in sorted(finding.causes):
        moved = finding.rows[history.changed[finding.rows, column]]
        [(commonest, _)] = Counter(history.facts[moved - 1, column].tolist()).most_common(1)
        before, after, fact = timeline.versions[commonest], timeline.versions[value], FACTS[column]
        named.append(FactChange(fact=fact, label=fact.label, before=before, after=after))
    return named


def effects(timeline: Timeline, finding: Finding) -> list[SeriesEffect]:
    return [
        SeriesEffect(
            **series_fields(timeline.series[effect.column]),
            percent=percent(effect.step),
            low=_percent_if_known(effect.step - effect.margin),
            high=_percent_if_known(effect.step + effect.margin),
            before_ms=milliseconds(effect.before),
            after_ms=milliseconds(effect.after),
            hosts=effect.hosts,
            unchanged_percent=_percent_if_known(effect.drift),
        )
        for effect in finding.effects
    ]


def members(timeline: Timeline, finding: Finding) -> dict[Track, IncidentHost]:
    """Each host with the first of the finding's series in which it slowed as the others did."""
    columns = np.array([effect.column for effect in finding.effects])
    before, after = timeline.history.levels_around(finding.rows, columns)
    slowed = after - before > np.array([effect.step / 2 for effect in finding.effects])
    choices = np.argmax(slowed.astype(int) + ~np.isnan(after - before), axis=1)
    fact = FACTS[min(finding.causes).fact] if finding.causes else None

    found: dict[Track, IncidentHost] = {}
    for at, (row, choice) in enumerate(zip(finding.rows.tolist(), choices, strict=True)):
        effect, track = finding.effects[choice], timeline.track(row)
        member = IncidentHost(
            fleet_host_id=track.host,
            pool=track.pool,
            started_at=timeline.moment(row),
            run_ids=[],
            previous=timeline.setup(row - 1).facts.get(fact) if fact else None,
            series=timeline.series[effect.column].key,
            before_ms=milliseconds(np.nan_to_num(before[at, choice], nan=effect.before)),
            after_ms=milliseconds(np.nan_to_num(after[at, choice], nan=effect.after)),
            recovered=False,
        )
        found.setdefault(track, member).run_ids.append(int(timeline.run_ids[row]))
    return found


def _percent_if_known(step: float) -> float | None:
    return None if math.isnan(step) else percent(step)
