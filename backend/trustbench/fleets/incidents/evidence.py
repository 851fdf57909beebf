"""The one rule for "all clear", which the gate, the overview and the metrics all follow.

It passes only on evidence: enough hosts of every platform were measured lately and found well,
none looks worse, and only a few are out of sight.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from trustbench.fleets.vocabulary import UNSEEN, GateVerdict, HostHealth
from trustbench.method.wording import counted

DEFAULT_HOSTS = 5
_BLOCKING = (HostHealth.DOUBTFUL, HostHealth.UNCOMPARED, HostHealth.UNANALYSED)
# More than this are too many for chance. In a fleet of twelve or fewer, so is one.
_ERRATIC_SHARE = 0.08


@dataclass
class Platform:
    """Its selected hosts."""

    hosts: int = 0
    judged: Counter[HostHealth] = field(default_factory=Counter)
    """Those that the question is about."""
    vouched: int = 0
    """Those of them that are evidence for it."""


@dataclass(frozen=True)
class Evidence:
    platforms: Mapping[str | None, Platform]
    others_unseen: Counter[HostHealth] = field(default_factory=Counter)
    """Hosts out of sight that may have taken the change since they were last seen."""
    subject: str = "recently"

    @staticmethod
    def of_fleet(health: Mapping[str | None, Counter[HostHealth]]) -> "Evidence":
        return Evidence(
            {
                name: Platform(each.total(), each, each[HostHealth.WELL])
                for name, each in health.items()
            }
        )

    @property
    def selected(self) -> int:
        return sum(each.hosts for each in self.platforms.values())

    @property
    def vouched(self) -> int:
        return sum(each.vouched for each in self.platforms.values())

    @property
    def health(self) -> Counter[HostHealth]:
        return sum((each.judged for each in self.platforms.values()), self.others_unseen)

    @property
    def default_hosts(self) -> int:
        return max(min(DEFAULT_HOSTS, self.selected), 1)


class Judgement(NamedTuple):
    verdict: GateVerdict
    reason: str


def wait(reason: str) -> Judgement:
    return Judgement(GateVerdict.WAIT, reason)


def judge(
    evidence: Evidence,
    *,
    incidents: int,
    behind: bool,
    needed: int | None = None,
    max_unseen: float | None = None,
) -> Judgement:
    """`incidents` are those that stand against the question. `behind` is about the analysis."""
    if incidents:
        return Judgement(GateVerdict.FAIL, f"{counted(incidents, 'incident')} open.")
    selected, health, vouched = evidence.selected, evidence.health, evidence.vouched
    if not selected:
        return wait("No active host is selected.")
    if behind:
        return wait("The latest runs have not been analysed yet.")

    measured = f"{counted(vouched, 'host')} measured {evidence.subject}"
    unseen = sum(health[each] for each in UNSEEN)
    allowed = _unseen_allowed(selected) if max_unseen is None else selected * max_unseen / 100
    doubts = _cannot_vouch(health)
    if any(health[each] for each in _BLOCKING) or unseen > allowed:
        return wait(doubts)
    if health[HostHealth.ERRATIC] > _ERRATIC_SHARE * health.total():
        return wait(doubts)
    if vouched < (needed := needed or evidence.default_hosts):
        return wait(f"{measured}, of {needed:,} needed. {doubts}".strip())
    for name, platform in evidence.platforms.items():
        looks_worse = platform.judged[HostHealth.ERRATIC] or platform.judged[HostHealth.AFFECTED]
        if (
            name
            and platform.judged
            and not platform.vouched
            and (looks_worse or platform.hosts > allowed)
        ):
            lacking = f"No host of the platform {name} was measured {evidence.subject}"
            return wait(f"{lacking} and found well. {doubts}".strip())
    return Judgement(GateVerdict.PASS, f"{measured}, and found well. {doubts}".strip())


def _unseen_allowed(hosts: int) -> int:
    """A few are always offline: 1 of 20, 5 of 100, 15 of 1,000, 55 of 5,000."""
    return min(hosts // 20, 5 + hosts // 100)


def _cannot_vouch(health: Counter[HostHealth]) -> str:
    troubles = [each for each in HostHealth if health[each] and each is not HostHealth.WELL]
    if not troubles:
        return ""
    hosts = counted(sum(health[each] for each in troubles), "host")
    if len(troubles) == 1:
        return f"Cannot vouch for {hosts}: {troubles[0].why}."
    return f"Cannot vouch for {hosts}: {'; '.join(f'{health[t]:,} {t.why}' for t in troubles)}."
