"""Finds platforms."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.rankings.listings import listings
from trustbench.rankings.schemas import PlatformListing
from trustbench.rankings.store.platforms import IS_LISTED
from trustbench.runs.models import PlatformRow
from trustbench.runs.schemas import PlatformOut


def search(session: Session, words: str) -> list[PlatformListing]:
    """Platforms that have every one of the words in their name, vendor, class or a firmware."""
    rows = session.scalars(sa.select(PlatformRow).where(IS_LISTED))
    found = []
    for item in listings(session, [PlatformOut.from_row(row) for row in rows]):
        text = " ".join([item.id, item.name, item.vendor, item.platform_class, *item.firmwares])
        if all(word in text.casefold() for word in words.casefold().split()):
            found.append(item)
    return sorted(found, key=lambda item: (-item.devices, item.name))
