"""Reads the query strings of the ranking routes."""

from typing import Annotated, Any, Literal

from fastapi import Depends, Query, Request

from trustbench.catalog import Series, metrics
from trustbench.method import score
from trustbench.method.scale import Scale
from trustbench.method.vocabulary import Measure, Profile, Tier, Transport
from trustbench.platforms import PlatformClass
from trustbench.problems import Problem
from trustbench.rankings.filters import Filters
from trustbench.rankings.schemas import MAX_SUBJECTS, Group
from trustbench.rankings.store.traits import TRAITS

_LONGEST_TEXT = 200

Text = Annotated[str | None, Query(max_length=_LONGEST_TEXT)]
Subjects = Annotated[list[str], Query(min_length=1, max_length=MAX_SUBJECTS)]
ClassQuery = Annotated[PlatformClass | None, Query(alias="class")]

_PARAMETERS = {
    name: parameter for metric in metrics().values() for name, parameter in metric.params.items()
}
SERIES_PARAMETERS: dict[str, Any] = {
    "parameters": [
        {
            "name": name,
            "in": "query",
            "description": "For metrics that have this parameter. The catalogue has its default.",
            "schema": {"type": "integer" if isinstance(parameter.default, int) else "string"},
        }
        for name, parameter in _PARAMETERS.items()
    ]
}
"""Documents in OpenAPI what `series_of` reads."""
BOARD_PARAMETERS: dict[str, Any] = {
    "parameters": [
        *SERIES_PARAMETERS["parameters"],
        *(
            {
                "name": trait.name,
                "in": "query",
                "description": f"Only the devices with this {trait.label.lower()}.",
                "schema": {"type": "string", "maxLength": _LONGEST_TEXT},
            }
            for trait in TRAITS
        ),
    ]
}


def series_of(request: Request, metric: str) -> Series:
    if metric not in metrics():
        raise Problem(404, "unknown-metric", f"There is no metric {metric[:80]!r}.")
    if metrics()[metric].retired:
        raise Problem(404, "not-ranked", f"{metric} is retired. Its runs still show it.")
    if not metrics()[metric].ranked:
        raise Problem(404, "not-ranked", f"{metric} is shown on its run, but is not ranked.")
    query = request.query_params
    return Series.from_query(metric, {name: query[name] for name in _PARAMETERS if name in query})


def scale_of(request: Request, metric: str, measure: Measure | None = None) -> Scale:
    if metric != score.NAME:
        return Scale.of(series_of(request, metric).key, measure)
    if extra := sorted(request.query_params.keys() & _PARAMETERS):
        raise Problem(422, "unknown-series", f"{metric} has no parameter {extra[0]!r}.")
    return Scale.of(metric)


def optional_scale(
    request: Request, metric: Text = None, measure: Measure | None = None
) -> Scale | None:
    return scale_of(request, metric, measure) if metric else None


async def board_filters(
    request: Request,
    class_: ClassQuery = None,
    vendor: Text = None,
    tier: Literal["trusted", "community", "all", "reference", "signed", "bound", "verified"]
    | None = None,
    transport: Transport | None = None,
    profile: Profile | None = None,
    passthrough: bool | None = None,
    group: Group = "platform",
    q: Text = None,
) -> Filters:
    # A misspelt filter that was ignored would look like an answer.
    known = {name.rstrip("_") for name in Filters.model_fields} - {"traits"}
    known |= {"measure", *_PARAMETERS, *(trait.name for trait in TRAITS)}
    for name in request.query_params:
        if name not in known:
            detail = f"There is no filter {name[:80]!r}. There are: {', '.join(sorted(known))}."
            raise Problem(422, "unknown-filter", detail)
        if len(request.query_params.getlist(name)) > 1:
            raise Problem(422, "invalid-request", f"{name} takes one value.")
    traits = {t.name: value for t in TRAITS if (value := request.query_params.get(t.name))}
    for name, value in traits.items():
        if len(value) > _LONGEST_TEXT or not value.isprintable():
            detail = f"{name} takes at most {_LONGEST_TEXT} printable characters."
            raise Problem(422, "invalid-request", detail)
    return Filters(
        class_=class_,
        vendor=vendor or None,
        tier=tier if tier in (None, "trusted", "community", "all") else Tier(tier),
        traits=traits,
        transport=transport,
        profile=profile,
        passthrough=passthrough,
        group=group,
        q=(q or "").strip() or None,
    )


SeriesDep = Annotated[Series, Depends(series_of)]
ScaleDep = Annotated[Scale, Depends(scale_of)]
OptionalScaleDep = Annotated[Scale | None, Depends(optional_scale)]
FiltersDep = Annotated[Filters, Depends(board_filters)]
