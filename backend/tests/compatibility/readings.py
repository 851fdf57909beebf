"""Reads an instance and the agent's output as outside programs would, beyond what OpenAPI says."""

import csv
import gzip
import io
import json
import re
import subprocess

from tests.compatibility.interface import fields_of
from tests.support.programs import AGENT

OWNER = "owner@example.org"
METRICS_TOKEN = "a-token-for-the-metrics"
QUOTE = "tpm.quote.ecdsa-p256"

_TEAM_LISTS = ("hosts", "incidents", "members", "tokens", "enrolment-tokens", "invitations")


def holdings(owner):
    """By address, what the instance must keep: its ids, names, figures, columns and fields.

    `owner` is a client of `/api/v1/`, signed in as the team's owner, who is also the operator.
    """

    def get(path, **options):
        answer = owner.get(path, **options)
        assert answer.status_code == 200, (path, answer.text)
        return answer

    def listed(path, *fields):
        answer, name = get(path).json(), path.partition("?")[0].rpartition("/")[2]
        items = answer if isinstance(answer, list) else answer[name]
        found[path] = {" ".join(str(item[name]) for name in ("id", *fields)) for item in items}
        return [item["id"] for item in items]

    found = {}
    [team] = (f"teams/{each}" for each in listed("teams", "name"))
    for name in (*_TEAM_LISTS, "channels", "deliveries"):
        listed(f"{team}/{name}")
    found["moderation/actions"] = {
        str(e["id"]) for e in get("moderation/actions").json()["entries"]
    }
    for host in listed(f"{team}/hosts", "name", "state"):
        get(f"{team}/hosts/{host}")
        path = f"{team}/hosts/{host}/history?series={QUOTE}"
        history = get(path).json()
        found[path] = {f"{run['id']} {run['value_ms']}" for run in history["runs"]}
    for incident in listed(f"{team}/incidents", "status"):
        get(f"{team}/incidents/{incident}")
        listed(f"{team}/hosts?incident={incident}")
    for run in (runs := listed("runs", "tier")):
        measured = get(f"runs/{run}").json()["measurements"]
        found[f"runs/{run}"] = {f"{each['series']} {each['median_ms']}" for each in measured}
        get(f"runs/{run}/standing")
    board = f"leaderboards/{QUOTE}"
    found[board] = {row["platform"]["id"] for row in get(board).json()["rows"]}
    get(f"{team}/overview")

    subjects = "&".join(f"subject=run:{run}" for run in runs[:2])
    for path in f"{team}/hosts.csv", f"{board}/export.csv", f"compare/export.csv?{subjects}":
        found[path] = columns_of(get(path).text)
    found[f"{team}/metrics"] = _metric_names(get(f"{team}/metrics").text)
    scrape = {"headers": {"Authorization": f"Bearer {METRICS_TOKEN}"}}
    found["/metrics"] = _metric_names(get(owner.base_url.join("/metrics"), **scrape).text)
    get(owner.base_url.join("/livez"))
    for dump in get("dumps").json()["dumps"]:
        path = f"dumps/{dump['file_name']}"
        found[path] = dump_contents(get(path).content)
    return {path: sorted(values) for path, values in found.items()}


def dump_contents(file):
    lines = [json.loads(line) for line in gzip.decompress(file).splitlines()]
    return fields_of(lines) | {line["id"] for line in lines if line["type"] == "run"}


def agent_output(result):
    """The fields and columns that the agent prints of a result file."""

    def printed(*words):
        return subprocess.check_output([AGENT, *words], text=True)

    return {
        "show json": sorted(fields_of(json.loads(printed("show", result, "--format", "json")))),
        "show csv": sorted(columns_of(printed("show", result, "--format", "csv"))),
        "compare json": sorted(
            fields_of(json.loads(printed("compare", result, result, "--format", "json")))
        ),
        "compare csv": sorted(columns_of(printed("compare", result, result, "--format", "csv"))),
    }


def columns_of(table):
    """With their places, since a script may take a column by its number."""
    return {f"{place} {name}" for place, name in enumerate(next(csv.reader(io.StringIO(table))))}


def _metric_names(text):
    return set(re.findall(r"^# TYPE (\S+)", text, re.M))
