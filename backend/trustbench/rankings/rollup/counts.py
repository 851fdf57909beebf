"""How many devices and runs each platform has, in all and by firmware."""

from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.method.vocabulary import LATEST
from trustbench.rankings.store.caps import is_trusted_run
from trustbench.rankings.store.makers import ranked_firmware, ranked_platform
from trustbench.rankings.store.models import EVERY_PLATFORM, DeviceCount, PlatformCount
from trustbench.runs.models import Device, Run, eligible

_ANY_FIRMWARE = sa.literal(LATEST)
_PLACES = sa.union_all(
    *(
        sa.select(Run.device_id, platform.label("platform_id"), firmware.label("firmware"))
        .add_columns(trusted.label("trusted"))
        .join(Device, Device.id == Run.device_id)
        .where(Run.device_id.in_(sa.bindparam("device_ids", expanding=True)), eligible())
        for platform, firmware, trusted in (
            (sa.literal(EVERY_PLATFORM), _ANY_FIRMWARE, sa.or_(*map(is_trusted_run, Subject))),
            (ranked_platform(Subject.CPU), _ANY_FIRMWARE, is_trusted_run(Subject.CPU)),
            (ranked_platform(Subject.TPM), _ANY_FIRMWARE, is_trusted_run(Subject.TPM)),
            (ranked_platform(Subject.TPM), ranked_firmware(), is_trusted_run(Subject.TPM)),
        )
    )
).subquery()
_PLACE = (_PLACES.c.device_id, _PLACES.c.platform_id, _PLACES.c.firmware)
_COUNT = sa.insert(DeviceCount).from_select(
    ["device_id", "platform_id", "firmware", "runs", "trusted"],
    sa.select(*_PLACE, sa.func.count(), sa.func.bool_or(_PLACES.c.trusted))
    .where(_PLACES.c.platform_id.is_not(None), _PLACES.c.firmware.is_not(None))
    .group_by(*_PLACE),
)


def count_runs(session: Session, device_ids: Sequence[int]) -> None:
    session.execute(sa.delete(DeviceCount).where(DeviceCount.device_id.in_(device_ids)))
    session.connection().execute(_COUNT, {"device_ids": device_ids})


def sum_counts(session: Session) -> None:
    place = (DeviceCount.platform_id, DeviceCount.firmware)
    devices = sa.func.count()
    sums = sa.select(
        *place, devices, sa.func.sum(DeviceCount.runs), devices.filter(DeviceCount.trusted)
    ).group_by(*place)
    columns = ["platform_id", "firmware", "devices", "runs", "trusted_devices"]
    session.execute(sa.delete(PlatformCount))
    session.execute(sa.insert(PlatformCount).from_select(columns, sums))
