"""Reads `metrics.toml` and `floors.toml`."""

import tomllib
from collections.abc import Mapping
from enum import StrEnum
from functools import cache
from importlib.resources import files
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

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
    implied: bool = Field(default=False, description="Left out of a series at its default.")


class Floor(_Entry):
    """The least time that an operation can take on any machine."""

    ms: float
    ms_per_mib: float = 0
    reason: str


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
    keyless: bool = Field(
        default=False, description="Timed with no key loaded, so a resource manager adds nothing."
    )
    baseline: str | None = None
    bytes_per_operation: int | None = None
    params: dict[str, Parameter] = {}
    profiled: list[dict[str, int | str]] | None = Field(
        default=None,
        description="The series that profiles measure, where that is not every combination.",
    )
    floor: str | None = Field(default=None, description="The name of its physical floor.")
    retired: bool = Field(default=False, description="Still accepted and shown, but not ranked.")

    @model_validator(mode="before")
    @classmethod
    def _retire(cls, entry: dict[str, Any]) -> dict[str, Any]:
        return {**entry, "ranked": False} if entry.get("retired") else entry


@cache
def metrics() -> Mapping[str, Metric]:
    """Every metric by name, in the catalogue's order."""
    return {name: Metric(name=name, **entry) for name, entry in _read("metrics.toml").items()}


@cache
def floors() -> Mapping[str, Floor]:
    return {name: Floor(**entry) for name, entry in _read("floors.toml").items()}


def metric(name: str) -> Metric:
    try:
        return metrics()[name]
    except KeyError:
        raise CatalogError(f"unknown metric {name[:80]!r}") from None


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files("trustbench.catalog").joinpath(name).read_text("utf-8"))
