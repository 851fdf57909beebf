"""Runs periodic jobs on Celery so that none starves another, and outages pass by themselves."""

import logging
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa
from celery import Celery, bootsteps
from celery.beat import ScheduleEntry, Scheduler

from trustbench.operations import heartbeats
from trustbench.operations.broker import broker_settings
from trustbench.operations.models import Part
from trustbench.schema_version import SchemaError, require_current

QUEUE = "trustbench"
MAX_BACKLOG = 20

_log = logging.getLogger(__name__)


class Job(NamedTuple):
    every_seconds: float
    run: Callable[[], object]


def celery_for(jobs: Mapping[str, Job], engine: sa.Engine, broker_url: str) -> Celery:
    app = Celery("trustbench", set_as_current=False)
    app.conf.update(
        **broker_settings(broker_url),
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        task_default_queue=QUEUE,
        task_ignore_result=True,
        result_expires=None,
        worker_enable_remote_control=False,
        worker_pool="threads",
        # A job takes one thread at most, so one is always free for the next message.
        worker_concurrency=len(jobs) + 1,
        worker_enable_prefetch_count_reduction=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        beat_scheduler=f"{__name__}:{BackloggedScheduler.__name__}",
        beat_schedule={
            name: {"task": name, "schedule": job.every_seconds} for name, job in jobs.items()
        },
        record_heartbeat=lambda part: heartbeats.record(engine, part),
    )
    for name, job in jobs.items():
        app.task(name=name, shared=False)(_one_at_a_time(name, job.run, engine))
    app.steps["consumer"].add(_Pulse)
    return app


class BackloggedScheduler(Scheduler):
    """Keeps no file, and sends nothing while earlier messages still wait for a worker."""

    _next_heartbeat = 0.0

    def apply_entry(self, entry: ScheduleEntry, producer: Any = None) -> None:  # noqa: ANN401
        try:
            channel: Any = self.connection.default_channel
            if channel.queue_declare(QUEUE).message_count < MAX_BACKLOG:
                self.apply_async(entry, producer=producer, advance=False)
        except Exception as error:  # Each broker has errors of its own.
            _log.warning("The broker is unavailable: %s", error)
            # The next tick connects afresh. The old pool would wait ever longer between tries.
            self.close()
            return
        if time.monotonic() >= self._next_heartbeat:
            self._next_heartbeat = time.monotonic() + heartbeats.INTERVAL.total_seconds()
            self.app.conf.record_heartbeat(Part.BEAT)


class _Pulse(bootsteps.StartStopStep):
    """Records a worker's heartbeats for as long as it is connected to the broker."""

    requires = ("celery.worker.consumer.tasks:Tasks",)
    _timer: Any = None

    def start(self, parent: Any) -> None:  # noqa: ANN401
        record = parent.app.conf.record_heartbeat
        record(Part.WORKER)
        seconds = heartbeats.INTERVAL.total_seconds()
        self._timer = parent.timer.call_repeatedly(seconds, record, [Part.WORKER])
        _log.info("The worker is taking messages")

    def stop(self, parent: Any) -> None:  # noqa: ANN401
        if self._timer:
            self._timer.cancel()


def _one_at_a_time(name: str, run: Callable[[], object], engine: sa.Engine) -> Callable[[], None]:
    running = threading.Lock()

    def task() -> None:
        if not running.acquire(blocking=False):
            return
        try:
            with engine.connect() as connection:
                require_current(connection)
            run()
        except SchemaError as error:
            _log.warning("%s waits. %s", name, error)
        except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
            _log.warning("The database failed %s: %s", name, getattr(error, "orig", error))
        finally:
            running.release()

    return task
