"""A citation keeps its figures, and gives them up only with the runs behind them."""

import csv
import io

import pytest
import sqlalchemy as sa
import zstandard

from tests.support.receivers import configure
from tests.support.runs import measurement
from trustbench.method.sketch import POINTS
from trustbench.moderation import actions
from trustbench.moderation.schemas import Order
from trustbench.rankings.schemas import Imprint
from trustbench.rankings.snapshots import routes, storage
from trustbench.rankings.snapshots.models import SnapshotRow
from trustbench.rankings.snapshots.reference import reference
from trustbench.rankings.store.models import Sketch
from trustbench.runs import decisions
from trustbench.runs.models import Run
from trustbench.runs.vocabulary import Visibility

BOARD = "leaderboards/tpm.sign.ecdsa-p256"
AMD, INFINEON = "platform:amd-ftpm-3-zen-3", "platform:infineon-slb9670"


def try_citing(site, path, **query):
    site.drain()
    return site.client.post(f"/api/v1/snapshots/{path}", params=query)


def cite(site, path, **query):
    return f"snapshots/{try_citing(site, path, **query).raise_for_status().json()['id']}"


def delete(site, run_id):
    decisions.delete(site.session, Run.public_id == run_id)
    site.session.commit()


def values(snapshot):
    return [row["value"] for row in snapshot["board"]["rows"]]


def stored(site):
    rows = site.session.scalars(sa.select(SnapshotRow.content))
    return b"".join(map(zstandard.decompress, rows)).decode()


def test_later_runs_change_no_snapshot(site):
    site.fleet("amd", [6, 7, 8])
    site.fleet("infineon", [70])
    live = site.board()
    paths = [cite(site, BOARD), cite(site, "compare", subject=[AMD, INFINEON])]
    before = [site.get(path) for path in paths]
    assert [before[0]["board"][name] for name in ("rows", "headline")] == [
        live["rows"],
        live["headline"],
    ]
    again = try_citing(site, BOARD)
    assert (again.status_code, again.json()["id"]) == (200, before[0]["id"])

    site.fleet("amd", [20] * 5)
    assert site.board()["rows"][0]["value"] == 20
    assert [site.get(path) for path in paths] == before
    assert cite(site, BOARD) != paths[0]
    rows = csv.DictReader(io.StringIO(site.fetch(f"{paths[0]}/export.csv").text))
    assert [row["value"] for row in rows] == ["7.0", "70.0"]


@pytest.mark.parametrize("group", ["platform", "firmware", "generation", "family"])
def test_a_deleted_run_takes_its_row_at_once_and_the_sweep_erases_it(site, group):
    site.run("mine", 6.125)
    mine = site.run("mine", 8.625)
    site.run("other", 70, chip="infineon")
    path = cite(site, BOARD, group=group)
    assert values(site.get(path)) == [7.375, 70]

    delete(site, mine)
    shown = site.client.get(f"/api/v1/{path}")
    assert (values(shown.json()), shown.json()["withdrawn"]) == ([70], True)
    assert shown.json()["board"]["rows"][0]["rank"] == 2
    assert "AMD" not in shown.text
    assert "7.375" in stored(site)
    storage.sweep_snapshots(site.session)
    site.session.commit()
    assert "7.3" not in stored(site)
    assert site.get(path) == shown.json()


def test_a_withdrawn_baseline_leaves_no_ratio_name_or_sheet(site):
    mine = site.run("mine", 6.125, tpm={"capabilities": {"revision": "9.99"}})
    site.run("other", 70, chip="infineon")
    path = cite(site, "compare", subject=[f"run:{mine}", INFINEON, "class:firmware"])
    assert all(word in site.fetch(path).text for word in (mine, "9.99", "6.125", "speedup"))
    delete(site, mine)
    for answer in site.fetch(path).text, site.fetch(f"{path}/export.csv").text:
        assert not [word for word in (mine[:8], "9.99", "6.12", "11.4", "AMD") if word in answer]
    [series] = site.get(path)["comparison"]["series"]
    assert [value and value["value"] for value in series["values"]] == [None, 70, None]


