"""Reads `metrics.toml`."""

import tomllib
from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from trustbench.problems import CatalogError


class Suite(StrEnum):
    TPM = "tpm"
    DCAP = "dcap"
    TLS = "tls"
    TASK = "task"


class Subject(StrEnum):
    """The part of a host that a series ranks."""

    TPM = "tpm"
    CPU = "cpu"


class _Entry(BaseModel):
    model_config = ConfigDict(
        frozen=True, extra="forbid", json_schema_serialization_defaults_required=True
    )


class Parameter(_Entry):
    default: int | str
    values: list[int | str] = Field(
        description="What the agent's profiles sweep. A text parameter takes no other value."
    )


class Metric(_Entry):
    name: str
    suite: Suite
    title: str
    explanation: str
    subject: Subject
    cpu_when: dict[str, str] = Field(
        default={}, description="Parameter values that make the CPU the subject instead."
    )
    unit: Literal["ms", "ops/s"]
    better: Literal["lower", "higher"]
    statistic: Literal["median", "p5"] = "median"
    ranked: bool = Field(
        default=True, description="False where a figure says nothing about a platform."
    )
    erratic: bool = Field(default=False, description="True where the time is random by nature.")
    baseline: str | None = None
    bytes_per_operation: int | None = None
    params: dict[str, Parameter] = {}


@cache
def metrics() -> Mapping[str, Metric]:
    """Every metric by name, in the catalogue's order."""
    entries = tomllib.loads(files("trustbench.catalog").joinpath("metrics.toml").read_text("utf-8"))
    return {name: Metric(name=name, **entry) for name, entry in entries.items()}


def metric(name: str) -> Metric:
    try:
        return metrics()[name]
    except KeyError:
        raise CatalogError(f"unknown metric {name[:80]!r}") from None
