"""What a run says and stores. The double's exact counts keep these free of noise."""

import csv
import subprocess
from types import SimpleNamespace

import pytest

from cyclecheck.plugin.selection import name_of

SWEEPS = """
    def chain(builder, depth=1, size=512):
        return workloads.sin_chain(builder, size, depth)

    def test_linear(cycle_sweep):
        cycle_sweep(chain, batches_per_step=[10, 20, 30]).assert_linear()

    def test_quadratic(cycle_sweep):
        cycle_sweep(chain, size=[100, 200, 400]).assert_linear()

    @pytest.mark.xdist_group("group")
    def test_count(cycle_session):
        cycle_session(chain, counters={"outer", "inner"}).run()
"""
NOISY = """
    import random
    from cyclecheck import Inconclusive

    def undecided():
        noise = random.Random(0)
        return check_scaling(lambda x: x * noise.uniform(1, 3), [1, 2, 3], budget=Budget(9), seed=0)
"""


def test_a_project_that_does_not_use_it_sees_nothing(project):
    project.write("pytest.ini", "[pytest]\ncycle_device = ipu\ncycle_strict = true")
    project.write("test_other.py", "import sys\ndef test_it(): assert 'numpy' not in sys.modules")
    project.env["PYTHONDONTWRITEBYTECODE"] = "1"
    result = project.pytest("-p", "cyclecheck.plugin", "-p", "no:cacheprovider", "-W", "error")
    result.assert_outcomes(passed=1)
    assert not [x for x in result.outlines if "cyclecheck" in x and not x.startswith("plugins:")]
    assert not result.errlines
    assert sorted(path.name for path in project.path.iterdir()) == ["pytest.ini", "test_other.py"]


def test_nor_does_it_pay_for_loading_the_machinery(project):
    project.write_tests("""
        def test_other(request):
            assert not request.config.pluginmanager.has_plugin("cyclecheck-runner")
    """)
    project.pytest().assert_outcomes(passed=1)


def test_a_marker_that_a_conftest_adds_last_still_counts(project):
    project.write(
        "conftest.py",
        """
        import pytest

        @pytest.hookimpl(trylast=True)
        def pytest_collection_modifyitems(items):
            items[0].add_marker(pytest.mark.ipu_only)
    """,
    )
    project.write_tests("def test_claim(): pass")
    project.pytest().assert_outcomes(skipped=1)


def test_a_failure_gives_the_numbers_and_the_plot(ipu_project):
    ipu_project.write_tests(SWEEPS)
    result = ipu_project.pytest("--junitxml=junit.xml")
    result.assert_outcomes(passed=2, failed=1)
    result.stdout.fnmatch_lines(
        [
            "E * chain is not linear in size (IPU, ipu-cycles)",
            "E * 100 to 200 * per unit of size",
            "E * 200 to 400 * bend 50%*tolerance 15%",
            "plot: reports/*/plots/chain-*.png",
            "fail * test_quadratic * linear *",
        ]
    )
    (plot,) = [line[len("plot: ") :] for line in result.outlines if line.startswith("plot: ")]
    assert (ipu_project.path / plot).read_bytes().startswith(b"\x89PNG")
    assert plot in (ipu_project.path / "junit.xml").read_text()


def test_the_run_folder_is_the_same_with_workers(ipu_project):
    ipu_project.write_tests(SWEEPS)
    assert ipu_project.pytest().ret == ipu_project.pytest("-n2", "--dist=loadgroup").ret == 1
    alone, shared = ipu_project.runs()
    assert alone.info.tests == shared.info.tests
    assert alone.info.finished
    assert shared.info.finished
    for name in ("samples.csv", "summary.csv"):
        assert (alone.folder / name).read_text() == (shared.folder / name).read_text()
    files = [
        {path.relative_to(run.folder) for path in run.folder.rglob("*")} for run in (alone, shared)
    ]
    assert files[0] == files[1]
    with (shared.folder / "summary.csv").open() as file:
        outcomes = [row["outcome"] for row in csv.DictReader(file)]
    assert outcomes == ["measured", "measured", "pass", "fail"]


def test_a_result_is_on_disk_before_its_test_is_reported(ipu_project):
    ipu_project.write("conftest.py", """
        import os
        def pytest_runtest_logreport(report):
            if report.when == "call":
                os._exit(9)
    """)  # fmt: skip
    ipu_project.write_tests(SWEEPS)
    assert ipu_project.pytest().ret == 9
    (run,) = ipu_project.runs()
    assert ([each.outcome for each in run.results], run.info.finished) == (["pass"], False)


def test_inconclusive_is_a_skip_and_under_strict_a_failure(project):
    project.write_tests(f"""{NOISY}
    def test_raised(cycle_record):
        raise Inconclusive(cycle_record(undecided()).evidence[-1])

    def test_passed_over(cycle_record):
        cycle_record(undecided(), name="mine", unit="ticks")
    """)
    result = project.pytest("-rs")
    result.assert_outcomes(passed=1, skipped=1)
    result.stdout.fnmatch_lines(["SKIPPED*inconclusive: *"])
    stored = project.runs()[0].results[0]
    assert (stored.outcome, str(stored.origin)) == ("inconclusive", "external, ticks")
    project.pytest("--cycle-strict", "--cycle-device=host").assert_outcomes(failed=2)


def test_strict_fails_a_run_that_measured_nothing(project):
    project.write("test_other.py", "def test_it(): assert True")
    result = project.pytest("--cycle-strict", "--cycle-device=host")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*this run measured nothing"])


