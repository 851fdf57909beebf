"""One device, one vote."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple

from trustbench.method.vocabulary import Provenance, Setting, Tier

RECENT_RUNS = 5
TRUSTED_TIERS = (Tier.REFERENCE, Tier.VERIFIED)
_PROOF = (Tier.REFERENCE, Tier.SIGNED, Tier.BOUND, Tier.VERIFIED)


class Figures(NamedTuple):
    """What one run measured of its TPM, or of its processor."""

    pool: str
    platform_id: str
    firmware: str
    finished_at: datetime
    run_id: str
    provenance: Provenance
    latencies: Mapping[str, float]
    """Milliseconds by series."""
    throughputs: Mapping[str, float]
    """Operations a second, for the same series."""
    cap: str | None = None

    @property
    def recency(self) -> tuple[datetime, str]:
        """Sorts by the run's own time, then its public id: never by when it arrived."""
        return self.finished_at, self.run_id


class Vote(NamedTuple):
    """One device's figures in one setting."""

    setting: Setting
    latest: bool
    """False once the device has measured this series, in this pool, on other firmware."""
    provenance: Provenance
    value: float
    """Milliseconds, or points for the score."""
    throughput: float | None
    runs: int
    typical_run_id: str
    """The counted run nearest to the vote, whose samples stand for the device's."""
    cap: str | None = None
    """The allowance that it shares with other devices: that of the newest counted run."""


def cast(runs: Iterable[Figures]) -> list[Vote]:
    """The votes of the one device that made these runs, the most recently measured first."""
    newest_first = sorted(runs, key=lambda run: run.recency, reverse=True)
    ages: dict[str, list[int]] = defaultdict(list)
    for age, run in enumerate(newest_first):
        for series in run.latencies:
            ages[series].append(age)
    # Which runs count is decided once for all the series that are in the same runs.
    together: dict[tuple[int, ...], list[str]] = defaultdict(list)
    for series, own in ages.items():
        together[tuple(own)].append(series)

    by_age: dict[int, list[Vote]] = defaultdict(list)
    for shared, keys in together.items():
        alike: dict[tuple[str, str, str], list[int]] = defaultdict(list)
        for age in shared:
            run = newest_first[age]
            alike[run.pool, run.platform_id, run.firmware].append(age)
        pools_seen = set()
        for (pool, *_), own in alike.items():
            group = [newest_first[age] for age in own]
            by_age[own[0]] += _votes(group, keys, latest=pool not in pools_seen)
            pools_seen.add(pool)
    return [vote for age in sorted(by_age) for vote in by_age[age]]


def _votes(newest_first: Sequence[Figures], keys: Sequence[str], *, latest: bool) -> Iterator[Vote]:
    lead = max(newest_first, key=_proof)
    counted = [run for run in newest_first if run.provenance == lead.provenance][:RECENT_RUNS]
    runs = len(counted)
    below, above = (runs - 1) // 2, runs // 2
    all_latencies = zip(*(map(run.latencies.__getitem__, keys) for run in counted), strict=True)
    all_rates = zip(*(map(run.throughputs.__getitem__, keys) for run in counted), strict=True)
    for series, latencies, rates in zip(keys, all_latencies, map(sorted, all_rates), strict=True):
        order = sorted(range(runs), key=latencies.__getitem__)
        setting = Setting(series, lead.pool, lead.platform_id, lead.firmware)
        value = (latencies[order[below]] + latencies[order[above]]) / 2
        throughput = (rates[below] + rates[above]) / 2
        typical = counted[order[below]].run_id
        yield Vote(setting, latest, lead.provenance, value, throughput, runs, typical, lead.cap)


def _proof(run: Figures) -> tuple[bool, int]:
    return run.provenance.trusted, _PROOF.index(run.provenance.tier)
