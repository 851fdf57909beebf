"""From a run's document to the facts and statistics that are stored beside it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from operator import attrgetter

from trustbench.catalog import Series
from trustbench.platforms import ClassifiedTpm, Platform, classify_cpu, classify_tpm
from trustbench.runs.facts import Omission, RunFacts, Totals
from trustbench.runs.payload import Measurement, Payload, parse
from trustbench.runs.statistics import Samples, Statistics, describe, paired_multiple
from trustbench.runs.strict_json import read_object
from trustbench.runs.vocabulary import Source
from trustbench.web.schema import Schema

_TOTALS = set(Totals.model_fields)
_counts = attrgetter(*_TOTALS)
_NOTHING_COUNTED = _counts(Totals())
_INTERLEAVED_WITH_BASELINE = {"tls.nested", "tls.remote.nested"}
# Most runs come from hardware that has been seen before.
_classify_tpm, _classify_cpu = (
    lru_cache(maxsize=512)(classify_tpm),
    lru_cache(maxsize=512)(classify_cpu),
)


class ImportedMeasurement(Schema):
    metric: str
    params: dict[str, int | str]
    statistics: Statistics
    samples_ns: list[int] | None


class ImportedDocument(Schema):
    """What an imported run has in place of a signed payload."""

    facts: RunFacts
    measurements: list[ImportedMeasurement]


@dataclass(frozen=True)
class Reading:
    facts: RunFacts
    statistics: dict[Series, Statistics]

    @cached_property
    def tpm(self) -> ClassifiedTpm | None:
        facts = self.facts.tpm_facts()
        return _classify_tpm(facts) if facts else None

    @cached_property
    def cpu(self) -> Platform | None:
        facts = self.facts.cpu_facts()
        return _classify_cpu(facts) if facts else None

    @property
    def platforms(self) -> list[Platform]:
        return [each for each in (self.tpm.platform if self.tpm else None, self.cpu) if each]


def read_document(source: Source, document: bytes) -> Reading:
    if source is Source.AGENT:
        return summarise(parse(read_object(document, "payload")))
    imported = ImportedDocument.model_validate_json(document)
    statistics = {Series.of(m.metric, m.params): m.statistics for m in imported.measurements}
    return Reading(imported.facts, statistics)


def read_samples(source: Source, document: bytes) -> dict[Series, list[int]]:
    members = read_object(document, "payload")["measurements"]
    return {
        Series.of(member["metric"], member.get("params")): member["samples_ns"]
        for member in members
        if (member["status"] == "ok" if source is Source.AGENT else member["samples_ns"])
    }


def summarise(payload: Payload) -> Reading:
    measured = payload.measured
    statistics = describe([Samples(each.samples_ns or (), each.elapsed_ns) for each in measured])
    described = list(zip(measured, statistics, strict=True))
    facts = RunFacts(
        profile=payload.profile,
        label=payload.label or None,
        started_at=payload.started_at,
        finished_at=payload.finished_at,
        interrupted=payload.interrupted,
        agent=payload.agent,
        host=payload.host,
        tpm=payload.tpm,
        warnings=payload.warnings or [],
        totals={
            each.series.key: Totals.model_validate(each.model_dump(include=_TOTALS))
            for each in measured
            if _counts(each) != _NOTHING_COUNTED
        },
        omitted={
            each.series.key: Omission(
                status=each.status, reason=each.reason, failures=each.failures
            )
            for each in payload.measurements
            if not each.ok
        },
        custom={each.series.key: figures for each, figures in described if each.custom},
        paired_multiples=_paired_multiples(measured),
    )
    return Reading(facts, {each.series: figures for each, figures in described if not each.custom})


def _paired_multiples(measured: Sequence[Measurement]) -> dict[str, float]:
    samples = {each.series.key: each.samples_ns or () for each in measured}
    return {
        series.key: paired_multiple(samples[series.key], samples[baseline.key])
        for series in (each.series for each in measured)
        if series.name in _INTERLEAVED_WITH_BASELINE
        and (baseline := series.baseline)
        and len(samples.get(baseline.key, ())) == len(samples[series.key])
    }
