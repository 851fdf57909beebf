"""Past 257 like devices, what is tallied on request comes from sketches."""

import random

import pytest
import sqlalchemy as sa

from tests.support.runs import measurement
from trustbench.rankings.rollup import rebuild, standings
from trustbench.rankings.store.models import Sketch, StandingRow
from trustbench.runs import decisions
from trustbench.runs.models import Run

METRICS = ("tpm.quote.ecdsa-p256", "tpm.sign.ecdsa-p256", "tpm.sign.rsa-2048")
DEVICES = 300
FIGURES = ("value", "low", "high")


def test_sketches_agree_with_exact_standings_and_follow_their_votes(site, monkeypatch):
    chance, session = random.Random(0), site.session
    run_ids = [
        site.run(
            f"host-{number}",
            measurements=[
                measurement(name, [chance.uniform(9, 11) * factor])
                for factor, name in enumerate(METRICS, 1)
            ],
        )
        for number in range(DEVICES)
    ]
    site.fleet("amd", [19, 20, 21], tpm={"firmware": "3.92.0.5"})
    monkeypatch.setattr(standings, "VOTES_AT_ONCE", 2 * (DEVICES + 3))
    site.drain()
    assert session.scalars(sa.select(Sketch.size)).all() == [DEVICES]

    for metric in METRICS:
        [exact], [sketched] = (site.board(metric, **q)["rows"] for q in ({}, {"source": "agent"}))
        assert (sketched["devices"], sketched["runs"]) == (exact["devices"], exact["runs"])
        assert sketched["spread"] == pytest.approx(exact["spread"], rel=0.005)
        for name in FIGURES:
            assert sketched[name] == pytest.approx(exact[name], rel=0.005)

    def peers():
        series = site.get(f"runs/{run_ids[0]}/standing")["series"]
        return {each["metric"]: (each["peers"], each["faster_than"]) for each in series}

    def stored():
        return session.execute(
            sa.select(StandingRow.__table__).order_by("series", "firmware", "view")
        ).all()

    from_sketches, in_parts = peers(), stored()
    session.execute(sa.delete(Sketch))
    for metric, (figure, share) in peers().items():
        assert from_sketches[metric][0] == pytest.approx(figure, rel=0.005)
        assert from_sketches[metric][0]["devices"] == figure["devices"]
        assert from_sketches[metric][1] == pytest.approx(share, abs=0.01)

    monkeypatch.undo()
    rebuild(session)
    assert stored() == in_parts

    decisions.delete(session, Run.public_id.in_(run_ids[:100]))
    assert site.board(source="agent")["rows"][0]["devices"] == DEVICES + 3 - 100
    assert session.scalars(sa.select(Sketch.size)).all() == []
