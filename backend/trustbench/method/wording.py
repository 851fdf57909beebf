"""Lists, counts and names as they read in a sentence."""

from collections.abc import Sequence

from trustbench.catalog import Series
from trustbench.method.vocabulary import Params

_KIB = 1024
_TIMES = "\N{MULTIPLICATION SIGN}"


def listed(words: Sequence[str], most: int | None = None) -> str:
    """`A, B and C`, cut short past `most`. Semicolons part names that have commas of their own."""
    if most and len(words) > most:
        words = [*words[: most - 1], f"{len(words) - most + 1} more"]
    comma = "; " if any("," in word for word in words) else ", "
    return f"{comma.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def multiple(ratio: float) -> str:
    """To the digits that the dashboard's tables show."""
    if ratio >= 10:
        return f"{float(f'{ratio:.3g}'):,.8g}{_TIMES}"
    digits = ".2g" if ratio < 0.1 else ".2f" if ratio < 1.95 else ".1f"
    return f"{ratio:{digits}}{_TIMES}"


def series_name(metric: str, title: str, params: Params) -> str:
    """Its title with its size, and with any other parameter that is not the usual one."""
    usual = Series.of(metric).params if params else {}
    told = {name: v for name, v in params.items() if name == "bytes" or v != usual.get(name)}
    return ", ".join([title, *(_parameter(name, value) for name, value in told.items())])


def _parameter(name: str, value: int | str) -> str:
    if isinstance(value, str):
        return f"{value} {name}"
    if name == "concurrency":
        return counted(value, "caller")
    power = sum(value >= _KIB**step for step in (1, 2))
    return f"{value / _KIB**power:.4g} {('B', 'KiB', 'MiB')[power]}" + " writes" * (name == "chunk")
