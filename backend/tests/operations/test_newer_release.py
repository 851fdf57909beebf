"""A database or backup of a later release is refused in a sentence, before anything changes."""

import logging

import pytest
import sqlalchemy as sa

from tests.support.parts import empty_database, trustbench
from trustbench.database import REVISION
from trustbench.operations.jobs import Job, celery_for


def set_revision(engine, revision):
    with engine.begin() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = :r"), {"r": revision})


@pytest.fixture(params=[f"{int(REVISION) + 1:04}", "3f2a9c"])
def newer(request, engine):
    set_revision(engine, request.param)
    yield engine
    set_revision(engine, REVISION)


def assert_refused(done):
    [sentence] = done.stderr.splitlines()
    assert done.exit_code == 1
    assert "from a newer release" in sentence


def test_commands_refuse_the_database(newer, database_url):
    for words in ["migrate"], ["reclassify"], ["dump"], ["references", "load"]:
        assert_refused(trustbench(*words, database_url=database_url))


def test_restore_loads_nothing_of_the_backup(newer, database_url, tmp_path):
    assert trustbench("backup", tmp_path / "new", database_url=database_url).exit_code == 0
    with empty_database(newer) as empty:
        url = empty.url.render_as_string(hide_password=False)
        assert_refused(trustbench("restore", tmp_path / "new", database_url=url))
        assert sa.inspect(empty).get_table_names() == []


def test_the_api_is_not_healthy(newer, client):
    answer = client.get("/healthz")
    assert answer.status_code == 503
    assert "from a newer release" in answer.json()["detail"]


def test_a_worker_leaves_the_database_alone(newer, caplog):
    done = []
    job = celery_for({"job": Job(1, lambda: done.append(1))}, newer, "memory://").tasks["job"]
    with caplog.at_level(logging.WARNING):
        job()
    assert (done, "newer release" in caplog.text) == ([], True)
    set_revision(newer, REVISION)
    job()
    assert done == [1]
