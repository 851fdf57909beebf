"""Which of a board's rows a search means."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlalchemy.orm import Session

from trustbench.method.vocabulary import LATEST
from trustbench.platforms.search import find
from trustbench.rankings import shapes
from trustbench.rankings.store.platforms import counts_by_firmware
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import PlatformOut


@dataclass(frozen=True)
class Matches:
    versions: Mapping[str, list[str]]
    """For each platform that matches, the words of the search that are part of a firmware."""

    def has(self, platform_id: str, firmware: str | None = None) -> bool:
        words = self.versions.get(platform_id)
        if words is None:
            return False
        return firmware == LATEST or all(word in (firmware or "") for word in words)


def search_rows(
    session: Session,
    query: str,
    platforms: Mapping[str, PlatformOut],
    cited: Iterable[CitedFigureRow],
) -> Matches:
    """The directory's search, so that a processor's name works on a board too."""
    firmwares: dict[str, list[str]] = defaultdict(list)
    for id_, counts in counts_by_firmware(session, list(platforms), asked=True).items():
        firmwares[id_] += counts.keys() - {LATEST}
    for row in cited:
        firmwares[row.platform_id] += filter(None, [row.firmware])
    listed = {shapes.known_platform(each): firmwares[id_] for id_, each in platforms.items()}
    dotted = [word for word in query.split() if "." in word]
    return Matches(
        {
            found.id: [
                word
                for word in dotted
                if word not in found.name and any(word in own for own in firmwares[found.id])
            ]
            for found in find(query, listed).platforms
        }
    )
