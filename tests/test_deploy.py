"""The nightly scripts, with a folder of enable scripts that put the doubles on the path."""

import subprocess
import sys

import pytest

from tests.conftest import DOUBLES, ROOT


@pytest.fixture
def night(project):
    sdk = project.path / "sdk"
    project.write("sdk/poplar-3.4/enable.sh", f"export POPLAR_SDK_ENABLED='{sdk}/poplar-3.4'")
    project.write("sdk/popart-3.4/enable.sh", f"export PYTHONPATH='{DOUBLES}'")
    project.env.update(
        POPLAR_SDK=str(sdk),
        HISTORY=str(project.path / "reports"),
        CYCLECHECK_PYTHON=sys.executable,
        DOUBLE_STATE=str(project.state),
        SLURM_SUBMIT_DIR=str(ROOT),
    )

    def run(script, *arguments, **variables):
        command = [
            ROOT / "deploy" / script,
            "-k",
            "reading_twice",
            "-pno:cacheprovider",
            *arguments,
        ]
        return subprocess.run(command, env={**project.env, **variables}).returncode

    return run


def headline(project):
    return (project.path / "reports" / "summary.md").read_text(encoding="utf-8").splitlines()[0]


def test_nights_are_gated_and_a_dead_machine_is_news(project, night):
    assert [night("night.sh"), night("night.sh")] == [1, 0]  # the first has no baseline
    assert night("night.sh", DOUBLE_SLOWDOWN="1.05") == 1
    assert "2 regressed" in headline(project)
    assert night("night.sh", DOUBLE_IPUS="0") == pytest.ExitCode.USAGE_ERROR
    assert "1 failed" in headline(project)


def test_a_requeued_job_carries_on_with_its_own_run(project, night):
    night("nightly.sbatch", SLURM_JOB_ID="1")
    night("nightly.sbatch", "-x", SLURM_JOB_ID="12", DOUBLE_FAULTS="2")
    assert [run.info.finished for run in project.runs()] == [True, False]
    assert night("nightly.sbatch", SLURM_JOB_ID="12") == 0
    assert [(run.info.finished, len(run.results)) for run in project.runs()] == [(True, 2)] * 2


def test_two_sdks_are_never_mixed(night):
    assert night("night.sh", POPLAR_SDK_ENABLED="/") == 2
