import csv
import io
import re
from datetime import timedelta

import pytest
import sqlalchemy as sa
from prometheus_client.parser import text_string_to_metric_families

from tests.support.accounts import make_token, with_token
from tests.support.fleets import QUOTE, SIGN
from tests.support.runs import measurement, submit
from trustbench.fleets.models import FleetHost, FleetPending
from trustbench.rankings.rollup import drain_pending

ROCA = {
    "manufacturer": "IFX",
    "vendor_string_hex": b"SLB9670".hex(),
    "firmware": "7.40.8.38912",
    "transport": "device",
}


def test_the_overview_of_an_empty_team(fleet):
    fleet.enrol("a")
    fleet.analyse()
    overview = fleet.get("overview")
    assert overview["hosts"]["active"] == overview["hosts"]["awaiting_first_run"] == 1
    assert overview["inventory"] == overview["against_public"] == []
    assert fleet.get(f"hosts/{fleet.ids['a']}/history")["runs"] == []
    assert fleet.get(f"hosts/{fleet.ids['a']}")["facts"] == {}


def test_the_overview_shows_what_needs_attention(fleet, client, session):
    submit(client, [measurement(QUOTE, [80])], host="a stranger's")
    drain_pending(session)
    session.commit()
    fleet.enrol(*"abcde", "slow", "old")
    fleet.days(3, slow={"quote": 150}, old={"quote": 300, "tpm": ROCA})
    quiet = sa.update(FleetHost).filter_by(public_id=fleet.ids["e"])
    session.execute(quiet.values(silent_at=sa.func.now()))
    session.commit()

    overview = fleet.get("overview")
    assert [row["hosts"] for row in overview["inventory"]] == [6, 1]
    assert [host["name"] for host in overview["silent"]] == ["e"]
    [outlier] = overview["outliers"]
    assert (outlier["name"], outlier["outlier"]["percent"]) == ("slow", 50)
    assert {"id": "CVE-2017-15361", "hosts": 1}.items() <= overview["advisories"][0].items()
    assert fleet.names(advisory="CVE-2017-15361") == ["old"]
    compared = [row for row in overview["against_public"] if row["public_ms"]]
    assert [(row["series"], row["hosts"], row["percent"]) for row in compared] == [(QUOTE, 6, 25)]

    scraper = with_token(client, make_token(session, fleet.team, fleet.owner, "metrics"))
    families = text_string_to_metric_families(scraper.get(f"{fleet.url}/metrics").text)
    values = {family.name: [sample.value for sample in family.samples] for family in families}
    assert values["trustbench_hosts"] == [7, 0, 0]
    assert values["trustbench_hosts_silent"] == values["trustbench_hosts_outlying"] == [1]
    assert 0.1 in values["trustbench_latency_seconds"]


def test_silence_is_judged_by_the_hosts_own_interval(fleet, session):
    fleet.enrol("a")
    fleet.run("a", header="interval=3600")
    patience = session.scalar(sa.select(FleetHost.silent_at - FleetHost.last_seen_at))
    assert patience.total_seconds() == 9000


def test_the_host_table_searches_filters_and_pages(fleet):
    fleet.enrol("a", "B", "c", site="Oslo", role='"db"')
    fleet.enrol("d", "e", site="100%")
    for host in fleet.ids:
        fleet.run(host, bios="1.16" if host == "c" else "1.14")
    fleet.analyse()
    assert fleet.names(q="oslo 1.16") == fleet.names(bios="1.16") == ["c"]
    assert fleet.names(q="%") == fleet.names(site="100%") == ["d", "e"]
    assert fleet.names(q='"DB"') == fleet.names(label='role="db"') == ["a", "B", "c"]
    assert fleet.names(q="role") == fleet.names(q="[") == fleet.names(q="]") == []
    assert fleet.names(q='Role="db') == fleet.names(q="site=osl") == ["a", "B", "c"]
    assert len(fleet.names(q="amd")) == 5
    assert fleet.get("host-facets")["bios"] == ["1.14", "1.16"]

    for sort, order, expected in [("site", "desc", "caBed"), ("last_seen", "asc", "aBcde")]:
        names, cursor = [], {}
        while cursor is not None:
            page = fleet.get("hosts", sort=sort, order=order, limit=2, **cursor)
            names += [host["name"] for host in page["hosts"]]
            cursor = page["next_cursor"] and {"cursor": page["next_cursor"]}
        assert ("".join(names), page["total"]) == (expected, 5)


