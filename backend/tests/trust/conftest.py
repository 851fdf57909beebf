import pytest
from sqlalchemy.orm import Session

from tests.support.authorities import authority, trust
from trustbench.rankings.rollup import drain_pending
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
