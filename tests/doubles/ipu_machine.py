"""The IPUs behind the doubles, shared between processes through a folder.

DOUBLE_STATE        the folder, with a lock for each IPU and a log of events
DOUBLE_IPUS         how many IPUs there are
DOUBLE_FAULTS       how many of a process's first runs hit a recoverable fault
DOUBLE_SLOWDOWN     scales the cost of a batch
DOUBLE_RUN_SECONDS  how long each run takes
DOUBLE_NOISE        the relative spread of the counts of a run with host streams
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


def write_report(engine_options, name, programs, batches, *, outlined):
    """A run for the double of pva, in which each program exchanges for a quarter of its time.

    A program is its name, its code and its cycles. Outlined, equal code has the first one's name.
    """
    if "autoReport.all" not in engine_options:
        return
    named = engine_options.get("debug.retainDebugInformation") == "true"
    steps = [["host-exchange", "StreamCopyMid", [7]]]
    firsts = {}
    for own_name, code, cycles in programs:
        program = firsts.setdefault(code, own_name) if outlined else own_name
        for kind, part in (("DoExchange", cycles // 4), ("OnTileExecute", cycles - cycles // 4)):
            steps.append([f"{program}/100/work" if named else "", kind, [0, part]])
    path = Path(engine_options["autoReport.directory"], name, "profile.pop")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([steps * batches]))


def store_report(engine_options, name, cache, executable):
    """What compiling leaves: a report under the session's name, and a copy in the cache."""
    if "autoReport.all" not in engine_options:
        return
    for folder in filter(None, [engine_options["autoReport.directory"], cache]):
        path = Path(folder, name, "profile.pop")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(executable)


def restore_report(engine_options, name, cache, executable):
    """On a hit PopART copies back the first report that it finds in the cache, whosever it is."""
    if "autoReport.all" not in engine_options:
        return
    for found in sorted(Path(cache).rglob("profile.pop"))[:1]:
        is_own = (found.parent.name, found.read_text()) == (name, executable)
        assert is_own, "PopART would restore the report of another session."
        store_report(engine_options, name, None, executable)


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
