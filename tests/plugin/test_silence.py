"""Accidents that must not leave a green and quiet night."""

import json
import re
import shutil
import subprocess

import pytest

pytestmark = pytest.mark.usefixtures("no_plots")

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
        result.stdout.fnmatch_lines(["*test_it: counter over x has a baseline, and is no longer*"])
    assert morning(project).startswith("## cyclecheck: 1 missing\n")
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
    advice = re.search(r"`cyclecheck (accept [^`]+)`", result.stdout.str())[1]
    accepted, _ = project.cyclecheck(*advice.split()).outlines
    assert "test_it" in accepted


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_a_strict_night_that_breaks_before_measuring_is_the_news(project, workers):
    write(project, MEASURES.format(1))
    project.pytest()
    project.write_tests("import nothere")
    assert project.pytest("--cycle-baseline=last", *STRICT, workers).ret != 0
    summary = morning(project)
    assert "could not be collected: ModuleNotFoundError" in summary
    assert "No change found" not in summary


@pytest.mark.parametrize(
    ("cases", "between"), [("[1]", "pytest.skip()"), ("[1]", "pytest.xfail()"), ("[]", "pass")]
)
def test_a_test_that_skips_any_of_its_series_fails_every_strict_night(project, cases, between):
    source = """
        def test_other(cycle_record):
            cycle_record(check_scaling(float, [1, 2, 3]))

        @pytest.mark.parametrize("n", {})
        def test_it(cycle_record, n):
            cycle_record(check_scaling(float, [1, 2, 3]), name="first")
            {}
            cycle_record(check_scaling(float, [1, 2, 3]), name="second")
    """
    project.write_tests(source.format("[1]", "pass"))
    project.pytest()
    project.write_tests(source.format(cases, between))
    for _ in ("tonight", "and the next night"):
        result = project.pytest("--cycle-baseline=last", *STRICT)
        assert result.ret == 1
        said = "is no longer measured" if cases == "[]" else "skipped"
        result.stdout.fnmatch_lines([f"--cycle-strict: *test_it* has a baseline, and {said}*"])


def test_a_damaged_memo_is_named_if_the_runs_behind_it_are_gone(project):
    for cost in (1, 3):
        write(project, MEASURES.format(cost))
        project.pytest("--cycle-baseline=last")
    first, second = (run.folder for run in project.runs())
    shutil.rmtree(first)
    (second / "last.json").write_text("{")
    result = project.pytest("--cycle-baseline=last")
    result.stdout.fnmatch_lines(["passed over: *last.json is damaged*"])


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
