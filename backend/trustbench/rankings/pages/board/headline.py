"""A board in a sentence or two, which claim no more than its rows do."""

from trustbench.method.scale import amount
from trustbench.method.wording import counted, listed, multiple
from trustbench.rankings.schemas import Board, BoardRow

_MOST_NAMED = 4


def board_headline(board: Board, everyone: int) -> str:
    """`everyone` is how many rows are ranked, whether or not they match the search."""
    ranked = [row for row in board.rows if row.rank]
    if not ranked:
        return _unranked(board) if board.rows else _empty(board)
    first = ranked[0]
    leaders = [row for row in ranked if row.rank == first.rank]
    figure = amount(first.value, board.unit) + _doubt(leaders)
    searched = len(ranked) < everyone
    if len(ranked) == 1:
        only = "ranked match" if searched else f"{board.applied.group} ranked so far"
        sentences = [f"{row_name(first)} is the only {only}, at {figure}."]
    else:
        among = f"Of the {len(ranked)} ranked matches, " if searched else ""
        sentences = [among + _lead(ranked, leaders, figure, searched)]
    if searched:
        sentences.append(f"That is rank {first.rank} of {everyone} on the whole board.")
    if board.applied.group == "family" and any(row.inferred for row in leaders):
        sentences.append("That includes devices whose generation is inferred.")
    if board.applied.class_ == "software":
        sentences.append("Software TPMs are emulators, and say nothing about hardware.")
    return " ".join(sentences)


def row_name(row: BoardRow) -> str:
    return f"{row.platform.name} {row.firmware}" if row.firmware else row.platform.name


def _lead(ranked: list[BoardRow], leaders: list[BoardRow], figure: str, searched: bool) -> str:
    first, last = ranked[0], ranked[-1]
    if len(leaders) > 1:
        names = listed([row_name(row) for row in leaders], _MOST_NAMED)
        lead = f"{names} tie for fastest, from {figure}"
    else:
        lead = f"{row_name(first)} is fastest, at {figure}"
    if last.rank == first.rank:
        return f"{lead}."
    gap = max(first.value / last.value, last.value / first.value)
    lead += f": {multiple(gap)} the speed of the slowest{'' if searched else f' of {len(ranked)}'}."
    second = ranked[1]
    if len(leaders) == 1 and second.near_above and second.rank == (first.rank or 0) + 1:
        lead += f" Its lead over {row_name(second)} is within the noise."
    return lead


def _doubt(leaders: list[BoardRow]) -> str:
    first = leaders[0]
    devices = counted(first.devices, "device" if first.view == "trusted" else "unproven device")
    if first.provisional:
        shared = len(leaders) > 1 and first.view == "trusted"
        return " (provisional)" if shared else f" (provisional, from {devices})"
    return "" if first.view == "trusted" else f" (from {devices})"


def _unranked(board: Board) -> str:
    opening = "No ranked platform matches" if board.applied.q else "Nothing is ranked here yet"
    best = min(board.rows, key=_weakness)
    figure = amount(best.value, board.unit)
    if not best.citation:
        return f"{opening}, but {row_name(best)} was measured at {figure} ({best.label})."
    sentence = f"{opening}, but {row_name(best)} is cited at {figure}. {best.citation.caveat}"
    if best is not board.rows[0]:
        sentence += " The figures that beat it are historical or disputed."
    return sentence


def _weakness(row: BoardRow) -> tuple[bool, bool]:
    return (row.citation.historical, row.citation.disputed) if row.citation else (False, False)


def _empty(board: Board) -> str:
    applied = board.applied
    if applied.q:
        return f"No platform on this board matches “{applied.q}”."
    if applied.class_ == "virtual" and applied.pool.transport:
        return "No virtual TPM has a figure for this yet."
    if board.software_platforms and not board.available.vendors and applied.class_ != "software":
        return "Only software TPMs have been measured at this so far."
    if board.available.vendors or board.software_platforms:
        return "No result matches these filters."
    return "Nobody has measured this yet."
