"""Each part of the package imports only from those below it."""

import ast
import re

import pytest

from tests.conftest import ROOT

LOWEST_FIRST = [
    {"errors", "progress"},
    {"memory", "numbers", "text", "weights"},
    {"config", "sdk", "clocks", "scaling", "search"},
    {"results", "ort"},
    {"host"},
    {"workloads"},
    {"frameworks"},
    {"devices"},
    {"footprints"},
    {"sources"},
    {"profilers"},
    {"measure"},
    {"runs"},
    {"importers"},
    {"gate"},
    {"history"},
    {"report"},
    {"operators"},
    {"plugin", "cli"},
    {"__init__", "__main__"},
]
RANK = {part: rank for rank, parts in enumerate(LOWEST_FIRST) for part in parts}
MEASURING = {
    *("ort", "host", "workloads", "frameworks", "devices"),
    *("footprints", "sources", "profilers", "measure"),
}
HOST_LOWEST_FIRST = [
    {"dataflow", "enums", "exceptions", "sdk_only", "tensorinfo"},  # what both halves speak of
    {"engine"},
    {"api"},
    {"__init__", "__main__", "stand_in"},
]
HOST_RANK = {part: rank for rank, parts in enumerate(HOST_LOWEST_FIRST) for part in parts}
PACKAGE = ROOT / "cyclecheck"


def imported_names(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from names


def imported_parts(path):
    return [name.split(".")[1] for name in imported_names(path) if name.startswith("cyclecheck.")]


def used_by(part):
    files = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    assert files
    return {each for path in files for each in imported_parts(path)} - {part, "__version__"}


@pytest.mark.parametrize("part", sorted(RANK))
def test_imports_go_down(part):
    assert {each for each in used_by(part) if RANK[each] >= RANK[part]} == set()


@pytest.mark.parametrize("part", ["results", "runs", "importers", "gate", "history", "report"])
def test_stored_results_are_handled_without_the_code_that_measures(part):
    assert used_by(part).isdisjoint(MEASURING)


def host_rank(name):
    """`cyclecheck.host` itself, and each name that it exports, is at the top."""
    parts = name.split(".")[2:]
    return HOST_RANK.get(parts[0] if parts else "__init__", HOST_RANK["__init__"])


def test_the_hosts_imports_go_from_its_api_to_its_engine():
    upward = []
    for path in (PACKAGE / "host").rglob("*.py"):
        own = HOST_RANK[path.relative_to(PACKAGE / "host").with_suffix("").parts[0]]
        names = [name for name in imported_names(path) if f"{name}.".startswith("cyclecheck.host.")]
        upward += [(path.name, name) for name in names if host_rank(name) > own]
    assert upward == []


def test_every_part_has_a_place():
    assert {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")} <= {
        name for part in RANK for name in (part, f"{part}.py")
    }


def test_the_wheel_lists_every_package():
    listed = (ROOT / "pyproject.toml").read_text()
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in PACKAGE.rglob("*.py")}
    assert {package for package in packages if f'"{package}",' not in listed} == set()


@pytest.mark.parametrize(
    ("folder", "allowed"),
    [
        ("words", set()),
        ("charts", {"words"}),
        ("terminal", {"words", "charts"}),
        ("run", {"words", "charts", "rendering"}),
        ("site", {"words", "rendering", "run"}),
    ],
)
def test_each_reader_of_the_report_builds_on_what_they_share(folder, allowed):
    files = list((PACKAGE / "report" / folder).glob("*.py"))
    texts = (path.read_text(encoding="utf-8") for path in files)
    used = {name for text in texts for name in re.findall(r"cyclecheck\.report\.(\w+)", text)}
    assert files
    assert used <= {folder, *allowed}
