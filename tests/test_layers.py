"""Each part of the package imports only from those below it."""

import ast

import pytest

from tests.conftest import ROOT

LOWEST_FIRST = [
    {"errors", "progress"},
    {"memory", "numbers", "text", "weights"},
    {"config", "sdk", "clocks", "scaling"},
    {"results"},
    {"host"},
    {"workloads"},
    {"frameworks"},
    {"devices"},
    {"sources"},
    {"profilers"},
    {"measure"},
    {"runs"},
    {"importers"},
    {"gate", "history"},
    {"report"},
    {"operators"},
    {"plugin", "cli"},
    {"__init__", "__main__"},
]
RANK = {part: rank for rank, parts in enumerate(LOWEST_FIRST) for part in parts}
MEASURING = {"host", "workloads", "frameworks", "devices", "sources", "profilers", "measure"}
PACKAGE = ROOT / "cyclecheck"


def imported_parts(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1] for name in names if name.startswith("cyclecheck."))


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


def test_every_part_has_a_place():
    assert {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")} <= {
        name for part in RANK for name in (part, f"{part}.py")
    }


def test_the_wheel_lists_every_package():
    listed = (ROOT / "pyproject.toml").read_text()
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in PACKAGE.rglob("*.py")}
    assert {package for package in packages if f'"{package}",' not in listed} == set()
