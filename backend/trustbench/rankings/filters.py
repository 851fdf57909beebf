"""What a visitor can ask of a board."""

from dataclasses import replace

from pydantic import BaseModel

from trustbench.catalog import Subject
from trustbench.method.pool import Pool
from trustbench.method.vocabulary import Profile, Tier, Transport, View
from trustbench.platforms import PlatformClass
from trustbench.rankings.schemas import Group, Level
from trustbench.rankings.store.models import Condition, SlateKind
from trustbench.rankings.store.traits import SOURCE
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import PlatformOut


class Filters(BaseModel, frozen=True):
    """None leaves the choice to the board. A value also removes unranked rows that lack it."""

    class_: PlatformClass | None = None
    vendor: str | None = None
    tier: Tier | View | None = None
    traits: dict[str, str] = {}
    """By the names of `TRAITS`."""
    transport: Transport | None = None
    profile: Profile | None = None
    passthrough: bool | None = None
    group: Group = "platform"
    q: str | None = None
    """A search. Unlike the others it leaves ranks as they are, and only picks rows."""

    def for_subject(self, subject: Subject) -> "Filters":
        """A processor has no transport or firmware."""
        if subject == Subject.TPM:
            return self
        group = self.level or "platform"
        return self.model_copy(update={"transport": None, "passthrough": None, "group": group})

    def as_query(self) -> dict[str, str]:
        chosen = self.model_dump(mode="json", exclude_defaults=True, exclude={"traits"})
        return self.traits | {
            name.rstrip("_"): str(value).lower() if isinstance(value, bool) else value
            for name, value in chosen.items()
        }

    @property
    def level(self) -> Level | None:
        """Where a row pools several platforms."""
        return None if self.group == "platform" or self.group == "firmware" else self.group

    @property
    def view(self) -> View | None:
        return "all" if isinstance(self.tier, Tier) else self.tier

    @property
    def vote_conditions(self) -> list[Condition]:
        """The filters that pick among a platform's devices, which no stored standing answers."""
        conditions = [SlateKind.traits.contains(self.traits)] if self.traits else []
        if isinstance(self.tier, Tier):
            conditions.append(SlateKind.tier == self.tier.value)
        return conditions

    def wanted_pool(self, subject: Subject) -> Pool:
        return self._impose(Pool.default(subject, software=self.class_ == "software"))

    def admits_pool(self, pool: Pool) -> bool:
        return self._impose(pool) == pool

    def admits_platform(self, platform: PlatformOut) -> bool:
        if self.vendor and self.vendor.casefold() != platform.vendor.casefold():
            return False
        if self.class_:
            return platform.platform_class == self.class_
        return platform.platform_class != "software"

    def admits_cited(self, figure: CitedFigureRow) -> bool:
        """A cited figure is a reference, and has a source but no other trait and no pool."""
        return (
            self.tier in (None, "all", "trusted", Tier.REFERENCE)
            and self.traits in ({}, {SOURCE.name: figure.citation["id"]})
            and not (self.transport or self.profile or self.passthrough)
        )

    def _impose(self, pool: Pool) -> Pool:
        return replace(
            pool,
            quick=pool.quick if self.profile is None else self.profile == Profile.QUICK,
            transport=self.transport or pool.transport,
            passthrough=pool.passthrough if self.passthrough is None else self.passthrough,
        )
