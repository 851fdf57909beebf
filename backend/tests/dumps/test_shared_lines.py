"""Dumps share the lines that have not changed, and each is still the truth of one moment."""

import gzip
import json
import random
import zlib
from datetime import UTC, datetime

import pytest
import sqlalchemy as sa
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy.orm import Session

from tests.support.site import guarded_site
from trustbench.dumps import deflate, lines
from trustbench.dumps.models import DumpLine
from trustbench.dumps.storage import make_dump, read_dump
from trustbench.method.caps import VOTES
from trustbench.method.vocabulary import Cap
from trustbench.runs import decisions
from trustbench.runs.models import Document, PlatformRow, Run
from trustbench.runs.reclassify import reclassify
from trustbench.runs.vocabulary import RunStatus, Tier

CROWD = VOTES[Cap.SENDER] + 1


@pytest.fixture
def site(database_url, session):
    with guarded_site(database_url, session) as site:
        yield site


@pytest.fixture
def written(monkeypatch):
    """The ids of the runs whose lines were made."""
    made, make = [], lines.run_record
    monkeypatch.setattr(lines, "run_record", lambda *a: made.append(a[0].public_id) or make(*a))
    return made


def dump_on(session, day, keep=3):
    dump = make_dump(session, keep=keep, now=datetime(2026, 1, day, tzinfo=UTC))
    session.commit()
    return dump.id, dump.size


def content(session, dump):
    return b"".join(read_dump(session.get_bind(), *dump))


def runs_in(session, dump):
    return [json.loads(line) for line in gzip.decompress(content(session, dump)).splitlines()[1:]]


def count_lines(session):
    return session.scalar(sa.select(sa.func.count()).select_from(DumpLine))


@given(st.lists(st.tuples(st.binary(max_size=50), st.integers(0, 3_000)), max_size=6))
def test_pieces_make_one_gzip_stream(repeats):
    file, whole = deflate.START, deflate.Checksum(0, 0)
    for text, times in repeats:
        packed, checksum = deflate.piece(text * times)
        file, whole = file + packed, whole.then(checksum)
    plain = zlib.decompress(file + deflate.end(whole), wbits=31)
    assert plain == b"".join(text * times for text, times in repeats)


def test_a_day_costs_only_what_changed_on_it(site, session, written):
    kept, promoted, deleted = (site.run(host) for host in "abc")
    first = dump_on(session, 1)
    before = content(session, first)
    written.clear()

    new = site.run("d")
    site.change(promoted, tpm_tier=Tier.BOUND)
    decisions.delete(session, Run.public_id == deleted)
    second = dump_on(session, 2)

    assert sorted(written) == sorted([promoted, new])
    assert [run["id"] for run in runs_in(session, second)] == [kept, promoted, new]
    assert content(session, first) == before
    assert count_lines(session) == 5

    dump_on(session, 3, keep=2)
    assert count_lines(session) == 3
    with pytest.raises(ValueError, match="not enough values"):
        content(session, first)


def test_a_run_without_its_document_is_left_out(site, session):
    whole, emptied = site.run("a"), site.run("b")
    dump_on(session, 1)
    session.execute(sa.delete(Document).filter_by(run_id=site.row_id(emptied)))
    assert [run["id"] for run in runs_in(session, dump_on(session, 2))] == [whole]


def test_reading_runs_again_stores_no_second_copy(site, session, written):
    site.run("a")
    dump_on(session, 1)
    list(reclassify(session))
    session.commit()
    dump_on(session, 2)
    dump_on(session, 3)
    assert (len(written), count_lines(session)) == (2, 1)


def test_after_any_changes_a_dump_equals_one_made_afresh(site, session):
    dice, runs = random.Random(7), [site.run("first")]

    def rename(_):
        session.execute(sa.update(PlatformRow).values(name=PlatformRow.name + "!"))

    changes = [
        *[lambda _: runs.append(site.run(f"host-{len(runs)}"))] * 4,
        site.approve,
        rename,
        lambda run: site.change(run, status=dice.choice(list(RunStatus))),
        lambda run: site.change(run, tpm_tier=Tier.BOUND),
    ]
    for day in range(1, 13):
        for change in dice.choices(changes, k=4):
            change(dice.choice(runs))
            session.commit()
        shared = runs_in(session, dump_on(session, day))
        if day % 3 == 0:
            session.execute(sa.delete(DumpLine))
            assert shared == runs_in(session, dump_on(session, day))
    assert any(run["tpm_cap"] for run in shared)


def test_what_happens_during_a_dump_is_wholly_left_out(site, engine, monkeypatch):
    early = [site.run(f"early-{number}") for number in range(CROWD + 1)]
    make, late = lines.run_record, []

    def interrupted(*rows):
        if not late:
            site.come_from("192.0.2.9")
            late.extend(site.run(f"late-{number}") for number in range(CROWD))
            site.approve(early[-1])
        return make(*rows)

    monkeypatch.setattr(lines, "run_record", interrupted)
    with Session(engine) as session:
        during, after = (runs_in(session, dump_on(session, day)) for day in (1, 2))

    assert [(run["id"], run["approved"]) for run in during] == [(run, False) for run in early]
    assert [run["id"] for run in after] == early + late
    assert len({run["tpm_cap"]["group"] for run in after if not run["approved"]}) == 2