def test_misuse_of_the_fixtures_is_an_error(ipu_project):
    ipu_project.write_tests("""
        def test_never_sampled(cycle_sweep):
            cycle_sweep(workloads.sin_chain, depth=[1, 2, 3])

        def test_twins(cycle_session):
            cycle_session(workloads.sin_chain)
            cycle_session(workloads.sin_chain)

        def test_named_twins(cycle_session):
            assert cycle_session(workloads.matmul).run() == cycle_session(workloads.matmul, name="b").run()
    """)  # noqa: E501
    result = ipu_project.pytest()
    result.assert_outcomes(passed=2, failed=1, errors=1)
    result.stdout.fnmatch_lines(["*was never sampled*", '*Tell them apart with name="..."*'])
    assert [report.outcome for report in ipu_project.runs()[0].info.tests] == [
        "passed",
        "failed",
        "failed",
    ]


def test_a_run_in_which_every_test_broke_still_has_a_report(ipu_project):
    ipu_project.write_tests("def test_broken(cycle_session): cycle_session('missing.onnx')")
    ipu_project.pytest().assert_outcomes(failed=1)
    (run,) = ipu_project.runs()
    assert "missing.onnx cannot be read" in (run.folder / "index.html").read_text(encoding="utf-8")


def test_collecting_needs_no_device_and_writes_nothing(project):
    project.write_tests(SWEEPS)
    assert project.pytest("--collect-only", "--cycle-device=ipu").ret == 0
    assert not project.runs()


def test_a_folder_that_cannot_be_written_stops_the_run_with_the_cure(ipu_project):
    ipu_project.write_tests(SWEEPS)
    result = ipu_project.pytest("--cycle-dir=pytest.ini/runs")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert "Choose another place with --cycle-dir" in result.stdout.str() + result.stderr.str()
    assert not ipu_project.events("compile")


def test_a_folder_outside_the_project_costs_it_neither_its_ini_nor_its_keys(ipu_project):
    ipu_project.write("pytest.ini", "[pytest]\ncycle_device = host")
    ipu_project.write_tests(SWEEPS)
    options = ["-p", "cyclecheck.plugin", "-k", "count", "--cycle-dir", ipu_project.state]
    ipu_project.pytest(*options).assert_outcomes(passed=1)
    (run,) = ipu_project.runs(ipu_project.state)
    assert (run.results[0].test, run.results[0].origin.device) == (
        "test_mine.py::test_count",
        "host",
    )


def test_a_mistake_shows_the_users_line_and_none_of_ours(project):
    project.write_tests("def test_typo(cycle_sweep): cycle_sweep(workloads.matmul, sise=[1, 2, 3])")
    output = project.pytest().stdout.str()
    assert "'sise' is neither a parameter of matmul" in output
    assert "cyclecheck/measure" not in output


def test_a_unittest_case_skips_when_inconclusive(project):
    project.write_tests("""
        import unittest, cyclecheck

        class TestIt(unittest.TestCase):
            def test_it(self):
                raise cyclecheck.Inconclusive("too noisy")
    """)
    project.pytest().assert_outcomes(skipped=1)


@pytest.mark.skipif(not hasattr(pytest, "Subtests"), reason="subtests came with pytest 9")
def test_the_claims_of_every_subtest_are_stored(ipu_project):
    ipu_project.write_tests("""
        def test_shapes(cycle_sweep, subtests):
            sweep = cycle_sweep(workloads.matmul, batches_per_step=[1, 2, 3])
            for shape in ("linear", "cubic"):
                with subtests.test(shape):
                    sweep.assert_scaling(shape)
    """)
    assert ipu_project.pytest().ret == 1
    (run,) = ipu_project.runs()
    assert [claim.outcome for claim in run.results[0].claims] == ["pass", "fail"]
    assert [report.outcome for report in run.info.tests] == ["failed"]


def test_a_group_in_the_node_id_does_not_rename_a_test():
    module = SimpleNamespace(nodeid="test_a.py")
    item = SimpleNamespace(nodeid="test_a.py::test_b[x@y]@group", name="test_b[x@y]", parent=module)
    assert name_of(item) == "test_a.py::test_b[x@y]"


def test_what_cannot_be_stored_fails_its_own_test_and_no_other(project):
    project.write_tests("""
        from fractions import Fraction
        from cyclecheck import InputError

        @pytest.mark.parametrize("keywords", [{"name": ""}, {"name": 3}, {"unit": None}])
        def test_refused(cycle_record, keywords):
            with pytest.raises(InputError, match="must be some text"):
                cycle_record(check_scaling(float, [1, 2, 3]), **keywords)

        def test_any_number(cycle_record):
            cycle_record(check_scaling(lambda x: Fraction(x, 2), [1, 2, 3]))
    """)
    project.pytest().assert_outcomes(passed=4)
    (result,) = project.runs()[0].results
    assert result.rounds[0] == {1: 0.5, 2: 1, 3: 1.5}


def test_the_commit_is_that_of_where_pytest_ran(project):
    project.write_tests("""
        def test_elsewhere(monkeypatch, tmp_path, request):
            monkeypatch.chdir(tmp_path)
            request.getfixturevalue("cycle_record")(check_scaling(float, [1, 2, 3]))
    """)
    git = ["git", "-c", "user.name=x", "-c", "user.email=x@example.com", "-C", str(project.path)]
    subprocess.run([*git, "init", "-q"], check=True)
    subprocess.run([*git, "commit", "-qm", "x", "--allow-empty", "--no-gpg-sign"], check=True)
    project.pytest().assert_outcomes(passed=1)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True)
    assert project.runs()[0].info.commit == head.strip()
