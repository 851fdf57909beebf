"""YAML as nested text. A full loader reads 0x0018 as 24, 0143 as octal, and expands aliases."""

from collections.abc import Iterable, Iterator

import yaml

from trustbench.references.readers.findings import UnreadableError
from trustbench.references.readers.text import quoted, words

MAX_CHARACTERS = 1_000_000
MAX_DEPTH = 10
MAX_NODES = 30_000

Node = str | list["Node"] | dict[str, "Node"]

_LOADER = yaml.CBaseLoader if yaml.__with_libyaml__ else yaml.BaseLoader


def load_mapping(text: str) -> dict[str, Node]:
    """Keys are spelt as `words` spells them."""
    if len(text) > MAX_CHARACTERS:
        raise UnreadableError(
            f"it is longer than the {MAX_CHARACTERS:,} characters allowed of YAML"
        )
    try:
        events = _counted(yaml.parse(text, Loader=_LOADER))
        documents = [
            _node(next(events), events, 0)
            for event in events
            if isinstance(event, yaml.DocumentStartEvent)
        ]
    except yaml.MarkedYAMLError as error:
        line = f"line {error.problem_mark.line + 1}: " if error.problem_mark else ""
        raise UnreadableError(f"{line}not valid YAML ({error.problem})") from error
    except (yaml.YAMLError, UnicodeError) as error:
        raise UnreadableError("not valid YAML") from error
    documents = [document for document in documents if document]
    if not documents:
        return {}
    if len(documents) > 1 or not isinstance(documents[0], dict):
        raise UnreadableError("expected one YAML document of keys and values")
    return documents[0]


def text_at(node: Node | None, *keys: str) -> str:
    """The text under these keys, or nothing where there is none."""
    for key in keys:
        node = node.get(key) if isinstance(node, dict) else None
    return node.strip() if isinstance(node, str) else ""


def _counted(events: Iterable[yaml.Event]) -> Iterator[yaml.Event]:
    nodes = 0
    for event in events:
        nodes += isinstance(event, yaml.NodeEvent)
        if nodes > MAX_NODES:
            raise UnreadableError(f"its YAML has more than {MAX_NODES:,} keys and values")
        yield event


def _node(event: yaml.Event, events: Iterator[yaml.Event], depth: int) -> Node:
    if isinstance(event, yaml.ScalarEvent):
        return str(event.value)
    if isinstance(event, yaml.AliasEvent):
        raise UnreadableError("it uses YAML aliases, which are not read")
    if depth >= MAX_DEPTH:
        raise UnreadableError(f"its YAML is nested more than {MAX_DEPTH} deep")
    items = []
    while not isinstance(inner := next(events), yaml.CollectionEndEvent):
        items.append(_node(inner, events, depth + 1))
    if isinstance(event, yaml.SequenceStartEvent):
        return items
    mapping: dict[str, Node] = {}
    for key, value in zip(items[::2], items[1::2], strict=True):
        if mapping.setdefault(words(str(key)), value) != value:
            raise UnreadableError(f"the key {quoted(str(key))} has two different values")
    return mapping
