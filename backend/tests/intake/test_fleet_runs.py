import pytest
import sqlalchemy as sa

from tests.support.accounts import make_team, make_user, signed_in
from tests.support.runs import host_key, measurement, signed_run
from tests.support.site import dumped_runs
from trustbench.fleets.models import FleetHost, FleetRun, Publisher
from trustbench.fleets.vocabulary import HostState
from trustbench.intake import rates
from trustbench.runs.models import Run
from trustbench.runs.storage import host_and_device


def enrol(session, hosts, *, publish=False):
    team, now = make_team(session), sa.func.now()
    for host in hosts:
        host_id, _ = host_and_device(session, host_key(host).public_key().public_bytes_raw())
        state = {"state": HostState.ACTIVE, "labels": {}, "joined_at": now, "silent_at": now}
        session.add(FleetHost(team_id=team.id, host_id=host_id, **state))
    if publish:
        session.add(Publisher(team_id=team.id))
    session.commit()


def post(site, *measurements, route="fleet/runs", **fields):
    return site.client.post(f"/api/v1/{route}", json=signed_run(measurements or None, **fields))


def test_the_fleet_route_stores_nothing_of_a_host_that_is_not_enrolled(site):
    response = post(site)
    assert (response.status_code, response.json()["code"]) == (403, "not-enrolled")
    assert site.session.scalar(sa.select(Run.id)) is None


@pytest.mark.parametrize("route", ["runs", "fleet/runs"])
def test_a_private_run_changes_no_public_answer(site, route):
    site.run("public", chip="intel", cpu={"vendor": "x", "family": 1, "model": 1, "brand": "x"})
    enrol(site.session, ["host"])
    operator = signed_in(site.client, site.session, make_user(site.session, operator=True))
    run_id, platforms = "a" * 16, ["amd-ftpm-3-zen-3"]

    def answers(run_id):
        paths = [
            *("runs", "overview", "platforms", "compare/presets", f"runs?cursor={run_id}"),
            *(f"runs/{run_id}{end}" for end in ("", "/samples", "/envelope", "/standing")),
            *(f"runs/{run_id}/badge.svg", f"compare?subject=run:{run_id}"),
            *("leaderboards/tpm.sign.ecdsa-p256", "capacity/tpm.sign.ecdsa-p256"),
            *(
                f"platforms/{id_}{end}"
                for id_ in platforms
                for end in ("", "/badge.svg", "/relatives")
            ),
            "platforms?q=5800X",
            *("moderation/runs", "moderation/senders", f"moderation/runs/{run_id}"),
        ]
        site.drain()
        texts = [operator.get(f"/api/v1/{path}").text for path in paths]
        return [text.replace(run_id, "ID") for text in texts], dumped_runs(site)

    before = answers(run_id)
    first, again = post(site, route=route), post(site, route="runs")
    assert (first.status_code, again.status_code) == (201, 200)
    assert first.json()["visibility"] == again.json()["visibility"] == "private"
    stored = site.session.scalars(sa.select(Run).join(FleetRun)).one()
    assert [stored.tpm_platform_id] == platforms
    assert answers(stored.public_id) == before


def test_a_fleet_is_limited_by_key_and_votes_as_one_sender(site, monkeypatch):
    monkeypatch.setattr(rates, "RUNS_PER_ADDRESS", rates.RUNS_PER_ADDRESS._replace(allowed=1))
    monkeypatch.setattr(rates, "RUNS_PER_KEY", rates.RUNS_PER_KEY._replace(allowed=1))
    enrol(site.session, range(16), publish=True)
    for host in range(16):
        site.come_from(f"192.0.2.{host % 2}")
        assert [post(site, host=host).status_code for _ in range(2)] == [201, 200]
    assert post(site, host=0, nonce="more").status_code == 429
    assert site.rows("devices") == [("AMD", 12)]


def test_a_slow_host_is_quarantined_only_outside_a_fleet(site):
    site.fleet("amd", [6] * 3, approved=True)
    site.drain()
    enrol(site.session, ["enrolled"])
    slow = measurement(ms=[2_000])
    assert post(site, slow, host="enrolled").json()["status"] == "accepted"
    assert post(site, slow, host="alone", route="runs").json()["status"] == "quarantined"
