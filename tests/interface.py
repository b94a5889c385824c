"""Prints the interface of the cyclecheck on the path. A release stores it in tests/formats/."""

import csv
import inspect
import json
import re
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

TEST = """
def test_it(cycle_record, cycle_device, cycle_session, cycle_sweep):
    import cyclecheck
    cycle_record(cyclecheck.check_scaling(float, [1, 2, 3]))
"""


def parameters(thing):
    try:
        taken = inspect.signature(thing).parameters.values()
    except (TypeError, ValueError):
        return None
    starred = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    return [
        " ".join([p.name, p.kind.name, "" if p.default is p.empty else shown(p.default)]).strip()
        for p in taken
        if p.kind not in starred
    ]


def shown(default):
    return repr(default) if isinstance(default, (int, float, str, type(None))) else "..."


def members(name, thing):
    ours = getattr(thing, "__module__", "").startswith("cyclecheck")
    if inspect.isclass(thing) and hasattr(thing, "__members__"):
        yield from ((f"{name}.{member}", None) for member in thing.__members__)
        return
    yield name, parameters(thing) if ours and callable(thing) else None
    if inspect.isclass(thing) and ours:
        own = [kind for kind in thing.__mro__ if kind.__module__.startswith("cyclecheck")]
        for member in {each for kind in own for each in vars(kind) if each[0] != "_"}:
            value = getattr(thing, member, None)
            yield f"{name}.{member}", parameters(value) if inspect.isfunction(value) else None


def names():
    found = {"cyclecheck.clocks.open_clock": import_module("cyclecheck.clocks").open_clock}
    for path in ("cyclecheck", "cyclecheck.workloads", "cyclecheck.host"):
        module = import_module(path)
        public = getattr(module, "__all__", [name for name in dir(module) if name[0] != "_"])
        things = {f"{path}.{name}": getattr(module, name) for name in public}
        found.update({name: each for name, each in things.items() if not inspect.ismodule(each)})
    return dict(sorted(pair for name, thing in found.items() for pair in members(name, thing)))


def outputs(folder):
    def run(*arguments):
        command = [sys.executable, "-m", *arguments]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout

    def header(pattern):
        return next(csv.reader(next(folder.glob(pattern)).read_text().splitlines()))

    (folder / "test_it.py").write_text(TEST)
    pytest = ["pytest", "-p", "cyclecheck.plugin"]
    run(*pytest)
    run("cyclecheck", "report")
    checked = run("cyclecheck", "check", "--json", str(next(folder.glob("*/*/samples.csv"))))
    listed = "".join(run(*pytest, flag) for flag in ("--help", "--markers", "--fixtures"))
    sets = {
        "pytest": re.findall(r"(?:--cycle-|cycle_)[\w-]+|requires_ipu|ipu_only", listed),
        "json": [*json.loads(checked), *json.loads(checked)["series"][0]],
    }
    for command in ("sweep", "bench", "check", "compare", "accept", "report", "doctor"):
        sets[command] = re.findall(r"^  (--?[\w-]+)", run("cyclecheck", command, "--help"), re.M)
    tables = {name: header(f"**/{name}") for name in ("samples.csv", "summary.csv", "history.csv")}
    return {"sets": {name: sorted(set(each)) for name, each in sets.items()}, "columns": tables}


def interface():
    with tempfile.TemporaryDirectory() as folder:
        return {"names": names(), **outputs(Path(folder))}


if __name__ == "__main__":
    sections = (
        f'"{section}": {{\n'
        + ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in items.items())
        for section, items in interface().items()
    )
    print("{" + "\n},\n".join(sections) + "\n}}")
