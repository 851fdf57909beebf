import pytest
import sqlalchemy as sa

from tests.support.runs import measurement, submit
from trustbench.rankings.rollup import drain_pending, rebuild
from trustbench.rankings.store.models import StandingRow
from trustbench.runs.models import Run


@pytest.mark.parametrize("roll_up", [drain_pending, rebuild])
def test_a_run_that_cannot_be_read_holds_up_no_other(client, session, caplog, roll_up):
    upload = [measurement("tls.single")]
    first, faulty, last = (submit(client, upload, host=host) for host in "abc")
    series = "tls.single?bytes=1048576&chunk=16384&concurrency=1"
    damaged = {"totals": {series: {"app_bytes": "many"}}}
    session.execute(sa.update(Run).where(Run.public_id == faulty).values(facts=damaged))

    assert roll_up(session) == 3

    [voters] = session.scalars(sa.select(StandingRow.typical_run_ids).filter_by(view="all"))
    assert set(voters) == {first, last}
    assert "has no vote" in caplog.text
