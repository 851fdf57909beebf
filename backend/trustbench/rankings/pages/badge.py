"""SVG badges. They are built as an XML tree, so that no name can become markup."""

from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, tostring

from sqlalchemy.orm import Session

from trustbench.method.pool import Pool
from trustbench.method.scale import HEADLINE_SERIES, Scale, amount, series_order
from trustbench.method.selection import in_view, trusted_or_all
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST
from trustbench.rankings.store.figures import run_standings
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import (
    platforms_by_id,
    public_platform,
)
from trustbench.rankings.store.standings import read_standings
from trustbench.runs.queries import public_run
from trustbench.runs.schemas import PlatformOut

_HEIGHT = 20
_PADDING = 7
# Each text is stretched to this many pixels a character, since the reader's font is unknown.
_CHARACTER_WIDTH = 6.3
_MAX_CHARACTERS = 90


def platform_badge(session: Session, platform_id: str, scale: Scale | None) -> str:
    platform = public_platform(session, platform_id)
    standings = read_standings(
        session, StandingRow.platform_id == platform_id, StandingRow.firmware == LATEST
    )
    standings = in_view(standings)
    standing = _choose(standings if scale else trusted_or_all(standings), scale)
    if standing is None:
        return render(platform.name, "no result")
    notes = ["community"] * (standing.view != "trusted")
    notes += ["provisional"] * (standing.value.interval is None)
    return render(platform.name, _describe(standing, platform, scale, notes))


def run_badge(session: Session, run_id: str, scale: Scale | None) -> str:
    standing = _choose(run_standings(session, public_run(session, run_id)), scale)
    if standing is None:
        return render("trustbench", "no result")
    [platform] = platforms_by_id(session, [standing.setting.platform_id]).values()
    return render(platform.name, _describe(standing, platform, scale, standing.tiers))


def _choose(standings: list[Standing], scale: Scale | None) -> Standing | None:
    """The series asked for, or else a headline, or else the first that there is."""
    if scale:
        return next((s for s in standings if s.setting.series == scale.key), None)
    by_series = {standing.setting.series: standing for standing in reversed(standings)}
    keys = (*HEADLINE_SERIES, *sorted(by_series, key=series_order))
    return next((by_series[key] for key in keys if key in by_series), None)


def _describe(
    standing: Standing, platform: PlatformOut, scale: Scale | None, notes: Sequence[str]
) -> str:
    scale = scale or Scale.of(standing.setting.series)
    usual = Pool.default(scale.subject, software=False)
    notes = [*Pool.from_key(standing.setting.pool).differences(usual), *notes]
    if platform.platform_class == "software":
        notes = ["software", *(note for note in notes if note != "socket")]
    text = f"{scale.fields['title']}: {amount(scale.estimate(standing).value, scale.unit)}"
    return f"{text} ({', '.join(notes)})" if notes else text


def render(label: str, message: str) -> str:
    label, message = _printable(label), _printable(message)
    widths = [round(len(text) * _CHARACTER_WIDTH) + 2 * _PADDING for text in (label, message)]
    svg = Element(
        "svg",
        {
            "xmlns": "http://www.w3.org/2000/svg",
            "width": str(sum(widths)),
            "height": str(_HEIGHT),
            "role": "img",
            "font-family": "Verdana,DejaVu Sans,sans-serif",
            "font-size": "11",
        },
    )
    SubElement(svg, "title").text = f"trustbench: {label}, {message}"
    left = 0
    for text, width, fill in zip((label, message), widths, ("#333c47", "#0b6b70"), strict=True):
        SubElement(svg, "rect", x=str(left), width=str(width), height=str(_HEIGHT), fill=fill)
        SubElement(
            svg,
            "text",
            x=str(left + _PADDING),
            y="14",
            fill="#fff",
            textLength=str(width - 2 * _PADDING),
            lengthAdjust="spacingAndGlyphs",
        ).text = text
        left += width
    return tostring(svg, encoding="unicode")


def _printable(text: str) -> str:
    """XML has no way to write most control characters."""
    text = "".join(character for character in text if character.isprintable())
    return text if len(text) <= _MAX_CHARACTERS else f"{text[: _MAX_CHARACTERS - 1]}…"
