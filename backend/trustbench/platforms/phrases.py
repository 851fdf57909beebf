"""Compares names without regard to case, accents, spacing or trade marks."""

import re
import unicodedata
from functools import lru_cache

_TRADE_MARK = re.compile(r"\((r|tm)\)|[®™]", re.IGNORECASE)
_WORD = re.compile(r"[a-z0-9]+(?:(?<=\d)\.\w+)*")


def plain(text: str) -> str:
    """Lower-case words with one space between them. A version number stays one word."""
    letters = unicodedata.normalize("NFKD", _TRADE_MARK.sub(" ", text)).casefold()
    return " ".join(_WORD.findall("".join(c for c in letters if not unicodedata.combining(c))))


def mentions(words: str, name: str) -> bool:
    """Whether the name stands whole in plain words: Zen 3 does in `zen3`, not in `zen 30`."""
    return bool(_pattern(name).search(words))


@lru_cache(maxsize=1024)
def _pattern(name: str) -> re.Pattern[str]:
    parts = re.findall(r"[a-z]+|[0-9.]+", plain(name))
    return re.compile(rf"\b{' ?'.join(map(re.escape, parts))}(?:eration)?\b" if parts else "(?!)")
