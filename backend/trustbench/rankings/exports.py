"""Boards and comparisons as CSV."""

from fastapi import Response

from trustbench.rankings.schemas import Board, Comparison, FigureCitation, Imprint, SeriesInfo
from trustbench.web.spreadsheet import write_csv

_SERIES_COLUMNS = ("metric", "params", "unit")
_FIGURE_COLUMNS = ("value", "low", "high", "devices", "provisional", "pool")
_IMPRINT_COLUMNS = ("method", "title", "date", "credit")
_BOARD_COLUMNS = (
    *("rank", "tied", "platform_id", "platform", "class", "vendor", "firmware"),
    *_SERIES_COLUMNS,
    *_FIGURE_COLUMNS,
    *("view", "runs", "tiers", "sources", "community_value", "community_devices"),
    *("kind", "label", "citation", "members", "inferred"),
    *_IMPRINT_COLUMNS,
)
_COMPARISON_COLUMNS = (
    *_SERIES_COLUMNS,
    *("subject", "name", "baseline"),
    *_FIGURE_COLUMNS,
    *("ratio", "ratio_low", "ratio_high", "speedup", "significance", "reason"),
    *("view", "like", "label", "citation", "tied"),
    *_IMPRINT_COLUMNS,
)


class CsvResponse(Response):
    media_type = "text/csv"


def download(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="trustbench-{name}"'}


def board_csv(board: Board) -> str:
    rows = (
        {
            **row.model_dump(),
            **_series(board),
            "platform_id": row.platform.id,
            "platform": row.platform.name,
            "class": row.platform.platform_class,
            "vendor": row.platform.vendor,
            "pool": row.pool and row.pool.label,
            "view": board.applied.tier if row.rank else None,
            "tiers": " ".join(row.tiers),
            "sources": " ".join(row.sources),
            "community_value": row.community and row.community.value,
            "community_devices": row.community and row.community.devices,
            "members": " ".join(member.id for member in row.members),
            **_credit(board.imprint, row.citation),
        }
        for row in board.rows
    )
    return write_csv(_BOARD_COLUMNS, rows)


def comparison_csv(comparison: Comparison) -> str:
    rows = (
        {
            **cell.model_dump(exclude={"quantiles"}),
            **_series(series),
            "subject": subject.key,
            "name": subject.name,
            "baseline": subject.key == comparison.baseline,
            "pool": cell.pool and cell.pool.label,
            "ratio": cell.ratio and cell.ratio.value,
            "ratio_low": cell.ratio and cell.ratio.low,
            "ratio_high": cell.ratio and cell.ratio.high,
            "speedup": cell.ratio and cell.ratio.speedup,
            "significance": cell.ratio and cell.ratio.significance,
            "reason": cell.ratio and cell.ratio.reason,
            **_credit(comparison.imprint, cell.citation),
        }
        for series in comparison.series
        for subject, cell in zip(comparison.subjects, series.values, strict=True)
        if cell
    )
    return write_csv(_COMPARISON_COLUMNS, rows)


def _series(series: SeriesInfo) -> dict[str, str]:
    params = " ".join(f"{name}={value}" for name, value in series.params.items())
    return {"metric": series.metric, "params": params, "unit": series.unit}


def _credit(imprint: Imprint, cited: FigureCitation | None) -> dict[str, str | None]:
    """On every row, since a line above the header would break a program that reads the file."""
    return {
        "citation": f"{cited.authors}: {cited.title}, {cited.url}" if cited else None,
        "method": cited.method if cited else None,
        "title": imprint.title,
        "date": imprint.date.isoformat(),
        "credit": " | ".join(imprint.credit),
    }
