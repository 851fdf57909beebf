"""Gives a finding's numbers their names and units."""

import math
from collections import Counter

from trustbench.fleets.detection.findings import Effect, Finding
from trustbench.fleets.detection.robust import median
from trustbench.fleets.history.timeline import FACTS, Timeline
from trustbench.fleets.incidents.cases import Look
from trustbench.fleets.models import IncidentHost
from trustbench.fleets.schemas import FactChange, SeriesEffect
from trustbench.fleets.vocabulary import Symptom
from trustbench.fleets.wording import milliseconds, percent, series_fields


def causes(timeline: Timeline, finding: Finding) -> list[FactChange]:
    history, named = timeline.history, []
    for column, value in sorted(finding.causes):
        moved = finding.rows[history.changed[finding.rows, column]]
        [(commonest, _)] = Counter(history.facts[moved - 1, column].tolist()).most_common(1)
        before, after, fact = timeline.versions[commonest], timeline.versions[value], FACTS[column]
        named.append(FactChange(fact=fact, label=fact.label, before=before, after=after))
    return named


def effects(look: Look, finding: Finding) -> list[SeriesEffect]:
    return [_effect(look, finding, effect) for effect in finding.effects]


def show(
    look: Look, member: IncidentHost, symptom: Symptom, column: int, before: float, after: float
) -> None:
    """Sets the series and the figures with which the incident's page lists a host."""
    member.series = look.timeline.series[column].key
    if symptom is Symptom.FAILING:
        member.failed_percent = round(100 * after, 1)
        before = after = look.baselines.usual[look.timeline.places[member.fleet_host_id], column]
    member.before_ms, member.after_ms = _time(before), _time(after)


def _effect(look: Look, finding: Finding, effect: Effect) -> SeriesEffect:
    failed_percent = None
    if finding.symptom is Symptom.FAILING:
        failed_percent = round(100 * effect.after, 1)
        places = [look.timeline.places[host] for host in look.timeline.history.host[finding.rows]]
        usual = float(median(look.baselines.usual[places, effect.column]))
        effect = effect._replace(step=0, margin=math.nan, before=usual, after=usual)
    return SeriesEffect(
        **series_fields(look.timeline.series[effect.column]),
        percent=percent(effect.step),
        low=_percent_if_known(effect.step - effect.margin),
        high=_percent_if_known(effect.step + effect.margin),
        before_ms=_time(effect.before),
        after_ms=_time(effect.after),
        failed_percent=failed_percent,
        hosts=effect.hosts,
        unchanged_percent=_percent_if_known(effect.drift),
    )


def _time(level: float) -> float:
    """Zero for a series that never worked."""
    return 0 if math.isnan(level) else milliseconds(level)


def _percent_if_known(step: float) -> float | None:
    return None if math.isnan(step) else percent(step)
