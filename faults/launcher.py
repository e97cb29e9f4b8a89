"""`laurels serve` with a clock, a disk and traps that obey the controls, and perhaps with a planted bug.

python -m faults.launcher CONTROLS SEED PLANT serve [OPTIONS]
"""

import os
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

from faults.controls import Controls, Trap, shared
from faults.disk import FaultyVfs
from laurels.app import process, server
from laurels.cli import main
from laurels.domain.errors import CannotStart
from laurels.domain.submissions import Submission
from laurels.service import write
from laurels.service.imports import Imports
from laurels.service.intake import GroupCommit, Outcomes
from laurels.store import entries, frozen, postgres, rankings, sqlite_connections
from laurels.store.journal import Journal

# The functions whose calls are the steps of each kind of work.
STEPS: dict[Trap, list[tuple[object, str]]] = {
    Trap.MIGRATION: [(sqlite_connections.Writer, "script"), (postgres._Transaction, "script")],
    Trap.REBUILD: [(entries, "few_keys"), (entries, "scan_keys")],
    Trap.CLOSE: [(rankings, "advance"), (frozen, "save")],
    Trap.IMPORT: [(Imports, "write")],
}


def wrap(owner: object, name: str, wrapper: Callable[..., Any]) -> None:
    """`wrapper` takes the original function, and then its arguments."""
    original = getattr(owner, name)
    setattr(owner, name, lambda *args, **named: wrapper(original, *args, **named))


def step(controls: Controls, trap: Trap) -> None:
    if controls.trap != trap:
        return
    controls.trap_calls -= 1
    if controls.trap_calls <= 0:
        controls.trap = Trap.NONE
        die = partial(os.kill, os.getpid(), signal.SIGKILL)
        threading.Timer(controls.trap_ms / 1000, die).start() if controls.trap_ms else die()


def trapped(controls: Controls, trap: Trap, original: Callable[..., Any], *args: Any, **named: Any) -> Any:
    step(controls, trap)
    return original(*args, **named)


def lose_a_write() -> None:
    """The fifth transaction is acknowledged and rolled back."""
    commits = count(1)

    async def commit(original: Any, self: GroupCommit, shard: int, batch: list[Submission]) -> Any:
        if next(commits) != 5:
            return await original(self, shard, batch)
        outcomes: Outcomes = []
        with suppress(InterruptedError):
            async with self._ledger.change(shard) as change:
                outcomes = await write.write_scores(change, self._index, batch)
                raise InterruptedError
        return outcomes

    wrap(GroupCommit, "commit", commit)


def double_a_write() -> None:
    """The hundredth score that joins a total is added twice."""
    sums = count(1)

    def fold(original: Any, rule: str, keys: Any, held: Any, new: Any) -> Any:
        if held and rule == "sum" and next(sums) == 100:
            held = original(rule, keys, held, new)
        return original(rule, keys, held, new)

    wrap(write, "fold", fold)


def skip_syncs() -> None:
    """No kill shows this one: it takes a power cut."""

    def empty_into(original: Any, *args: Any) -> None:
        # The cut may take the whole database, and a server that refuses to start would be slow to find out.
        with suppress(CannotStart):
            original(*args)

    sqlite_connections.PRAGMAS += "; PRAGMA synchronous = NORMAL"
    wrap(Journal, "empty_into", empty_into)


PLANTS = {"none": lambda: None, "lost": lose_a_write, "doubled": double_a_write, "unsynced": skip_syncs}


if __name__ == "__main__":
    path, seed, plant = sys.argv[1:4]
    del sys.argv[1:4]
    controls = shared(Path(path))
    vfs = FaultyVfs(controls, partial(step, controls, Trap.SYNC), int(seed))
    wrap(os, "fsync", lambda _, descriptor: vfs.fsync(descriptor))
    # The VFS takes the interpreter's lock for every page, and would wait 5 ms for it each time.
    sys.setswitchinterval(0.0001)
    wrap(process, "running", lambda _, settings, **named: server.running(settings, controls.now_ms, **named))
    for trap, functions in STEPS.items():
        for owner, name in functions:
            wrap(owner, name, partial(trapped, controls, trap))
    PLANTS[plant]()
    main()
