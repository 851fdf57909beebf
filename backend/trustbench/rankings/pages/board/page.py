"""A board as its page shows it: the ranking, and what a reader needs around it."""

from math import log

from sqlalchemy.orm import Session

from trustbench.method import score
from trustbench.method.scale import Scale, amount
from trustbench.method.vocabulary import LATEST
from trustbench.method.wording import series_name
from trustbench.rankings import shapes
from trustbench.rankings.filters import Filters
from trustbench.rankings.pages.board.entrants import read_entrants
from trustbench.rankings.pages.board.headline import row_name
from trustbench.rankings.pages.board.onward import nearest_boards
from trustbench.rankings.pages.board.ranking import build_board
from trustbench.rankings.schemas import Board, BoardRow


def describe_board(session: Session, scale: Scale, filters: Filters) -> Board:
    filters = filters.for_subject(scale.subject)
    board = build_board(session, scale, filters)
    ranked = [row for row in board.rows if row.rank]
    if not ranked:
        board.elsewhere = nearest_boards(session, scale, filters, board)
    elif not scale.series:
        board.headline += f" The score is a geometric mean of {len(score.BASELINE_MS)} operations."
        if len(ranked) > 1:
            board.headline += _widest_part(session, filters, ranked[0], ranked[-1])
    return board


def _widest_part(session: Session, filters: Filters, first: BoardRow, last: BoardRow) -> str:
    """The operation of the score in which the two ends of the board differ most."""
    times = {
        (s.setting.series, s.setting.platform_id, s.setting.firmware, s.view): s.value.value
        for s in read_entrants(session, list(score.BASELINE_MS), filters).standings
        if shapes.pool_info(s.setting.pool) == first.pool
    }
    ends = [(row.platform.id, row.firmware or LATEST, row.view or "all") for row in (first, last)]
    pairs = {
        key: (times[key, *ends[0]], times[key, *ends[1]])
        for key in score.BASELINE_MS
        if all((key, *end) in times for end in ends)
    }
    if not pairs:
        return ""
    widest = max(pairs, key=lambda key: abs(log(pairs[key][0] / pairs[key][1])))
    fields = Scale.of(widest).fields
    name = series_name(fields["metric"], fields["title"], fields["params"])
    ours, theirs = (amount(ms, "ms") for ms in pairs[widest])
    return f" “{name}” differs most: {ours}, against {theirs} on {row_name(last)}."
