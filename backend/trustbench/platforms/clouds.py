"""Which cloud, and which of its machines, a text names."""

import re
from dataclasses import dataclass
from functools import cache

from trustbench.platforms.phrases import mentions, plain
from trustbench.platforms.tables import Row, read_table


class Cloud(Row):
    name: str
    called: tuple[str, ...]
    vtpm: str
    types: str
    processors: dict[str, re.Pattern[str]]


@dataclass(frozen=True)
class Instance:
    cloud: Cloud
    # Such as `m7i.large`, or None where only the cloud is named.
    type: str | None = None
    series: str | None = None

    @property
    def processor(self) -> str | None:
        rows = self.cloud.processors.items()
        return next((name for name, own in rows if own.fullmatch(self.series or "")), None)


def instance_named(text: str) -> Instance | None:
    named = [c for c in all_clouds() if any(mentions(plain(text), name) for name in c.called)]
    for cloud in named or all_clouds():
        if found := re.search(rf"(?<![\w.-])(?:{cloud.types})(?![\w.-])", text.lower()):
            series = (found["series"] or found["alone"]).replace(" ", "_")
            return Instance(cloud, found[0].replace(" ", "_"), series)
    return Instance(named[0]) if named else None


@cache
def all_clouds() -> tuple[Cloud, ...]:
    return read_table("clouds", "cloud", Cloud)
