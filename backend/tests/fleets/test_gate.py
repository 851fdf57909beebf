"""Roll-outs that must not pass. Twenty hosts run for four days on BIOS 1, then take BIOS 2."""

import pytest

from tests.support.fleets import SIGN, failing, on, stalling, without_tpm
from tests.support.runs import AMD_TPM, measurement
from tests.support.site import TPMS

HOSTS = "abcdefghijklmnopqrst"
EIGHT, HALF, REST = HOSTS[:8], HOSTS[:10], HOSTS[10:]
OLD, NEW = {"bios": "1"}, {"bios": "2"}
INFINEON = {"tpm": TPMS["infineon"] | {"transport": "device"}}
MANAGED = {"tpm": AMD_TPM | {"transport": "resource-manager"}}
CHANGE = {"change": "bios", "to": "2"}


def start(fleet, **unusual):
    fleet.enrol(*HALF, site="oslo")
    fleet.enrol(*REST, site="rome")
    fleet.days(4, **{host: OLD | unusual.get(host, {}) for host in HOSTS})
    return fleet


@pytest.fixture
def twenty(fleet):
    return start(fleet)


def roll_out(fleet, hosts, fields, days=3, others=NEW):
    fleet.days(days, **on(HOSTS, others) | on(hosts, fields and NEW | fields))


def verdicts(fleet, **query):
    """Of the fleet and of the change. The overview always says what the fleet's gate says."""
    whole, overview = fleet.get("gate"), fleet.get("overview")
    assert (overview["verdict"], overview["reason"]) == (whole["verdict"], whole["reason"])
    return fleet.gate(**query), fleet.gate(**CHANGE, **query)


def the_open_incident(fleet):
    [incident] = fleet.incidents(status="open")
    return incident


def accept(fleet):
    incident = fleet.post(f"incidents/{the_open_incident(fleet)['id']}/accept")
    fleet.analyse()
    return incident["id"]


def unvouched(fleet, **query):
    return {each["name"]: each["health"] for each in fleet.get("gate", **query)["unvouched"]}


def test_a_harmless_roll_out_passes(twenty):
    assert verdicts(twenty) == ("pass", "wait")
    roll_out(twenty, HOSTS, NEW, days=1)
    assert verdicts(twenty) == ("pass", "pass")
    assert twenty.get("gate", **CHANGE)["reason"] == (
        "20 hosts measured before and after the change to BIOS 2, and found well."
    )


@pytest.mark.parametrize("days_before_accept", [1, 3])
def test_hosts_that_slow_again_after_an_accept_are_a_new_incident(twenty, days_before_accept):
    roll_out(twenty, EIGHT, {"quote": 122}, days=days_before_accept, others=OLD)
    accept(twenty)
    assert verdicts(twenty) == ("pass", "pass")
    roll_out(twenty, EIGHT, {"quote": 122 * 1.4}, others=OLD)
    assert the_open_incident(twenty)["headline"] == (
        "No recorded change: ECDSA quote +40% (40 to 40), 8 hosts"
    )
    assert verdicts(twenty) == ("fail", "fail")


@pytest.mark.parametrize("first_platform", [INFINEON, {}], ids=["another", "the same"])
def test_an_accept_does_not_cover_a_larger_step(fleet, first_platform):
    start(fleet, **on(HALF, first_platform))
    first = on(HALF, NEW | first_platform | {"quote": 110})
    fleet.days(3, **first, **on(REST, OLD))
    accept(fleet)
    fleet.days(**first, **on(REST, NEW | {"quote": 400}))
    incident = the_open_incident(fleet)
    assert incident["headline"].startswith("BIOS 1 to 2: ECDSA quote +")
    assert fleet.names(incident=incident["id"]) == list(REST)
    assert verdicts(fleet) == ("fail", "fail")


def test_an_accept_can_be_undone(twenty, alerts):
    roll_out(twenty, EIGHT, {"quote": 150}, others=OLD)
    id = accept(twenty)
    roll_out(twenty, HALF, {"quote": 150}, others=OLD)
    assert verdicts(twenty) == ("pass", "pass")
    assert twenty.get("overview")["outliers"] == []

    for _ in range(2):
        undone = twenty.post(f"incidents/{id}/undo-accept")
    assert (undone["status"], undone["closed_at"], undone["hosts"]) == ("open", None, 10)
    assert verdicts(twenty) == ("fail", "fail")
    twenty.days(**on(HOSTS, OLD))
    assert [each["status"] for each in twenty.incidents()] == ["resolved"]
    assert alerts == [f"incident.{e}" for e in ("opened", "accepted", "reopened", "resolved")]
    assert twenty.browser.post(f"{twenty.url}/incidents/{id}/undo-accept").status_code == 409


