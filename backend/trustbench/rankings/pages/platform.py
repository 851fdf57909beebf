"""All that is known about one platform."""

from collections import defaultdict
from dataclasses import asdict

from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.method.firmware import Version, advise, advise_anyone
from trustbench.method.scale import TELLING_METRICS, Scale, amount, series_order
from trustbench.method.selection import RESULTS, devices_of, fit, in_view, is_trusted
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST, Measure, Setting
from trustbench.method.wording import counted, series_name
from trustbench.platforms.versions import parse_version
from trustbench.rankings import shapes
from trustbench.rankings.advice import firmware_advice, versions_of
from trustbench.rankings.imprint import imprint
from trustbench.rankings.listings import listings
from trustbench.rankings.schemas import (
    CitedResult,
    FirmwareAdvice,
    FirmwareResults,
    PlatformDetail,
    PlatformResult,
    SeriesInfo,
)
from trustbench.rankings.store import advisories
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import (
    cited_figures,
    counts_by_firmware,
    public_platform,
)
from trustbench.rankings.store.standings import read_standings
from trustbench.rankings.store.traits import SOURCE
from trustbench.rankings.store.typical import capability_sheet
from trustbench.references.models import CitedFigureRow
from trustbench.runs.schemas import AdvisoryOut


def describe_platform(
    session: Session,
    platform_id: str,
    measure: Measure | None,
    mine: str | None,
    *,
    everything: bool,
) -> PlatformDetail:
    platform = public_platform(session, platform_id)
    [listing] = listings(session, [platform])
    counts = counts_by_firmware(session, [platform_id], asked=everything, keep=mine)[platform_id]
    stored = read_standings(session, StandingRow.platform_id == platform_id)
    communities = {s.setting: s for s in stored if s.view == "community"}
    offered = in_view(stored)
    listed = [standing for standing in offered if standing.setting.firmware in counts]
    standings = _with_room(listed, mine, everything)
    flaws = advisories.by_firmware(session, listed)
    versions = versions_of(listed, flaws)
    cited = cited_figures(session, CitedFigureRow.platform_id == platform_id)
    is_tpm = platform.kind == Subject.TPM
    firmwares = sorted(counts.keys() - {LATEST}, key=parse_version)
    results = _results(standings[LATEST], communities, measure)
    advice = _advice(versions, mine, platform.platform_class)
    published = [
        _cited(row, Scale.of(row.series, measure))
        for row in sorted(cited, key=lambda row: series_order(row.series))
    ]
    sources = {source for standing in listed for source in standing.traits[SOURCE.name]}
    return PlatformDetail(
        **listing.model_dump() | {"firmwares": firmwares},
        headline=advice.summary if advice else _headline(results, published),
        imprint=imprint(session, platform.name, sources, ()),
        results=results,
        by_firmware=[
            FirmwareResults(
                firmware=firmware,
                subject=shapes.platform_subject(platform_id, firmware),
                devices=counts[firmware].devices,
                runs=counts[firmware].runs,
                advisories=[AdvisoryOut(**asdict(entry)) for entry in flaws.get(firmware, ())],
                results=_results(standings[firmware], communities, measure),
            )
            for firmware in firmwares
            if standings[firmware]
        ],
        omitted=len(offered) - sum(map(len, standings.values())),
        firmware_advice=advice,
        capability_sheet=shapes.capability_sheet(capability_sheet(session, standings[LATEST]))
        if is_tpm
        else None,
        cited=published,
    )


def _headline(results: list[PlatformResult], cited: list[CitedResult]) -> str:
    """For a platform without firmware to advise on."""
    if results:
        alike = [result for result in results if result.view == results[0].view]
        result = min(alike, key=lambda each: each.metric not in TELLING_METRICS)
        proof = "trusted" if result.view == "trusted" else "unproven"
        devices = counted(result.devices, f"{proof} device")
        return f"{_figure(result, result.value)}, as the median of {devices}."
    if not cited:
        return "Its runs have no ranked result yet."
    best = min(cited, key=lambda each: (each.citation.disputed, each.metric not in TELLING_METRICS))
    return (
        "Nobody has submitted a run from this platform yet. "
        f"{_figure(best, best.value)} in a cited figure. {best.citation.caveat}"
    )


def _figure(series: SeriesInfo, value: float) -> str:
    verb = "takes" if series.unit == "ms" else "reaches"
    name = series_name(series.metric, series.title, series.params)
    return f"“{name}” {verb} {amount(value, series.unit)}"


def _advice(
    versions: dict[str, Version], mine: str | None, platform_class: str
) -> FirmwareAdvice | None:
    known = list(versions.values())
    if mine in versions:
        return firmware_advice(advise(versions[mine], known, platform_class))
    return firmware_advice(advise_anyone(known, platform_class)) if known else None


def _with_room(
    standings: list[Standing], mine: str | None, asked: bool
) -> dict[str, list[Standing]]:
    """By firmware. Unproven results are shown or left out a whole pool at a time."""
    whole = [s for s in standings if s.setting.firmware == LATEST]
    versions = [s for s in standings if s.setting.firmware not in (LATEST, mine)]
    kept = [s for s in standings if s.setting.firmware == mine != LATEST]
    for some in (whole, versions):
        kept += fit(
            some,
            RESULTS,
            trusted=is_trusted,
            devices=devices_of,
            group=lambda s: (s.setting.firmware, s.setting.pool),
            asked=asked,
        )
    by_firmware: dict[str, list[Standing]] = defaultdict(list)
    for standing in kept:
        by_firmware[standing.setting.firmware].append(standing)
    return by_firmware


def _results(
    standings: list[Standing], communities: dict[Setting, Standing], measure: Measure | None
) -> list[PlatformResult]:
    results = []
    for standing in sorted(
        standings, key=lambda s: (not is_trusted(s), series_order(s.setting.series))
    ):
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
                sources=standing.traits[SOURCE.name],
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
