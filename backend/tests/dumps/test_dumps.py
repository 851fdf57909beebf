import base64
import hashlib
import json
import random
import zlib
from datetime import UTC, datetime

import sqlalchemy as sa

from tests.support.references import imported_run
from tests.support.runs import measurement, signed_run, submit
from trustbench.dumps import storage
from trustbench.dumps.models import Dump
from trustbench.references.store import store_reference
from trustbench.runs.models import Run
from trustbench.runs.vocabulary import Visibility


def download(client, session):
    storage.make_dump(session, keep=3)
    session.commit()
    [listed] = client.get("/api/v1/dumps").json()["dumps"]
    file = client.get(listed["url"]).content
    assert (hashlib.sha256(file).hexdigest(), len(file)) == (listed["sha256"], listed["bytes"])
    assert client.get("/api/v1/dumps/latest").content == file
    header, *runs = map(json.loads, zlib.decompress(file, wbits=31).splitlines())
    assert (header["license"], listed["runs"]) == ("CC-BY-4.0", len(runs))
    return runs


def test_a_dump_has_each_public_run_with_what_ranks_it(client, session):
    submit(client)
    submit(client, [measurement("tls.single", app_bytes=2**21)])
    private = submit(client, host="private")
    session.execute(
        sa.update(Run).where(Run.public_id == private).values(visibility=Visibility.PRIVATE)
    )
    store_reference(session, imported_run())

    first, second, imported = download(client, session)

    assert first["envelope"] == signed_run()
    assert second["measurements"][0]["app_bytes"] == 2**21
    assert first["device"] == second["device"] != imported["device"]
    assert (first["tpm_platform"]["class"], first["transport"]) == ("firmware", "device")
    assert (imported["tpm_tier"], imported["measurements"][0]["median_ms"]) == ("reference", 71)
    assert imported["imported"]["measurements"][0]["samples_ns"] == [70e6, 71e6, 75e6]
    assert imported["imported"]["facts"]["citation"]["authors"] == "Its authors"


def test_a_dump_of_many_pages_is_whole(client, session, monkeypatch):
    monkeypatch.setattr(storage, "PAGE_BYTES", 40_000)
    noise = random.Random(1)
    sent = [[noise.randrange(1, 10**9) for _ in range(2000)] for _ in range(25)]
    for samples in sent:
        submit(client, [measurement(samples_ns=samples)], finished_at="2026-01-31T13:00:00Z")

    runs = download(client, session)

    payloads = [json.loads(base64.b64decode(run["envelope"]["payload"])) for run in runs]
    assert [payload["measurements"][0]["samples_ns"] for payload in payloads] == sent


def test_only_the_newest_dump_of_the_newest_days_is_kept(session):
    for day, hour in [(1, 0), (2, 0), (3, 0), (3, 9)]:
        storage.make_dump(session, keep=2, now=datetime(2026, 1, day, hour, tzinfo=UTC))
    kept = session.scalars(sa.select(Dump.created_at).order_by(Dump.day))
    assert [f"{moment.astimezone(UTC):%d %H}" for moment in kept] == ["02 00", "03 09"]


def test_the_daily_dump_is_made_once_and_only_with_something_to_publish(client, session):
    assert storage.make_daily_dump(session, keep=3) is None
    assert client.get("/api/v1/dumps/latest").status_code == 404
    submit(client)
    assert storage.make_daily_dump(session, keep=3).runs == 1
    assert storage.make_daily_dump(session, keep=3) is None
