"""Finds the changes between two OpenAPI documents that would break a program."""

import re
from dataclasses import dataclass, field

_CEILINGS = ("maximum", "maxLength", "maxItems")
_FLOORS = ("minimum", "minLength", "minItems")


@dataclass
class _Field:
    required: bool
    types: set = field(default_factory=set)
    choices: set = field(default_factory=set)
    bounds: dict = field(default_factory=dict)


def breaking_changes(old, new):
    offered = _operations(new)
    for route, before in _operations(old).items():
        if route not in offered:
            yield f"{route}: is gone"
            continue
        after = offered[route]
        changes = [
            *_request_changes(_request(before, old), _request(after, new)),
            *_answer_changes(_answers(before, old), _answers(after, new)),
        ]
        yield from (f"{route} {change}" for change in changes)


def _request_changes(before, after):
    for path, old in before.items():
        new = after.get(path)
        if new is None:
            yield f"{path}: is no longer taken"
            continue
        if new.types and old.types - new.types - {"null"}:
            yield f"{path}: no longer takes {sorted(old.types - new.types)}"
        if new.choices and (not old.choices or old.choices - new.choices):
            yield f"{path}: takes fewer values"
        for name, bound in new.bounds.items():
            was = old.bounds.get(name)
            if was is not None and (bound < was if name in _CEILINGS else bound > was):
                yield f"{path}: has a tighter {name}"
    for path, new in after.items():
        was_required = path in before and before[path].required
        parent = path.rpartition(".")[0]
        if new.required and not was_required and (not parent or parent in before):
            yield f"{path}: is now required"


def _answer_changes(before, after):
    for path, old in before.items():
        new = after.get(path)
        if new is None:
            yield f"{path}: is gone"
        elif old.required and not new.required:
            yield f"{path}: may now be absent"
        elif old.types and (others := new.types - _with_integer(old.types)):
            yield f"{path}: may now be {sorted(others)}"


def _with_integer(types):
    return types | {"integer"} if "number" in types else types


def _operations(document):
    return {
        f"{method.upper()} {re.sub(r'{[^}]*}', '{}', path)}": operation
        for path, item in document["paths"].items()
        for method, operation in item.items()
    }


def _request(operation, document):
    fields = {}
    for each in operation.get("parameters", ()):
        if each["in"] != "path":
            name = f"{each['in']}:{each['name']}"
            # A parameter that may be repeated still takes one value.
            schema = each["schema"].get("items", each["schema"])
            _collect(fields, name, schema, document, each.get("required", False))
    body = operation.get("requestBody", {})
    for content in body.get("content", {}).values():
        _collect(fields, "body", content["schema"], document, body.get("required", False))
    return fields


def _answers(operation, document):
    fields = {}
    for status, response in operation["responses"].items():
        fields[status] = _Field(required=True)
        for media_type, content in response.get("content", {}).items():
            _collect(fields, f"{status} {media_type} ", content.get("schema", {}), document, True)
    return fields


def _collect(fields, path, schema, document, required, within=()):
    """Adds the field at `path` and all inside it. The branches of a union share their paths."""
    found = fields.setdefault(path, _Field(required))
    if name := schema.get("$ref", "").rpartition("/")[2]:
        if name not in within:
            named = document["components"]["schemas"][name]
            _collect(fields, path, named, document, required, (*within, name))
        return
    found.types.update([schema["type"]] if "type" in schema else [])
    found.choices.update(schema.get("enum", ()))
    found.bounds |= {name: schema[name] for name in (*_CEILINGS, *_FLOORS) if name in schema}
    for branch in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        _collect(fields, path, branch, document, required, within)
    for name, member in schema.get("properties", {}).items():
        is_required = name in schema.get("required", ())
        _collect(fields, f"{path}.{name}", member, document, is_required, within)
    for keyword, suffix in ("items", "[]"), ("additionalProperties", "{}"):
        if isinstance(inner := schema.get(keyword), dict):
            _collect(fields, path + suffix, inner, document, False, within)
