"""Checks Laurels' promises while injecting faults. Exits with 1 if one is broken."""

import asyncio
import shutil
import signal
import sys
import tempfile
from argparse import ArgumentDefaultsHelpFormatter, ArgumentParser
from functools import partial
from pathlib import Path

from faults.model import Broken
from faults.run import Plan, Run, Tally
from faults.site import SHAPES


def parse() -> Plan:
    parser = ArgumentParser("scripts/faults", None, __doc__, formatter_class=ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--shape", choices=SHAPES, help="kafka is the cluster with its queue")
    add("--seed", type=int, help="fixes the faults and their order")
    add("--submissions", type=int, help="how many to have acknowledged, at least")
    add("--faults", type=int, help="how many to inject, at least")
    add("--minutes", type=float, help="start no round after this long, whatever is left to do")
    add("--players", type=int, help="at least 30; above 10,000, snapshots estimate ranks")
    add("--only", nargs="+", metavar="FAULT", help="keep to these faults")
    add("--brief", action="store_true", help="keep every fault shorter than the servers' timeouts")
    add("--plant", choices=("none", "lost", "doubled", "unsynced"), help="a bug that the run must find")
    parser.set_defaults(**vars(Plan()))
    return Plan(**vars(parser.parse_args()))


async def go(plan: Plan, folder: Path) -> Tally:
    run = asyncio.create_task(Run(plan, folder, partial(print, flush=True)).go())
    # So that the servers are stopped too.
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, run.cancel)
    return await run


def main() -> None:
    plan, folder = parse(), Path(tempfile.mkdtemp(prefix="laurels-faults-"))
    try:
        tally = asyncio.run(go(plan, folder))
    except Broken as broken:
        sys.exit(f"BROKEN: {broken}\nThe servers' logs are in {folder}.")
    except asyncio.CancelledError, KeyboardInterrupt:
        sys.exit(f"Stopped before the audit. The servers' logs are in {folder}.")
    shutil.rmtree(folder)
    for heading, counts in vars(tally).items():
        print(f"\n{heading.replace('_', ' ')}")
        for name, count in sorted(counts.items()):
            print(f"{count:>12,}  {name}")
    print(f"\nEvery promise held through {tally.faults.total()} faults.")


if __name__ == "__main__":
    main()
