"""From stored rows to what the run routes answer."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy.orm import Session

from trustbench.catalog import Series, Subject, Suite
from trustbench.method.figure import ops_per_s, ranked_ms
from trustbench.method.stalls import Stalls
from trustbench.platforms import advisories_for
from trustbench.runs import queries
from trustbench.runs.facts import RunFacts, Totals
from trustbench.runs.models import Run
from trustbench.runs.schemas import (
    AdvisoryOut,
    PlatformOut,
    Reason,
    RunDetail,
    RunListing,
    RunMeasurement,
    RunSamples,
    RunStalls,
    SeriesSamples,
    SeriesStallsOut,
    SkippedMeasurement,
)
from trustbench.runs.stalls import stalls_of
from trustbench.runs.statistics import NS_PER_MS
from trustbench.runs.summaries import SeriesSummary, of_statistics, short_decimals
from trustbench.runs.vocabulary import Tier

MIB = 2**20


def listing(run: Run) -> RunListing:
    tpm = PlatformOut.from_row(run.tpm_platform) if run.tpm_platform else None
    cpu = PlatformOut.from_row(run.cpu_platform) if run.cpu_platform else None
    platform = tpm or cpu
    assert platform, "an agent names its processor, and an import its TPM"
    return RunListing(
        id=run.public_id,
        source=run.source,
        tier=run.tpm_tier if tpm else run.cpu_tier,
        platform=platform,
        tpm_platform=tpm,
        cpu_platform=cpu,
        firmware=run.firmware,
        transport=run.transport,
        passthrough=run.passthrough,
        profile=run.profile,
        os=run.os,
        started_at=run.started_at,
        finished_at=run.finished_at,
        received_at=run.received_at,
    )


def detail(session: Session, run: Run, reasons: Iterable[Reason] = ()) -> RunDetail:
    summary = queries.summary_of(session, run)
    facts = RunFacts.model_validate(run.facts)
    tpm_facts = facts.tpm_facts()
    custom = of_statistics(facts.custom)
    measured = {Series.from_key(key): each for key, each in (summary.by_series() | custom).items()}
    return RunDetail(
        **dict(listing(run)),
        label=facts.label,
        status=run.status,
        reasons=list(reasons),
        tiers=_tiers(run, measured),
        interrupted=facts.interrupted,
        has_samples=facts.has_samples,
        citation=facts.citation,
        agent=facts.agent,
        host=facts.host,
        tpm=facts.tpm,
        advisories=[
            AdvisoryOut.model_validate(advisory, from_attributes=True)
            for advisory in (advisories_for(tpm_facts) if tpm_facts else ())
        ],
        warnings=facts.warnings,
        stalls=_stalls(stalls_of(session, run, summary, custom)),
        measurements=[_measurement(series, measured, facts) for series in _in_order(measured)],
        skipped=[
            SkippedMeasurement(**_names(series), **dict(facts.omitted[series.key]))
            for series in _in_order(map(Series.from_key, facts.omitted))
        ],
    )


def samples(run: Run, by_series: Mapping[Series, list[int]], metric: str | None) -> RunSamples:
    return RunSamples(
        id=run.public_id,
        measurements=[
            SeriesSamples(**_names(series), samples_ns=by_series[series])
            for series in _in_order(by_series)
            if metric in (None, series.name)
        ],
    )


def _stalls(stalls: Stalls | None) -> RunStalls | None:
    if stalls is None:
        return None
    series = [SeriesStallsOut(**vars(each) | _names(each.series)) for each in stalls.series]
    return RunStalls(count=stalls.count, longest_ms=stalls.longest_ms, series=series)


def _measurement(
    series: Series, measured: Mapping[Series, SeriesSummary], facts: RunFacts
) -> RunMeasurement:
    summary, totals = measured[series], facts.totals.get(series.key, Totals())
    size = totals.app_bytes or (series.bytes_per_operation or 0) * summary.n
    mib, is_tls = size / MIB, series.metric.suite is Suite.TLS
    multiple = facts.paired_multiples.get(series.key) or _baseline_multiple(series, measured)
    return RunMeasurement(
        **_names(series),
        custom=series.key in facts.custom,
        n=summary.n,
        median_ms=summary.median_ms,
        mean_ms=summary.mean_ms,
        p5_ms=summary.p5_ms,
        p95_ms=summary.p95_ms,
        p99_ms=summary.p99_ms,
        min_ms=summary.min_ms,
        max_ms=summary.max_ms,
        quantiles_ms=short_decimals(summary.quantiles_ms),
        failures=totals.failures,
        retries=totals.retries,
        ops_per_s=ops_per_s(series, summary, totals.app_bytes),
        mib_per_s=mib / summary.n * summary.throughput if size else None,
        cpu_ms_per_mib=totals.cpu_ns / NS_PER_MS / mib if size and totals.cpu_ns else None,
        wire_ratio=totals.wire_bytes / size if size and totals.wire_bytes else None,
        baseline_multiple=multiple,
        overhead_percent=None if multiple is None else (multiple - 1) * 100,
        throughput_lost_percent=(1 - 1 / multiple) * 100 if multiple and is_tls else None,
    )


def _baseline_multiple(series: Series, measured: Mapping[Series, SeriesSummary]) -> float | None:
    if series.baseline is None or series.baseline not in measured:
        return None
    return ranked_ms(series, measured[series]) / ranked_ms(series, measured[series.baseline])


def _tiers(run: Run, measured: Iterable[Series]) -> dict[Suite, Tier]:
    tiers: dict[Suite, Tier] = {}
    for series in _in_order(measured):
        tier = run.tpm_tier if series.subject is Subject.TPM else run.cpu_tier
        suite = series.metric.suite
        tiers[suite] = min(tier, tiers.get(suite, tier), key=list(Tier).index)
    return tiers


def _in_order(series: Iterable[Series]) -> list[Series]:
    return sorted(series, key=lambda each: each.position)


def _names(series: Series) -> dict[str, Any]:
    return {"series": series.key, "metric": series.name, "params": series.params}
