"""Reads what other machines of a platform's family measured."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.method.constants import CONSTANTS
from trustbench.method.peers import DIRECT, Kind, PeerVotes, Step
from trustbench.method.pool import Pool
from trustbench.method.scale import Scale
from trustbench.method.tally import Votes, within_caps
from trustbench.method.vocabulary import Cell, Tier, Transport
from trustbench.platforms.values import INFERRED_SUFFIX
from trustbench.rankings.store.models import SlateKind
from trustbench.rankings.store.votes import read_votes
from trustbench.runs.models import PlatformRow


def generation_of(platform_id: str) -> str:
    return platform_id.removesuffix(INFERRED_SUFFIX)


@dataclass
class Relatives:
    """Most runs find enough peers in their own generation, so the rest is read only on demand."""

    session: Session
    platform: PlatformRow
    pool: Pool
    series: Collection[str]
    device_id: int | None = None
    """The run's own device, which is no peer."""

    def votes_for(self, step: Step) -> list[PeerVotes]:
        return self.generation_votes if step.kin == "generation" else self.family_votes

    @cached_property
    def generation(self) -> set[str]:
        own = generation_of(self.platform.id)
        return {own, own + INFERRED_SUFFIX}

    @cached_property
    def family(self) -> set[str]:
        traits = ("kind", "platform_class", "family")
        alike = {name: getattr(self.platform, name) for name in traits}
        return set(self.session.scalars(sa.select(PlatformRow.id).filter_by(**alike)))

    @property
    def same_firmware(self) -> set[str]:
        """The platforms whose firmware versions this one may run too."""
        return self.family if self._shares_firmware else self.generation

    def can_run(self, firmware: str, own: Kind) -> bool:
        return not self._shares_firmware or own._replace(firmware=firmware).line == own.line

    @property
    def _shares_firmware(self) -> bool:
        return self.platform.family in CONSTANTS["verdict"]["one_firmware_families"]

    @cached_property
    def generation_votes(self) -> list[PeerVotes]:
        return self._read(self.generation, (self.pool, DIRECT))

    @cached_property
    def family_votes(self) -> list[PeerVotes]:
        if self.pool.transport is None:
            return []
        return self._read(self.family, (DIRECT,), SlateKind.trusted.expression)

    def _read(
        self, platforms: Collection[str], pools: Iterable[Pool], *more: sa.ColumnElement[bool]
    ) -> list[PeerVotes]:
        keys = {replace(pool, quick=quick).key for pool in pools for quick in (False, True)}
        cast = read_votes(
            self.session,
            self.series,
            SlateKind.platform_id.in_(platforms),
            SlateKind.pool.in_(keys),
            SlateKind.latest.expression,
            *more,
            without_device=self.device_id,
        )
        return list(as_peers(cast))


def as_peers(cast: Iterable[Votes]) -> Iterator[PeerVotes]:
    by_cell: dict[Cell, list[Votes]] = defaultdict(list)
    for votes in cast:
        by_cell[votes.setting.cell].append(votes)
    for cell, alike in by_cell.items():
        pool, scale = Pool.from_key(cell.pool), Scale.of(cell.series)
        for votes in within_caps(alike):
            if not holds_a_key_throughout(votes.provenance.tier, pool):
                kind = Kind(generation_of(cell.platform_id), votes.setting.firmware)
                figures = votes.throughputs if scale.measure == "throughput" else votes.values
                times = scale.as_time(figures)
                trusted = votes.provenance.trusted
                yield PeerVotes(kind, cell.series, pool, trusted, times, votes.sketched)


def holds_a_key_throughout(tier: Tier, pool: Pool) -> bool:
    """tpm2-algtest does, so the resource manager slows all its commands, unlike the agent's."""
    return tier == Tier.REFERENCE and pool.transport == Transport.RESOURCE_MANAGER
