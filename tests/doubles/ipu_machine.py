"""The IPUs behind the doubles, shared between processes through a folder.

DOUBLE_STATE        the folder, with a lock for each IPU and a log of events
DOUBLE_IPUS         how many IPUs there are
DOUBLE_FAULTS       how many of a process's first runs hit a recoverable fault
DOUBLE_SLOWDOWN     scales the cost of a batch
DOUBLE_RUN_SECONDS  how long each run takes
DOUBLE_NOISE        the relative spread of the counts of a run with host streams
DOUBLE_TILE_BYTES   the capacity of a tile
"""

import fcntl
import json
import os
import random
import sys
import time
import weakref
from itertools import count
from pathlib import Path

STATE = Path(os.environ["DOUBLE_STATE"])
IPUS = int(os.environ.get("DOUBLE_IPUS", "4"))
TILES = 1472
TILE_BYTES = int(os.environ.get("DOUBLE_TILE_BYTES", "638976"))
SLOWDOWN = float(os.environ.get("DOUBLE_SLOWDOWN", "1"))

_FAULTS = int(os.environ.get("DOUBLE_FAULTS", "0"))
_RUN_SECONDS = float(os.environ.get("DOUBLE_RUN_SECONDS", "0"))
_NOISE = float(os.environ.get("DOUBLE_NOISE", "0"))
_random = random.Random(0)
_runs = count()
_locks = weakref.WeakValueDictionary()


def start_driver():
    """A Pod's RDMA driver would hang at the next fork, unless it was told to expect one."""

    def refuse_forks(event, arguments):
        assert event not in ("os.fork", "subprocess.Popen"), "The RDMA driver would hang here."

    if "RDMAV_FORK_SAFE" not in os.environ:
        sys.addaudithook(refuse_forks)


def outer_count(cycles, *, streamed, warm):
    """Streams bring noise, and so slow a first run that counting one spoils the verdict."""
    if not streamed:
        return 500 + cycles
    return round((500 + cycles) * _random.gauss(1, _NOISE)) + (0 if warm else 10**9)


def run_faults():
    """Spend the time of a run, and tell whether it hit a fault."""
    time.sleep(_RUN_SECONDS)
    return next(_runs) < _FAULTS


def log(event, **details):
    with (STATE / "events.jsonl").open("a") as file:
        file.write(json.dumps({"event": event, "pid": os.getpid(), **details}) + "\n")


def lock(ipus):
    """Open files that hold all of these IPUs, or None if one is busy."""
    files = [(STATE / f"ipu{ipu}.lock").open("w") for ipu in ipus]
    try:
        for file in files:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        unlock(files)
        return None
    _locks.update(zip(ipus, files))
    return files


def is_ours(ipu):
    return ipu in _locks and not _locks[ipu].closed


def unlock(files):
    for file in files:
        file.close()
