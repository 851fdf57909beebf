"""Each of a run's series among its peers."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.method import score
from trustbench.method.intervals import Estimate
from trustbench.method.judgement import share_beaten
from trustbench.method.peers import Step, peers_at
from trustbench.method.scale import Scale, series_order
from trustbench.method.selection import in_view, trusted_or_all
from trustbench.method.sketch import converted
from trustbench.method.tally import Standing
from trustbench.method.verdict import Verdict
from trustbench.method.vocabulary import LATEST
from trustbench.rankings import shapes
from trustbench.rankings.advice import newer_firmware
from trustbench.rankings.pages.run import schemas
from trustbench.rankings.pages.run.conclusion import conclusion_of
from trustbench.rankings.pages.run.examination import Part, examine
from trustbench.rankings.pages.run.relatives import generation_of
from trustbench.rankings.store.figures import run_standings
from trustbench.rankings.store.models import StandingRow
from trustbench.rankings.store.platforms import platforms_by_id
from trustbench.rankings.store.standings import OWN_VIEWS, read_standings
from trustbench.runs.models import Run
from trustbench.runs.queries import public_run
from trustbench.runs.schemas import PlatformOut

_ANY_PEER = Step("generation", 1, own_route=True, trusted=False)


class _Among(NamedTuple):
    """One series among its peers, as times."""

    own_ms: float
    peers_ms: Sequence[float]
    verdict: Verdict
    step: Step


def stand_among_peers(session: Session, run_id: str) -> schemas.RunStanding:
    run = public_run(session, run_id)
    examination = examine(session, run)
    own = sorted(run_standings(session, run), key=lambda s: series_order(s.setting.series))
    among = {
        series: placed
        for subject, part in examination.parts.items()
        for series, placed in _place(part, own, subject)
    }
    return schemas.RunStanding(
        run_id=run_id,
        conclusion=conclusion_of(examination),
        series=list(_series(session, run, own, among, examination.parts.get(Subject.TPM))),
    )


def _place(part: Part, own: Sequence[Standing], subject: Subject) -> Iterator[tuple[str, _Among]]:
    """Series that the verdict's peers lack get the nearest peers that have them."""
    scales = [(Scale.of(each.setting.series), each) for each in own]
    left = {
        scale.key: scale.as_time(scale.estimate(each).value)
        for scale, each in scales
        if scale.subject is subject
    }
    judgeable = {score.NAME, *part.machine.times_ms}
    finding = part.finding
    while finding:
        for each in finding.judgement.operations:
            times = finding.peers.times_ms[each.series]
            yield each.series, _Among(each.own_ms, times, each.verdict, finding.peers.step)
            left.pop(each.series, None)
        judged = {key: ms for key, ms in left.items() if key in judgeable}
        finding = part.judge(part.machine._replace(times_ms=judged)) if judged else None

    for step in (_ANY_PEER._replace(trusted=True), _ANY_PEER):
        machine = part.machine._replace(times_ms=left)
        if few := peers_at(step, machine, part.relatives.votes_for(step)):
            for key, times in few.times_ms.items():
                yield key, _Among(left.pop(key), times, "unknown", step)


def _series(
    session: Session, run: Run, own: Sequence[Standing], among: dict[str, _Among], tpm: Part | None
) -> Iterator[schemas.SeriesStanding]:
    updatable = tpm.relatives.same_firmware if tpm else set()
    others: dict[tuple[str, str], list[Standing]] = defaultdict(list)
    for standing in in_view(
        read_standings(
            session,
            StandingRow.series.in_({s.setting.series for s in own}),
            OWN_VIEWS,
            StandingRow.pool.in_({s.setting.pool for s in own}),
            sa.or_(StandingRow.firmware == LATEST, StandingRow.platform_id.in_(updatable)),
        )
    ):
        others[standing.setting.series, standing.setting.pool].append(standing)
    platforms = platforms_by_id(
        session, (s.setting.platform_id for group in (own, *others.values()) for s in group)
    )

    for standing in own:
        setting, scale = standing.setting, Scale.of(standing.setting.series)
        platform, estimate = platforms[setting.platform_id], scale.estimate(standing)
        placed, alike = among.get(setting.series), others[setting.series, setting.pool]
        values = converted(placed.peers_ms, scale.as_time) if placed else []
        middle = Estimate.of_sorted(values) if placed else None
        judged = scale.as_time(placed.own_ms) if placed else estimate.value
        rivals = [
            scale.estimate(other).value
            for other in trusted_or_all(
                each
                for each in alike
                if each.setting.firmware == LATEST
                and _are_rivals(platform, platforms[each.setting.platform_id])
            )
        ]
        versions = [
            each
            for each in alike
            if each.setting.platform_id in updatable
            and tpm
            and tpm.relatives.can_run(each.setting.firmware, tpm.machine.kind)
        ]
        yield schemas.SeriesStanding(
            **scale.fields,
            value=estimate.value,
            platform=platform,
            pool=shapes.pool_info(setting.pool),
            view="trusted" if placed and placed.step.trusted else "all",
            kin=placed.step.kin if placed else None,
            peers=shapes.figure(middle) if middle else None,
            spread=shapes.spread(middle) if middle else None,
            faster_than=share_beaten(scale, judged, values) if middle else None,
            speedup=scale.speedup(judged, middle.value) if middle else None,
            verdict=placed.verdict if placed else "unknown",
            platforms=len(rivals),
            platforms_faster=sum(scale.speedup(rival, estimate.value) > 1 for rival in rivals),
            newer_firmware=newer_firmware(scale, platform, run, estimate, versions),
        )


def _are_rivals(one: PlatformOut, other: PlatformOut) -> bool:
    """A platform whose generation is inferred or unknown may be the very same chip."""
    ids = sorted(generation_of(each.id) + "-" for each in (one, other))
    same_chip = one.family == other.family and ids[1].startswith(ids[0])
    software = (one.platform_class == "software", other.platform_class == "software")
    return not same_chip and software[0] == software[1]
