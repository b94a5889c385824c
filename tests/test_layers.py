"""Each part of the package imports only from those below it."""

import ast

import pytest

from tests.conftest import ROOT

LOWEST_FIRST = [
    {"errors"},
    {"config", "sdk"},
    {"clocks"},
    {"scaling"},
    {"host"},
    {"workloads"},
    {"frameworks"},
    {"measure"},
    {"runs"},
    {"report"},
    {"plugin", "cli"},
    {"__init__", "__main__"},
]
RANK = {part: rank for rank, parts in enumerate(LOWEST_FIRST) for part in parts}
PACKAGE = ROOT / "cyclecheck"


def imported_parts(path):
    tree = ast.parse(path.read_text(encoding="utf-8"))
    # The one exception: Config's methods reach the frameworks, when they are called.
    for node in tree.body if path == PACKAGE / "config" / "settings.py" else ast.walk(tree):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1] for name in names if name.startswith("cyclecheck."))


@pytest.mark.parametrize("part", sorted(RANK))
def test_imports_go_down(part):
    files = [*PACKAGE.glob(f"{part}.py"), *PACKAGE.glob(f"{part}/**/*.py")]
    used = {each for path in files for each in imported_parts(path)} - {part, "__version__"}
    assert files
    assert {each for each in used if RANK[each] >= RANK[part]} == set()


def test_every_part_has_a_place():
    assert {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")} <= {
        name for part in RANK for name in (part, f"{part}.py")
    }


def test_the_wheel_lists_every_package():
    listed = (ROOT / "pyproject.toml").read_text()
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in PACKAGE.rglob("*.py")}
    assert {package for package in packages if f'"{package}",' not in listed} == set()
