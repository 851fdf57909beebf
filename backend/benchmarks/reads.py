"""Measures what pages cost over HTTP, one request after another, none of them conditional."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from benchmarks.processor import Parts, spent_by
from tests.support.parts import answers, eventually, local_client, part
from trustbench.accounts import logins
from trustbench.accounts.models import Team, User
from trustbench.database import create_engine
from trustbench.embedded.postgres import postgres_server
from trustbench.embedded.processes import LOOPBACK, unused_port
from trustbench.method.vocabulary import LATEST
from trustbench.rankings.store.models import PlatformCount
from trustbench.runs.models import PlatformRow, Run

ROUNDS = 15
LIVEZ = "/livez"
CACHED = ("Leaderboard", "Platform", "A run's standing")

# PostgreSQL settles on a query's plan after it has run a dozen times.
_WARM_UP = 15


@dataclass(frozen=True)
class Site:
    """One API process and its database. With no worker, all that they spend is the pages'."""

    port: int
    parts: Parts
    paths: dict[str, str]
    cookie: str

    def processor_ms(self, page: str, requests: int) -> float:
        path = self.paths[page]
        headers = {"Accept-Encoding": "gzip", "Cookie": self.cookie}
        connection = HTTPConnection(LOOPBACK, self.port, timeout=120)
        with closing(connection), spent_by(self.parts) as spent:
            for _ in range(requests):
                connection.request("GET", path, headers=headers)
                response = connection.getresponse()
                body = response.read()
                if response.status != 200:
                    raise RuntimeError(f"{path}: {body!r}")
        return sum(spent.values()) / requests * 1000


@contextmanager
def serving(data: Path, *, cached: bool) -> Iterator[Site]:
    port, settings = unused_port(), {} if cached else {"page_cache_mb": "0"}
    with postgres_server(data) as database:
        engine = create_engine(database.url)
        with Session(engine) as session, session.begin():
            paths = {name: f"/api/v1/{path}" for name, path in _pages(session).items()}
            login = logins.start(session, session.scalars(sa.select(User)).one())
        engine.dispose()
        options = {"log": data / "logs" / "api.log", "database_url": database.url, **settings}
        with part("serve", "--port", port, **options) as api, local_client(port) as client:
            eventually(lambda: answers(client))
            parts = {"api": api.pid, "postgres": database.process.pid}
            yield Site(port, parts, paths | {LIVEZ: LIVEZ}, f"{logins.COOKIE}={login}")


def costs_ms(contenders: Sequence[tuple[Site, str]], requests: int) -> list[float]:
    """Each page's median round. They take turns, so that drift in the machine's speed cancels."""
    for site, page in contenders:
        site.processor_ms(page, _WARM_UP)
    rounds = [
        [site.processor_ms(page, requests) for site, page in contenders] for _ in range(ROUNDS)
    ]
    medians: list[float] = np.median(rounds, axis=0).tolist()
    return medians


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
        "Home page": "overview",
        "Leaderboard": board,
        "Leaderboard, filtered by system": f"{board}?os=linux",
        "Leaderboard, by firmware and tier": f"{board}?group=firmware&tier=signed",
        "Leaderboard, by family": f"{board}?group=family",
        "Compare, 2 platforms": "compare?" + "&".join(subjects[:2]),
        "Compare, 6 platforms": "compare?" + "&".join(subjects[:6]),
        "Compare, 2 classes": "compare?subject=class:discrete&subject=class:firmware",
        "Directory": "platforms",
        "Platform": f"platforms/{tpms[0]}",
        "Capacity": "capacity/dcap.verify",
        "Runs of a platform": f"runs?platform={tpms[0]}",
        "Runs of an unknown firmware": "runs?firmware=0.1",
        "A run": f"runs/{run}",
        "A run's standing": f"runs/{run}/standing",
        "A run's conclusion": f"runs/{run}/conclusion",
        "Fleet overview": f"teams/{session.scalar(sa.select(Team.public_id))}/overview",
    }