def test_moderation_and_privacy_withhold_a_figure_until_they_are_undone(site):
    mine = site.run("mine", 6)
    site.run("other", 70, chip="infineon")
    path = cite(site, BOARD)
    cited = site.get(path)

    entry = actions.act(site.session, Order(action="hide", selection={"runs": [mine]}), "operator")
    storage.sweep_snapshots(site.session)
    assert values(site.get(path)) == [70]
    actions.undo(site.session, entry.id, "operator")
    assert site.get(path) == cited

    site.change(mine, visibility=Visibility.PRIVATE)
    assert values(site.get(path)) == [70]
    assert try_citing(site, "compare", subject=f"run:{mine}").status_code == 404


def test_a_stranger_cannot_withdraw_a_trusted_figure(site):
    site.fleet("amd", [6], approved=True)
    site.fleet("infineon", [70], approved=True)
    theirs = site.run("stranger", measurements=[measurement(ms=[9]), measurement("tpm.random")])
    board, comparison = cite(site, BOARD), cite(site, "compare", subject=[AMD, INFINEON])
    before = site.get(board)["board"]
    assert before["rows"][0]["community"]["value"] == 9
    delete(site, theirs)
    before["rows"][0]["community"] = None
    assert site.get(board)["board"] == before
    [series] = site.get(comparison)["comparison"]["series"]
    assert [value["value"] for value in series["values"]] == [6, 70]


def test_figures_that_still_hold_a_deleted_run_cannot_be_cited(site):
    mine = site.run("mine")
    site.drain()
    delete(site, mine)
    assert site.client.post(f"/api/v1/snapshots/{BOARD}").status_code == 409


def test_no_typed_word_is_kept(site):
    site.run("mine")
    assert values(site.get(cite(site, BOARD, q="Ryzen 7 5800X of Alice"))) == [6]
    assert "Alice" not in stored(site)
    assert "no figures" in try_citing(site, BOARD, vendor="Alice").json()["detail"]


def test_snapshots_are_bounded_in_number_and_size(site, monkeypatch):
    site.run("mine")
    configure(site.client, monkeypatch, max_snapshots=1)
    first = cite(site, BOARD)
    assert "keeps 1 snapshots" in try_citing(site, BOARD, group="family").json()["detail"]
    assert cite(site, BOARD) == first
    monkeypatch.setattr(storage, "MAX_BYTES", 200)
    assert "narrower" in try_citing(site, BOARD).json()["detail"]


def test_one_address_cannot_use_up_the_room(guarded, monkeypatch):
    monkeypatch.setattr(routes, "NEW_SNAPSHOTS", routes.NEW_SNAPSHOTS._replace(allowed=2))
    guarded.run("mine")
    groups = ("platform", "family", "platform", "firmware")
    assert [try_citing(guarded, BOARD, group=by).status_code for by in groups] == [
        201,
        201,
        200,
        429,
    ]
    guarded.come_from("192.0.2.9")
    assert try_citing(guarded, BOARD, group="firmware").status_code == 201


def test_a_name_stays_text_in_bibtex():
    imprint = Imprint(title=r"A} & \input{b} 5%", date="2026-03-04", credit=["C, “D_1”"])
    cited = reference("0123456789", imprint, "https://example.org")
    assert cited.bibtex.splitlines() == [
        "@misc{trustbench-01234567,",
        "  author = {{trustbench contributors}},",
        r"  title = {{A\textbraceright{} \& \textbackslash{}input\textbraceleft{}b"
        r"\textbraceright{} 5\%}},",
        "  year = {2026},",
        r"  howpublished = {\url{https://example.org/snapshots/0123456789}},",
        r"  note = {Figures of 4 March 2026. Data: C, ``D\_1''},",
        "}",
    ]


def test_a_run_is_honoured_among_more_devices_than_a_sketch_names(site):
    runs = site.fleet("amd", [5 + number / 100 for number in range(POINTS + 3)])
    path = cite(site, BOARD, group="family")
    assert site.session.scalar(sa.select(Sketch.size)) == len(runs)
    delete(site, runs[3])
    assert values(site.get(path)) == []
