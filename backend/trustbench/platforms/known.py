"""The platforms that the tables can name, whether or not anyone has measured them."""

import re
from collections.abc import Iterable
from functools import cache

from pydantic import Field

from trustbench.platforms.cpu import listed_processors
from trustbench.platforms.intel import listed_engines
from trustbench.platforms.products import all_products
from trustbench.platforms.tables import Row, read_table
from trustbench.platforms.tpm import classify_tpm, listed_models
from trustbench.platforms.values import Platform


class _Move(Row):
    from_: re.Pattern[str] = Field(alias="from")
    to: str


@cache
def known_platforms() -> dict[str, Platform]:
    """By id. Each family's generations come roughly in the order of their release."""
    engines = [classify_tpm(facts).platform for facts in listed_engines()]
    of_products = [tpm for product in all_products() for tpm in product.tpms]
    of_products.sort(key=lambda platform: _numbers(platform.generation))
    platforms = (*listed_models(), *engines, *of_products, *listed_processors())
    return {platform.id: platform for platform in platforms}


def moved_to(platform_id: str) -> str | None:
    """The present id of hardware that was listed under this one before it had a name."""
    for move in read_table("names", "moved", _Move):
        if found := move.from_.fullmatch(platform_id):
            return found.expand(move.to)
    return None


def nearest_first(platform: Platform, others: Iterable[Platform]) -> list[Platform]:
    """Those of its family, by how many generations lie between, and then the rest of its class."""
    own_family = (each for each in known_platforms().values() if each.family == platform.family)
    generations = list(dict.fromkeys(each.generation for each in own_family if each.generation))

    def distance(other: Platform) -> tuple[bool, float, bool]:
        steps = float("inf")
        if other.family == platform.family:
            if {platform.generation, other.generation} <= set(generations):
                places = [generations.index(each.generation or "") for each in (platform, other)]
                steps = abs(places[0] - places[1])
            elif platform.id.startswith(f"{other.id}-"):
                # The same firmware on an unknown processor may well be this one.
                steps = 0.5
        return other.family != platform.family, steps, other.class_ != platform.class_

    related = (
        other
        for other in others
        if other.id != platform.id
        and other.kind == platform.kind
        and (
            other.class_ == platform.class_
            or (other.kind, other.family) == ("cpu", platform.family)
        )
    )
    return sorted(related, key=distance)


def _numbers(generation: str | None) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", generation or "")]
