"""The guide's code, run in its order in an empty project, and the manual's links and length."""

import re
import shlex
import subprocess

import pytest

from tests.clocks.conftest import clock  # noqa: F401
from tests.conftest import ROOT

README, GUIDE = ROOT / "README.md", ROOT / "docs" / "guide.md"
MANUAL = (README, *ROOT.glob("docs/*.md"))
MOST_WORDS = 16_000


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    """Each fenced block, as its language and its text."""
    return re.findall(r"^```(\w*)\n(.*?)^```$", read(page), re.DOTALL | re.MULTILINE)


def outline(output):
    """Without the spacing, and the counts that depend on the CPU or on ONNX Runtime."""
    return " ".join(re.sub(r"\d[\d.]*[kM%]", "N", output).split())


@pytest.mark.slow
def test_the_guide_works_as_written(project, clock):  # noqa: F811
    source, done = [], []
    for language, text in blocks(GUIDE):
        if language == "python":
            source.append(text)
            project.write("test_model.py", "\n\n".join(source))
        elif language == "sh":
            for line in text.splitlines():
                if "--cycle-device=ipu" in line:
                    project.enable_sdk()
                if line.startswith("sed"):
                    subprocess.run(shlex.split(line), cwd=project.path, check=True)
                    continue
                done.append(project.module(*shlex.split(line)))
                assert done[-1].ret == (1 if "--cycle-baseline=baseline.json" in line else 0), line
        else:
            assert outline(text) in outline(done[-1].stdout.str())
    _, night = project.runs("nights")
    assert {result.gate.outcome for result in night.results} == {"ok"}
    assert (project.path / "nights" / "index.html").exists()


def test_the_readme_shows_the_example_that_it_runs_and_the_regression_of_the_guide():
    shown = dict(blocks(README))
    assert read(ROOT / "examples" / "test_minilm.py").endswith(shown["python"])
    assert ("", shown[""]) in blocks(GUIDE)


def test_the_manual_stays_short():
    assert sum(len(read(page).split()) for page in MANUAL) < MOST_WORDS


def test_every_link_in_the_manual_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.+)$", read(page), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}

    for page in MANUAL:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", read(page)):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            assert not anchor or anchor in anchors(target), f"{page.name}: {path}#{anchor}"
