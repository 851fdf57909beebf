"""Whether a run could be true. The bounds are wide: a slow machine is a finding, not a fraud."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta

from trustbench.catalog import Series, Subject, floors
from trustbench.method.figure import is_possible, latency_ms, ops_per_s, ranked_ms, shortest_ms
from trustbench.method.scale import amount
from trustbench.platforms import claimed_hardware
from trustbench.rankings.store.spans import Span
from trustbench.runs.payload import Payload
from trustbench.runs.reading import Reading
from trustbench.runs.schemas import Reason
from trustbench.runs.vocabulary import Transport

CLOCK_AHEAD = timedelta(days=1)
"""More than a clock set to the wrong time zone."""
DURATION_MARGIN = 1.25
DURATION_SLACK_S = 5
ELAPSED_MARGIN = 2
FASTER = 15
"""In the TPMScan data, one Intel PTT decrypts 11 times as fast as any other."""
SLOWER = 20
DIRECT_OVERHEAD_MS = 50
MANAGED_OVERHEAD_MS = 500
"""A resource manager swaps keys in and out around each command, whatever the command costs."""

_NS_PER_S = 10**9


def contradictions(payload: Payload, reading: Reading, now: datetime) -> Iterator[Reason]:
    """What no honest run says, whatever its hardware."""
    if payload.finished_at > now + CLOCK_AHEAD:
        yield Reason(
            code="future",
            reason=f"It finishes on {payload.finished_at:%Y-%m-%d}, more than a day ahead of "
            "this service's clock. Check the host's clock.",
        )

    tpm = reading.facts.tpm_facts()
    if tpm and tpm.transport == Transport.SOCKET and (vendor := claimed_hardware(tpm)):
        yield Reason(
            code="hardware-over-socket",
            reason=f"The TPM says that it is {vendor} hardware, but it was reached over a "
            "socket, as an emulator is.",
        )

    needed_s = _least_seconds(reading)
    total_s = sum(needed_s.values())
    lasted_s = (payload.finished_at - payload.started_at).total_seconds()
    if total_s > lasted_s * DURATION_MARGIN + DURATION_SLACK_S:
        yield Reason(
            code="duration",
            reason=f"Its samples need at least {total_s:,.0f} s, but it lasted {lasted_s:,.0f} s.",
        )

    for each in payload.measured:
        elapsed_s = (each.elapsed_ns or 0) / _NS_PER_S
        if 0 < elapsed_s * ELAPSED_MARGIN < needed_s[each.series.key]:
            yield Reason(
                code="elapsed",
                reason=f"The samples of {each.series.key} need at least "
                f"{needed_s[each.series.key]:.3g} s, but its elapsed time is {elapsed_s:.3g} s.",
            )
            break


def too_fast(reading: Reading, baseline: Mapping[str, Span]) -> Iterator[Reason]:
    """`baseline` has the trusted figures of the run's families, by series key."""
    if impossible := next(_below_floors(reading), None):
        yield impossible
        return
    beyond = [
        (span.fastest_ms / ms, series.key, ms, span)
        for series, ms, span in _comparable(reading, baseline)
        if ms * FASTER < span.fastest_ms
    ]
    if beyond:
        factor, key, ms, span = max(beyond)
        yield Reason(
            code="too-fast",
            reason=f"{key} takes {ms:.3g} ms, {factor:,.0f} times as fast as the fastest trusted "
            f"device of its family ({span.family}, {span.fastest_ms:.3g} ms).",
        )


def too_slow(reading: Reading, baseline: Mapping[str, Span]) -> Iterator[Reason]:
    """Judges only the TPM: a busy processor can be slower by any factor."""
    facts = reading.facts
    direct = facts.tpm and facts.tpm.transport is Transport.DEVICE and not facts.host.guest
    overhead_ms = DIRECT_OVERHEAD_MS if direct else MANAGED_OVERHEAD_MS
    beyond = [
        (ms / span.slowest_ms, series.key, ms, span)
        for series, ms, span in _comparable(reading, baseline)
        if series.subject is Subject.TPM and ms > span.slowest_ms * SLOWER + overhead_ms
    ]
    if beyond:
        factor, key, ms, span = max(beyond)
        yield Reason(
            code="too-slow",
            reason=f"{key} takes {ms:,.0f} ms, {factor:,.0f} times as long as on the slowest "
            f"trusted device of its family ({span.family}, {span.slowest_ms:,.1f} ms).",
        )


def _below_floors(reading: Reading) -> Iterator[Reason]:
    for series, statistics in reading.statistics.items():
        totals = reading.facts.totals.get(series.key)
        latency = latency_ms(series, statistics)
        rate = ops_per_s(series, statistics, totals.app_bytes if totals else None)
        if series.metric.floor and not is_possible(series, latency, rate):
            yield Reason(
                code="too-fast",
                reason=f"{series.key} takes {amount(shortest_ms(series, latency, rate), 'ms')}. "
                f"Nothing is faster than {amount(series.floor_ms, 'ms')}: "
                f"{floors()[series.metric.floor].reason}.",
            )


def _least_seconds(reading: Reading) -> dict[str, float]:
    """Workers overlap, so each needs only its share. Series never do, even where they alternate."""
    custom = ((Series.from_key(key), each) for key, each in reading.facts.custom.items())
    return {
        series.key: statistics.total_ms / series.callers / 1000
        for series, statistics in (*reading.statistics.items(), *custom)
    }


def _comparable(
    reading: Reading, baseline: Mapping[str, Span]
) -> Iterator[tuple[Series, float, Span]]:
    for series, statistics in reading.statistics.items():
        if span := baseline.get(series.key):
            yield series, ranked_ms(series, statistics), span