@pytest.mark.parametrize("cursor", ["x", "W10=", "WyJcdTAwMDAiLCIiLCIiXQ==", "é"])
def test_a_bad_cursor_is_named(fleet, cursor):
    response = fleet.browser.get(f"{fleet.url}/hosts", params={"cursor": cursor})
    assert response.json()["code"] == "bad-cursor"


def test_labels_stay_text_in_a_spreadsheet(fleet):
    fleet.enrol("a", "b")
    fleet.update("a", labels={"name": "=1+1", "site": "@x\n\0y", "role": "db"})
    text = fleet.browser.get(f"{fleet.url}/hosts.csv?label=role=db").text
    [row] = csv.DictReader(io.StringIO(text))
    assert (row["name"], row["site"], row["other_labels"]) == ("'=1+1", "'@x y", "role=db")


@pytest.mark.parametrize(("label", "cell"), [("web;1", "web;1"), ("a;=1+1", "a;'=1+1")])
def test_a_semicolon_stays_and_starts_no_formula(fleet, label, cell):
    fleet.enrol("a", site=label)
    [row] = csv.DictReader(io.StringIO(fleet.browser.get(f"{fleet.url}/hosts.csv").text))
    assert row["site"] == cell


def test_only_a_run_ends_a_silence(fleet):
    fleet.enrol("a")
    fleet.days()
    fleet.update("a", state="retired")
    fleet.age(timedelta(days=3))
    assert fleet.update("a", state="active")["silent"]
    assert fleet.names(health="silent") == ["a"]
    fleet.days()
    assert fleet.names(health="well") == ["a"]


def test_the_overview_shows_the_backlog(fleet, session):
    fleet.enrol("a")
    fleet.days()
    assert fleet.get("overview")["backlog"] == {"waiting": 0, "since": None, "overdue": False}
    fleet.run("a")
    session.execute(sa.update(FleetPending).values(created_at=sa.func.now() - timedelta(hours=1)))
    session.commit()
    overview = fleet.get("overview")
    assert {"waiting": 1, "overdue": True}.items() <= overview["backlog"].items()
    assert overview["verdict"] == "wait"


def test_an_incidents_hosts_are_no_outliers_and_are_counted_while_active(fleet):
    fleet.enrol(*"abcdefgh")
    fleet.days(3)
    fleet.days(3, a={"quote": 200}, b={"quote": 200})
    assert fleet.get("overview")["outliers"] == []
    fleet.update("a", state="retired")
    scrape = fleet.browser.get(f"{fleet.url}/metrics").text
    assert f'trustbench_incident_hosts{{incident="{fleet.incidents()[0]["id"]}"}} 1.0' in scrape
    assert 'trustbench_gate{verdict="fail"} 1.0' in scrape


def test_a_history_marks_changes_and_steps(fleet):
    fleet.enrol("a")
    for day in range(20):
        fleet.age(timedelta(days=1))
        fleet.run("a", (100 if day < 10 else 90) + day % 3, kernel="6.8" if day < 4 else "6.9")
    fleet.analyse()
    path = f"hosts/{fleet.ids['a']}/history"
    history = fleet.get(path)
    assert [each["series"] for each in history["available"]] == [SIGN, QUOTE]
    runs = list(enumerate(history["runs"]))
    assert [(day, run["changes"][0]["after"]) for day, run in runs if run["changes"]] == [
        (4, "6.9")
    ]
    assert [(day, run["shift_percent"]) for day, run in runs if run["shift_percent"]] == [
        (10, -9.9)
    ]
    assert {run["value_ms"] for run in fleet.get(path, series=SIGN)["runs"]} == {60}
    assert fleet.browser.get(f"{fleet.url}/{path}?series=tpm.random?x").status_code == 422


def test_a_late_run_does_not_replace_a_hosts_state(fleet):
    fleet.enrol("a")
    fleet.days(2, a={"bios": "new"})
    fleet.run("a", bios="old", days_ago=2)
    fleet.analyse()
    assert fleet.get(f"hosts/{fleet.ids['a']}")["bios"] == "new"


def test_pages_take_few_queries_and_read_no_runs(fleet, queries):
    fleet.enrol(*"abcdefghijkl")
    fleet.days(3, a={"quote": 150})
    for path, most in {"overview": 10, "hosts": 4, "host-facets": 4, "incidents": 3}.items():
        queries.clear()
        fleet.get(path)
        assert len(queries) <= most, path
        assert not re.search(r"(FROM|JOIN) (fleet_)?runs", " ".join(queries)), path
