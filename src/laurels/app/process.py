"""The server as a process: signals, logs, and tuning of the interpreter."""

import asyncio
import gc
import logging
import os
import resource
import signal
import sys
from contextlib import suppress
from typing import NoReturn

import uvloop

from laurels.app.logs import start_logging
from laurels.app.server import running
from laurels.app.welcome import welcome
from laurels.app.workers import ended, first_worker, other_workers
from laurels.domain.errors import CannotStart
from laurels.settings import Settings

MAX_OPEN_FILES = 65_536
# Young objects are collected while they are still in the processor's cache, and older ones seldom.
COLLECTOR_THRESHOLDS = 2000, 100
# A commit needs the GIL between its statements, and would wait 5 ms for it each time.
SWITCH_THREADS_SECONDS = 0.0005

log = logging.getLogger(__name__)


def run(settings: Settings) -> None:
    start_logging(settings.log_level)
    tune_threads()
    # Each connection is a file, and the usual soft limit is 1,024.
    with suppress(ValueError, OSError):
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, MAX_OPEN_FILES)), hard))
    try:
        uvloop.run(_serve(settings))
    except OSError as error:
        raise CannotStart(f"{error}. Check --data and its permissions.") from error
    leave()


def tune_threads() -> None:
    sys.setswitchinterval(SWITCH_THREADS_SECONDS)
    # A thread that wakes then waits for a core, instead of pushing the event loop off its own.
    if sys.platform == "linux" and os.sched_getscheduler(0) == os.SCHED_OTHER:
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def tune_collector() -> None:
    """For a server that has started: what exists by now lives for ever."""
    gc.freeze()
    gc.set_threshold(*COLLECTOR_THRESHOLDS)


def leave() -> NoReturn:
    """Skips the interpreter's teardown, in which a thread of Granian's that still wants the GIL aborts."""
    sys.stdout.flush()
    logging.shutdown()
    os._exit(0)


async def _serve(settings: Settings) -> None:
    told_to_stop = asyncio.Event()
    for stop_signal in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(stop_signal, told_to_stop.set)
    if first := first_worker():
        orphaned = asyncio.create_task(ended(first))
        orphaned.add_done_callback(lambda _: told_to_stop.set())
    async with running(settings, own_ports=not first) as server, other_workers(settings, run):
        server.adapters.jobs.start()
        for listener in server.listeners:
            listener.serving.add_done_callback(lambda _: told_to_stop.set())
        tune_collector()
        if not (first or settings.no_http):
            print(await welcome(settings, server), flush=True)
        log.info("serving", extra={"url": None if settings.no_http else settings.url, "pid": os.getpid()})
        await told_to_stop.wait()
        log.info("stopping")
