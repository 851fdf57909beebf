"""Figures, series and incidents as people read them."""

import math
from typing import Any

from trustbench.catalog import Series
from trustbench.fleets.schemas import FactChange, SeriesEffect
from trustbench.fleets.vocabulary import Symptom
from trustbench.method.wording import counted

FLAT_PERCENT = 2.5


def percent(step: float) -> float:
    return round(math.expm1(step) * 100, 1)


def milliseconds(level: float) -> float:
    """To five digits, one more than the agent records."""
    return float(f"{math.exp(level):.5g}")


def series_fields(series: Series) -> dict[str, Any]:
    """The fields with which a schema names a series. The title leaves out default parameters."""
    unusual = [
        f"{name} {value}"
        for name, value in series.params.items()
        if value != series.metric.params[name].default
    ]
    title = series.metric.title + (f" ({', '.join(unusual)})" if unusual else "")
    return {"series": series.key, "metric": series.name, "params": series.params, "title": title}


def headline(
    causes: list[FactChange], effects: list[SeriesEffect], hosts: int, symptom: Symptom
) -> str:
    """Such as `BIOS 1.14 to 1.16: ECDSA quote +31% (28 to 34), 412 hosts, unchanged hosts flat`."""
    cause = " or ".join(f"{each.label} {each.before} to {each.after}" for each in causes)
    if len(causes) > 1:
        cause += " (cannot be told apart)"
    parts = [_effect(effects[0], symptom)]
    if len(effects) > 1:
        parts[0] += f" and {counted(len(effects) - 1, 'more metric')}"
    parts.append(counted(hosts, "host"))
    if causes and symptom is Symptom.SLOWER:
        parts.append(_controls(effects[0].unchanged_percent))
    return f"{cause or 'No recorded change'}: {', '.join(parts)}"


def effect_in_full(effect: SeriesEffect, symptom: Symptom) -> str:
    times = f": {_ms(effect.before_ms)} to {_ms(effect.after_ms)}"
    return _effect(effect, symptom) + (times if symptom is Symptom.SLOWER else "")


def _effect(effect: SeriesEffect, symptom: Symptom) -> str:
    if symptom is Symptom.FAILING:
        return f"{effect.title} fails in {effect.failed_percent:.0f}% of attempts"
    if symptom is Symptom.STALLING:
        return f"{effect.title} stalls (p95 {_ms(effect.before_ms)} to {_ms(effect.after_ms)})"
    interval = "" if effect.low is None else f" ({effect.low:.0f} to {effect.high:.0f})"
    # Beside a rate's name, a bare plus would read as good news.
    time = " time" if Series.from_key(effect.series).metric.better == "higher" else ""
    return f"{effect.title}{time} {effect.percent:+.0f}%{interval}"


def _ms(time: float) -> str:
    return f"{time:,.0f} ms" if time >= 1000 else f"{time:.3g} ms"


def _controls(percent: float | None) -> str:
    if percent is None:
        return "too few unchanged hosts to compare"
    return f"unchanged hosts {'flat' if abs(percent) < FLAT_PERCENT else f'{percent:+.0f}%'}"
