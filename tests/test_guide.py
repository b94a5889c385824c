"""The guide's code, run in its order in an empty project."""

import re
import shlex
import subprocess

import pytest

from tests.clocks.conftest import clock  # noqa: F401
from tests.conftest import ROOT

GUIDE = (ROOT / "docs" / "guide.md").read_text(encoding="utf-8")


def blocks(language):
    found = re.findall(r"^```(\w*)\n(.*?)^```$", GUIDE, re.DOTALL | re.MULTILINE)
    return [text for kind, text in found if kind == language]


@pytest.mark.slow
def test_the_guide_works_as_written(project, clock):  # noqa: F811
    (source,) = blocks("python")
    project.write(source.partition("\n")[0].lstrip("# "), source)
    done = []
    for line in "".join(blocks("sh")).splitlines():
        if "--cycle-device=ipu" in line:
            project.enable_sdk()
        if line.startswith("sed"):
            subprocess.run(shlex.split(line), cwd=project.path, check=True)
        else:
            done.append(project.module(*shlex.split(line)))
    assert [step.ret for step in done] == [0, 0, 0, 1, 0, 1, 0]
    assert list(project.runs()[1].folder.glob("plots/family-*.png"))
    (shown,) = blocks("")
    (cause,) = re.findall(r"layer\d +new, .*", shown)
    assert cause in done[3].stdout.str()
    assert (project.path / "reports" / "index.html").exists()


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)$", page.read_text(encoding="utf-8"), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for path, anchor in re.findall(
            r"\]\(([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
        ):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
