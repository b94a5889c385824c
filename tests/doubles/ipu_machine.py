"""The IPUs behind the doubles, shared between processes through a folder.

DOUBLE_STATE is the folder, with a lock for each IPU and a log of events. DOUBLE_IPUS is how many
IPUs there are.
"""

import fcntl
import json
import os
from pathlib import Path

STATE = Path(os.environ["DOUBLE_STATE"])
IPUS = int(os.environ.get("DOUBLE_IPUS", "4"))
TILES = 1472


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
    return files


def unlock(files):
    for file in files:
        file.close()
