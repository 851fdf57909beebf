"""Starts the API, a worker or beat in this process, each with the service's log."""

import ctypes
import gc
import logging.config
import os
import platform
import tempfile
import warnings
from contextlib import ExitStack
from typing import TYPE_CHECKING

from trustbench.operations import logs
from trustbench.settings import Settings

if TYPE_CHECKING:
    from fastapi import FastAPI


_M_MMAP_THRESHOLD, _M_TRIM_THRESHOLD, _M_ARENA_MAX = -3, -1, -8


def serve(settings: Settings, host: str, port: int, workers: int) -> None:
    import uvicorn

    from trustbench.web.connections import BoundedProtocol, allow_enough_files

    allow_enough_files()
    with ExitStack() as stack:
        if workers > 1:
            shared = stack.enter_context(tempfile.TemporaryDirectory(prefix="trustbench-metrics-"))
            os.environ["PROMETHEUS_MULTIPROC_DIR"] = shared
        uvicorn.run(
            f"{__name__}:{_api.__name__}",
            factory=True,
            host=host,
            port=port,
            workers=workers,
            http=BoundedProtocol,
            server_header=False,
            proxy_headers=False,  # The application reads them, from the proxies it is told of.
            log_config=logs.configuration(settings.log_format),
            # Both would log the client, and a run's time of arrival would tie it to that address.
            access_log=False,
            ws="none",
            timeout_graceful_shutdown=5,
        )


def work(settings: Settings) -> None:
    _celery(settings, "worker", "--without-gossip", "--without-mingle", "--without-heartbeat")


def beat(settings: Settings) -> None:
    _celery(settings, "beat")


def _api() -> "FastAPI":
    from trustbench.app import create_app

    _share_freed_memory()
    app = create_app()
    _calm_collector()
    return app


def _celery(settings: Settings, *arguments: str) -> None:
    from celery import signals
    from celery.exceptions import SecurityWarning

    from trustbench.worker import create_celery

    logging.config.dictConfig(logs.configuration(settings.log_format))
    # With a receiver for this, Celery leaves logging as it is.
    signals.setup_logging.connect(lambda **_: None, weak=False)
    # Celery warns root, and all who may use sudo, of pickled messages. Ours are JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    logging.captureWarnings(True)
    _share_freed_memory()
    celery = create_celery(settings)
    _calm_collector()
    celery.start(["--quiet", *arguments])


def _share_freed_memory() -> None:
    """glibc would keep a heap for each thread, each as large as the largest run it has seen."""
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        mallopt(_M_MMAP_THRESHOLD, 2**20)
        mallopt(_M_TRIM_THRESHOLD, 2**23)


def _calm_collector() -> None:
    gc.freeze()  # Or each full collection stalls a request while it walks all that was loaded.
    gc.set_threshold(20_000)  # At the default of 700, it walks each run's samples several times.
