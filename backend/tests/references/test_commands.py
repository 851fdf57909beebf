import json

import pytest
import sqlalchemy as sa
from click.testing import CliRunner

from tests.support.other_tools import WOLFTPM, run_files, write, zipped
from trustbench import cli_references as cli
from trustbench.cli import main
from trustbench.references.models import CitedFigureRow
from trustbench.references.shipped import shipped_references
from trustbench.runs.models import Run


@pytest.fixture
def trustbench(database_url):
    return lambda *args: invoke(*args, url=database_url)


def invoke(*args, url=None):
    environment = {"TRUSTBENCH_DATABASE_URL": url}
    return CliRunner().invoke(main, list(map(str, args)), env=environment, catch_exceptions=False)


def stored(session):
    return [
        session.scalar(sa.select(sa.func.count()).select_from(t)) for t in (Run, CitedFigureRow)
    ]


def test_a_dry_run_prints_only_json_lines_and_makes_no_database(tmp_path):
    write(tmp_path, {"slb9670.txt": WOLFTPM})
    result = invoke("import", "--dry-run", "--data", tmp_path / "data", tmp_path / "slb9670.txt")
    assert result.exit_code == 0
    assert json.loads(result.stdout) == {
        "source": f"{tmp_path}/slb9670.txt",
        "platform": {"name": "Infineon SLB9670", "class": "discrete"},
        "firmware": None,
        "metric": "tpm.sign.ecdsa-p256",
        "params": {},
        "n": 20,
        "median_ms": None,
        "mean_ms": 50,
    }
    assert not (tmp_path / "data").exists()


def test_a_bad_file_is_named_and_the_others_go_on(tmp_path):
    write(tmp_path, {"bad.zip": zipped({"\x1b[2J.zip": "no"}), "good.zip": zipped(run_files())})
    names = ("missing", "bad.zip", "good.zip")
    result = invoke("import", "--dry-run", *(tmp_path / name for name in names))
    assert result.exit_code == 1
    assert [json.loads(line)["median_ms"] for line in result.stdout.splitlines()] == [3, 21]
    assert f"error: {tmp_path}/missing: no such file or folder" in result.stderr
    assert "bad.zip/\\x1b[2J.zip: named as an archive" in result.stderr
    assert "2 files could not be read" in result.stderr


def test_a_long_import_shows_progress(tmp_path, monkeypatch):
    monkeypatch.setattr(cli, "_PROGRESS_SECONDS", 0)
    assert "3 files so far" in invoke("import", "--dry-run", write(tmp_path, run_files())).stderr


def test_importing_twice_changes_nothing_even_repacked(tmp_path, trustbench, session):
    files = run_files("run/") | {"slb9670.txt": WOLFTPM}
    first = trustbench("import", write(tmp_path / "plain", files))
    again = trustbench("import", write(tmp_path, {"all.zip": zipped(files)}) / "all.zip")
    assert "Read 1 run and 1 cited figure: 2 new, 0 already stored." in first.stderr
    assert "0 new, 2 already stored" in again.stderr
    assert stored(session) == [1, 1]


def test_loading_the_table_twice_changes_nothing(trustbench, session):
    total = len(shipped_references())
    assert f"{total} added or changed" in trustbench("references", "load").stdout
    assert "already loaded" in trustbench("references", "load").stdout
    assert sum(stored(session)) == total


def test_building_without_the_published_files_says_what_is_missing(tmp_path):
    result = invoke("references", "build", tmp_path, "--out", tmp_path / "out")
    assert result.exit_code == 1
    assert "tpmscan/all-runs.tar.gz: no such file" in result.stderr
    assert not (tmp_path / "out").exists()
