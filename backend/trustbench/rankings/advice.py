"""Firmware advice from stored standings, in the shapes that routes answer with."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from trustbench.method import firmware
from trustbench.method.intervals import Estimate
from trustbench.method.scale import Scale
from trustbench.method.selection import in_view, trusted_or_all
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST
from trustbench.platforms import Advisory
from trustbench.platforms.versions import parse_version
from trustbench.rankings import shapes
from trustbench.rankings.schemas import FirmwareAdvice, NewerFirmware, SpeedChange
from trustbench.runs.models import Run
from trustbench.runs.schemas import PlatformOut


def versions_of(
    standings: Iterable[Standing], advisories: Mapping[str, Sequence[Advisory]]
) -> dict[str, firmware.Version]:
    """One platform's firmware versions, by name."""
    by_name: dict[str, list[Standing]] = defaultdict(list)
    for standing in in_view(standings):
        if standing.setting.firmware != LATEST:
            by_name[standing.setting.firmware].append(standing)
    return {
        name: firmware.Version(
            name=name,
            number=parse_version(name),
            trusted=any(standing.view == "trusted" for standing in own),
            flaws=advisories.get(name, ()),
            estimates={
                firmware.Timed(s.setting.series, s.setting.pool): Scale.of(
                    s.setting.series
                ).estimate(s)
                for s in trusted_or_all(own)
            },
        )
        for name, own in by_name.items()
    }


def firmware_advice(advice: firmware.Advice) -> FirmwareAdvice:
    return FirmwareAdvice(
        action=advice.action,
        summary=advice.summary,
        target=advice.target,
        fixes=list(advice.fixes),
        changes=[
            SpeedChange(
                **Scale.of(change.series).fields,
                before=change.before.value,
                after=change.after.value,
                speedup=change.speedup,
            )
            for change in advice.changes
        ],
    )


def newer_firmware(
    scale: Scale, platform: PlatformOut, run: Run, own: Estimate, alike: list[Standing]
) -> NewerFirmware | None:
    """The newest version that the run's device could move to, among one series' standings of the
    platforms that run the same firmware."""
    if not run.firmware:
        return None
    versions = versions_of(alike, {})
    mine = firmware.Version(run.firmware, parse_version(run.firmware), trusted=False)
    choices = firmware.newer_versions(mine, versions.values(), platform.platform_class)
    if not choices:
        return None
    newest = choices[-1]
    newer, current = (
        scale.polled(next(iter(version.estimates.values()), own), platform.platform_class)
        for version in (newest, versions.get(run.firmware, mine))
    )
    return NewerFirmware(
        **shapes.figure_fields(newer),
        firmware=newest.name,
        view="trusted" if newest.trusted else "all",
        ratio=shapes.ratio(scale, newer, current),
    )
