"""Whether other firmware would help."""

from trustbench.method.intervals import Estimate
from trustbench.method.scale import Scale
from trustbench.method.tally import Standing
from trustbench.method.vocabulary import LATEST
from trustbench.platforms.versions import parse_version
from trustbench.rankings import shapes
from trustbench.rankings.schemas import NewerFirmware
from trustbench.runs.models import Run
from trustbench.runs.schemas import PlatformOut


def newer_firmware(
    scale: Scale, platform: PlatformOut, run: Run, own: Estimate, alike: list[Standing]
) -> NewerFirmware | None:
    versions = {
        standing.setting.firmware: scale.estimate(standing)
        for standing in alike
        if standing.setting.platform_id == platform.id and standing.setting.firmware != LATEST
    }
    newest = max(versions, key=parse_version, default=None)
    if not newest or not run.firmware or parse_version(newest) <= parse_version(run.firmware):
        return None
    newer, current = (
        scale.polled(estimate, platform.platform_class)
        for estimate in (versions[newest], versions.get(run.firmware, own))
    )
    return NewerFirmware(
        **shapes.figure_fields(newer),
        firmware=newest,
        ratio=shapes.ratio(scale, newer, current),
    )
