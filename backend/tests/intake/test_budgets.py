"""Budgets count bytes and series, and a team has one too."""

import json

import pytest
from fastapi.testclient import TestClient

from tests.support.fleets import Fleet
from tests.support.runs import measurement, payload, sign, signed_run
from trustbench.app import create_app
from trustbench.intake import rates
from trustbench.limits.limiter import Charge, Limiter
from trustbench.runs.envelope import Verified
from trustbench.settings import FLEET_RUNS_PER_DAY, Settings

RUNS = "/api/v1/runs"


def grid(series, samples=1):
    ms = [1234.567891] * samples
    return [measurement("tls.single", ms, {"bytes": size}) for size in range(1, series + 1)]


@pytest.mark.parametrize("large", [grid(3 * rates.RUN_SERIES), grid(1, 60_000)], ids=len)
def test_a_large_run_counts_as_several(site, monkeypatch, large):
    rate = rates.DAILY_RUNS_PER_ADDRESS._replace(allowed=4)
    monkeypatch.setattr(rates, "DAILY_RUNS_PER_ADDRESS", rate)
    assert site.client.post(RUNS, json=signed_run(large)).status_code == 201
    refused = site.client.post(RUNS, json=signed_run(large, nonce=1))
    assert refused.status_code == 429
    assert "256 KiB or 128 series" in refused.json()["detail"]
    assert site.client.post(RUNS, json=signed_run()).status_code == 201


def test_the_widest_grid_is_no_padding_even_indented(site):
    content = json.dumps(payload(grid(1_000, 200)), indent=4).encode()
    assert site.client.post(RUNS, json=sign(content)).status_code == 201


def test_padding_is_refused_with_its_limit_unless_limits_are_off(site, client):
    file = signed_run(notes="x" * 600_000)
    refused = site.client.post(RUNS, json=file)
    assert (refused.status_code, refused.json()["code"]) == (413, "too-large")
    assert "1 series and 2 samples is 526,400" in refused.json()["detail"]
    assert client.post(RUNS, json=file).status_code == 201


def test_a_team_has_one_budget_and_so_have_the_teams_at_an_address(database_url, session):
    settings = Settings(database_url=database_url, trusted_proxies="::1", fleet_runs_per_day=2)
    with TestClient(create_app(settings), client=("::1", 1)) as client:
        one, other = Fleet(client, session), Fleet(client, session)
        one.enrol("a", "b", "c")
        other.enrol("d")

        def send(fleet, host, address):
            client.headers["X-Forwarded-For"] = address
            return fleet.try_to_run(host)

        assert [send(one, host, "192.0.2.1").status_code for host in "ab"] == [201, 201]
        assert "from this team" in send(one, "c", "192.0.2.2").json()["detail"]
        assert "FLEET_RUNS_PER_DAY" in send(other, "d", "192.0.2.1").json()["detail"]
        assert send(other, "d", "192.0.2.2").status_code == 201


def test_the_budgets_have_room_for_5000_hosts_behind_one_address(engine, session):
    limiter, content = Limiter(engine, enabled=True), payload(grid(60))
    for host in range(5_000):
        signed = Verified(bytes(200_000), content, host.to_bytes(32), b"")
        rates.charge(session, limiter, "192.0.2.1", signed, enrolled=True, repeat=False)
        rates.charge_fleet(session, limiter, "192.0.2.1", signed, 1, FLEET_RUNS_PER_DAY)
        if host % 100 == 0:
            session.commit()
    # The address has lost none of its own allowance.
    limiter.spend_within(session, [Charge(rates.RUNS_PER_ADDRESS, "192.0.2.1", 299)])
