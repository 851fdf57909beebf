"""Field types for values that strangers send."""

import re
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime, BeforeValidator, Field

from trustbench.runs import limits

_BREAKS = re.compile(r"[\t\n\r]+")
# Control characters, marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """One line that PostgreSQL can store and a terminal can show. Firmware pads with NUL."""
    return _UNPRINTABLE.sub("", _BREAKS.sub(" ", text)).strip()


def _clean(value: object) -> object:
    if isinstance(value, str) and len(value) <= limits.SENTENCE_CHARACTERS:
        return printable(value)
    return value


def _date_only(value: object) -> object:
    """Pydantic alone would also take a count of seconds."""
    if isinstance(value, datetime) or (isinstance(value, str) and re.match(r"\d{4}-", value)):
        return value
    raise ValueError("must be an RFC 3339 time, such as 2026-01-31T12:00:00Z")


def _in_utc(moment: datetime) -> datetime:
    if not 1970 <= moment.year <= 9000:
        raise ValueError("must be in a year from 1970 to 9000")
    return moment.astimezone(UTC)


Name = Annotated[str, Field(max_length=limits.NAME_CHARACTERS), BeforeValidator(_clean)]
Sentence = Annotated[str, Field(max_length=limits.SENTENCE_CHARACTERS), BeforeValidator(_clean)]
Label = Annotated[str, Field(max_length=limits.LABEL_CHARACTERS), BeforeValidator(_clean)]
Names = Annotated[list[Name], Field(max_length=limits.LIST_ITEMS)]
NamedValues = Annotated[dict[Name, Sentence], Field(max_length=limits.LIST_ITEMS)]
Count = Annotated[int, Field(strict=True, ge=0, lt=2**53)]
Flag = Annotated[bool, Field(strict=True)]
Moment = Annotated[AwareDatetime, BeforeValidator(_date_only), AfterValidator(_in_utc)]
