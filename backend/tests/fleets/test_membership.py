import pytest
import sqlalchemy as sa

from tests.support.fleets import QUOTE, Fleet
from tests.support.runs import signed_run, submit
from trustbench.fleets.models import EnrolmentToken
from trustbench.fleets.tasks import analyse_fleets
from trustbench.rankings.rollup import drain_pending
from trustbench.runs.models import Run

MACHINE_A, MACHINE_B = "a" * 32, "b" * 32


def refusal(response):
    return response.status_code, response.json()["code"]


def is_public(client, run):
    return client.get(f"/api/v1/runs/{run}").status_code == 200


def test_a_token_enrols_many_hosts_and_is_stored_hashed(fleet, session):
    first = fleet.try_to_join("a", labels={"name": "web-1", "site": "Oslo"})
    again = fleet.try_to_join("a", labels={"rack": "r2"})
    fleet.enrol("b")
    assert (first.status_code, again.status_code) == (201, 200)
    assert again.json()["labels"] == {"name": "web-1", "site": "Oslo", "rack": "r2"}
    assert again.json()["visibility"] == "private"
    assert [token["uses"] for token in fleet.get("enrolment-tokens")] == [2]
    assert fleet.token[4:] not in str(session.execute(sa.select(EnrolmentToken.__table__)).all())


def test_a_bad_token_is_refused_with_its_reason(fleet, session):
    assert "unknown" in fleet.try_to_join("a", token="tbe_0").json()["detail"]
    session.execute(sa.update(EnrolmentToken).values(expires_at=sa.func.now()))
    session.commit()
    assert "expired" in fleet.try_to_join("a").json()["detail"]
    fleet.browser.delete(f"{fleet.url}/enrolment-tokens/{fleet.get('enrolment-tokens')[0]['id']}")
    assert "revoked" in fleet.try_to_join("a").json()["detail"]
    assert fleet.names() == []


@pytest.mark.parametrize(
    "labels", [{"a b": "c"}, {"name": "x" * 129}, {f"k{i}": "v" for i in range(17)}, {"name": 1}]
)
def test_labels_are_bounded(fleet, labels):
    assert refusal(fleet.try_to_join("a", labels=labels)) == (422, "invalid-payload")


def test_a_run_is_no_enrolment(fleet, client):
    response = client.post("/api/v1/fleet/enroll", json=signed_run(token=fleet.token))
    assert refusal(response) == (422, "unknown-format")


def test_runs_are_private_until_the_team_opts_in(fleet, client, session):
    def ranked():
        drain_pending(session)
        session.commit()
        return len(client.get(f"/api/v1/leaderboards/{QUOTE}").json()["rows"])

    fleet.enrol("a", site="Secret")
    before = fleet.run("a")
    assert (is_public(client, before), ranked()) == (False, 0)
    assert fleet.get(f"runs/{before}")["measurements"][0]["median_ms"] == 60
    assert len(fleet.get(f"runs/{before}/samples", metric=QUOTE)["measurements"]) == 1
    assert fleet.get(f"runs/{before}/envelope")["signatures"]
    assert "signed" in str(fleet.get(f"runs/{before}/trust"))

    fleet.publish(True)
    during = fleet.run("a")
    assert (is_public(client, before), is_public(client, during), ranked()) == (True, True, 1)
    assert "Secret" not in client.get(f"/api/v1/runs/{during}").text
    fleet.publish(False)
    assert (is_public(client, before), is_public(client, during), ranked()) == (False, False, 0)


def test_a_claimed_host_keeps_its_public_runs(fleet, client):
    earlier = submit(client, host="desk")
    code = fleet.post("claim-codes")["code"]
    assert fleet.try_to_join("desk", code=code.lower().replace("-", " ")).status_code == 201
    assert fleet.try_to_join("desk", code=code).status_code == 200
    assert refusal(fleet.try_to_join("another", code=code)) == (403, "bad-code")
    later = fleet.run("desk")
    fleet.publish(True)
    fleet.publish(False)
    fleet.analyse()
    runs = fleet.get(f"hosts/{fleet.ids['desk']}/history")["runs"]
    assert {run["id"]: run["visibility"] for run in runs} == {earlier: "public", later: "private"}


def test_a_revoked_host_is_refused_until_it_is_restored(fleet):
    fleet.enrol("a")
    fleet.update("a", state="revoked")
    assert refusal(fleet.try_to_run("a")) == refusal(fleet.try_to_join("a"))
    assert refusal(fleet.try_to_run("a")) == (403, "host-revoked")
    fleet.update("a", state="active")
    assert fleet.try_to_run("a").status_code == 201


def test_a_host_moves_to_another_team_without_its_history(fleet, client, session):
    other = Fleet(client, session)
    fleet.enrol("a", site="Oslo")
    old = fleet.run("a")
    assert refusal(other.try_to_join("a")) == (409, "other-team")
    fleet.update("a", state="retired")
    assert other.try_to_join("a").json()["labels"] == {}
    new = other.run("a")
    other.publish(True)
    assert not is_public(client, old)
    assert other.browser.get(f"{other.url}/runs/{old}").status_code == 404
    assert fleet.browser.get(f"{fleet.url}/runs/{new}").status_code == 404
    assert (fleet.names(), fleet.names(state="retired")) == ([], ["a"])


@pytest.mark.parametrize(
    ("headers", "cloned"),
    [
        (["sequence=1", "sequence=3", "sequence=2"], False),
        (["sequence=1", "sequence=2", "sequence=2"], True),
        ([f"machine={each}" for each in (MACHINE_A, MACHINE_B, MACHINE_B)], False),
        ([f"machine={each}" for each in (MACHINE_A, MACHINE_B, MACHINE_A)], True),
        ([f"sequence={'9' * 30}; machine; interval=-1;;="] * 2, False),
    ],
)
def test_two_machines_with_one_key_are_noticed(fleet, headers, cloned):
    fleet.enrol("a")
    for header in headers:
        fleet.run("a", header=header)
    assert fleet.names(flag="cloned") == ["a"] * cloned
    fleet.update("a", cloned=False)
    fleet.run("a", header=headers[-1])
    assert fleet.names(flag="cloned") == []


def test_a_clone_cannot_enrol_as_its_original(fleet):
    fleet.try_to_join("a", machine=MACHINE_A, labels={"name": "first"})
    twin = fleet.try_to_join("a", machine=MACHINE_B, labels={"name": "second"})
    assert refusal(twin) == (409, "cloned-key")
    assert fleet.names() == ["first"]


def test_a_deleted_team_takes_its_private_runs_with_it(fleet, client, session, engine):
    public = submit(client, host="a")
    fleet.enrol("a")
    fleet.days(2)
    session.execute(sa.text("DELETE FROM teams"))
    session.commit()
    analyse_fleets(engine)
    assert session.scalars(sa.select(Run.public_id)).all() == [public]


def test_a_receipt_names_a_page_that_shows_the_run(fleet, client):
    fleet.enrol("a")
    private, repeat = (client.post("/api/v1/runs", json=signed_run(host="a")) for _ in range(2))
    assert (private.status_code, repeat.status_code) == (201, 200)
    assert private.json()["url"] == repeat.json()["url"]
    page = private.json()["url"].replace("http://testserver", "/api/v1")
    assert fleet.browser.get(page).json()["id"] == private.json()["id"]
    assert not client.get(page).is_success
