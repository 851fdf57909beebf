import stat

import pytest
import sqlalchemy as sa
from sqlalchemy.orm import Session

from tests.support.accounts import make_team
from tests.support.parts import data_folder, empty_database, trustbench
from tests.support.runs import submit
from trustbench.migrate import all_tables
from trustbench.operations import backups
from trustbench.runs.secrets import instance_secret


def contents(engine):
    with engine.connect() as connection:
        rows = {
            table.name: connection.execute(table.select().order_by(*table.primary_key)).all()
            for table in all_tables().sorted_tables
        }
        queued = connection.scalars(sa.text("SELECT message FROM pgmq.q_backed_up")).all()
    return rows, queued


@pytest.fixture
def filled(client, session, engine):
    client.post("/api/v1/snapshots/compare", params={"subject": f"run:{submit(client)}"})
    make_team(session)
    instance_secret(session)
    session.execute(sa.select(sa.func.pgmq.create("backed_up")))
    session.execute(sa.text("""SELECT pgmq.send('backed_up', '{"look": "now"}')"""))
    session.commit()
    yield engine
    session.execute(sa.select(sa.func.pgmq.drop_queue("backed_up")))
    session.commit()


@pytest.fixture
def empty(engine):
    with empty_database(engine) as other:
        yield other


def test_round_trip_from_an_external_database_through_an_embedded_one(filled, empty, tmp_path):
    first, second = tmp_path / "first.dump", tmp_path / "second.dump"
    source, target = (each.url.render_as_string(hide_password=False) for each in (filled, empty))
    with data_folder() as folder:
        for done in (
            trustbench("backup", first, database_url=source),
            trustbench("restore", first, "--data", folder),
            trustbench("backup", second, "--data", folder),
            trustbench("restore", second, database_url=target),
        ):
            assert done.exit_code == 0, done.stderr

    rows, queued = contents(empty)
    assert (rows, queued) == contents(filled)
    assert all(
        [rows["pending"], rows["instance_secrets"], rows["teams"], rows["snapshots"], queued]
    )
    assert stat.S_IMODE(first.stat().st_mode) == 0o600
    with Session(empty) as session:
        assert make_team(session).id > rows["teams"][0].id


def test_nothing_is_overwritten(filled, tmp_path):
    file = tmp_path / "backup"
    backups.back_up(filled, file)
    with pytest.raises(backups.BackupError, match="exists"):
        backups.back_up(filled, file)
    with pytest.raises(backups.BackupError, match="not empty"):
        backups.restore(filled, file)
    assert list(tmp_path.iterdir()) == [file]


def test_a_damaged_backup_changes_nothing(filled, empty, tmp_path):
    file = tmp_path / "backup"
    backups.back_up(filled, file)
    file.write_bytes(file.read_bytes()[:-200])
    with pytest.raises(backups.BackupError, match="Nothing was changed"):
        backups.restore(empty, file)
    file.write_text("SELECT 1;")
    with pytest.raises(backups.BackupError, match="is not a file that"):
        backups.restore(empty, file)
    assert sa.inspect(empty).get_table_names() == []


def test_the_wrong_database_makes_no_empty_backup(empty, tmp_path):
    with pytest.raises(backups.BackupError, match="no trustbench instance"):
        backups.back_up(empty, tmp_path / "backup")
    assert list(tmp_path.iterdir()) == []
