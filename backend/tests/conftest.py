"""A real PostgreSQL for the whole session, emptied before each test that uses it."""

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, settings
from sqlalchemy.orm import Session

from tests.support.parts import data_folder
from tests.support.shared_data import needs_data
from trustbench.app import create_app
from trustbench.database import create_engine
from trustbench.embedded.postgres import running_postgres
from trustbench.migrate import all_tables, migrate
from trustbench.settings import Settings

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

_SLOW_FOLDERS = {"compatibility", "e2e", "embedded", "faults"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test is quick unless it says otherwise, or needs a database, programs or others' data."""
    for item in items:
        needs_much = (
            "migrated_engine" in item.fixturenames or item.path.parent.name in _SLOW_FOLDERS
        )
        is_marked = any(
            mark.name == "slow" or mark == needs_data.mark for mark in item.iter_markers()
        )
        if not (needs_much or is_marked):
            item.add_marker(pytest.mark.quick)


@pytest.fixture(scope="session")
def migrated_engine():
    with data_folder() as folder, running_postgres(folder) as url:
        engine = create_engine(url)
        migrate(engine)
        yield engine
        engine.dispose()


@pytest.fixture
def engine(migrated_engine):
    with migrated_engine.begin() as connection:
        for table in reversed(all_tables().sorted_tables):
            connection.execute(table.delete())
    return migrated_engine


@pytest.fixture
def database_url(engine):
    return engine.url.render_as_string(hide_password=False)


@pytest.fixture
def session(engine):
    """Commit it for `client` to see its changes."""
    with Session(engine) as session:
        yield session


@pytest.fixture(scope="session")
def running_client(migrated_engine):
    url = migrated_engine.url.render_as_string(hide_password=False)
    with TestClient(create_app(Settings(database_url=url, rate_limits=False))) as client:
        yield client


@pytest.fixture
def client(engine, running_client):
    return running_client


@pytest.fixture
def queries(client):
    """The SQL statements that the API has sent so far."""
    statements = []

    def record(connection, cursor, statement, *rest):
        statements.append(statement)

    sa.event.listen(client.app.state.engine, "before_cursor_execute", record)
    yield statements
    sa.event.remove(client.app.state.engine, "before_cursor_execute", record)
