"""Reads `constants.toml`."""

import tomllib
from importlib.resources import files
from typing import Any

CONSTANTS: dict[str, Any] = tomllib.loads(
    files(__package__).joinpath("constants.toml").read_text("utf-8")
)
