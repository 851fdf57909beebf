"""Which processor a retail name, as people type or paste it, stands for."""

import re
from dataclasses import dataclass
from functools import cache
from typing import Literal

from trustbench.platforms.cpu import classify_cpu
from trustbench.platforms.phrases import mentions
from trustbench.platforms.tables import Row, read_table
from trustbench.platforms.tpm import classify_tpm
from trustbench.platforms.values import CpuFacts, Platform, TpmFacts

_Line = Literal["threadripper", "epyc", "ryzen", "xeon", "ultra", "core"]

# The first that fits, since a Threadripper is a Ryzen too. "8-Core Processor" names no line.
_LINES: dict[str, tuple[_Line, ...]] = {
    r"threadripper|\btr\b": ("threadripper",),
    r"epyc": ("epyc",),
    r"ryzen|\br[3579]\b": ("ryzen", "threadripper"),
    r"xeon": ("xeon",),
    r"ultra|\bu[579]\b": ("ultra",),
    r"\b[im][3579]\b|(?<!\d )\bcore\b|celeron|pentium": ("core", "ultra"),
    r"\bamd\b": ("ryzen", "threadripper", "epyc"),
    r"\bintel\b": ("core", "ultra", "xeon"),
}
_ANY_LINE: tuple[_Line, ...] = ("ryzen", "threadripper", "core", "ultra", "epyc")
_GRAPHICS = re.compile(r"\b(radeon|[rg]tx|rx|arc)\b.*")
# Splits "ryzen75800x" and "i712700k" as their owners would have.
_RUN_TOGETHER = re.compile(r"\b(ryzen|epyc|xeon|ultra|core(?=i))([3579](?=\d{4}|\d{3}[a-z]\b$))?")
_TIER = re.compile(r"\b([ir][3579])(?=\d{4})")


class _Product(Row):
    name: str
    cpuid: tuple[int, int]
    ftpm: int | None = None
    me: tuple[str, ...] = ()
    ptt: str | None = None
    numbers: dict[_Line, re.Pattern[str]] = {}  # noqa: RUF012
    called: tuple[str, ...] = ()


class _Vendor(Row):
    reported_as: str
    products: tuple[_Product, ...]


@dataclass(frozen=True)
class Product:
    """The processors of one code name."""

    name: str
    called: tuple[str, ...]
    # The firmware TPMs that its boards offer, the commonest first. A server has none.
    tpms: tuple[Platform, ...]
    bare_metal: Platform
    virtual: Platform


def products_named(words: str) -> list[Product]:
    """By model number, or else by retail series or code name. `words` is as `plain` gives it."""
    words = _GRAPHICS.sub("", words)
    words = " ".join(_TIER.sub(r"\1 ", _RUN_TOGETHER.sub(r"\1 \2 ", words)).split())
    lines = next((own for named, own in _LINES.items() if re.search(named, words)), None)
    # "Ryzen 7 5000" is a series, with or without its tier.
    series = re.sub(r"\b(ryzen|ultra|ai)( [3579])?( pro)?(?= \d{3})", r"\1", words)
    called = _called(series)
    in_series = {name: own for name, own in called.items() if re.search(r"\d{3}", name)}
    return _of_longest(in_series) or _numbered(words, lines) or _of_longest(called)


@cache
def all_products() -> tuple[Product, ...]:
    return tuple(product for _, product in _rows())


def _numbered(words: str, lines: tuple[_Line, ...] | None) -> list[Product]:
    """One for each line that has such a model: 7700 is both a Ryzen and a Core."""
    # A suffix may stand apart, as in "5800 X".
    joined = re.sub(r"(?<=\d{3}) (?=(x3d|g[147]|[a-z]{1,2})\b(?<!cpu))", "", words)
    for number in (*joined.split(), *words.split()):
        if not lines and re.fullmatch(r"\d{1,3}", number):
            continue
        fitting = (
            next((p for row, p in _rows() if _has_number(row, line, number)), None)
            for line in lines or _ANY_LINE
        )
        if found := [product for product in fitting if product]:
            return list(dict.fromkeys(found))
    return []


def _has_number(row: _Product, line: _Line, number: str) -> bool:
    return line in row.numbers and bool(row.numbers[line].fullmatch(number))


def _called(words: str) -> dict[str, list[Product]]:
    found: dict[str, list[Product]] = {}
    for row, product in _rows():
        for name in (row.name, *row.called):
            if mentions(words, name):
                found.setdefault(name, []).append(product)
    return found


def _of_longest(called: dict[str, list[Product]]) -> list[Product]:
    """Skylake-X mentions Skylake too."""
    return called[max(called, key=len)] if called else []


@cache
def _rows() -> tuple[tuple[_Product, Product], ...]:
    vendors = read_table("products", "vendor", _Vendor)
    return tuple((row, _product(v.reported_as, row)) for v in vendors for row in v.products)


def _product(vendor: str, row: _Product) -> Product:
    cpu = CpuFacts(vendor, *row.cpuid)
    tpms = [TpmFacts("INTC", me_version=version) for version in row.me]
    if row.ptt:
        tpms.append(TpmFacts("INTC", firmware=row.ptt))
    if row.ftpm:
        tpms.append(TpmFacts("AMD", firmware=str(row.ftpm), cpu=cpu))
    return Product(
        name=row.name,
        called=row.called,
        tpms=tuple(classify_tpm(facts).platform for facts in tpms),
        bare_metal=classify_cpu(cpu),
        virtual=classify_cpu(CpuFacts(vendor, *row.cpuid, guest=True)),
    )
