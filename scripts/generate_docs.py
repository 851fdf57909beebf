"""Writes docs/generated/ from the code. `make generate` runs it, and a test checks the result."""

import ast
import inspect
import os
import re
import subprocess
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import click

from trustbench.catalog import floors, metrics
from trustbench.cli import main
from trustbench.platforms.advisories import listed_advisories
from trustbench.settings import Settings

ROOT = Path(__file__).parents[1]
FOLDER = ROOT / "docs" / "generated"
AGENT = os.environ.get("TRUSTBENCH_AGENT", ROOT / "agent/target/release/trustbench-agent")
_WIDTH = 100


def pages() -> dict[str, str]:
    parts = {
        "agent-commands": ("The agent's commands", _agent_commands()),
        "service-commands": ("The service's commands", _commands(main, "trustbench")),
        "settings": ("The service's settings", _settings()),
        "metrics": ("Metrics", _metrics()),
        "advisories": ("Advisories", _advisories()),
    }
    notice = "`make generate` writes this page from the code."
    return {
        f"{name}.md": "\n\n".join([f"# {title}", notice, *blocks]) + "\n"
        for name, (title, blocks) in parts.items()
    }


def _agent_commands() -> Iterator[str]:
    def help_of(*words: str) -> str:
        # No other variable, because the help shows the values of those that it reads.
        variables = {"COLUMNS": str(_WIDTH)}
        return subprocess.check_output([AGENT, *words, "--help"], env=variables, text=True)

    listed = help_of().partition("Commands:\n")[2].partition("\n\n")[0]
    for name in re.findall(r"^  (\w+)", listed, re.MULTILINE):
        if name != "help":
            yield from _section(f"trustbench-agent {name}", help_of(name))


def _commands(group: click.Group, path: str) -> Iterator[str]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command, words = group.get_command(context, name), f"{path} {name}"
        if isinstance(command, click.Group):
            yield from _commands(command, words)
        elif command and not command.hidden:
            settings = main.context_settings
            own = click.Context(command, info_name=words, terminal_width=_WIDTH, **settings)
            yield from _section(words, command.get_help(own))


def _section(command: str, text: str) -> Iterator[str]:
    lines = "\n".join(line.rstrip() for line in text.strip().splitlines())
    yield f"## `{command}`"
    yield f"```text\n{lines}\n```"


def _settings() -> Iterator[str]:
    [source] = ast.parse(inspect.getsource(Settings)).body
    assert isinstance(source, ast.ClassDef)
    meanings = {
        ast.unparse(field.target): inspect.cleandoc(ast.literal_eval(note.value))
        for field, note in pairwise(source.body)
        if isinstance(field, ast.AnnAssign) and isinstance(note, ast.Expr)
    }
    yield "Each is an environment variable with the prefix `TRUSTBENCH_`. Lists take commas."
    yield _table(
        ("Name", "Default", "Meaning"),
        (
            (f"`{name.upper()}`", _default(field.default), meanings[name])
            for name, field in Settings.model_fields.items()
        ),
    )


def _default(value: object) -> str:
    if isinstance(value, bool):
        return "`on`" if value else "`off`"
    return "" if value in (None, ()) else f"`{value}`"


def _metrics() -> Iterator[str]:
    current = [metric for metric in metrics().values() if not metric.retired]
    for suite in dict.fromkeys(metric.suite for metric in current):
        yield f"## The `{suite}` suite"
        yield _table(
            ("Metric", "What it is", "Unit", "Parameters, with their defaults", "Floor"),
            (
                (
                    f"`{metric.name}`",
                    f"{metric.title}. {metric.explanation}",
                    metric.unit,
                    ", ".join(f"`{name}={each.default}`" for name, each in metric.params.items()),
                    metric.floor or "not ranked",
                )
                for metric in current
                if metric.suite == suite
            ),
        )
    yield "## Floors"
    yield "No machine is faster than a metric's floor, so a run that claims to be is quarantined."
    yield _table(
        ("Floor", "ms", "ms more for each MiB", "Why"),
        ((name, f"{f.ms:g}", f"{f.ms_per_mib:g}", f.reason) for name, f in floors().items()),
    )


def _advisories() -> Iterator[str]:
    yield _table(
        ("Advisory", "Maker", "Impact", "Fixed in"),
        (
            (
                f"[{entry.title}]({entry.source_url}) ({entry.id})",
                entry.manufacturer,
                entry.impact,
                ", ".join(f"`{branch.fixed}`" for branch in entry.affected if branch.fixed),
            )
            for entry in listed_advisories()
        ),
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(' '.join(c.split()) for c in line)} |" for line in lines)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, "utf-8")
