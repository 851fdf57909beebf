"""Bytes to text and text to numbers, for every reader."""

import re
import unicodedata

from trustbench.references.readers.findings import TooLargeError, UnreadableError
from trustbench.text import text_of

MAX_LINES = 250_000
MAX_ADDED_CHARACTERS = 100_000

# Normalising takes quadratic time in the length of a row of accents.
_NORMALISED_AT_ONCE = 256
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\ufeff\ufffe\uffff]")
_CODE_FENCE = re.compile(r"^```.*$", re.MULTILINE)

_NUMBER = re.compile(r"\+?(?:[0-9]+(?:[.,][0-9]*)?|[.,][0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
_SPACED_THOUSANDS = re.compile(r"[0-9]{1,3}( [0-9]{3})+([.,][0-9]+)?")
_MAX_NUMBER = 1e15
_MAX_COUNT = 2**31 - 1


def decode(data: bytes, max_lines: int = MAX_LINES) -> str:
    """Text with Unix line ends and no control characters, however the file was saved."""
    text = text_of(data).replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    if text.count("\n") > max_lines:
        raise TooLargeError(f"longer than the limit of {max_lines:,} lines for one file")
    text = _INVISIBLE.sub("", _COLOUR_CODE.sub("", text))
    if not text.isascii():
        text = _plain_forms(text)
    return _CODE_FENCE.sub("", text) if "```" in text else text


def number(text: str, what: str) -> float:
    """A finite number of zero or more, with a decimal point or comma."""
    if " " in text and _SPACED_THOUSANDS.fullmatch(text):
        text = text.replace(" ", "")
    if not _NUMBER.fullmatch(text):
        raise UnreadableError(f"{what} is {quoted(text)}, where a plain number belongs")
    if "," in text and _THOUSANDS.fullmatch(text):
        raise _ambiguous(text, what)
    value = float(text.replace(",", "."))
    if value > _MAX_NUMBER:
        raise UnreadableError(f"{what} is {quoted(text)}, which is too large")
    return value


def positive(text: str, what: str) -> float:
    value = number(text, what)
    if value < 1 / _MAX_NUMBER:
        raise UnreadableError(f"{what} is {quoted(text)}, and must be above zero")
    return value


def count(text: str, what: str) -> int:
    if _THOUSANDS.fullmatch(text):
        raise _ambiguous(text, what)
    value = number(text, what)
    if not value.is_integer() or value > _MAX_COUNT:
        raise UnreadableError(f"{what} is {quoted(text)}, not a whole number up to {_MAX_COUNT}")
    return int(value)


def words(text: str) -> str:
    """A name without its case and punctuation: `Return Code:` is `return code`."""
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def caption(text: str) -> str:
    """Someone's free text, made fit to store and show on one line."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())[:100]


def quoted(text: str) -> str:
    return repr(text[:40]) if text else "empty"


def _plain_forms(text: str) -> str:
    """Such as a space for a no-break space. One character can stand for as many as 18."""
    pieces, added = [], 0
    for start in range(0, len(text), _NORMALISED_AT_ONCE):
        pieces.append(unicodedata.normalize("NFKC", text[start : start + _NORMALISED_AT_ONCE]))
        added += len(pieces[-1]) - _NORMALISED_AT_ONCE
        if added > MAX_ADDED_CHARACTERS:
            raise UnreadableError(
                f"its ligatures and symbols spell out to over {MAX_ADDED_CHARACTERS:,} more letters"
            )
    return "".join(pieces)


def _ambiguous(text: str, what: str) -> UnreadableError:
    return UnreadableError(
        f"{what} is {quoted(text)}, which could be a decimal or thousands: "
        "save the file with decimal points and no thousands separators"
    )
