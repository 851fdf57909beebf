"""What routes can ask for."""

from collections.abc import Iterator
from typing import Annotated, cast

import sqlalchemy as sa
from fastapi import Depends, Request
from sqlalchemy.orm import Session

from trustbench.database import WRITES
from trustbench.settings import Settings


async def _engine(request: Request) -> sa.Engine:
    return cast(sa.Engine, request.app.state.engine)


EngineDep = Annotated[sa.Engine, Depends(_engine)]


def _session(engine: EngineDep, request: Request) -> Iterator[Session]:
    with Session(engine) as session, session.begin():
        if request.method != "GET":
            session.execute(sa.text(WRITES.statement("LOCAL")))
        yield session


SessionDep = Annotated[Session, Depends(_session, scope="function")]
"""One transaction, committed before the response leaves, or rolled back on an error."""


async def site_url_of(request: Request) -> str:
    settings: Settings = request.app.state.settings
    return str(settings.public_url or request.base_url).rstrip("/")


SiteUrlDep = Annotated[str, Depends(site_url_of)]
"""This instance's absolute address, without a trailing slash."""
