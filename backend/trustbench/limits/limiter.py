"""The generic cell rate algorithm: an allowance that refills evenly, kept as one time per key."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from functools import cache, partial
from typing import Annotated, NamedTuple

import anyio
import sqlalchemy as sa
from fastapi import Depends, Request
from sqlalchemy.orm import Session

from trustbench.limits.addresses import AddressDep
from trustbench.problems import Problem
from trustbench.runs.secrets import hash_with, instance_secret

_SENDER_DIGITS = 16
_KEYS_REMEMBERED = 10_000
_SPEND = """
    INSERT INTO rate_counters AS counter VALUES (:key{n}, now() + make_interval(secs => :step{n}))
    ON CONFLICT (key) DO UPDATE
    SET refilled_at = greatest(counter.refilled_at, now()) + make_interval(secs => :step{n})
    WHERE counter.refilled_at <= clock_timestamp() + make_interval(secs => :credit{n})
    RETURNING true
"""
_WAIT = sa.text("""
    SELECT refilled_at - now() - make_interval(secs => :credit) FROM rate_counters WHERE key = :key
""")


class Rate(NamedTuple):
    """`allowed` at once, and as many again in every `seconds`."""

    name: str
    """What is counted, to follow "Too many": `runs from this address`."""
    allowed: int
    seconds: float
    advice: str = ""
    """A sentence for whoever is refused."""


class Charge(NamedTuple):
    rate: Rate
    key: str
    amount: float = 1
    """More than the whole allowance takes all of it, so that nothing is refused for ever."""


class Limiter:
    """Counts on a connection of its own, so that a request counts even if it is rolled back."""

    def __init__(self, engine: sa.Engine, *, enabled: bool) -> None:
        self._engine = engine
        self.enabled = enabled
        self._run_out: set[tuple[Rate, str]] = set()
        with Session(engine) as session, session.begin():
            self._secret = instance_secret(session)

    def sender(self, address: str) -> str:
        """What stands for an address in stored runs, for caps and bans."""
        return hash_with(self._secret, "sender", address)[:_SENDER_DIGITS]

    def spend(self, rate: Rate, key: str, amount: float = 1) -> None:
        """Takes from the key's allowance, or raises a 429. A refusal costs nothing."""
        if self.enabled:
            with self._connect() as connection:
                self._spend(connection, [Charge(rate, key, amount)])

    def spend_within(self, session: Session, charges: Sequence[Charge]) -> None:
        """Cheaper than `spend`, but counts only if the session commits, and the keys' other
        requests wait until then. After a refusal it must not commit."""
        if self.enabled:
            self._spend(session.connection(), charges)

    def try_within(self, session: Session, charge: Charge) -> bool:
        """As `spend_within`, but false in place of a refusal, and the session may go on."""
        return not self.enabled or all(self._try(session.connection(), [charge]))

    def check(self, rate: Rate, key: str) -> None:
        """Raises if `spend` would, but takes nothing."""
        if not self.enabled:
            return
        counter = self._counter(Charge(rate, key))
        with self._connect() as connection:
            wait = connection.scalar(_WAIT, counter)
        if wait and wait > timedelta():
            raise _too_many(rate, wait)

    @contextmanager
    def counting_refusals(self, rate: Rate, key: str) -> Iterator[None]:
        """Spends for each `Problem` in the block, and keeps a key that has run out from entering.

        Only keys that this process has seen run out are looked up, so others cost no query.
        """
        if (rate, key) in self._run_out:
            self.check(rate, key)
            self._run_out.discard((rate, key))
        try:
            yield
        except Problem:
            try:
                self.spend(rate, key)
            except Problem:
                if len(self._run_out) >= _KEYS_REMEMBERED:
                    self._run_out.clear()
                self._run_out.add((rate, key))
                raise
            raise

    def _spend(self, connection: sa.Connection, charges: Sequence[Charge]) -> None:
        for charge, allowed in zip(charges, self._try(connection, charges), strict=True):
            if not allowed:
                wait = connection.scalar(_WAIT, self._counter(charge))
                raise _too_many(charge.rate, wait or timedelta())

    def _try(self, connection: sa.Connection, charges: Sequence[Charge]) -> list[bool]:
        counters = map(self._counter, charges)
        values = {f"{name}{n}": v for n, each in enumerate(counters) for name, v in each.items()}
        return [bool(each) for each in connection.execute(_spend_each(len(charges)), values).one()]

    def _counter(self, charge: Charge) -> dict[str, object]:
        rate, key, amount = charge
        step = rate.seconds * min(amount / rate.allowed, 1)
        hashed = hash_with(self._secret, f"rate of {rate.name}", key)
        return {"key": hashed, "step": float(step), "credit": float(rate.seconds - step)}

    def _connect(self) -> sa.Connection:
        return self._engine.connect().execution_options(isolation_level="AUTOCOMMIT")


async def limiter_of(request: Request) -> Limiter:
    """Made on first use, before the route's own transaction: the secret may have to be written."""
    state = request.app.state
    if not hasattr(state, "limiter"):
        make = partial(Limiter, state.engine, enabled=state.settings.rate_limits)
        state.limiter = await anyio.to_thread.run_sync(make)
    limiter: Limiter = state.limiter
    return limiter


LimiterDep = Annotated[Limiter, Depends(limiter_of)]


def per_address(rate: Rate) -> Callable[..., None]:
    """A dependency that limits a route by the client's address."""

    def spend(limiter: LimiterDep, address: AddressDep) -> None:
        limiter.spend(rate, address)

    return spend


@cache
def _spend_each(count: int) -> sa.TextClause:
    """One statement for that many counters, which says of each whether it allowed the request."""
    parts = ", ".join(f"spent{n} AS ({_SPEND.format(n=n)})" for n in range(count))
    return sa.text(f"WITH {parts} SELECT {', '.join(f'(TABLE spent{n})' for n in range(count))}")


def _too_many(rate: Rate, wait: timedelta) -> Problem:
    seconds = max(1, math.ceil(wait.total_seconds()))
    detail = f"Too many {rate.name}. Try again in {seconds:,} s. {rate.advice}".rstrip()
    return Problem(429, "rate-limited", detail, {"Retry-After": str(seconds)})
