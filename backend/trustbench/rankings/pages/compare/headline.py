"""A comparison in words, worked out from its table and from nothing else."""

from collections import Counter
from collections.abc import Sequence
from math import exp, log
from statistics import fmean
from typing import NamedTuple

from trustbench.catalog import metrics
from trustbench.method.scale import amount
from trustbench.method.wording import counted, listed, multiple, series_name
from trustbench.rankings.schemas import (
    ComparedSeries,
    ComparedSubject,
    ComparedValue,
    FigureCitation,
    Ratio,
)

_MOST_NAMED = 3
# Two subjects are said to tie if this share of their operations do, and none differs this much.
_MOSTLY, _WIDE = 2 / 3, 2


class _Pair(NamedTuple):
    series: ComparedSeries
    own: ComparedValue
    base: ComparedValue
    ratio: Ratio
    firm: bool
    """No stranger can change it: each side is trusted, cited, or a run that the reader named."""


class _Contrast(NamedTuple):
    """One subject against the baseline, on what they have in common."""

    subject: ComparedSubject
    pairs: list[_Pair]

    @property
    def speedup(self) -> float:
        return exp(fmean(log(pair.ratio.speedup) for pair in self.pairs))

    @property
    def weight(self) -> tuple[bool, bool, float]:
        """A firm comparison leads before an unproven one, and a like one before a rough one."""
        first = self.pairs[0]
        return first.firm, first.own.like, abs(log(self.speedup))


def conclude(
    subjects: Sequence[ComparedSubject], series: Sequence[ComparedSeries], base: int
) -> str:
    """Gives each subject its `finding`, and returns the headline."""
    baseline = subjects[base]
    contrasts = [
        _Contrast(subject, _pairs(subjects, series, index, base))
        for index, subject in enumerate(subjects)
        if index != base
    ]
    if not contrasts:
        return f"Add something to compare with {baseline.name}."
    for each in contrasts:
        each.subject.finding = _finding(each, baseline) if each.pairs else _apart([each], baseline)
    apart = [each for each in contrasts if not each.pairs]
    widest = max((c for c in contrasts if c.pairs), key=lambda c: c.weight, default=None)
    sentences = [widest and widest.subject.finding, apart and _apart(apart, baseline)]
    return " ".join(sentence for sentence in sentences if isinstance(sentence, str))


def _pairs(
    subjects: Sequence[ComparedSubject], series: Sequence[ComparedSeries], index: int, base: int
) -> list[_Pair]:
    """The best founded of the ratios. The score would count its operations twice."""

    def is_firm(at: int, value: ComparedValue) -> bool:
        return subjects[at].kind == "run" or not _is_unproven(value)

    pairs = [
        _Pair(each, own, other, own.ratio, is_firm(index, own) and is_firm(base, other))
        for each in series
        if (own := each.values[index]) and (other := each.values[base]) and own.ratio
        if each.measure != "score"
    ]

    def footing(pair: _Pair) -> tuple[bool, bool, bool]:
        return pair.firm, pair.own.like, not metrics()[pair.series.metric].erratic

    best = max(map(footing, pairs), default=None)
    return [pair for pair in pairs if footing(pair) == best]


def _is_unproven(value: ComparedValue) -> bool:
    return value.view not in (None, "trusted")


def _apart(contrasts: Sequence[_Contrast], baseline: ComparedSubject) -> str:
    names = listed([each.subject.name for each in contrasts], _MOST_NAMED)
    return f"No operation has a figure for both {baseline.name} and {names}."


def _finding(contrast: _Contrast, baseline: ComparedSubject) -> str:
    name, pairs = contrast.subject.name, contrast.pairs
    widest = max(pairs, key=lambda pair: abs(log(pair.ratio.speedup)))
    series = widest.series
    operation = f"“{series_name(series.metric, series.title, series.params)}”"
    figures = " against ".join(amount(v.value, series.unit) for v in (widest.own, widest.base))
    speed = f"The speed of {name} is {multiple(contrast.speedup)} that of {baseline.name}"
    shared = counted(len(pairs), "shared operation")
    ties = sum(pair.own.tied for pair in pairs)

    if len(pairs) == 1:
        opening = f"{name} ties with {baseline.name}" if ties else speed
        sentences = [f"{opening} at {operation}: {figures}."]
    elif ties >= _MOSTLY * len(pairs) and 1 / _WIDE < widest.ratio.speedup < _WIDE:
        most = "all" if ties == len(pairs) else f"{ties} of"
        sentences = [
            f"{name} and {baseline.name} tie: they cannot be told apart on {most} {shared}.",
            f"{operation} differs most, at {figures}.",
        ]
    else:
        sentences = [
            f"{speed}, as a geometric mean of {shared}.",
            f"{operation} differs most, at {figures}.",
            _against_the_mean(contrast),
        ]
    return " ".join(filter(None, [*sentences, *_certainty(pairs, widest)]))


def _against_the_mean(contrast: _Contrast) -> str:
    faster = contrast.speedup > 1
    other = sum((p.ratio.speedup > 1) != faster and not p.own.tied for p in contrast.pairs)
    return f"It is {'slower' if faster else 'faster'} at {other} of them." if other else ""


def _certainty(pairs: Sequence[_Pair], widest: _Pair) -> list[str]:
    ends = (widest.own, widest.base)
    caveats = _caveats([value.citation for value in ends if value.citation])
    unproven = ["Some of the devices are unproven."] * any(map(_is_unproven, ends))
    if not widest.own.like:
        ways = " against ".join(v.pool.label if v.pool else "a cited figure" for v in ends)
        how = "one source against another" if all(value.citation for value in ends) else ways
        return [f"That is only a rough guide, as it sets {how}.", *caveats, *unproven]
    return caveats or [_tests(pairs), *unproven]


def _caveats(cited: Sequence[FigureCitation]) -> list[str]:
    """The first sentence of each. The table's notes have the rest."""
    firsts = list(dict.fromkeys(each.caveat.split(". ")[0].rstrip(".") for each in cited))
    if len(firsts) > 1 and not any(each.historical for each in cited):
        firsts = [f"{firsts[0]}; against {firsts[1].partition(': ')[2]}"]
    disputed = ["The source's figures are disputed"] * any(each.disputed for each in cited)
    return [f"{sentence}." for sentence in (*firsts, *disputed)]


def _tests(pairs: Sequence[_Pair]) -> str:
    outcomes = Counter(pair.ratio.significance for pair in pairs)
    if outcomes["unknown"] == len(pairs):
        return "There are too few devices for a test of significance."
    words = {
        "significant": "significant",
        "insignificant": "within the noise",
        "unknown": "untested for want of devices",
    }
    if len(pairs) == 1:
        return f"The difference is {words[pairs[0].ratio.significance]}."
    parts = [
        f"{number} {'is' if number == 1 else 'are'} {words[outcome]}"
        for outcome, number in sorted(outcomes.items(), key=lambda item: list(words).index(item[0]))
    ]
    return f"Of the {len(pairs)} differences, {listed(parts)}."
