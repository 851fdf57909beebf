"""All that is known about one platform."""

from collections import defaultdict
from dataclasses import asdict

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.method.scale import Scale, series_order
from trustbench.method.selection import in_view
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST, Measure
from trustbench.rankings import shapes
from trustbench.rankings.listings import listings
from trustbench.rankings.schemas import (
    CitedResult,
    FirmwareResults,
    PlatformDetail,
    PlatformResult,
)
from trustbench.rankings.store.advisories import of_identity
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import (
    cited_figures,
    counts_by_firmware,
    public_platform,
)
from trustbench.rankings.store.standings import read_standings
from trustbench.rankings.store.typical import capability_sheet
from trustbench.references.models import CitedFigureRow
from trustbench.runs.models import Run, eligible
from trustbench.runs.schemas import AdvisoryOut


def describe_platform(
    session: Session, platform_id: str, measure: Measure | None
) -> PlatformDetail:
    platform = public_platform(session, platform_id)
    [listing] = listings(session, [platform])
    counts = counts_by_firmware(session, [platform_id])[platform_id]
    standings: dict[str, list[Standing]] = defaultdict(list)
    for standing in read_standings(session, StandingRow.platform_id == platform_id):
        standings[standing.setting.firmware].append(standing)
    advisories = _advisories(session, standings)
    cited = cited_figures(session, CitedFigureRow.platform_id == platform_id)
    is_tpm = platform.kind == Subject.TPM
    return PlatformDetail(
        **listing.model_dump(),
        results=_results(standings[LATEST], measure),
        by_firmware=[
            FirmwareResults(
                firmware=firmware,
                subject=shapes.platform_subject(platform_id, firmware),
                devices=counts[firmware].devices,
                runs=counts[firmware].runs,
                advisories=advisories.get(firmware, []),
                results=_results(standings[firmware], measure),
            )
            for firmware in listing.firmwares
            if firmware in counts and standings[firmware]
        ],
        capability_sheet=shapes.capability_sheet(capability_sheet(session, standings[LATEST]))
        if is_tpm
        else None,
        cited=[
            _cited(row, Scale.of(row.series, measure))
            for row in sorted(cited, key=lambda row: series_order(row.series))
        ],
    )


def _results(standings: list[Standing], measure: Measure | None) -> list[PlatformResult]:
    communities = {s.setting: s for s in standings if s.view == "community"}
    results = []
    for standing in sorted(in_view(standings), key=lambda s: series_order(s.setting.series)):
        scale = Scale.of(standing.setting.series, measure)
        estimate = scale.estimate(standing)
        community = standing.view == "trusted" and communities.get(standing.setting)
        results.append(
            PlatformResult(
                **scale.fields,
                **shapes.figure_fields(estimate),
                pool=shapes.pool_info(standing.setting.pool),
                view=standing.view,
                runs=standing.runs,
                spread=shapes.spread(estimate),
                tiers=standing.tiers,
                sources=standing.sources,
                community=shapes.figure(scale.estimate(community)) if community else None,
            )
        )
    return results


def _cited(row: CitedFigureRow, scale: Scale) -> CitedResult:
    return CitedResult(
        **scale.fields,
        value=scale.cited_value(row),
        subject=shapes.cited_subject(row),
        firmware=row.firmware,
        citation=shapes.citation(row),
    )


def _advisories(
    session: Session, standings: dict[str, list[Standing]]
) -> dict[str | None, list[AdvisoryOut]]:
    examples = [
        own[0].typical_run_ids[0] for version, own in standings.items() if version != LATEST
    ]
    found = {}
    for firmware, tpm in session.execute(
        sa.select(Run.firmware, Run.facts["tpm"]).where(Run.public_id.in_(examples), eligible())
    ):
        found[firmware] = [AdvisoryOut(**asdict(entry)) for entry in of_identity(tpm)]
    return found
