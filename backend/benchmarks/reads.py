"""Times pages over HTTP, one request after another, none of them conditional."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from http.client import HTTPConnection

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.accounts import logins
from trustbench.accounts.models import Team, User
from trustbench.embedded.processes import LOOPBACK
from trustbench.method.vocabulary import LATEST
from trustbench.rankings.store.models import PlatformCount
from trustbench.runs.models import PlatformRow, Run

WARM_UP = 10
REQUESTS = 200
TARGETED = ("Leaderboard", "Compare, 2 platforms", "Compare, 6 platforms", "Platform")
TARGETED += ("Fleet overview", "Leaderboard, filtered by system")


def p95_by_page(services: Sequence[tuple[int, sa.Engine]]) -> dict[str, list[float]]:
    """In milliseconds, for each port and its database.

    They take turns, so that drift in the machine's speed does not pass for growth.
    """
    with ExitStack() as stack:
        fetchers = [_fetchers(stack, port, engine) for port, engine in services]
        return {name: _p95_ms([each[name] for each in fetchers]) for name in fetchers[0]}


def _fetchers(stack: ExitStack, port: int, engine: sa.Engine) -> dict[str, Callable[[], float]]:
    with Session(engine) as session, session.begin():
        pages = _pages(session)
        cookie = f"{logins.COOKIE}={logins.start(session, session.scalars(sa.select(User)).one())}"
    connection = stack.enter_context(closing(HTTPConnection(LOOPBACK, port, timeout=120)))
    return {
        name: partial(_fetch, connection, path, {"Cookie": cookie} if "teams/" in path else {})
        for name, path in pages.items()
    }


def _pages(session: Session) -> dict[str, str]:
    """Where a page is of platforms, they are those with the most devices."""
    tpms = session.scalars(
        sa.select(PlatformRow.id)
        .join(PlatformCount, PlatformCount.platform_id == PlatformRow.id)
        .where(PlatformRow.kind == "tpm", PlatformCount.firmware == LATEST)
        .order_by(PlatformCount.devices.desc(), PlatformRow.id)
    ).all()
    subjects = [f"subject=platform:{each}" for each in tpms]
    run = session.scalar(
        sa.select(Run.public_id).filter_by(tpm_platform_id=tpms[0]).order_by(Run.id).limit(1)
    )
    board = "leaderboards/tpm.sign.ecdsa-p256"
    return {
        "Leaderboard": board,
        "Compare, 2 platforms": "compare?" + "&".join(subjects[:2]),
        "Compare, 6 platforms": "compare?" + "&".join(subjects[:6]),
        "Platform": f"platforms/{tpms[0]}",
        "Fleet overview": f"teams/{session.scalar(sa.select(Team.public_id))}/overview",
        "Leaderboard, filtered by system": f"{board}?os=linux",
        "A run's standing": f"runs/{run}/standing",
    }


def _fetch(connection: HTTPConnection, path: str, headers: dict[str, str]) -> float:
    start = time.perf_counter()
    connection.request("GET", f"/api/v1/{path}", headers=headers)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise RuntimeError(f"{path}: {body!r}")
    return time.perf_counter() - start


def _p95_ms(fetchers: Sequence[Callable[[], float]]) -> list[float]:
    seconds = [[fetch() for fetch in fetchers] for _ in range(WARM_UP + REQUESTS)]
    return (np.percentile(seconds[WARM_UP:], 95, axis=0) * 1000).tolist()