def test_hosts_that_are_rolled_back_and_stay_slow_have_not_recovered(twenty):
    roll_out(twenty, EIGHT, {"quote": 150}, others=OLD)
    roll_out(twenty, EIGHT, OLD | {"quote": 150}, others=OLD)
    assert the_open_incident(twenty)["recovered_hosts"] == 0
    assert verdicts(twenty) == ("fail", "fail")


def test_restoring_slow_hosts_reopens_their_incident(twenty, alerts):
    roll_out(twenty, EIGHT, {"quote": 150}, others=OLD)
    id = the_open_incident(twenty)["id"]
    for state, verdict in (("retired", "pass"), ("active", "fail")):
        for host in EIGHT:
            twenty.update(host, state=state)
        assert twenty.gate() == "wait"
        twenty.analyse()
        assert twenty.gate() == verdict
    assert [(each["id"], each["status"]) for each in twenty.incidents()] == [(id, "open")]
    assert alerts == ["incident.opened", "incident.resolved", "incident.reopened"]


@pytest.mark.parametrize(
    ("fields", "effect"),
    [
        (failing(), "fails in 100% of attempts and 1 more metric"),
        (failing(0.9), "fails in 90% of attempts and 1 more metric"),
        (without_tpm(), "fails in 100% of attempts and 1 more metric"),
        (
            {"tpm": None, "measurements": [measurement("dcap.verify")]},
            "fails in 100% of attempts and 1 more metric",
        ),
        (stalling(), "stalls (p95 100 ms to 2,009 ms)"),
    ],
    ids=["all fail", "most fail", "TPM skipped", "TPM left out", "tail"],
)
def test_hosts_that_break_or_stall_fail_it_until_they_are_mended(twenty, alerts, fields, effect):
    roll_out(twenty, EIGHT, fields, days=1)
    assert verdicts(twenty) == ("wait", "wait")
    roll_out(twenty, EIGHT, fields, days=2)
    headline = the_open_incident(twenty)["headline"]
    assert headline.startswith("BIOS 1 to 2: ECDSA ")
    assert headline.endswith(f"{effect}, 8 hosts")
    assert verdicts(twenty) == ("fail", "fail")
    assert unvouched(twenty) == on(EIGHT, "affected")
    roll_out(twenty, EIGHT, OLD, days=1)
    assert twenty.gate() == "pass"
    assert alerts == ["incident.opened", "incident.resolved"]


def test_an_accepted_failure_is_reported_again_once_it_was_mended(fleet):
    fleet.enrol("a")
    fleet.days(3)
    for _ in range(2):
        fleet.days(3, a=failing(0.5))
        accept(fleet)
        assert fleet.gate() == "pass"
        fleet.days(3)


def test_a_series_that_never_worked_is_a_quirk_but_a_tpm_that_never_did_is_not(fleet):
    fleet.enrol("quirky", "dead")
    quirk = {"measurements": [failing()["measurements"][0], measurement(SIGN, [60])]}
    fleet.days(3, quirky=quirk, dead=failing())
    assert fleet.names(incident=the_open_incident(fleet)["id"]) == ["dead"]


def test_hosts_that_do_not_come_back_are_named(twenty):
    roll_out(twenty, HOSTS[5:], None)
    assert verdicts(twenty) == ("wait", "wait")
    assert twenty.get("gate", **CHANGE)["reason"] == "Cannot vouch for 15 hosts: silent."
    assert unvouched(twenty, **CHANGE) == on(HOSTS[5:], "silent")
    assert verdicts(twenty, max_unseen=75) == ("pass", "pass")


def test_one_host_in_twenty_may_be_offline(twenty):
    roll_out(twenty, "a", None)
    assert verdicts(twenty) == ("pass", "pass")
    assert unvouched(twenty) == {"a": "silent"}
    assert verdicts(twenty, max_unseen=0) == ("wait", "wait")


def test_old_runs_that_arrive_today_are_no_evidence(fleet):
    fleet.enrol(*"abcde")
    for days_ago, bios in ((92, "1"), (91, "1"), (90, "2")):
        for host in fleet.ids:
            fleet.run(host, bios=bios, days_ago=days_ago)
    fleet.analyse()
    assert verdicts(fleet) == ("wait", "wait")
    assert unvouched(fleet) == on("abcde", "stale")


def test_a_clock_that_was_set_back_hides_nothing(twenty):
    roll_out(twenty, EIGHT, {"quote": 300, "days_ago": 2}, days=1)
    assert verdicts(twenty) == ("wait", "wait")


