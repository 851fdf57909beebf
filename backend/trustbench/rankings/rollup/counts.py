"""How many devices and runs each platform has, in all and by firmware."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import sqlalchemy as sa
from sqlalchemy.dialects.postgresql import ARRAY, insert
from sqlalchemy.orm import Session

from trustbench.catalog import Subject
from trustbench.database import one_of
from trustbench.method.vocabulary import LATEST
from trustbench.rankings.store.caps import is_trusted_run
from trustbench.rankings.store.makers import ranked_firmware, ranked_platform
from trustbench.rankings.store.models import EVERY_PLATFORM, DeviceCount, PlatformCount
from trustbench.runs.models import Device, Run, eligible

_ANY_FIRMWARE = sa.literal(LATEST)
_RUNS = (
    sa.select(
        Run.device_id,
        ranked_firmware().label("firmware"),
        *(ranked_platform(subject).label(f"{subject}_platform") for subject in Subject),
        *(is_trusted_run(subject).label(f"{subject}_trusted") for subject in Subject),
    )
    .join(Device, Device.id == Run.device_id)
    .where(Run.device_id == sa.any_(sa.bindparam("device_ids", type_=ARRAY(sa.BigInteger))))
    .where(eligible())
    .cte()
    .c
)
_PLACES = sa.union_all(
    *(
        sa.select(
            _RUNS.device_id, platform.label("platform_id"), firmware.label("firmware")
        ).add_columns(trusted.label("trusted"))
        for platform, firmware, trusted in (
            (sa.literal(EVERY_PLATFORM), _ANY_FIRMWARE, _RUNS.cpu_trusted | _RUNS.tpm_trusted),
            (_RUNS.cpu_platform, _ANY_FIRMWARE, _RUNS.cpu_trusted),
            (_RUNS.tpm_platform, _ANY_FIRMWARE, _RUNS.tpm_trusted),
            (_RUNS.tpm_platform, _RUNS.firmware, _RUNS.tpm_trusted),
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
_COUNTED = (DeviceCount.platform_id, DeviceCount.firmware, DeviceCount.runs, DeviceCount.trusted)
_SUMS = ("devices", "runs", "trusted_devices")
_ADD = insert(PlatformCount)
_ADD = _ADD.on_conflict_do_update(
    index_elements=["platform_id", "firmware"],
    set_={name: PlatformCount.__table__.c[name] + _ADD.excluded[name] for name in _SUMS},
)


class Recount:
    """Counts devices afresh, and moves the platforms' sums by the difference."""

    def __init__(self, session: Session) -> None:
        self._connection = session.connection()
        self._changes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def count(self, device_ids: Sequence[int]) -> None:
        forget = sa.delete(DeviceCount).where(one_of(DeviceCount.device_id, device_ids))
        before = self._connection.execute(forget.returning(*_COUNTED)).all()
        after = self._connection.execute(
            _COUNT.returning(*_COUNTED), {"device_ids": list(device_ids)}
        )
        for sign, rows in ((-1, before), (1, after.all())):
            for platform_id, firmware, runs, trusted in rows:
                change = self._changes[platform_id, firmware]
                change.update(devices=sign, runs=sign * runs, trusted_devices=sign * trusted)

    def save(self) -> None:
        rows = [
            {"platform_id": platform_id, "firmware": firmware, **change}
            for (platform_id, firmware), change in self._changes.items()
            if any(change.values())
        ]
        if rows:
            self._connection.execute(_ADD, rows)
            self._connection.execute(sa.delete(PlatformCount).filter_by(devices=0))
