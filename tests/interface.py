"""Prints the interface of the cyclecheck on the path. A release stores it in tests/formats/."""

import csv
import inspect
import json
import os
import re
import subprocess
import sys
import tempfile
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

DOUBLES = Path(__file__).resolve().parent / "doubles"
COMMANDS = ("sweep", "profile", "bench", "check", "compare", "accept", "report", "doctor")
SETTINGS = ("param.", "config.", "arg.")  # columns that depend on the run, and stay last
# What only a test can see. It leaves that in a file, with a model for the commands.
TEST = """
import inspect, json, pathlib, cyclecheck
from cyclecheck.workloads import matmul

def test_it(cycle_record, cycle_device, cycle_session, cycle_sweep):
    cycle_record(cyclecheck.check_scaling(float, [1, 2, 3]))
    session = cycle_session(matmul, size=8, counters={"outer", "inner"})
    sweep = cycle_sweep(matmul, size=8, batches_per_step=[1, 2, 3])
    documented = ("kind", "unit", "popart", "attached")
    sets = {
        "cycle_device": [name for name in documented if hasattr(cycle_device, name)],
        "cycle_device.attached": list(inspect.signature(cycle_device.attached).parameters),
        "cycle_record": list(inspect.signature(cycle_record).parameters),
        "Session.run()": list(session.run()),
    }
    columns = {
        "Session.profile()": list(session.profile()),
        "Session.profile('type')": list(session.profile("type")),
        "Session.profile('scope')": list(session.profile("scope")),
        "Sweep.profile()": list(sweep.profile()),
        "Sweep.measure()": list(sweep.measure()),
    }
    pathlib.Path("seen.json").write_text(json.dumps([sets, columns]))
    builder = cycle_device.popart.Builder()
    builder.addOutputTensor(matmul(builder, 8))
    pathlib.Path("model.onnx").write_bytes(builder.getModelProto())
"""
CASES = """
[[case]]
operator = "matmul"
left_shape = [8, 8]
right_shape = [8, 8]
"""
PYTEST = ("pytest", "-p", "cyclecheck.plugin")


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


def run(folder, *arguments, **variables):
    command = [sys.executable, "-m", *map(str, arguments)]
    env = {**os.environ, **variables}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True).stdout


def header(folder, name):
    return next(csv.reader(next(folder.rglob(name)).read_text().splitlines()))


def json_keys(text):
    """Those of the items of a list read `list.key`."""
    printed = json.loads(text)
    lists = {name: value for name, value in printed.items() if isinstance(value, list)}
    items = [(name, item) for name in lists for item in lists[name] if isinstance(item, dict)]
    return [*printed, *(f"{name}.{key}" for name, item in items for key in item)]


def flags(folder):
    listed = "".join(run(folder, *PYTEST, flag) for flag in ("--help", "--markers", "--fixtures"))
    sets = {
        "pytest": re.findall(r"(?:--cycle-|cycle_)[\w-]+|requires_ipu|ipu_only", listed),
        # Some names are more than one of these three.
        "ini keys": re.findall(r"^  (cycle_\w+) \(\w+\):", listed, re.M),
        "markers": re.findall(r"^@pytest.mark.(cycle_\w+|requires_ipu|ipu_only)", listed, re.M),
        "fixtures": re.findall(r"^(cycle_\w+)", listed, re.M),
        "cyclecheck": re.findall(r"^    (\w+)", run(folder, "cyclecheck", "--help"), re.M),
    }
    for command in COMMANDS:
        usage = run(folder, "cyclecheck", command, "--help")
        sets[command] = re.findall(r"^  (--?[\w-]+)", usage, re.M)
        choices = re.findall(r"^  (--[\w-]+) \{(.+?)\}", usage, re.M)
        sets[command] += [
            f"{flag}={each}" for flag, listed in choices for each in listed.split(",")
        ]
    return sets


def measured(folder, **variables):
    """The sets and columns of a pytest run, and of the commands that measure on the same device."""
    folder.mkdir()
    (folder / "test_it.py").write_text(TEST)
    run(folder, *PYTEST, "--cycle-profile", **variables)
    sets, columns = json.loads((folder / "seen.json").read_text())
    profile = ("cyclecheck", "profile", "model.onnx", "--json")
    sets["profile --json"] = json_keys(run(folder, *profile, **variables))
    against = run(folder, *profile, "--against", "model.onnx", **variables)
    sets["profile --against --json"] = json_keys(against)
    return sets, columns


def on_the_double(folder):
    """A profile has more columns on an IPU."""
    path = [*filter(None, [os.environ.get("PYTHONPATH")]), str(DOUBLES)]
    sdk = {"POPLAR_SDK_ENABLED": "/opt/poplar", "DOUBLE_STATE": str(folder)}
    found = measured(folder, PYTHONPATH=os.pathsep.join(path), **sdk)
    return [
        {f"{name} on an IPU": each[name] for name in each if "profile" in name} for each in found
    ]


def stored(folder):
    """The sets and columns of what is made from the run in this folder."""
    reports = folder / "reports"
    (samples,) = reports.glob("*/samples.csv")
    run(folder, "cyclecheck", "report")
    (folder / "table.csv").write_text("rows,cycles\n1,10\n2,20\n3,30\n")
    checked = json.loads(run(folder, "cyclecheck", "check", "--json", "table.csv"))
    swept = run(
        folder, "cyclecheck", "sweep", "model.onnx", "--json", "--budget=1", "--cycle-dir=swept"
    )
    sets = {
        "json": [*checked, *checked["series"][0]],
        "sweep --json": json_keys(swept),
        "a run's files": [each.name for each in samples.parent.iterdir() if each.name != "order"],
        "the history's files": [each.name for each in reports.iterdir() if each != samples.parent],
    }
    tables = ("samples.csv", "summary.csv", "history.csv", "scaling.csv", "profile.csv")
    columns = {name: header(reports, name) for name in tables}
    columns["load_history()"] = list(import_module("cyclecheck").load_history(reports))
    if find_spec("torch"):
        (folder / "cases.toml").write_text(CASES)
        run(folder, "cyclecheck", "bench", "cases.toml", "--budget=1", "--cycle-dir=benched")
        columns["bench.csv"] = header(folder / "benched", "bench.csv")
    return sets, columns


def interface():
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        found = [
            (flags(folder), {}),
            ({"Config": import_module("cyclecheck.config.fields").field_names()}, {}),
            measured(folder / "host"),
            stored(folder / "host"),
            on_the_double(folder / "ipu"),
        ]
    sets = {name: sorted(set(each)) for part, _ in found for name, each in part.items()}
    columns = {
        name: [column for column in each if not column.startswith(SETTINGS)]
        for _, part in found
        for name, each in part.items()
    }
    return {"names": names(), "sets": sets, "columns": columns}


if __name__ == "__main__":
    sections = (
        f'"{section}": {{\n'
        + ",\n".join(f" {json.dumps(name)}: {json.dumps(value)}" for name, value in items.items())
        for section, items in interface().items()
    )
    print("{" + "\n},\n".join(sections) + "\n}}")
