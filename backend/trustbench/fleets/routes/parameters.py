"""A mistyped filter would select every host, so no query parameter goes unnoticed."""

from fastapi import Request
from pydantic import BaseModel

from trustbench.problems import Problem
from trustbench.runs.fields import printable

_NAMED, _LETTERS = 10, 40


def unknown_parameters(request: Request, understood: BaseModel) -> list[str]:
    """A name that starts with an underscore is taken for a way around a cache."""
    known = type(understood).model_fields
    names = (
        name for name in request.query_params if name not in known and not name.startswith("_")
    )
    return [printable(name[:_LETTERS]) for name in names][:_NAMED]


def refuse_unknown(request: Request, understood: BaseModel) -> None:
    if unknown := unknown_parameters(request, understood):
        known = ", ".join(sorted(type(understood).model_fields))
        detail = f"Not understood: {', '.join(unknown)}. The parameters are {known}."
        raise Problem(422, "unknown-parameter", detail)
