"""A series is a metric with a value for each of its parameters."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from trustbench.catalog.metrics import Metric, Subject, floors, metric, metrics
from trustbench.problems import CatalogError

MAX_PARAMETER = 2**40


@dataclass(frozen=True)
class Series:
    """Build one with `of`, `from_query` or `from_key`, which check it against the catalogue."""

    name: str
    _params: tuple[tuple[str, int | str], ...]

    @staticmethod
    def of(name: str, params: Mapping[str, object] | None = None) -> "Series":
        """Fills in the defaults of parameters that are left out, but for implied ones."""
        given = params or {}
        # Anything else is refused, though 1.0 and true would find the entry for 1.
        if all(type(value) in (int, str) for value in given.values()):
            return _remembered(name, *given.items())
        return Series._made(name, *given.items())

    @staticmethod
    def _made(name: str, *params: tuple[str, object]) -> "Series":
        definition = metric(name)
        values = {key: parameter.default for key, parameter in definition.params.items()}
        for key, value in params:
            values[key] = _checked(definition, key, value)
        for key, parameter in definition.params.items():
            if parameter.implied and values[key] == parameter.default:
                del values[key]
        return _shared(name, tuple(sorted(values.items())))

    @staticmethod
    def from_query(name: str, params: Mapping[str, str]) -> "Series":
        """As `of`, where numbers are still text."""
        return Series.of(name, {key: _number_or_text(value) for key, value in params.items()})

    @staticmethod
    @lru_cache(maxsize=4096)
    def from_key(key: str) -> "Series":
        name, _, query = key.partition("?")
        pairs = (pair.split("=") for pair in query.split("&") if pair)
        return Series.from_query(name, dict(pairs))

    @cached_property
    def key(self) -> str:
        """The stored name: `tpm.random`, or `tpm.hash.sha256?bytes=256` with sorted parameters."""
        query = "&".join(f"{key}={value}" for key, value in self._params)
        return f"{self.name}?{query}" if query else self.name

    @cached_property
    def metric(self) -> Metric:
        return metric(self.name)

    @property
    def params(self) -> dict[str, int | str]:
        return dict(self._params)

    @cached_property
    def position(self) -> tuple[int, tuple[tuple[str, int | str], ...]]:
        """Sorts series in the catalogue's order, and each sweep upwards."""
        return list(metrics()).index(self.name), self._params

    @cached_property
    def subject(self) -> Subject:
        if any(pair in self._params for pair in self.metric.cpu_when.items()):
            return Subject.CPU
        return self.metric.subject

    @cached_property
    def bytes_per_operation(self) -> int | None:
        size = self.params.get("bytes")
        return size if isinstance(size, int) else self.metric.bytes_per_operation

    @cached_property
    def callers(self) -> int:
        return int(self.params.get("concurrency", 1))

    @cached_property
    def profiled(self) -> bool:
        """Whether some profile of the agent measures it. Only such series are ranked."""
        if self.metric.profiled is not None:
            return self in (Series.of(self.name, params) for params in self.metric.profiled)
        return all(value in self.metric.params[key].values for key, value in self._params)

    @cached_property
    def floor_ms(self) -> float:
        if self.metric.floor is None:
            return 0
        floor = floors()[self.metric.floor]
        return floor.ms + floor.ms_per_mib * (self.bytes_per_operation or 0) / 2**20

    @cached_property
    def baseline(self) -> "Series | None":
        """The series that this one is shown as a multiple of, with the parameters they share."""
        name = self.metric.baseline
        if name is None:
            return None
        shared = metric(name).params
        return Series.of(name, {key: value for key, value in self._params if key in shared})


# Most runs have the same series, so their cached properties are worth keeping.
_shared = lru_cache(maxsize=4096)(Series)
_remembered = lru_cache(maxsize=4096)(Series._made)


def _checked(definition: Metric, key: str, value: object) -> int | str:
    parameter = definition.params.get(key)
    if parameter is None:
        known = ", ".join(definition.params) or "none"
        raise CatalogError(f"{definition.name} has no parameter {key[:80]!r} (it has {known})")
    if isinstance(parameter.default, str):
        if isinstance(value, str) and value in parameter.values:
            return value
        expected = f"one of {', '.join(map(str, parameter.values))}"
    else:
        if type(value) is int and 1 <= value <= MAX_PARAMETER:
            return value
        expected = f"a whole number from 1 to {MAX_PARAMETER}"
    raise CatalogError(f"parameter {key} of {definition.name} must be {expected}")


def _number_or_text(value: str) -> int | str:
    return int(value) if value.isascii() and value.isdigit() and len(value) < 20 else value
