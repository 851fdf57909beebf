"""Describes what outside programs rely on, so that a release's description can be kept."""

import re
import subprocess

import click

from tests.support.programs import AGENT
from trustbench.app import create_app
from trustbench.cli import main
from trustbench.settings import Settings

_PROSE = {"description", "summary", "title", "examples", "tags", "operationId", "4XX", "5XX"}
_AGENT_FLAG = re.compile(r"^ {2,6}(?:(-\w), )?(--[\w-]+)( <)?(.*?)(?=^ {2,6}-|\Z)", re.M | re.S)


def openapi():
    """The API's document without its prose."""

    def trimmed(node, are_names=False):
        if isinstance(node, list):
            return [trimmed(each) for each in node]
        if not isinstance(node, dict):
            return node
        return {
            key: trimmed(value, key == "properties" and not are_names)
            for key, value in node.items()
            if are_names or key not in _PROSE
        }

    return trimmed(create_app().openapi())


def settings():
    """Each setting's default."""
    return {name: str(field.default) for name, field in Settings.model_fields.items()}


def service_commands(command=main, words=("trustbench",)):
    """For each command, what it takes and what it cannot do without."""
    takes, needs = set(), set()
    for position, parameter in enumerate(command.params):
        is_option = isinstance(parameter, click.Option)
        names = [*parameter.opts, *parameter.secondary_opts] if is_option else [f"#{position}"]
        takes.update(names)
        takes.update(f"{names[0]}={choice}" for choice in getattr(parameter.type, "choices", ()))
        takes.update([f"${parameter.envvar}"] if parameter.envvar else [])
        needs.update(names[:1] if parameter.required else [])
    found = {" ".join(words): {"takes": sorted(takes), "needs": sorted(needs)}}
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            found |= service_commands(command.get_command(context, name), (*words, name))
    return found


def agent_commands():
    """For each command, its flags with the values that they list, and its variables."""
    listed = agent_help().partition("Commands:")[2].partition("Options:")[0]
    commands = {}
    for name in sorted(set(re.findall(r"^  ([a-z]+)", listed, re.M)) - {"help"}):
        text, flags = agent_help(name), set()
        for short, long, takes_value, rest in _AGENT_FLAG.findall(text):
            flags.update([f"{long}=" if takes_value else long], [short] if short else [])
            inline = re.search(r"\[possible values: (.*?)\]", rest, re.S)
            values = inline[1].split(",") if inline else re.findall(r"^ +- ([\w-]+)", rest, re.M)
            flags.update(f"{long}={value.strip()}" for value in values)
        variables = sorted(re.findall(r"\[env: (\w+)", text))
        commands[name] = {"flags": sorted(flags), "variables": variables}
    return commands


def agent_help(*words):
    return subprocess.check_output([AGENT, *words, "--help"], text=True, env={})


def fields_of(value, path=""):
    """The path of every member of a JSON value, such as `.rows[].rank`."""
    if isinstance(value, list):
        return {field for each in value for field in fields_of(each, f"{path}[]")}
    if isinstance(value, dict):
        inner = {field for key in value for field in fields_of(value[key], f"{path}.{key}")}
        return inner | {f"{path}.{key}" for key in value}
    return set()
