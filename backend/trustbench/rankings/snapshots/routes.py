"""Citing a board or a comparison, and reading it later."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy.orm import Session

from trustbench.limits.addresses import AddressDep
from trustbench.limits.limiter import Charge, LimiterDep, Rate, per_address
from trustbench.method.vocabulary import Measure, View
from trustbench.rankings import exports
from trustbench.rankings.exports import CsvResponse, download
from trustbench.rankings.queries import BOARD_PARAMETERS, FiltersDep, ScaleDep, Subjects, Text
from trustbench.rankings.snapshots import storage
from trustbench.rankings.snapshots.basis import Basis
from trustbench.rankings.snapshots.citing import freeze_board, freeze_comparison
from trustbench.rankings.snapshots.reference import reference
from trustbench.rankings.snapshots.schemas import Frozen, Reference, Snapshot
from trustbench.web.dependencies import EngineDep, SessionDep, SiteUrlDep

ATTEMPTS = Rate("requests to cite from this address", 120, 3600)
NEW_SNAPSHOTS = Rate("snapshots from this address", 40, 86_400, "A download needs none.")

router = APIRouter(prefix="/snapshots", tags=["snapshots"])
_CITING: dict[str, Any] = {
    "status_code": 201,
    "dependencies": [Depends(per_address(ATTEMPTS))],
    "responses": {200: {"model": Reference, "description": "It was cited already."}},
}


@dataclass
class _Keeper:
    request: Request
    response: Response
    engine: EngineDep
    limiter: LimiterDep
    address: AddressDep
    site_url: SiteUrlDep

    def keep(self, frozen: Frozen, basis: Basis) -> Reference:
        packed = storage.pack(frozen, basis)
        with Session(self.engine) as session, session.begin():
            if storage.add(session, packed, self.request.app.state.settings.max_snapshots):
                self.limiter.spend_within(session, [Charge(NEW_SNAPSHOTS, self.address)])
            else:
                self.response.status_code = 200
        return reference(packed.id, frozen.imprint, self.site_url)


_KeeperDep = Annotated[_Keeper, Depends()]


@router.post("/leaderboards/{metric}", openapi_extra=BOARD_PARAMETERS, **_CITING)
def cite_leaderboard(keeper: _KeeperDep, scale: ScaleDep, filters: FiltersDep) -> Reference:
    """Takes the board's own query, and gives a link whose figures never change."""
    return keeper.keep(*freeze_board(keeper.engine, scale, filters))


@router.post("/compare", **_CITING)
def cite_comparison(
    keeper: _KeeperDep,
    subject: Subjects,
    baseline: Text = None,
    measure: Measure | None = None,
    tier: View | None = None,
) -> Reference:
    """Takes the comparison's own query, and gives a link whose figures never change."""
    return keeper.keep(*freeze_comparison(keeper.engine, subject, baseline, measure, tier))


@router.get("/{id}")
def get_snapshot(session: SessionDep, site_url: SiteUrlDep, id: str) -> Snapshot:
    """Less any figure whose runs have since been deleted, hidden or made private."""
    frozen, withdrawn = storage.read(session, id)
    cited = reference(id, frozen.imprint, site_url)
    return Snapshot(**dict(frozen), **dict(cited), withdrawn=withdrawn)


@router.get("/{id}/export.csv", response_class=CsvResponse)
def export_snapshot_csv(snapshot: Annotated[Snapshot, Depends(get_snapshot)]) -> Response:
    board, comparison = snapshot.board, snapshot.comparison
    text = exports.board_csv(board) if board else comparison and exports.comparison_csv(comparison)
    return CsvResponse(text, headers=download(f"{snapshot.id}.csv"))
