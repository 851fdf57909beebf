"""The public, read-only ranking routes."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from trustbench.catalog import Subject
from trustbench.method.scale import HEADLINE_SERIES, Scale
from trustbench.method.vocabulary import Measure, View
from trustbench.rankings import exports, schemas
from trustbench.rankings.exports import CsvResponse, download
from trustbench.rankings.filters import Filters
from trustbench.rankings.pages import badge, directory
from trustbench.rankings.pages.board.index import list_boards
from trustbench.rankings.pages.board.page import describe_board
from trustbench.rankings.pages.board.ranking import leaders
from trustbench.rankings.pages.capacity import concurrency_curves
from trustbench.rankings.pages.compare.comparison import compare
from trustbench.rankings.pages.compare.presets import presets
from trustbench.rankings.pages.method import describe_method
from trustbench.rankings.pages.overview import build_overview
from trustbench.rankings.pages.platform import describe_platform
from trustbench.rankings.pages.run import (
    RunConclusion,
    RunStanding,
    conclude_run,
    stand_among_peers,
)
from trustbench.rankings.queries import (
    BOARD_PARAMETERS,
    SERIES_PARAMETERS,
    ClassQuery,
    FiltersDep,
    OptionalScaleDep,
    ScaleDep,
    SeriesDep,
    Subjects,
    Text,
)
from trustbench.web.dependencies import SessionDep

router = APIRouter(tags=["rankings"])


class SvgResponse(Response):
    media_type = "image/svg+xml"


@router.get("/method")
async def get_method() -> schemas.Method:
    return describe_method()


@router.get("/overview")
def get_overview(session: SessionDep) -> schemas.Overview:
    """How much there is, and who leads the score and each suite."""
    return build_overview(session, [leaders(session, Scale.of(key)) for key in HEADLINE_SERIES])


@router.get("/leaderboards")
def list_leaderboards(
    session: SessionDep, class_: ClassQuery = None, vendor: Text = None
) -> schemas.BoardList:
    """Every board, with how many platforms it has."""
    return schemas.BoardList(boards=list_boards(session, Filters(class_=class_, vendor=vendor)))


@router.get("/leaderboards/{metric}", openapi_extra=BOARD_PARAMETERS)
def get_leaderboard(session: SessionDep, scale: ScaleDep, filters: FiltersDep) -> schemas.Board:
    """Ranked rows, then platforms that have data only elsewhere, then cited figures.

    `metric` is a name from the catalogue, or `tpm.score-v1`.
    """
    return describe_board(session, scale, filters)


BoardDep = Annotated[schemas.Board, Depends(get_leaderboard)]


@router.get(
    "/leaderboards/{metric}/export.csv", response_class=CsvResponse, openapi_extra=BOARD_PARAMETERS
)
def export_leaderboard_csv(board: BoardDep) -> Response:
    return CsvResponse(exports.board_csv(board), headers=download(f"{board.metric}.csv"))


@router.get("/leaderboards/{metric}/export.json", openapi_extra=BOARD_PARAMETERS)
def export_leaderboard_json(board: BoardDep, response: Response) -> schemas.Board:
    response.headers.update(download(f"{board.metric}.json"))
    return board


@router.get("/platforms")
def list_platforms(
    session: SessionDep,
    q: Text = None,
    class_: ClassQuery = None,
    vendor: Text = None,
    kind: Subject | None = None,
) -> schemas.PlatformList:
    """With `q`, the best match first, and otherwise those with the most devices.

    `q` may be a processor's name or code name, a chip, an instance type, or words of a name and
    firmware. A match that has no devices and no cited figures answers only at `/relatives`.
    """
    found = directory.search(session, q or "")
    found.platforms = [
        platform
        for platform in found.platforms
        if class_ in (None, platform.platform_class)
        and kind in (None, platform.kind)
        and (not vendor or vendor.casefold() == platform.vendor.casefold())
    ]
    return directory.within_room(found, asked=bool(q or class_ or vendor or kind))


@router.get("/platforms/{platform_id}")
def get_platform(
    session: SessionDep,
    platform_id: str,
    measure: Measure | None = None,
    firmware: Text = None,
    everything: bool = False,
) -> schemas.PlatformDetail:
    """`firmware` is the reader's own version, which the advice is then for. `everything` makes
    more room for unproven results."""
    return describe_platform(session, platform_id, measure, firmware, everything=everything)


@router.get("/platforms/{platform_id}/relatives")
def get_platform_relatives(session: SessionDep, platform_id: str) -> schemas.PlatformRelatives:
    """The nearest platforms with data. It answers for any that is known, measured or not."""
    return directory.relatives_of(session, platform_id)


@router.get(
    "/platforms/{platform_id}/badge.svg",
    response_class=SvgResponse,
    openapi_extra=SERIES_PARAMETERS,
)
def get_platform_badge(session: SessionDep, platform_id: str, scale: OptionalScaleDep) -> Response:
    return SvgResponse(badge.platform_badge(session, platform_id, scale))


@router.get("/compare", openapi_extra=SERIES_PARAMETERS)
def get_comparison(
    session: SessionDep,
    subject: Subjects,
    only: OptionalScaleDep,
    baseline: Text = None,
    measure: Measure | None = None,
    tier: View | None = None,
) -> schemas.Comparison:
    """A subject is `platform:ID`, `platform:ID@FIRMWARE`, `generation:ID`, `family:ID`, `run:ID`,
    `cited:ID@SOURCE` or `class:CLASS`. The baseline is the first unless named.

    Without `tier`, each figure is that of the trusted devices, where there are any. With
    `metric`, only that series is compared, and its figures have their quantiles.
    """
    return compare(session, subject, baseline, measure, tier, only.key if only else None)


@router.get("/compare/export.csv", response_class=CsvResponse)
def export_comparison_csv(
    comparison: Annotated[schemas.Comparison, Depends(get_comparison)],
) -> Response:
    return CsvResponse(exports.comparison_csv(comparison), headers=download("comparison.csv"))


@router.get("/compare/export.json")
def export_comparison_json(
    comparison: Annotated[schemas.Comparison, Depends(get_comparison)], response: Response
) -> schemas.Comparison:
    response.headers.update(download("comparison.json"))
    return comparison


@router.get("/compare/presets")
def list_presets(session: SessionDep) -> schemas.PresetList:
    return schemas.PresetList(presets=presets(session))


@router.get("/runs/{run_id}/conclusion")
def get_run_conclusion(session: SessionDep, run_id: str) -> RunConclusion:
    """Whether the run's TPM is normal, and what to do next."""
    return conclude_run(session, run_id)


@router.get("/runs/{run_id}/standing")
def get_run_standing(session: SessionDep, run_id: str) -> RunStanding:
    """The run's conclusion, and each of its figures among its peers."""
    return stand_among_peers(session, run_id)


@router.get("/runs/{run_id}/badge.svg", response_class=SvgResponse, openapi_extra=SERIES_PARAMETERS)
def get_run_badge(session: SessionDep, run_id: str, scale: OptionalScaleDep) -> Response:
    return SvgResponse(badge.run_badge(session, run_id, scale))


@router.get("/capacity/{metric}", openapi_extra=SERIES_PARAMETERS)
def get_curves(session: SessionDep, series: SeriesDep, platform: Text = None) -> schemas.Curves:
    """Each platform's throughput and latencies by concurrency, measured and cited."""
    return concurrency_curves(session, series, platform)
