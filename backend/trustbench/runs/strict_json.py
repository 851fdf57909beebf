"""Reads JSON from strangers: bounded, and with only one possible meaning."""

import json
from typing import Any, NoReturn

import jiter
import numpy as np

from trustbench.problems import Problem
from trustbench.runs import limits

_NOT_MARKS = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


def read_object(data: bytes, what: str) -> dict[str, Any]:
    """Takes UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    try:
        utf8 = data.decode(json.detect_encoding(data)).encode()
        _check_size(utf8, what)
        value = _parse(utf8)
    except ValueError as error:
        raise Problem(400, "malformed-json", f"The {what} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise Problem(400, "malformed-json", f"The {what} must be a JSON object.")
    return value


def _parse(utf8: bytes) -> object:
    """jiter is twice as fast, but refuses half a surrogate pair, which must not lose a run."""
    try:
        return jiter.from_json(utf8, allow_inf_nan=False, catch_duplicate_keys=True)
    except ValueError:
        return json.loads(utf8.decode(), object_pairs_hook=_without_repeats, parse_constant=_refuse)


def _check_size(utf8: bytes, what: str) -> None:
    """Measures the structure in linear time, before the parser builds any of it."""
    if b"\\" in utf8:  # Rare, and one byte is found far sooner than a pair.
        utf8 = utf8.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = utf8.translate(None, _NOT_MARKS)
    if len(marks) > limits.JSON_MARKS:
        detail = f"The {what} has over {limits.JSON_MARKS:,} brackets and quotation marks."
        raise Problem(413, "too-large", detail)
    outside_strings = b"".join(marks.split(b'"')[::2])
    steps = np.frombuffer(outside_strings.translate(_DEPTH_STEPS), np.int8)
    if steps.cumsum().max(initial=0) > limits.NESTING:
        raise Problem(400, "too-deep", f"The {what} is nested over {limits.NESTING} levels deep.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers disagree on which repeat wins, so one signature could cover two results."""
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key[:80]!r} appears twice in one object")
        members[key] = value
    return members


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a number")
