"""The payload of a result file, as docs/result-format.md defines it."""

import struct
from array import array
from collections.abc import Sequence
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import Field, StrictInt, ValidateAs, ValidationError, model_validator

from trustbench.catalog import Series, Subject
from trustbench.problems import Problem, describe_errors
from trustbench.runs import limits
from trustbench.runs.facts import AgentInfo, CpuInfo, HostInfo, RunWarning, Totals, TpmInfo
from trustbench.runs.fields import Count, Flag, Label, Moment, Name, Sentence
from trustbench.runs.statistics import end_to_end
from trustbench.runs.vocabulary import MeasurementStatus, Profile
from trustbench.web.schema import Schema

FORMAT = 1

_SAMPLE_RANGE = range(1, limits.SAMPLE_NS + 1)


def _packed(samples: list[int]) -> Sequence[int]:
    """As machine integers, which numpy reads at once. `struct` is the fastest to make them."""
    try:
        return array("q", struct.pack(f"{len(samples)}q", *samples))
    except struct.error:  # One has over 64 bits. The check of their range will name it.
        return array("q", (each if each in _SAMPLE_RANGE else 0 for each in samples))


_Integers = Annotated[
    list[StrictInt], Field(max_length=limits.SAMPLES_PER_MEASUREMENT, fail_fast=True)
]
_Samples = Annotated[Sequence[int], ValidateAs(_Integers, _packed)]


class SignedHost(HostInfo):
    guest: Flag
    cpu: CpuInfo


class SignedTpm(TpmInfo):
    manufacturer: Name
    vendor_string_hex: Annotated[str, Field(pattern=r"^([0-9a-fA-F]{2}){0,64}$")]
    firmware: Name


class Measurement(Totals):
    metric: str
    params: dict[str, Any] | None = None
    status: MeasurementStatus
    reason: Sentence | None = None
    samples_ns: _Samples | None = None
    elapsed_ns: Count | None = None
    custom: Flag = False

    @cached_property
    def series(self) -> Series:
        return Series.of(self.metric, self.params)

    @property
    def ok(self) -> bool:
        return self.status is MeasurementStatus.OK

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        key = self.series.key
        if self.ok and not self.samples_ns:
            raise ValueError(f"{key} has status ok, but its samples_ns is empty or missing")
        if self.ok and self.elapsed_ns == 0:
            raise ValueError(f"{key} has samples, so its elapsed_ns cannot be 0")
        return self


class Payload(Schema):
    profile: Profile
    label: Label | None = None
    started_at: Moment
    finished_at: Moment
    interrupted: Flag = False
    agent: AgentInfo | None = None
    host: SignedHost
    tpm: SignedTpm | None = None
    warnings: Annotated[list[RunWarning], Field(max_length=limits.LIST_ITEMS)] | None = None
    measurements: Annotated[
        list[Measurement], Field(min_length=1, max_length=limits.MEASUREMENTS, fail_fast=True)
    ]

    @cached_property
    def measured(self) -> list[Measurement]:
        return [each for each in self.measurements if each.ok]

    @model_validator(mode="after")
    def _has_possible_samples(self) -> Self:
        """All at once, since pydantic would take as long over their range as over the whole run."""
        lists = [each.samples_ns or () for each in self.measurements]
        if sum(map(len, lists)) > limits.SAMPLES_PER_RUN:
            raise ValueError(f"a run may have at most {limits.SAMPLES_PER_RUN:,} samples")
        samples = end_to_end(lists)
        if samples.min(initial=1) < 1 or samples.max(initial=1) > limits.SAMPLE_NS:
            place = next(
                f"measurements[{number}].samples_ns[{position}]"
                for number, own in enumerate(lists)
                for position, sample in enumerate(own)
                if sample not in _SAMPLE_RANGE
            )
            raise ValueError(f"{place}: must be from 1 to {limits.SAMPLE_NS:,} nanoseconds")
        return self

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.finished_at < self.started_at:
            raise ValueError("finished_at is before started_at")
        seen = set()
        for measurement in self.measurements:
            series = measurement.series
            if series.key in seen:
                raise ValueError(f"the series {series.key} appears twice")
            seen.add(series.key)
            if self.tpm is None and measurement.ok and series.subject is Subject.TPM:
                raise ValueError(f"{series.key} has samples, but the payload describes no tpm")
        return self


def parse(content: dict[str, Any]) -> Payload:
    version = content.get("format")
    if type(version) is not int or version != FORMAT:
        detail = f"Unknown format {repr(version)[:40]}: this service reads format {FORMAT}."
        raise Problem(422, "unknown-format", detail)
    try:
        return Payload.model_validate(content)
    except ValidationError as error:
        errors = error.errors(include_input=False, include_url=False)
        raise Problem(422, "invalid-payload", describe_errors(errors)) from None
