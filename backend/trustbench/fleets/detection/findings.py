"""What detection finds. Steps and levels are logarithms, as in the history."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from trustbench.fleets.detection.robust import Floats, Ints, Mask, clipped_mean, count, mean, median
from trustbench.fleets.vocabulary import Symptom
from trustbench.method.ties import POLLING_GAP_MS, within_polling_gap

_Z = NormalDist().inv_cdf(0.975)
_MIN_HOSTS_FOR_INTERVAL = 3


class Change(NamedTuple):
    """A fact's new value, whatever it was before."""

    fact: int
    value: int


@dataclass(frozen=True)
class Shifts:
    """An entry for each series that shifted, at the first slow run."""

    rows: Ints
    columns: Ints
    before: Floats
    after: Floats

    def only(self, chosen: Ints | Mask) -> "Shifts":
        return Shifts(**{name: each[chosen] for name, each in vars(self).items()})

    @staticmethod
    def joined(parts: list["Shifts"]) -> "Shifts":
        names = vars(parts[0])
        return Shifts(**{n: np.concatenate([vars(each)[n] for each in parts]) for n in names})


class Effect(NamedTuple):
    column: int
    step: float
    margin: float
    """Half the width of a 95% interval, or NaN."""
    before: float
    after: float
    drift: float
    """NaN where most hosts had no unchanged peers."""
    hosts: int


@dataclass(frozen=True)
class Finding:
    causes: list[Change]
    """Several cannot be told apart. None: no recorded change explains it."""
    rows: Ints
    """The first slow run of each host."""
    effects: list[Effect]
    """The most certainly large first."""
    symptom: Symptom = Symptom.SLOWER
    lapses: Shifts | None = None
    """Where it comes from baselines and not from steps: what lapsed, at the finding's rows."""

    @staticmethod
    def of(causes: list[Change], rows: Ints, effects: list[Effect]) -> "Finding":
        widest = {each.column: each for each in sorted(effects, key=lambda each: each.hosts)}
        most = max(each.hosts for each in effects)

        def prominence(effect: Effect) -> tuple[bool, float]:
            return 2 * effect.hosts > most, effect.step - float(np.nan_to_num(effect.margin))

        ordered = sorted(widest.values(), key=prominence, reverse=True)
        return Finding(causes, np.unique(rows), ordered)


def merged(findings: list[Finding]) -> list[Finding]:
    """One finding for each cause, though it may act differently on each platform."""
    by_cause: dict[Change, Finding] = {}
    for finding in findings:
        first = by_cause.setdefault(finding.causes[0], finding)
        if first is not finding:
            causes = [cause for cause in first.causes if cause in finding.causes]
            rows = np.concatenate([first.rows, finding.rows])
            by_cause[causes[0]] = Finding.of(causes, rows, first.effects + finding.effects)
    return list(by_cause.values())


def effect_of(
    column: int, before: Floats, after: Floats, drift: Floats, drift_variance: float = 0
) -> Effect:
    """From one value of each kind for each host."""
    steps = after - before - np.nan_to_num(drift)
    n = int(count(steps))
    step, variance = clipped_mean(steps)
    margin = np.nan
    if n >= _MIN_HOSTS_FOR_INTERVAL:
        margin = _student(n - 1) * np.sqrt(variance + drift_variance)
    controlled = 2 * count(drift[~np.isnan(steps)]) >= n
    return Effect(
        column=column,
        step=float(step),
        margin=float(margin),
        before=float(median(before)),
        after=float(median(after)),
        drift=float(mean(drift)) if controlled else np.nan,
        hosts=n,
    )


def with_rounding(effect: Effect) -> Effect:
    """Widens the interval of a TPM's step that is within one poll of its driver.

    Rounding to whole polls moves all hosts of a platform alike, so it does not average out.
    """
    before_ms, after_ms = np.exp([effect.before, effect.before + effect.step]).tolist()
    if not within_polling_gap(before_ms, after_ms):
        return effect
    variance = POLLING_GAP_MS**2 / 12 * (before_ms**-2 + after_ms**-2)
    return effect._replace(margin=float(np.hypot(effect.margin, _Z * variance**0.5)))


def _student(freedom: int) -> float:
    """The 97.5th percentile of t by the Cornish-Fisher series: within 1% from two degrees on."""
    terms = (_Z, 2.372, 2.823, 2.556, 1.590)
    return sum(term / freedom**power for power, term in enumerate(terms))
