import pytest

from tests.support.fleets import Fleet
from trustbench.fleets.incidents import lifecycle


@pytest.fixture
def fleet(client, session):
    return Fleet(client, session)


@pytest.fixture
def alerts(monkeypatch):
    """The types of the incident alerts so far."""
    events = []
    monkeypatch.setattr(lifecycle, "notify", lambda session, team, event: events.append(event.type))
    return events
