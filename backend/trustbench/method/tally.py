"""From devices' votes to platforms' standings."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trustbench.method.caps import thin
from trustbench.method.intervals import Estimate
from trustbench.method.sketch import in_order
from trustbench.method.vocabulary import LATEST, Provenance, Setting, Tier, View
from trustbench.method.votes import Vote

TYPICAL_DEVICES = 9


class Votes(NamedTuple):
    """Votes that differ only in their figures. Tallying arrays is far cheaper than handling an
    object for each vote."""

    setting: Setting
    latest: bool
    provenance: Provenance
    values: NDArray[np.float64]
    throughputs: NDArray[np.float64]
    """Not numbers, for the score."""
    runs: NDArray[np.uint8]
    typical_run_ids: NDArray[np.bytes_]
    """Like the other arrays, in the order of `values`."""
    cap: str | None = None
    """The allowance that these votes share. May be None where too few share it to matter."""
    sketched: int = 0
    """How many votes these stand for, where they are a sketch. `runs` is then one sum, and the run
    ids are those of evenly spaced values."""

    @property
    def size(self) -> int:
        return self.sketched or len(self.values)

    @staticmethod
    def of(vote: Vote) -> "Votes":
        return Votes(
            setting=vote.setting,
            latest=vote.latest,
            provenance=vote.provenance,
            values=np.array([vote.value]),
            throughputs=np.array([vote.throughput], float),
            runs=np.array([vote.runs]),
            typical_run_ids=np.array([vote.typical_run_id], bytes),
            cap=vote.cap,
        )

    def only(self, kept: NDArray[np.bool_]) -> "Votes":
        return self._replace(
            values=self.values[kept],
            throughputs=self.throughputs[kept],
            runs=self.runs[kept],
            typical_run_ids=self.typical_run_ids[kept],
        )


class Standing(NamedTuple):
    """The votes of one view in one setting."""

    setting: Setting
    view: View
    value: Estimate
    throughput: Estimate | None
    runs: int
    tiers: list[Tier]
    traits: Mapping[str, list[str]]
    """The values that its votes have, by the trait's name."""
    typical_run_ids: list[str]
    """One run from each of the middle few devices."""


def tally(
    batches: Iterable[Votes], *, platforms: bool = True, firmwares: bool | Container[str] = True
) -> Iterator[Standing]:
    """Every standing that these votes make: by platform and by firmware, in each view.

    `firmwares` may name the only versions that are wanted.
    """
    groups: dict[Setting, list[Votes]] = defaultdict(list)
    for votes in batches:
        if platforms and votes.latest:
            groups[votes.setting._replace(firmware=LATEST)].append(votes)
        version = votes.setting.firmware
        if version and (firmwares if isinstance(firmwares, bool) else version in firmwares):
            groups[votes.setting].append(votes)

    for setting, alike in groups.items():
        group = within_caps(alike)
        everyone = _standing(setting, "all", group)
        yield everyone
        trusted = [votes for votes in group if votes.provenance.trusted]
        if 0 < len(trusted) < len(group):
            yield _standing(setting, "trusted", trusted)
            yield _standing(
                setting, "community", [votes for votes in group if not votes.provenance.trusted]
            )
        else:
            yield everyone._replace(view="trusted" if trusted else "community")


def within_caps(batches: Iterable[Votes]) -> list[Votes]:
    """Those of one row's votes that count."""
    sharing: dict[str | None, list[Votes]] = defaultdict(list)
    for votes in batches:
        sharing[votes.cap].append(votes)
    counted: list[Votes] = []
    for cap, group in sharing.items():
        counted += group if cap is None else _thinned(group, cap)
    return counted


def _thinned(batches: Sequence[Votes], cap: str) -> list[Votes]:
    values = np.concatenate([votes.values for votes in batches])
    order = np.lexsort((np.concatenate([votes.typical_run_ids for votes in batches]), values))
    kept = np.zeros(len(order), bool)
    kept[order[thin(range(len(order)), cap)]] = True
    parts = np.split(kept, list(accumulate(len(votes.values) for votes in batches[:-1])))
    return [votes.only(own) for votes, own in zip(batches, parts, strict=True) if own.any()]


def _standing(setting: Setting, view: View, batches: Sequence[Votes]) -> Standing:
    sizes = [votes.size for votes in batches]
    ordered = in_order([votes.values for votes in batches], sizes)
    rates = in_order([votes.throughputs for votes in batches], sizes)
    is_sketched = any(votes.sketched for votes in batches)
    tiers, traits = _origins(frozenset([votes.provenance for votes in batches]))
    return Standing(
        setting=setting,
        view=view,
        value=Estimate.of_sorted(ordered),
        throughput=None if math.isnan(rates[0]) else Estimate.of_sorted(rates),
        runs=int(np.add.reduce(np.concatenate([votes.runs for votes in batches]))),
        tiers=tiers,
        traits=traits,
        typical_run_ids=(_runs_near_middle if is_sketched else _middle_runs)(batches, ordered),
    )


@lru_cache(maxsize=256)
def _origins(provenances: frozenset[Provenance]) -> tuple[list[Tier], Mapping[str, list[str]]]:
    """The tiers, and the values of each trait. Many standings share them."""
    traits: dict[str, list[str]] = defaultdict(list)
    for name, value in sorted({pair for each in provenances for pair in each.traits}):
        traits[name].append(value)
    return sorted({each.tier for each in provenances}), dict(traits)


def _middle_runs(batches: Sequence[Votes], ordered: Sequence[float]) -> list[str]:
    """The middle of the votes as sorted by value and then by run id."""
    skipped = max(0, len(ordered) - TYPICAL_DEVICES + 1) // 2
    least, most = ordered[skipped], ordered[-1 - skipped]
    values = np.concatenate([votes.values for votes in batches])
    [near] = ((least <= values) & (values <= most)).nonzero()
    run_ids = np.concatenate([votes.typical_run_ids for votes in batches])
    candidates = sorted(zip(values[near].tolist(), run_ids[near].tolist(), strict=True))
    start = skipped - bisect_left(ordered, least)
    return [run_id.decode() for _, run_id in candidates[start : start + len(ordered) - 2 * skipped]]


def _runs_near_middle(batches: Sequence[Votes], ordered: Sequence[float]) -> list[str]:
    """A sketch names few runs, so those nearest to the median stand in for the middle ones."""
    values = np.concatenate(
        [v.values[:: math.ceil(len(v.values) / len(v.typical_run_ids))] for v in batches]
    )
    nearest = np.abs(values - ordered[len(ordered) // 2]).argsort()[:TYPICAL_DEVICES]
    run_ids = np.concatenate([votes.typical_run_ids for votes in batches])
    return [run_id.decode() for run_id in run_ids[nearest]]
