"""How often the verdict is right. The figures do not depend on the machine.

python -m benchmarks.verdict_accuracy
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from trustbench.catalog import Series
from trustbench.method.intervals import MIN_DEVICES
from trustbench.method.peers import DIRECT, Kind, Machine, PeerVotes
from trustbench.method.verdict import Finding, can_be_judged, judge_run
from trustbench.platforms import classify_tpm
from trustbench.rankings.pages.run.relatives import generation_of
from trustbench.references.shipped import shipped_references
from trustbench.references.values import ImportedRun


class Share(NamedTuple):
    slower: int
    of: int

    def __str__(self) -> str:
        return f"{self.slower} of {self.of} ({self.slower / self.of:.1%})"


def references_called_slower(factor: float, least_peers: int = 1) -> Share:
    """Each published machine in turn, slowed by the factor and judged by the others."""
    findings = [
        _judge(machine, factor, family[:index] + family[index + 1 :])
        for family in _families()
        for index, machine in enumerate(family)
    ]
    return _share([each for each in findings if each and each.peers.machines >= least_peers])


def healthy_called_slower(fleets: int, size: int = 40, series: int = 54) -> Share:
    """Invented machines whose every series varies by 5%, each judged by the rest of its fleet."""
    random, findings = np.random.default_rng(1), []
    for _ in range(fleets):
        usual = np.exp(random.uniform(np.log(1), np.log(500), series))
        fleet = [
            Machine(Kind("chip", ""), DIRECT, {str(key): ms for key, ms in enumerate(times)}, {})
            for times in usual * random.lognormal(0, 0.05, (size, series))
        ]
        findings += [_judge(one, 1, fleet[:at] + fleet[at + 1 :]) for at, one in enumerate(fleet)]
    return _share([each for each in findings if each])


def _families() -> Iterator[list[Machine]]:
    families: dict[str, dict[str, Machine]] = {}
    for run in shipped_references():
        if isinstance(run, ImportedRun) and run.tpm.transport == "device":
            tpm = classify_tpm(replace(run.tpm, machine=run.machine))
            medians = {Series.of(each.metric, each.params): each.median_ms for each in run.series}
            times = {series.key: ms for series, ms in medians.items() if can_be_judged(series)}
            kind = Kind(generation_of(tpm.platform.id), tpm.firmware_label or "")
            family = families.setdefault(tpm.platform.family, {})
            family[run.fingerprint] = Machine(kind, DIRECT, times, {})
    return (list(family.values()) for family in families.values())


def _judge(machine: Machine, factor: float, others: Sequence[Machine]) -> Finding | None:
    votes = [
        PeerVotes(other.kind, series, DIRECT, True, np.array([ms]))
        for other in others
        for series, ms in other.times_ms.items()
    ]
    slowed = {series: ms * factor for series, ms in machine.times_ms.items()}
    return judge_run(machine._replace(times_ms=slowed), lambda _: votes, polled=True)


def _share(findings: Sequence[Finding]) -> Share:
    return Share(sum(each.judgement.verdict == "slower" for each in findings), len(findings))


if __name__ == "__main__":
    print("Called slower:")
    print("  published machines, as they are:", references_called_slower(1))
    print("  slowed 1.5 times, with six peers:", references_called_slower(1.5, MIN_DEVICES))
    print("  slowed 1.5 times, with any peers:", references_called_slower(1.5))
    print("  healthy invented machines:", healthy_called_slower(fleets=25))
