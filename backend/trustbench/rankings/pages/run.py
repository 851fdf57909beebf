"""Where one run stands among other devices of its platform."""

from collections import defaultdict
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.method import judgement
from trustbench.method.intervals import MIN_DEVICES, Estimate
from trustbench.method.scale import Scale, series_order
from trustbench.method.selection import choose_view, in_view
from trustbench.method.tally import Standing, Votes, in_order, within_caps
from trustbench.method.vocabulary import LATEST, Cell, View
from trustbench.rankings import shapes
from trustbench.rankings.advice import newer_firmware
from trustbench.rankings.schemas import RunStanding, SeriesStanding
from trustbench.rankings.store.figures import run_standings
from trustbench.rankings.store.models import SlateKind, StandingRow
from trustbench.rankings.store.platforms import platforms_by_id
from trustbench.rankings.store.standings import OWN_VIEWS, read_standings
from trustbench.rankings.store.votes import read_votes
from trustbench.runs.models import Run
from trustbench.runs.queries import public_run
from trustbench.runs.schemas import PlatformOut


def stand_among_peers(session: Session, run_id: str) -> RunStanding:
    run = public_run(session, run_id)
    own = sorted(run_standings(session, run), key=lambda s: series_order(s.setting.series))
    others: dict[tuple[str, str], list[Standing]] = defaultdict(list)
    for standing in in_view(
        read_standings(
            session,
            StandingRow.series.in_({s.setting.series for s in own}),
            OWN_VIEWS,
            StandingRow.pool.in_({s.setting.pool for s in own}),
            sa.or_(StandingRow.firmware == LATEST, StandingRow.platform_id == run.tpm_platform_id),
        )
    ):
        others[standing.setting.series, standing.setting.pool].append(standing)
    platforms = platforms_by_id(
        session, (s.setting.platform_id for group in (own, *others.values()) for s in group)
    )
    peers = _peer_votes(session, run, own)

    series = []
    for standing in own:
        scale = Scale.of(standing.setting.series)
        platform = platforms[standing.setting.platform_id]
        view, values = _choose_peers(scale, peers[standing.setting.cell])
        estimate = scale.estimate(standing)
        middle = Estimate.of_sorted(values) if values else None
        alike = others[standing.setting.series, standing.setting.pool]
        rivals = [
            scale.estimate(other).value
            for other in alike
            if other.setting.firmware == LATEST
            and _are_rivals(platform, platforms[other.setting.platform_id])
        ]
        series.append(
            SeriesStanding(
                **scale.fields,
                value=estimate.value,
                platform=platform,
                pool=shapes.pool_info(standing.setting.pool),
                view=view,
                peers=shapes.figure(middle) if middle else None,
                spread=shapes.spread(middle) if middle else None,
                faster_than=judgement.share_beaten(scale, estimate.value, values)
                if values
                else None,
                speedup=scale.speedup(estimate.value, middle.value) if middle else None,
                verdict=judgement.verdict(scale, platform.platform_class, estimate, values),
                platforms=len(rivals),
                platforms_faster=sum(scale.speedup(rival, estimate.value) > 1 for rival in rivals),
                newer_firmware=newer_firmware(scale, platform, run, estimate, alike),
            )
        )
    return RunStanding(run_id=run_id, series=series)


def _peer_votes(session: Session, run: Run, own: Sequence[Standing]) -> dict[Cell, list[Votes]]:
    """Those of other devices."""
    cast: dict[Cell, list[Votes]] = defaultdict(list)
    for votes in read_votes(
        session,
        {standing.setting.series for standing in own},
        sa.tuple_(SlateKind.pool, SlateKind.platform_id).in_(
            {(s.setting.pool, s.setting.platform_id) for s in own}
        ),
        SlateKind.latest.expression,
        without_device=run.device_id,
    ):
        cast[votes.setting.cell].append(votes)
    return cast


def _choose_peers(scale: Scale, cast: Sequence[Votes]) -> tuple[View, Sequence[float]]:
    """With their votes in ascending order."""
    counted = within_caps(cast)
    trusted = [votes for votes in counted if votes.provenance.trusted]
    view = choose_view(sum(len(votes.values) for votes in trusted), needed=MIN_DEVICES)
    chosen = trusted if view == "trusted" else counted
    return view, _ordered(scale, chosen) if chosen else []


def _ordered(scale: Scale, batches: Sequence[Votes]) -> Sequence[float]:
    if scale.measure == "throughput":
        return in_order([votes.throughputs * scale.per_operation for votes in batches])
    return in_order([votes.values for votes in batches])


def _are_rivals(one: PlatformOut, other: PlatformOut) -> bool:
    software = (one.platform_class == "software", other.platform_class == "software")
    return one.id != other.id and software[0] == software[1]
