"""A platform's entry in the directory, which also heads its page."""

from collections import Counter, defaultdict

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.method.vocabulary import LATEST
from trustbench.platforms.versions import parse_version
from trustbench.rankings import shapes
from trustbench.rankings.schemas import PlatformListing
from trustbench.rankings.store.platforms import counts_by_firmware
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import PlatformOut


def listings(session: Session, platforms: list[PlatformOut]) -> list[PlatformListing]:
    ids = [platform.id for platform in platforms]
    counts = counts_by_firmware(session, ids)
    cited: dict[str, Counter[str]] = defaultdict(Counter)
    for row in session.execute(
        sa.select(CitedFigureRow.platform_id, CitedFigureRow.citation["id"].astext).where(
            CitedFigureRow.platform_id.in_(ids)
        )
    ):
        cited[row[0]][row[1]] += 1

    found = []
    for platform in platforms:
        whole = counts[platform.id].get(LATEST)
        measured = [shapes.platform_subject(platform.id)] if whole else []
        sources = sorted(cited[platform.id])
        found.append(
            PlatformListing(
                **platform.model_dump(),
                devices=whole.devices if whole else 0,
                trusted_devices=whole.trusted_devices if whole else 0,
                runs=whole.runs if whole else 0,
                firmwares=sorted(counts[platform.id].keys() - {LATEST}, key=parse_version),
                cited_figures=cited[platform.id].total(),
                compare=measured + [shapes.source_subject(platform.id, s) for s in sources],
            )
        )
    return found
