"""How a command finds its settings and database."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from trustbench.embedded.cli import database_for, default_data_dir

if TYPE_CHECKING:
    from sqlalchemy import Engine
    from sqlalchemy.orm import Session

    from trustbench.settings import Settings

data_option = click.option(
    "--data",
    "data_dir",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Data folder of `trustbench up`.  "
    "[default: TRUSTBENCH_DATABASE_URL if that is set, else the folder that `up` uses]",
)


def load_settings(*, needs_database: bool = False) -> "Settings":
    from pydantic import ValidationError

    from trustbench.settings import SettingError, Settings

    try:
        settings = Settings()
        if needs_database:
            settings.require_database_url()
    except ValidationError as invalid:
        error = invalid.errors()[0]
        name, message = str(error["loc"][0]).upper(), error["msg"].removeprefix("Value error, ")
        raise click.ClickException(f"TRUSTBENCH_{name}: {message}") from None
    except SettingError as missing:
        raise click.ClickException(str(missing)) from None
    return settings


@contextmanager
def engine_for(data_dir: Path | None, *, migrate_embedded: bool = True) -> Iterator["Engine"]:
    """An embedded database is migrated first. An operator's own is migrated only on request."""
    from sqlalchemy.exc import OperationalError

    from trustbench.database import create_engine
    from trustbench.migrate import migrate
    from trustbench.schema_version import SchemaError

    settings = load_settings()
    with ExitStack() as stack:
        own_url = settings.database_url if data_dir is None else None
        url = own_url or stack.enter_context(
            database_for((data_dir or settings.data_dir or default_data_dir()).resolve())
        )
        engine = create_engine(url)
        stack.callback(engine.dispose)
        try:
            if migrate_embedded and not own_url:
                migrate(engine)
            yield engine
        except OperationalError as error:
            raise click.ClickException(f"The database failed: {error.orig}") from None
        except SchemaError as error:
            raise click.ClickException(str(error)) from None


@contextmanager
def session_for(data_dir: Path | None) -> Iterator["Session"]:
    """Commits at the end. The block may also commit as it goes."""
    from sqlalchemy.orm import Session

    from trustbench.schema_version import require_current

    with engine_for(data_dir) as engine, Session(engine) as session:
        require_current(session)
        yield session
        session.commit()
