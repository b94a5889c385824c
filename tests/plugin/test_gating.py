"""The gate inside pytest, on the double's exact counts."""

import pytest

pytestmark = pytest.mark.usefixtures("no_plots")

GATED = """
    def test_default(cycle_sweep):
        cycle_sweep(workloads.matmul, batches_per_step=[1, 2, 3]).assert_linear()

    @pytest.mark.cycle_threshold(0.05)
    def test_lenient(cycle_session):
        cycle_session(workloads.matmul).run()
"""


@pytest.mark.parametrize("workers", ["-n0", pytest.param("-n2", marks=pytest.mark.slow)])
def test_a_regression_fails_its_test_in_junit_and_the_exit_code(ipu_project, workers):
    ipu_project.write_tests(GATED)
    assert ipu_project.pytest("--cycle-baseline=last").ret == 0
    ipu_project.env["DOUBLE_SLOWDOWN"] = "1.015"
    for _ in ("tonight", "and the next night, when it is still there"):
        result = ipu_project.pytest("--cycle-baseline=last", "--junitxml=junit.xml", workers)
        assert result.ret == pytest.ExitCode.TESTS_FAILED
        result.assert_outcomes(passed=1, failed=1)
        result.stdout.fnmatch_lines(
            [
                "matmul regressed: * per batch *, +1.5%",
                "Baseline: run 2*",
                "fail *test_default*regressed +1.5%",
            ]
        )
        assert 'failures="1"' in (ipu_project.path / "junit.xml").read_text()
    stored = ipu_project.runs()[-1].results
    assert [(each.gate.outcome, each.test_outcome) for each in stored] == [
        ("regressed", "failed"),
        ("ok", "passed"),
    ]


def test_labels_keep_histories_apart_and_strict_wants_a_baseline(ipu_project):
    ipu_project.write_tests(GATED)
    ipu_project.pytest("--cycle-label=sdk=old")
    ipu_project.env["DOUBLE_SLOWDOWN"] = "2"
    new = ["--cycle-label=sdk=new", "--cycle-baseline=last", "--cycle-strict"]
    first = ipu_project.pytest(*new)
    first.assert_outcomes(failed=2)
    first.stdout.fnmatch_lines(
        ["--cycle-strict: the gate of * is no-baseline", "This run becomes the baseline, *"]
    )
    ipu_project.pytest(*new).assert_outcomes(passed=2)


def test_strict_says_how_a_new_series_joins_a_baseline_file(ipu_project):
    ipu_project.write_tests(GATED)
    ipu_project.pytest("-k", "default")
    ipu_project.cyclecheck("accept", "last", "--to", "base.json")
    new = ipu_project.pytest("-k", "lenient", "--cycle-baseline=base.json", "--cycle-strict")
    new.stdout.fnmatch_lines(["To make this run the baseline, run `* -k * --to=base.json`."])


def test_a_renamed_test_is_listed_from_both_sides(ipu_project):
    ipu_project.write_tests(GATED)
    ipu_project.pytest()
    ipu_project.write_tests(GATED.replace("test_lenient", "test_renamed"))
    result = ipu_project.pytest("--cycle-baseline=last")
    result.stdout.fnmatch_lines(["*test_renamed*no-baseline", "*test_lenient*"])


def test_a_missing_baseline_is_said_and_stops_a_strict_run(ipu_project):
    ipu_project.write_tests(GATED)
    lenient = ipu_project.pytest("--cycle-baseline=typo.json", "-k", "lenient")
    assert lenient.ret == 0
    lenient.stdout.fnmatch_lines(["nothing was gated: *typo.json*"])
    strict = ipu_project.pytest("--cycle-baseline=typo.json", "--cycle-strict")
    assert strict.ret == pytest.ExitCode.USAGE_ERROR


def test_a_resumed_run_is_held_to_a_gate_that_it_began_without(ipu_project):
    ipu_project.write_tests(GATED)
    ipu_project.pytest()
    ipu_project.env["DOUBLE_SLOWDOWN"] = "1.03"
    ipu_project.pytest("-k", "default")
    resumed = ipu_project.pytest("--cycle-resume=last", "--cycle-baseline=last")
    resumed.assert_outcomes(passed=1, failed=1)


def test_strict_fails_a_test_that_has_a_baseline_and_skips(ipu_project):
    ipu_project.write_tests(GATED)
    ipu_project.pytest()
    ipu_project.write_tests(GATED.replace("cycle_threshold(0.05)", "skip"))
    for _ in ("tonight", "and the next night"):
        result = ipu_project.pytest("--cycle-baseline=last", "--cycle-strict")
        assert result.ret == pytest.ExitCode.TESTS_FAILED
        result.stdout.fnmatch_lines(["*test_lenient has a baseline, and skipped*"])


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_strict_minds_a_file_that_skips_and_not_an_xfail_that_measures(project, workers):
    recorded = "def test_it(cycle_record):\n    cycle_record(check_scaling(float, [1, 2, 3]))\n"
    project.write_tests(f"@pytest.mark.xfail\n{recorded}    assert False")
    project.write_tests(recorded, "test_other.py")
    project.pytest("--cycle-device=host")
    project.write_tests(f"pytest.importorskip('absent')\n{recorded}", "test_other.py")
    result = project.pytest(
        "--cycle-baseline=last", "--cycle-strict", "--cycle-device=host", workers
    )
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    (problem,) = project.runs()[-1].info.problems
    assert "test_other.py has a baseline, and skipped" in problem


def test_a_test_that_fails_by_itself_sets_no_baseline_even_as_it_regresses(ipu_project):
    def night(first, second):
        ipu_project.write_tests(f"""
            def test_two(cycle_session):
                for name, depth in (("first", {first}), ("second", {second})):
                    cycle_session(lambda b: workloads.sin_chain(b, 64, depth), name=name).run()
                assert {first} == {second}
        """)
        return ipu_project.pytest("--cycle-baseline=last").ret

    assert [night(20, 20), night(2, 200), night(20, 20)] == [0, 1, 0]
