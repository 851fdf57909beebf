import random

import pytest
import sqlalchemy as sa

from tests.support.runs import measurement, submit


@pytest.fixture
def retired(client):
    connections = []

    def record(connection, _entry):
        connections.append(connection)

    sa.event.listen(client.app.state.engine, "detach", record)
    yield connections
    sa.event.remove(client.app.state.engine, "detach", record)


@pytest.mark.parametrize(("count", "closed"), [(1_000, []), (100_000, [True] * 4)])
def test_only_a_connection_that_carried_a_large_document_is_closed(client, retired, count, closed):
    samples = [*random.Random(1).choices(range(10**6, 2 * 10**6), k=count - 1), 10**9]
    series = measurement(ms=[], samples_ns=samples)
    run = f"/api/v1/runs/{submit(client, [series])}"

    assert client.get(run).json()["stalls"]["count"] == 1
    assert client.get(f"{run}/samples").json()["measurements"][0]["samples_ns"] == samples
    assert client.get(f"{run}/envelope").status_code == 200
    assert [connection.closed for connection in retired] == closed
