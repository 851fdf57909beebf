"""The folders that `make_fixtures.py` wrote. Never make one again to pass a test."""

import json
from pathlib import Path

import pytest


def each_release_with(file_name):
    """Parametrises `release`. The earliest folder holds fewer kinds of file."""
    folders = sorted(path.parent for path in Path(__file__).parent.glob(f"*/{file_name}"))
    assert folders
    return pytest.mark.parametrize("release", folders, ids=lambda each: each.name, scope="module")


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_bytes())


def missing(promised, offered):
    """By name, what each promised list has and the offered one lacks."""
    lacks = {name: set(items) - set(offered.get(name, ())) for name, items in promised.items()}
    return {name: sorted(items) for name, items in lacks.items() if items}
