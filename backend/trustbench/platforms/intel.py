"""Which management engine (TXE, ME or CSME) an Intel PTT runs on."""

from functools import cache

from trustbench.platforms.cpu import Generation, generation_of
from trustbench.platforms.tables import Row, read_table
from trustbench.platforms.values import TpmFacts
from trustbench.platforms.versions import Version, matches, parse_version

# Below 9 the same numbers belong to TXE and to the servers' SPS, and far above the newest CSME
# they are a graphics card's, which shows up as an ME device too.
_ME_MAJORS = range(9, 30)
_FIRST_CSME = 12
# Until ME 11.8.50, PTT reported the version of its engine. Later numbers start at 302.
_FIRST_OWN_NUMBER = 100


class _Engine(Row):
    id: str
    name: str
    me: tuple[str, ...] = ()
    ptt: tuple[str, ...] = ()
    not_on: tuple[str, ...] = ()
    ptt_is_shared: bool = False


def engine_of(facts: TpmFacts) -> Generation | None:
    """By the host's ME version where it gave one, and otherwise by the PTT's own number."""
    if me := host_me_version(facts):
        for engine in _engines():
            if matches(me, engine.me):
                return Generation(engine.id, engine.name)
        if me[0] >= _FIRST_CSME:
            return Generation(f"csme-{me[0]}", f"CSME {me[0]}")
    cpu = generation_of(facts.cpu) if facts.cpu else None
    for engine in _engines():
        if matches(parse_version(facts.firmware), engine.ptt) and not (
            cpu and cpu.id in engine.not_on
        ):
            return Generation(engine.id, engine.name)
    return None


def engine_version(facts: TpmFacts) -> Version:
    """As much of the engine's version as the facts give, which Intel's advisories go by."""
    if me := host_me_version(facts):
        return me
    ptt = parse_version(facts.firmware)
    if ptt and ptt[0] < _FIRST_OWN_NUMBER:
        return ptt
    for engine in _engines():
        if engine.me and not engine.ptt_is_shared and matches(ptt, engine.ptt):
            return parse_version(engine.me[0].split("..")[0])[:1]
    return ()


def listed_engines() -> list[TpmFacts]:
    """What a PTT on each engine of the table could report."""
    return [
        TpmFacts("INTC", me_version=engine.me[0].split("..")[0])
        if engine.me
        else TpmFacts("INTC", firmware=engine.ptt[0].split("..")[0])
        for engine in _engines()
    ]


def host_me_version(facts: TpmFacts) -> Version:
    me = parse_version(facts.me_version)
    return me if me and me[0] in _ME_MAJORS else ()


@cache
def _engines() -> tuple[_Engine, ...]:
    return read_table("intel-ptt", "engine", _Engine)
