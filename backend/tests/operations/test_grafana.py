import json
import re
from collections import defaultdict
from pathlib import Path

from fastapi.testclient import TestClient
from prometheus_client.parser import text_string_to_metric_families

from tests.support.fleets import Fleet
from tests.support.site import TPMS
from trustbench.app import create_app
from trustbench.settings import Settings

DASHBOARD = Path(__file__).parents[3] / "docs" / "grafana" / "trustbench.json"
TOKEN = "a-token-for-the-tests"
ADDED_BY_PROMETHEUS = {"job", "instance"}


def test_every_panel_asks_for_a_metric_and_labels_that_are_served(client, session, database_url):
    fleet = Fleet(client, session)
    fleet.enrol("a", "b", "c", "flawed")
    flawed = {"tpm": {**TPMS["infineon"], "transport": "device", "firmware": "7.40.8.38912"}}
    fleet.days(4, flawed=flawed)
    fleet.days(3, flawed=flawed, **{host: {"quote": 200, "bios": "2"} for host in "abc"})
    text = fleet.browser.get(f"{fleet.url}/metrics").text
    with TestClient(create_app(Settings(database_url=database_url, metrics_token=TOKEN))) as api:
        api.get("/healthz")
        text += api.get("/metrics", headers={"Authorization": f"Bearer {TOKEN}"}).text
    served = defaultdict(set)
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            served[sample.name] |= sample.labels.keys() | ADDED_BY_PROMETHEUS

    panels = json.loads(DASHBOARD.read_text())["panels"]
    targets = [target for panel in panels for target in panel.get("targets", [])]
    assert targets
    for target in targets:
        query = target["expr"]
        (metric,) = re.findall(r"trustbench_\w+", query)
        grouped = re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query)))
        named = re.findall(r"{{(\w+)}}", target["legendFormat"])
        assert {*re.findall(r'(\w+)=~?"', query), *grouped, *named} <= served[metric], query
