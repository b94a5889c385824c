"""Accidents that must not leave a green and quiet night."""

import json
import subprocess

import pytest

STRICT = ["--cycle-device=host", "--cycle-strict"]
RECORDS = """
    def test_other(cycle_record):
        cycle_record(check_scaling(float, [1, 2, 3]))

    def test_it({fixture}):
        {body}
"""
MEASURES = "cycle_record(check_scaling(lambda x: {} * x, [1, 2, 3]))"


def write(project, body, fixture="cycle_record"):
    project.write_tests(RECORDS.format(body=body, fixture=fixture))


def morning(project):
    project.cyclecheck("report")
    return (project.path / "reports" / "summary.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("baseline", "to", "fixture"),
    [("last", [], "cycle_record"), ("kept.json", ["--to=kept.json"], "")],
)
def test_a_test_that_stops_measuring_fails_until_that_is_accepted(project, baseline, to, fixture):
    write(project, MEASURES.format(1))
    project.pytest()
    project.cyclecheck("accept", "last", *to)
    write(project, "pass", fixture)
    gated = [f"--cycle-baseline={baseline}", *STRICT]
    for _ in ("tonight", "and the next night"):
        result = project.pytest(*gated)
        result.assert_outcomes(passed=1, failed=1)
        result.stdout.fnmatch_lines(["*test_it: counter over x has a baseline, and its test no*"])
    assert "1 missing" in morning(project)
    project.cyclecheck("accept", "last", *to).stdout.fnmatch_lines(["accepted as gone: *test_it*"])
    assert project.pytest(*gated).ret == 0


def test_a_failed_verdict_that_no_one_asserted_is_a_warning_and_news(project):
    project.write_tests("""
        def bent():
            return check_scaling(lambda x: x**3, [1, 2, 3])

        def test_unasserted(cycle_record):
            assert cycle_record(bent()).outcome

        def test_expected(cycle_record):
            with pytest.raises(AssertionError, match="counter is not linear in x"):
                cycle_record(bent()).require()

        def test_failed(cycle_record):
            assert cycle_record(bent()).outcome == "pass"
    """)
    result = project.pytest("-Werror")
    result.assert_outcomes(passed=2, failed=1)
    assert result.stdout.str().count("no one asserted that verdict") == 1
    summary = morning(project)
    assert summary.startswith("## cyclecheck: 1 failed, 1 failed unasserted\n")
    assert "'fail' == 'pass'" not in summary


def test_a_large_drop_is_named_that_night(project):
    for cost in (100, 1):
        write(project, MEASURES.format(cost))
        result = project.pytest("--cycle-baseline=last")
    result.stdout.fnmatch_lines(["*test_it: counter over x fell by 99%*cyclecheck accept 2*"])
    assert "1 fell by over half" in morning(project)


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_a_test_that_is_run_again_stores_the_attempt_that_counts(project, workers):
    pytest.importorskip("pytest_rerunfailures")
    project.write_tests("""
        attempts = []

        def test_it(cycle_record):
            attempts.append(1)
            cycle_record(check_scaling(lambda x: len(attempts) * x, [1, 2, 3]))
            assert len(attempts) == 2
    """)
    assert project.pytest("--reruns=2", workers).ret == 0
    (run,) = project.runs()
    assert [(r.estimates["slope"].value, r.test_outcome) for r in run.results] == [(2, "passed")]
    assert [report.outcome for report in run.info.tests] == ["passed"]


def test_uncommitted_changes_are_recorded_with_the_users_commit(project):
    write(project, MEASURES.format(1))
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init"], ["add", "."], ["commit", "-m", "Begin"]):
        subprocess.run([*git, *command], cwd=project.path, check=True, capture_output=True)
    project.pytest()
    write(project, MEASURES.format(2))
    project.pytest("--cycle-clock-mhz=1850")
    assert [run.info.dirty for run in project.runs()] == [False, True]
    assert "with uncommitted changes" in morning(project)
    assert json.loads((project.runs()[1].folder / "run.json").read_text())["commit"]
