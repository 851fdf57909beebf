"""Which runs stand behind each part of a snapshot."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain

import sqlalchemy as sa
from sqlalchemy.orm import Session, aliased

from trustbench.catalog import Subject
from trustbench.database import text_array
from trustbench.method.pool import Pool
from trustbench.method.tally import Votes
from trustbench.method.vocabulary import Profile
from trustbench.method.votes import RECENT_RUNS
from trustbench.problems import Problem
from trustbench.rankings.groups import members_of
from trustbench.rankings.snapshots.parts import Part, parts_of
from trustbench.rankings.snapshots.schemas import Frozen
from trustbench.rankings.store.models import Condition, SlateKind
from trustbench.rankings.store.votes import read_every_vote
from trustbench.runs.models import PlatformRow, Run, eligible

Basis = dict[str, list[int]]
"""By the id of a part, in ascending order."""


def basis_of(session: Session, frozen: Frozen, conditions: Sequence[Condition]) -> Basis:
    """`conditions` are those that picked the votes of a board."""
    series: dict[Part, set[str]] = defaultdict(set)
    for part, key in parts_of(frozen):
        series[part].update([key] if key else [])
    platforms = {subject: _platforms(session, subject) for subject in {p.subject for p in series}}
    wanted = SlateKind.platform_id.in_({id_ for own in platforms.values() for id_ in own})
    cast: dict[str, list[Votes]] = defaultdict(list)
    # Not from sketches, which name only a few of their runs.
    by_kind = read_every_vote(session, set().union(*series.values()), wanted, *conditions)
    for votes in chain.from_iterable(by_kind.values()):
        cast[votes.setting.platform_id].append(votes)

    typical: dict[Part, set[str]] = defaultdict(set)
    of_several: set[str] = set()
    for part, keys in series.items():
        if part.subject.startswith("run:"):
            typical[part].add(part.subject.removeprefix("run:"))
        for votes in (each for id_ in platforms[part.subject] for each in cast[id_]):
            if votes.setting.series in keys and _counts(votes, part):
                typical[part].update(votes.typical_run_ids.astype(str).tolist())
                of_several.update(votes.typical_run_ids[votes.runs > 1].astype(str).tolist())
    ids = _row_ids(session, set().union(*typical.values()), of_several)
    return {
        part.id: sorted({id_ for run in runs for id_ in ids[run]}) for part, runs in typical.items()
    }


def parts_without(session: Session, basis: Basis, *conditions: Condition) -> set[str]:
    """Those that have lost a run, or have one that no longer meets the conditions."""
    every = " ".join(map(str, set().union(*basis.values())))
    wanted = sa.func.unnest(sa.cast(text_array(every), sa.ARRAY(sa.BigInteger))).column_valued()
    lost = sa.select(wanted).where(~sa.exists().where(Run.id == wanted, *conditions))
    missing = set(session.scalars(lost))
    return {part for part, ids in basis.items() if not missing.isdisjoint(ids)}


def _platforms(session: Session, subject: str) -> Collection[str]:
    kind, _, name = subject.partition(":")
    match kind:
        case "platform":
            return [name.partition("@")[0]]
        case "generation" | "family":
            return members_of(session, subject)
        case "class":
            members = sa.select(PlatformRow.id).filter_by(platform_class=name, kind=Subject.TPM)
            return session.scalars(members).all()
    return []


def _counts(votes: Votes, part: Part) -> bool:
    firmware = part.subject.partition("@")[2]
    return (
        (votes.setting.firmware == firmware if firmware else votes.latest)
        and Pool.from_key(votes.setting.pool).label == part.pool
        and part.view in ("all", "trusted" if votes.provenance.trusted else "community")
    )


def _row_ids(session: Session, typical: set[str], of_several: set[str]) -> dict[str, list[int]]:
    """A vote names only its middle run. The others are its device's newest in the same set-up."""
    rows = session.execute(sa.select(Run.public_id, Run.id).where(_among(Run, typical), eligible()))
    found = {public_id: [id_] for public_id, id_ in rows}
    if len(found) < len(typical):
        detail = "A run behind these figures has just been withdrawn. Reload, and cite them again."
        raise Problem(409, "figures-changing", detail)
    middle = aliased(Run)
    setup = ("tpm_platform_id", "cpu_platform_id", "firmware", "transport", "tpm_tier")
    others = (
        sa.select(Run.id)
        .where(Run.device_id == middle.device_id, eligible())
        .where(*(getattr(Run, name).is_not_distinct_from(getattr(middle, name)) for name in setup))
        .where((Run.profile == Profile.QUICK) == (middle.profile == Profile.QUICK))
        .order_by(Run.finished_at.desc())
        .limit(RECENT_RUNS)
        .lateral()
    )
    pairs = sa.select(middle.public_id, others.c.id).join_from(middle, others, sa.true())
    for public_id, id_ in session.execute(pairs.where(_among(middle, of_several))):
        found[public_id].append(id_)
    return found


def _among(run: type[Run], public_ids: Iterable[str]) -> Condition:
    return run.public_id == sa.any_(text_array(" ".join(public_ids)))
