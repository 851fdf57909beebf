import pytest
import sqlalchemy as sa

from tests.support.fleets import Fleet, on
from tests.support.runs import AMD_TPM
from trustbench.fleets import tasks
from trustbench.fleets.detection.history import RUNS_KEPT
from trustbench.fleets.models import Analysis

BAD_BIOS = {"bios": "1.16", "quote": 131}


def only_incident(fleet):
    [incident] = fleet.get("incidents")["incidents"]
    return incident


@pytest.fixture
def steady(fleet):
    fleet.enrol(*"abcdefghij")
    fleet.days(3)
    return fleet


def test_a_roll_out_is_one_incident_from_its_first_runs_to_its_rollback(steady, alerts):
    assert (steady.gate(), steady.gate(change="bios", to="1.16")) == ("pass", "wait")
    steady.days(**on("abcd", BAD_BIOS))
    assert only_incident(steady)["headline"] == (
        "BIOS 1.14 to 1.16: ECDSA quote +31% (31 to 31), 4 hosts, unchanged hosts flat"
    )
    steady.days(3, **on("abcdef", BAD_BIOS))
    incident = steady.post(f"incidents/{only_incident(steady)['id']}/acknowledge")
    assert (incident["hosts"], incident["handled_by"]) == (6, "Ada")
    assert {(each["before_ms"], each["after_ms"]) for each in incident["affected"]} == {(100, 131)}
    assert steady.names(incident=incident["id"]) == list("abcdef")
    assert (steady.gate(), steady.gate(change="bios", to="1.16")) == ("fail", "fail")

    steady.days(f=BAD_BIOS)
    assert (only_incident(steady)["status"], only_incident(steady)["recovered_hosts"]) == (
        "acknowledged",
        5,
    )
    steady.days(2)
    steady.days()
    assert only_incident(steady)["status"] == "resolved"
    assert (steady.gate(), steady.gate(change="bios", to="1.16")) == ("pass", "fail")
    assert alerts == ["incident.opened", "incident.acknowledged", "incident.resolved"]
    assert steady.browser.post(f"{steady.url}/incidents/{incident['id']}/accept").status_code == 409

    steady.days(**on("ghij", BAD_BIOS))
    page = steady.get("incidents", limit=1)
    assert [each["hosts"] for each in page["incidents"]] == [4]
    assert steady.get("incidents", cursor=page["next_cursor"])["incidents"][0]["hosts"] == 6


def test_an_accepted_change_spreads_in_silence(steady, alerts):
    steady.days(**on("abcd", BAD_BIOS))
    steady.post(f"incidents/{only_incident(steady)['id']}/accept")
    steady.days(3, **on("abcdefghij", BAD_BIOS))
    assert (only_incident(steady)["status"], only_incident(steady)["hosts"]) == ("accepted", 10)
    assert (steady.gate(), steady.gate(change="bios", to="1.16")) == ("pass", "pass")
    assert alerts == ["incident.opened", "incident.accepted"]


def test_later_hosts_tell_two_changes_apart(steady, alerts):
    both = on("abcd", BAD_BIOS | {"kernel": "6.9"})
    steady.days(**both)
    headline = only_incident(steady)["headline"]
    assert headline.startswith("BIOS 1.14 to 1.16 or Kernel 6.8 to 6.9 (cannot be told apart): ")
    steady.days(**both, **on("efg", {"bios": "1.16"}))
    assert [cause["fact"] for cause in only_incident(steady)["causes"]] == ["kernel"]
    assert steady.gate(change="bios", to="1.16", min_hosts=3) == "pass"
    assert alerts == ["incident.opened"]


def test_a_newer_version_resolves_only_if_it_is_faster(steady):
    steady.days(**on("abcd", BAD_BIOS))
    steady.days(**on("abcd", {"bios": "1.17", "quote": 131}))
    assert only_incident(steady)["status"] == "open"
    steady.days(**on("abcd", {"bios": "1.18"}))
    assert only_incident(steady)["status"] == "resolved"


def test_a_lone_host_gets_an_incident_that_outlasts_its_history(fleet, alerts):
    fleet.enrol("a")
    fleet.days(2)
    fleet.days(2, a={"quote": 150})
    assert fleet.get("incidents")["incidents"] == []
    for _ in range(RUNS_KEPT + 2):
        fleet.days(a={"quote": 150})
    assert only_incident(fleet)["headline"] == "No recorded change: ECDSA quote +50%, 1 host"
    assert only_incident(fleet)["status"] == "open"
    fleet.days(2)
    assert alerts == ["incident.opened", "incident.resolved"]


def test_an_accepted_shift_is_the_baseline_for_the_next(fleet):
    fleet.enrol("a")
    fleet.days(2)
    fleet.days(3, a={"quote": 150})
    fleet.post(f"incidents/{only_incident(fleet)['id']}/accept")
    fleet.days(4, a={"quote": 150})
    fleet.days(3, a={"quote": 300})
    [incident] = fleet.get("incidents", status="open")["incidents"]
    assert incident["effects"][0]["percent"] == 100


def test_retiring_its_host_ends_an_incident(fleet):
    fleet.enrol("a")
    fleet.days(2)
    fleet.days(3, a=BAD_BIOS)
    assert only_incident(fleet)["headline"] == (
        "BIOS 1.14 to 1.16: ECDSA quote +31%, 1 host, too few unchanged hosts to compare"
    )
    fleet.update("a", state="retired")
    fleet.analyse()
    assert only_incident(fleet)["status"] == "resolved"


@pytest.mark.parametrize(
    "unlike", [{"profile": "quick"}, {"tpm": AMD_TPM | {"transport": "resource-manager"}}]
)
def test_only_like_is_compared_with_like(fleet, unlike):
    fleet.enrol("a")
    fleet.days(3)
    fleet.days(4, a=BAD_BIOS | unlike)
    assert fleet.get("incidents")["incidents"] == []


def test_the_gate_waits_while_it_cannot_tell(steady):
    harmless = {"change": "kernel", "to": "6.9"}
    steady.days(**on("abcde", {"kernel": "6.9"}))
    assert (steady.gate(**harmless), steady.gate(**harmless, min_hosts=6)) == ("pass", "wait")
    steady.run("a", kernel="6.9")
    assert steady.gate(**harmless) == "wait"
    steady.days(**on("fg", BAD_BIOS))
    assert steady.gate(change="bios", to="1.16", min_hosts=2) == "wait"
    assert steady.browser.get(f"{steady.url}/gate?change=bios").status_code == 422


def test_one_fleets_failure_does_not_stop_the_others(fleet, client, session, engine, monkeypatch):
    other = Fleet(client, session)
    fleet.enrol("a")
    other.enrol("b")
    load = tasks.load_timeline

    def load_or_fail(session, team):
        assert team != fleet.team_id
        return load(session, team)

    monkeypatch.setattr(tasks, "load_timeline", load_or_fail)
    tasks.analyse_fleets(engine)
    done = sa.select(Analysis.team_id).where(Analysis.finished_at.is_not(None))
    assert session.scalars(done).all() == [other.team_id]


def test_a_spike_just_before_a_change_does_not_pass_for_a_hosts_level(steady):
    steady.days(**on("abcdefghij", {"kernel": "6.9"}) | {"a": {"kernel": "6.9", "quote": 200}})
    steady.days(
        4, **on("abcdefghij", {"kernel": "6.9"}) | on("abcdef", BAD_BIOS | {"kernel": "6.9"})
    )
    assert (only_incident(steady)["hosts"], only_incident(steady)["recovered_hosts"]) == (6, 0)
