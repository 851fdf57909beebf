import re
import time
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import pytest
import sqlalchemy as sa
from fastapi import Request
from fastapi.testclient import TestClient

from tests.support.site import Site
from trustbench.app import create_app
from trustbench.migrate import all_tables
from trustbench.runs import decisions
from trustbench.runs.models import Run
from trustbench.runs.vocabulary import Visibility
from trustbench.settings import Settings
from trustbench.web import page_cache

METRIC = "tpm.sign.ecdsa-p256"
BOARD = f"/api/v1/leaderboards/{METRIC}"
WATCHED = "SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgfoid = 'new_edition'::regproc"


@pytest.fixture
def site(client, session):
    return Site(client, session)


@pytest.fixture
def run_id(site):
    run_ids = site.fleet("amd", [5, 6, 7])
    site.drain()
    return run_ids[0]


@pytest.fixture
def other(database_url):
    """A second API with 1 MB, and a careless route that counts its calls."""
    app = create_app(Settings(database_url=database_url, rate_limits=False, page_cache_mb=1))
    app.state.calls = 0

    @app.get("/api/v1/method/echo")
    def echo(request: Request, size: int = 0, seconds: float = 0):
        app.state.calls += 1
        time.sleep(seconds)
        return {"headers": dict(request.headers), "padding": "x" * size}

    with TestClient(app) as client:
        yield client


def hide(session, runs):
    session.execute(sa.update(Run).where(runs).values(hidden=True))
    decisions.refresh_status(session, runs)


def test_an_unchanged_page_is_not_made_again(client, run_id, queries):
    first = client.get(BOARD)
    assert queries
    queries.clear()
    second = client.get(BOARD)
    revalidated = client.get(BOARD, headers={"If-None-Match": first.headers["etag"]})
    assert queries == []
    assert second.content == first.content
    assert second.headers.keys() == first.headers.keys()
    assert second.headers["x-request-id"] != first.headers["x-request-id"]
    assert (revalidated.status_code, revalidated.content) == (304, b"")
    assert second.headers["content-encoding"] == "gzip"
    assert "content-encoding" not in client.get(BOARD, headers={"Accept-Encoding": ""}).headers


def test_a_cached_page_is_logged_under_its_route(client, run_id, caplog):
    client.get(BOARD)
    with caplog.at_level("INFO", "trustbench"):
        client.get(BOARD)
    assert "GET /api/v1/leaderboards/{metric} 200" in caplog.text


@pytest.mark.parametrize(
    "withdraw",
    [
        decisions.delete,
        lambda session, runs: decisions.set_visibility(session, runs, Visibility.PRIVATE),
        hide,
    ],
    ids=["deleted", "private", "hidden"],
)
def test_a_withdrawn_run_is_gone_from_every_api_at_its_commit(site, run_id, other, withdraw):
    paths = [f"runs/{run_id}", f"runs/{run_id}/standing", f"runs/{run_id}/badge.svg"]

    def statuses():
        return {api.get(f"/api/v1/{p}").status_code for api in (site.client, other) for p in paths}

    withdraw(site.session, Run.public_id == run_id)
    assert statuses() == {200}
    site.session.commit()
    assert statuses() == {404}
    assert other.get(BOARD).json()["rows"][0]["devices"] == 3
    site.drain()
    assert other.get(BOARD).json()["rows"][0]["devices"] == 2


def test_writers_do_not_wait_for_each_other_and_each_commit_shows(engine, site, client):
    first, second = site.fleet("amd", [5, 6])
    with engine.connect() as slow, engine.connect() as quick:
        quick.exec_driver_sql("SET LOCAL lock_timeout = '5s'")
        slow.execute(sa.delete(Run).filter_by(public_id=first))
        quick.execute(sa.delete(Run).filter_by(public_id=second))
        quick.commit()
        assert client.get(f"/api/v1/runs/{first}").status_code == 200
        slow.commit()
        assert client.get(f"/api/v1/runs/{first}").status_code == 404


def test_an_idle_worker_and_a_private_run_keep_the_cache(site, run_id, queries):
    private = site.run("private")
    site.change(private, visibility=Visibility.PRIVATE)
    site.board()
    site.change(private, os="windows")
    queries.clear()
    site.board()
    assert queries == []


def test_cached_routes_read_only_tables_that_start_an_edition(site, run_id, queries):
    site.load_references()
    platform = site.get(f"runs/{run_id}")["platform"]["id"]
    values = {"metric": METRIC, "platform_id": platform, "id": run_id, "run_id": run_id}
    paths = [
        re.sub(r"{(\w+)}", lambda name: values.get(name[1], "x"), path)
        for path in site.client.app.openapi()["paths"]
    ]
    cached = list(filter(page_cache.CACHED_PATHS.fullmatch, paths))
    compared = {"subject": [f"run:{run_id}", f"platform:{platform}", "class:discrete"]}
    queries.clear()
    for path in [*cached, f"{BOARD}?os=linux", f"{BOARD}?group=firmware"]:
        response = site.client.get(path, params=compared if "/compare" in path else None)
        assert response.status_code == 200, path
    words = {word for query in queries for word in re.findall(r"(?:FROM|JOIN|,) (\w+)", query)}
    read = words & set(all_tables().tables)
    assert {"runs", "standings"} < read <= set(site.session.scalars(sa.text(WATCHED)))


def test_a_cached_route_never_learns_who_asks(run_id, other):
    secrets = {"Cookie": "login=secret", "Authorization": "Bearer secret"}
    assert "secret" not in other.get("/api/v1/method/echo", headers=secrets).text


def test_a_made_up_host_reaches_nobody_else(run_id, other):
    assert "made.up" in other.get("/api/v1/method/echo", headers={"Host": "made.up"}).text
    assert "made.up" not in other.get("/api/v1/method/echo").text


def test_a_new_day_makes_pages_again(run_id, other):
    other.get("/api/v1/method/echo")
    with patch.object(page_cache, "time") as clock:
        clock.time.return_value = time.time() + 86_400
        other.get("/api/v1/method/echo")
    assert other.app.state.calls == 2


def test_the_least_recent_pages_make_room_and_a_huge_one_is_not_kept(run_id, other):
    def is_made(size):
        before = other.app.state.calls
        other.get(f"/api/v1/method/echo?size={size}", headers={"Accept-Encoding": ""})
        return other.app.state.calls > before

    assert is_made(0)
    for size in range(100_000, 100_012):
        assert is_made(size)
        assert not is_made(0)
    assert [is_made(100_011), is_made(100_000)] == [False, True]
    assert [is_made(200_000), is_made(200_000)] == [True, True]


def test_a_crowd_waits_for_one_page(run_id, other):
    with ThreadPoolExecutor(6) as threads:
        answers = list(threads.map(other.get, ["/api/v1/method/echo?seconds=0.3"] * 6))
    assert {answer.status_code for answer in answers} == {200}
    assert other.app.state.calls == 1


def test_nothing_kept_is_served_while_the_edition_is_unknown(engine, run_id, other):
    other.get("/api/v1/method/echo")
    with engine.begin() as blocker:
        blocker.exec_driver_sql("LOCK edition_marks")
        assert other.get("/api/v1/method/echo").status_code == 200
    other.get("/api/v1/method/echo")
    assert other.app.state.calls == 2
