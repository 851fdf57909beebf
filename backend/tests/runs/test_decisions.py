import pytest
import sqlalchemy as sa

from tests.support.runs import submit
from trustbench.runs import decisions
from trustbench.runs.models import Pending, Run
from trustbench.runs.secrets import keyed_hash
from trustbench.runs.vocabulary import RunStatus, Tier, Visibility


@pytest.fixture
def runs(client, session):
    for host in ("one", "two"):
        submit(client, host=host)
    session.execute(sa.delete(Pending))
    return session.scalars(sa.select(Run).order_by(Run.id)).all()


def pending(session):
    return set(session.scalars(sa.delete(Pending).returning(Pending.device_id)))


def test_each_decision_changes_its_run_and_tells_the_rollups(session, runs):
    run, other = runs
    decisions.set_tiers(session, run.id, tpm=Tier.BOUND, cpu=Tier.SIGNED)
    assert pending(session) == {run.device_id}
    decisions.quarantine(session, run.id, "odd", "It is odd.")
    assert pending(session) == {run.device_id}
    decisions.set_visibility(session, Run.id == run.id, Visibility.PRIVATE, team_id=7)
    assert pending(session) == {run.device_id}
    assert (run.tpm_tier, run.cpu_tier, run.sender) == (Tier.BOUND, Tier.SIGNED, "team-7")
    assert (run.status, run.visibility) == (RunStatus.QUARANTINED, Visibility.PRIVATE)
    assert (other.status, other.visibility) == (RunStatus.ACCEPTED, Visibility.PUBLIC)


def test_a_moved_host_takes_its_runs_from_one_device_to_the_other(session, runs):
    run, other = runs
    both = {run.device_id, other.device_id}
    decisions.move_host(session, run.host_id, other.device_id)
    assert run.device_id == other.device_id
    assert pending(session) == both


def test_a_keyed_hash_is_stable_and_unrelated_between_purposes(session):
    assert keyed_hash(session, "a", "bc") == keyed_hash(session, "a", b"bc")
    assert keyed_hash(session, "a", "bc") != keyed_hash(session, "ab", "c")