def test_hosts_that_are_slower_on_a_new_transport_wait_for_a_decision(twenty):
    roll_out(twenty, HALF, MANAGED | {"quote": 300})
    assert (verdicts(twenty), twenty.incidents()) == (("wait", "wait"), [])
    assert unvouched(twenty) == on(HALF, "uncompared")

    assert twenty.post("baselines/accept?site=rome") == {"hosts": 0}
    for action, verdict in (("accept", "pass"), ("undo-accept", "wait"), ("accept", "pass")):
        assert twenty.post(f"baselines/{action}") == {"hosts": 10}
        twenty.analyse()
        assert twenty.gate() == verdict
    roll_out(twenty, HALF, MANAGED | {"quote": 600})
    assert verdicts(twenty) == ("fail", "fail")


def test_hosts_that_are_as_fast_on_a_new_transport_pass(twenty):
    roll_out(twenty, HALF, MANAGED, days=1)
    assert verdicts(twenty) == ("pass", "pass")


def test_hosts_that_stop_measuring_their_series_are_not_vouched_for(twenty):
    roll_out(twenty, EIGHT, {"measurements": [measurement("tpm.random")]})
    assert verdicts(twenty) == ("wait", "wait")
    assert unvouched(twenty) == on(EIGHT, "unmeasured")


def test_two_slow_canaries_of_a_second_platform_are_not_outvoted(fleet):
    start(fleet, **on("ab", INFINEON))
    roll_out(fleet, "ab", INFINEON | {"quote": 500}, days=1)
    assert verdicts(fleet) == ("wait", "wait")
    roll_out(fleet, "ab", INFINEON | {"quote": 500}, days=2)
    assert verdicts(fleet) == ("fail", "fail")


def test_a_platform_with_no_run_before_the_change_is_not_vouched_for(twenty):
    twenty.enrol("x", "y")
    roll_out(twenty, "xy", INFINEON | {"quote": 500})
    assert twenty.get("gate", **CHANGE)["reason"].startswith("No host of the platform infineon")
    assert twenty.gate(**CHANGE, label="site=oslo") == "pass"


def test_a_slowdown_that_comes_late_fails_the_changes_gate(twenty):
    roll_out(twenty, EIGHT, NEW, others=OLD)
    assert verdicts(twenty) == ("pass", "pass")
    roll_out(twenty, EIGHT, {"quote": 200}, others=OLD)
    assert verdicts(twenty) == ("fail", "fail")


@pytest.mark.parametrize(("hosts", "days"), [(HALF, 5), (HOSTS, 8)], ids=["half", "all"])
def test_a_slow_decline_is_one_incident(twenty, alerts, hosts, days):
    for day in range(1, days + 4):
        roll_out(twenty, hosts, {"quote": 100 * 1.03**day}, days=1)
        assert day < days or verdicts(twenty) == ("fail", "fail")
    incident = the_open_incident(twenty)
    assert incident["hosts"] == len(hosts)
    assert incident["effects"][0]["after_ms"] == pytest.approx(100 * 1.03 ** (days + 2), rel=1e-3)
    assert alerts == ["incident.opened"]


def test_a_baseline_outlasts_the_history(fleet):
    fleet.enrol("a")
    for week in range(9):
        fleet.days(7, a={"quote": 100 * 1.025**week})
    assert the_open_incident(fleet)["effects"][0]["before_ms"] == 100


def test_labels_select_the_hosts_that_are_judged(twenty):
    roll_out(twenty, EIGHT, {"quote": 150}, others=OLD)
    assert [twenty.gate(label=f"site={each}") for each in ("oslo", "rome")] == ["fail", "pass"]
    # A change that is known to be bad is bad for every site.
    assert twenty.gate(**CHANGE, site="rome") == "fail"
    nobody = twenty.get("gate", label=["site=rome", "name=a"])
    assert (nobody["verdict"], nobody["reason"]) == ("wait", "No active host is selected.")
    both = twenty.get("gate", change=["kernel", "bios"], to=["7", "2"])
    assert (both["verdict"], [each["verdict"] for each in both["changes"]]) == (
        "fail",
        ["wait", "fail"],
    )


def test_a_mistyped_parameter_is_named(fleet):
    fleet.enrol("a")
    fleet.days()
    assert fleet.gate(_="123") == "pass"
    answer = fleet.get("gate", lable="site=oslo")
    assert (answer["verdict"], answer["unknown_parameters"]) == ("wait", ["lable"])
    assert answer["reason"].startswith("Not understood: lable.")
    for method, path in (("GET", "hosts"), ("GET", "hosts.csv"), ("POST", "baselines/accept")):
        refusal = fleet.browser.request(method, f"{fleet.url}/{path}?stie=oslo")
        assert refusal.status_code == 422
        assert refusal.json()["detail"].startswith("Not understood: stie.")
