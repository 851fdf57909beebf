"""Freezes a board or a comparison."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.method.scale import Scale
from trustbench.method.vocabulary import Measure, View
from trustbench.problems import Problem
from trustbench.rankings.filters import Filters
from trustbench.rankings.pages.board.page import describe_board
from trustbench.rankings.pages.compare.comparison import compare
from trustbench.rankings.schemas import AvailableFilters
from trustbench.rankings.snapshots.basis import Basis, basis_of
from trustbench.rankings.snapshots.schemas import Frozen


def freeze_board(engine: sa.Engine, scale: Scale, filters: Filters) -> tuple[Frozen, Basis]:
    """Keeps no word that the visitor typed, and none from a run that is not in the rows."""
    with _one_moment(engine) as session:
        board = describe_board(session, scale, filters)
        _refuse_unless(bool(board.rows))
        board.applied.q, board.traits, board.elsewhere = None, [], []
        board.available = AvailableFilters.model_validate(
            {name: [] for name in AvailableFilters.model_fields}
        )
        query = {name: str(value) for name, value in board.params.items()}
        query |= filters.model_copy(update={"q": None}).as_query()
        frozen = Frozen(
            board=board, query=query | ({"measure": scale.measure} if scale.series else {})
        )
        return frozen, basis_of(session, frozen, filters.vote_conditions)


def freeze_comparison(
    engine: sa.Engine,
    keys: Sequence[str],
    baseline: str | None,
    measure: Measure | None,
    view: View | None,
) -> tuple[Frozen, Basis]:
    with _one_moment(engine) as session:
        comparison = compare(session, keys, baseline, measure, view)
        _refuse_unless(bool(comparison.series or comparison.nearest))
        frozen = Frozen(comparison=comparison)
        return frozen, basis_of(session, frozen, ())


@contextmanager
def _one_moment(engine: sa.Engine) -> Iterator[Session]:
    """Or a rollup could come between reading the figures and reading whose they are."""
    with Session(engine.execution_options(isolation_level="REPEATABLE READ")) as session:
        yield session


def _refuse_unless(has_figures: bool) -> None:
    if not has_figures:
        raise Problem(422, "nothing-to-cite", "This view has no figures, so it cannot be cited.")
