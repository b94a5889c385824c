"""The scripts and the workflow to copy, in a team's own repository, with the doubles as the SDK."""

import os
import re
import shutil
import subprocess
import textwrap

import pytest

from tests.conftest import DOUBLES, ROOT, quick_python

SUITE = """
    import model

    @pytest.mark.requires_ipu
    def test_model(cycle_session):
        cycle_session(model.build).run()
"""
MODEL = """
    from cyclecheck import workloads

    def build(builder):
        return workloads.sin_chain(builder, depth={})
"""


class Repository:
    def __init__(self, project):
        self.project, self.outside = project, project.path.parent
        project.env.update(CYCLECHECK_PYTHON=str(quick_python()), PYTHONDONTWRITEBYTECODE="1")
        project.env["PATH"] = f"{quick_python().parent}{os.pathsep}{project.env['PATH']}"
        project.write(".gitignore", "reports")
        project.write_tests(SUITE)
        self.git("init", "--quiet")

    def run(self, *command, **variables):
        env = {**self.project.env, **variables}
        return subprocess.run(command, cwd=self.project.path, env=env).returncode

    def git(self, *arguments):
        command = ["git", "-c", "user.name=test", "-c", "user.email=test@invalid", *arguments]
        return subprocess.check_output(command, cwd=self.project.path, text=True).strip()

    def commit(self, depth):
        self.project.write("model.py", MODEL.format(depth))
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", f"Depth {depth}")
        return self.git("rev-parse", "HEAD")


@pytest.fixture
def repository(project):
    return Repository(project)


@pytest.fixture
def night(project, repository):
    sdk = repository.outside / "sdk"
    project.write("../sdk/poplar-3.4/enable.sh", f"export POPLAR_SDK_ENABLED='{sdk}/poplar-3.4'")
    project.write("../sdk/popart-3.4/enable.sh", f"export PYTHONPATH='{ROOT}:{DOUBLES}'")
    project.env.update(
        POPLAR_SDK=str(sdk),
        HISTORY="reports",
        DOUBLE_STATE=str(project.state),
        SLURM_SUBMIT_DIR=str(project.path),
        CYCLECHECK_HOME=str(ROOT),
    )
    repository.commit(depth=10)

    def run(script, *arguments, **variables):
        return repository.run(ROOT / "deploy" / script, *arguments, **variables)

    return run


def headline(project):
    return (project.path / "reports" / "summary.md").read_text(encoding="utf-8").splitlines()[0]


def test_the_teams_nights_are_gated_and_a_dead_machine_is_news(project, repository, night):
    assert [night("night.sh"), night("night.sh")] == [1, 0]  # the first has no baseline
    deeper = repository.commit(depth=20)
    assert night("night.sh") == 1
    assert "1 regressed" in headline(project)
    run = project.runs()[-1]
    assert (run.info.commit, list(run.tests)) == (deeper, ["test_mine.py::test_model"])
    assert night("night.sh", DOUBLE_IPUS="0") == pytest.ExitCode.USAGE_ERROR
    assert "1 failed" in headline(project)


def test_a_requeued_job_carries_on_with_its_own_run(project, night):
    night("nightly.sbatch", SLURM_JOB_ID="1")
    night("nightly.sbatch", "-x", SLURM_JOB_ID="12", DOUBLE_FAULTS="2")
    assert [run.info.finished for run in project.runs()] == [True, False]
    assert night("nightly.sbatch", SLURM_JOB_ID="12") == 0
    assert [(run.info.finished, len(run.results)) for run in project.runs()] == [(True, 1)] * 2


def test_two_sdks_are_never_mixed(night):
    assert night("night.sh", POPLAR_SDK_ENABLED="/") == 2


def test_a_script_that_cannot_find_the_checkout_says_what_to_set(project, night, capfd):
    assert night("nightly.sbatch", CYCLECHECK_HOME="") == 2
    assert "Set CYCLECHECK_HOME" in capfd.readouterr().err
    copied = shutil.copytree(ROOT / "deploy", project.path / "deploy")
    assert night(copied / "night.sh", CYCLECHECK_PYTHON="") == 2
    assert "Set CYCLECHECK_PYTHON" in capfd.readouterr().err


def test_bisecting_blames_the_regression_and_skips_what_cannot_be_measured(ipu_project, repository):
    script, baseline = ROOT / "deploy" / "bisect.sh", repository.outside / "good.json"
    assert repository.run(script, baseline) == 128
    good = repository.commit(depth=10)
    ipu_project.pytest().assert_outcomes(passed=1)
    assert ipu_project.cyclecheck("accept", "last", "--to", baseline).ret == 0
    broken, _, culprit, _ = map(repository.commit, ["1 / 0", 10, 20, 20])
    repository.git("bisect", "start", "HEAD", good)
    repository.git("checkout", "--quiet", broken)  # so that it is tried first
    assert repository.run("git", "bisect", "run", script, baseline, "test_mine.py") == 0
    assert repository.git("rev-parse", "refs/bisect/bad") == culprit
    assert f"git bisect skip {broken}" in repository.git("bisect", "log")


@pytest.mark.parametrize(
    ("depths", "status", "words"),
    [((300, 301), 1, "1 regressed"), (("1 / 0", 10), 0, "The base failed")],
)
def test_a_pull_request_fails_on_a_regression_and_not_on_a_broken_base(
    ipu_project, repository, depths, status, words
):
    _, head = map(repository.commit, depths)
    statuses, summary = pull_request(repository, head)
    assert statuses == [0, status, 0]
    assert words in summary


def test_a_pull_request_that_changes_a_tests_settings_is_warned_of(ipu_project, repository):
    repository.commit(depth=10)
    ipu_project.write_tests(SUITE.replace("model.build", "model.build, batches_per_step=2"))
    statuses, summary = pull_request(repository, repository.commit(depth=20))
    assert statuses == [0, 0, 0]
    assert "were not gated" in summary


@pytest.mark.usefixtures("night")  # for its SDK
def test_a_pull_request_fails_on_more_tile_memory_with_no_ipu(project, repository):
    options = re.search("PYTEST_ADDOPTS: (.*)", job("tile-memory"))[1]
    project.env.update(PYTEST_ADDOPTS=options, DOUBLE_IPUS="0")
    _, head = map(repository.commit, (10, 100))
    statuses, summary = pull_request(repository, head, "tile-memory")
    assert statuses == [1, 0]
    assert "1 regressed" in summary


def job(name):
    workflow = (ROOT / "examples" / "pull-request.yml").read_text(encoding="utf-8")
    return re.search(rf"^  {name}:\n(?:    .*\n)*", workflow, re.MULTILINE)[0]


def pull_request(repository, head, name="instructions"):
    """The exit status of each step of the example's job once it is installed, and its summary."""
    _, after = job(name).split("pip install")
    steps = re.findall(r"run: \|?((?:.*\n)(?: {10}.*\n)*)", after)
    summary = repository.outside / "summary.md"
    runner = {"RUNNER_TEMP": str(repository.outside), "GITHUB_STEP_SUMMARY": str(summary)}
    statuses = [
        repository.run("bash", "-ec", textwrap.dedent(step), GITHUB_SHA=head, **runner)
        for step in steps
    ]
    return statuses, summary.read_text(encoding="utf-8")
