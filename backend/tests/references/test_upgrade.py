"""An instance that holds the built-in table of the first release loads today's."""

import shutil
from pathlib import Path

import sqlalchemy as sa

from tests.support.site import Site
from trustbench.references.models import CitedFigureRow
from trustbench.references.shipped import shipped_references
from trustbench.references.store import load_shipped
from trustbench.runs.models import Run

RELEASED_TABLE = Path(__file__).parents[1] / "compatibility" / "0.1" / "references.tar.xz"


def test_it_gains_references_doubles_none_and_keeps_its_addresses(client, session, tmp_path):
    site = Site(client, session)
    shutil.unpack_archive(RELEASED_TABLE, tmp_path)
    load_shipped(session, shipped_references(tmp_path))
    platforms = [platform["id"] for platform in site.get("platforms")["platforms"]]
    runs = set(session.scalars(sa.select(Run.public_id)))
    assert (len(runs), site.get("overview")["cited_figures"]) == (103, 222)

    site.load_references()

    overview = site.get("overview")
    assert (overview["runs"], overview["devices"]) == (135, 134)
    figures = set(session.scalars(sa.select(CitedFigureRow.id)))
    assert len(figures) == len(shipped_references()) - 135 > 222
    assert runs <= set(session.scalars(sa.select(Run.public_id)))
    for platform_id in platforms:
        page = site.get(f"platforms/{platform_id}")
        assert page["results"] or page["cited"]
    devices = {row["platform"]["id"]: row["devices"] for row in site.board()["rows"] if row["rank"]}
    assert (devices["amd-ftpm-3"], devices["amd-ftpm-3-zen-3-inferred"]) == (5, 3)
    assert load_shipped(session, shipped_references()) == 0
