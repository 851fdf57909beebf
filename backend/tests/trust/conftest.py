import shutil
import socket
import threading

import pytest
import sqlalchemy as sa
import uvicorn
from sqlalchemy.orm import Session

from tests.support import swtpm
from tests.support.authorities import authority, trust
from tests.support.machines import Machine
from tests.support.programs import tpm_proxy
from trustbench.app import create_app
from trustbench.rankings.rollup import drain_pending
from trustbench.runs.models import Run
from trustbench.settings import Settings
from trustbench.trust.checks import check_next


@pytest.fixture
def work(engine):
    """Does all that the worker has waiting."""

    def work(**settings):
        with Session(engine) as session:
            while check_next(session, Settings(**settings)) or drain_pending(session):
                session.commit()

    return work


@pytest.fixture
def maker(session):
    """An authority that is trusted for AMD's chips."""
    issued = authority("A maker")
    trust(session, issued.pem, "AMD")
    session.commit()
    return issued


@pytest.fixture(scope="module")
def factory(tmp_path_factory):
    folder = tmp_path_factory.mktemp("factory")
    return folder / "state", swtpm.manufacture(folder)


@pytest.fixture
def trusted(factory, session):
    trust(session, factory[1], "IBM")
    session.commit()


@pytest.fixture(scope="module")
def url(migrated_engine):
    database_url = migrated_engine.url.render_as_string(hide_password=False)
    app = create_app(Settings(database_url=database_url, rate_limits=False))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        yield address
        server.should_exit = True
        thread.join()


@pytest.fixture
def machine(factory, tmp_path, url, work):
    with (
        swtpm.running_swtpm(shutil.copytree(factory[0], tmp_path / "tpm")) as owner,
        tpm_proxy("--tpm-port", str(owner.port), "--delay", "Quote=20") as address,
    ):
        yield Machine(tmp_path, owner, address, url, work)


@pytest.fixture
def latest(client, session):
    """The latest run's status, and its trust where that is public."""

    def latest():
        run = session.execute(sa.select(Run.public_id, Run.status).order_by(Run.id.desc())).first()
        return run.status, client.get(f"/api/v1/runs/{run.public_id}/trust").json()

    return latest
