"""How much one address, key or team may send. docs/api.md states these."""

from sqlalchemy.orm import Session

from trustbench.limits.limiter import Charge, Limiter, Rate
from trustbench.problems import Problem
from trustbench.runs.envelope import Verified

_HOUR = 3_600
_DAY = 24 * _HOUR

RUN_BYTES = 256 * 2**10
RUN_SERIES = 128
"""A run that is larger than either counts as several, so that budgets bound bytes and series."""
_WEIGHED = f"A run counts once for each {RUN_BYTES // 2**10} KiB or {RUN_SERIES} series."

RUNS_PER_ADDRESS = Rate("runs from this address", 300, _HOUR, _WEIGHED)
DAILY_RUNS_PER_ADDRESS = Rate("runs from this address in a day", 1_200, _DAY, _WEIGHED)
RUNS_PER_KEY = Rate("runs from this host", 120, _HOUR)
FLEET_HOSTS_SHARE = Rate("runs in this host's own share", 30, _DAY)
"""Enough for a run an hour. What an enrolled host sends beyond it is charged to its address."""
FLEET_REPEATS = Rate("repeats of this host's runs", 120, _HOUR)
DELETIONS_PER_ADDRESS = Rate("deletions from this address", 300, _HOUR)
REFUSALS_PER_ADDRESS = Rate("refused runs from this address", 300, 60)
"""Only its signature tells whether a file is an enrolled host's, so an address cannot be charged
beforehand. This bounds the work that it can waste instead."""

SPARE_BYTES = 512 * 2**10
BYTES_PER_SERIES = 2 * 2**10
BYTES_PER_SAMPLE = 32
"""Several times what the agent writes, so that a payload may be indented."""


def charge(
    session: Session,
    limiter: Limiter,
    address: str,
    signed: Verified,
    *,
    enrolled: bool,
    repeat: bool,
) -> None:
    """Anyone can replay a published run, so a repeat never costs its host anything."""
    if not limiter.enabled:
        return
    key, weight, charges = signed.public_key.hex(), _weight(signed, repeat=repeat), []
    if not repeat:
        _refuse_padding(signed)
        charges.append(Charge(RUNS_PER_KEY, key))
        is_own = enrolled and limiter.try_within(session, Charge(FLEET_HOSTS_SHARE, key, weight))
    elif is_own := enrolled and weight == 1:
        charges.append(Charge(FLEET_REPEATS, f"{address} {key}"))
    if not is_own:
        charges.append(Charge(RUNS_PER_ADDRESS, address, weight))
        charges.append(Charge(DAILY_RUNS_PER_ADDRESS, address, weight))
    limiter.spend_within(session, charges)


def charge_fleet(
    session: Session, limiter: Limiter, address: str, signed: Verified, team_id: int, daily: int
) -> None:
    """Call it last: the team's other runs wait from here until the commit.

    Teams and keys are free, so all fleets behind one address share such a budget too.
    """
    advice = f"{_WEIGHED} The operator can raise TRUSTBENCH_FLEET_RUNS_PER_DAY."
    weight = _weight(signed, repeat=False)
    of_team = Rate("runs from this team in a day", daily, _DAY, advice)
    of_address = Rate("runs from fleets at this address in a day", daily, _DAY, advice)
    limiter.spend_within(
        session, [Charge(of_team, str(team_id), weight), Charge(of_address, address, weight)]
    )


def _weight(signed: Verified, *, repeat: bool) -> float:
    """Of what would be stored, which for a repeat is its evidence at most."""
    match signed.evidence:
        case {"payload": str(encoded)}:
            size = len(encoded) * 3 // 4
        case _:
            size = 0
    if repeat:
        return max(1, size / RUN_BYTES)
    series = len(_measurements(signed))
    return max(1, (size + len(signed.payload)) / RUN_BYTES, series / RUN_SERIES)


def _refuse_padding(signed: Verified) -> None:
    if len(signed.payload) <= SPARE_BYTES:
        return
    measurements = _measurements(signed)
    lists = (each.get("samples_ns") for each in measurements if isinstance(each, dict))
    samples = sum(len(each) for each in lists if isinstance(each, list))
    limit = SPARE_BYTES + BYTES_PER_SERIES * len(measurements) + BYTES_PER_SAMPLE * samples
    if len(signed.payload) > limit:
        detail = (
            f"The payload has {len(signed.payload):,} bytes, and the limit for its "
            f"{len(measurements):,} series and {samples:,} samples is {limit:,}."
        )
        raise Problem(413, "too-large", detail)


def _measurements(signed: Verified) -> list[object]:
    """The payload has not been validated yet."""
    found = signed.content.get("measurements")
    return found if isinstance(found, list) else []
