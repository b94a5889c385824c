"""A series that a selection stops measuring fails every strict night, until it is accepted."""

import shlex

import pytest

from cyclecheck.gate.accept import accept
from cyclecheck.plugin import store as run_store
from cyclecheck.plugin.selection import selection_of
from cyclecheck.plugin.settings import read_settings
from cyclecheck.runs.folder import TestReport
from tests.gate.nights import single

NIGHTLY = ("-m", "requires_ipu")
A, B = "test_x.py::test_a", "test_x.py::test_b[2]"
pytest_plugins = ["pytester"]


@pytest.fixture
def configure(pytester):
    pytester.makeini("[pytest]")
    return lambda *arguments: pytester.parseconfig("-p", "cyclecheck.plugin", *arguments)


@pytest.fixture
def night(configure, monkeypatch):
    monkeypatch.setattr(run_store, "write_report", lambda run: None)

    def night(tests, *arguments, others=(), files=(), ran_through=True, baseline="last"):
        """The names of the series that vanished. Each must have failed the run."""
        flags = f"--cycle-baseline={baseline}", "--cycle-strict"
        store = run_store.RunStore(read_settings(configure(*flags, *arguments)), ["pytest"], "ipu")
        for test in tests:
            store.enter(TestReport(test, "passed"), [store.gated(single(test=test))])
        for report in others:
            store.enter(report)
        store.close(ran_through=ran_through, collected=len(tests), failed=False, files=files)
        vanished = [series.name.partition(": ")[0] for series in store.run.info.vanished]
        assert all(any(test in problem for problem in store.problems) for test in vanished)
        return vanished

    return night


@pytest.mark.parametrize("baseline", ["last", "kept.json"])
def test_it_fails_every_night_until_it_is_accepted(night, pytester, baseline):
    file = None if baseline == "last" else pytester.path / baseline
    night([A, B], *NIGHTLY)
    accept("last", pytester.path / "reports", file=file)
    for _ in range(3):
        assert night([A], *NIGHTLY, baseline=baseline) == [B]
    accept("last", pytester.path / "reports", file=file)
    assert night([A], *NIGHTLY, baseline=baseline) == []


@pytest.mark.parametrize("narrower", [["-k", "a"], [A], ["--deselect", B], ["--lf"]])
def test_a_narrower_run_is_free_and_makes_the_night_forget_nothing(night, narrower):
    night([A, B], *NIGHTLY)
    for _ in range(2):
        assert night([A], *NIGHTLY, *narrower) == []
    night([B], *NIGHTLY, "-k", "b")
    assert night([A], *NIGHTLY) == [B]


def test_what_only_another_selection_measured_is_not_expected(night):
    night([A, B])
    assert night([A], *NIGHTLY) == []


@pytest.mark.parametrize(
    "accident",
    [
        {"others": [TestReport(B, "failed", "KeyError")]},
        {"files": [TestReport("test_x.py", "failed", "ImportError")]},
        {"ran_through": False},
    ],
)
def test_a_test_that_broke_or_was_not_reached_has_not_vanished(night, accident):
    night([A, B])
    assert night([A], **accident) == []


def test_a_selection_is_the_same_however_it_is_spelt(configure, pytester):
    spellings = [(), (".",), (pytester.path,), ("-q", "-x", "--cycle-strict", "--junitxml=a.xml")]
    assert len({selection_of(configure(*NIGHTLY, *each)) for each in spellings}) == 1


def test_a_lost_marker_and_a_lost_case_fail_a_real_run(project, no_plots):
    source = """
        @pytest.mark.requires_ipu
        @pytest.mark.parametrize("n", {})
        def test_cases(cycle_record, n):
            cycle_record(check_scaling(float, [1, 2, 3]))

        {}
        def test_marked(cycle_record):
            cycle_record(check_scaling(float, [1, 2, 3]))
    """
    project.write_tests(source.format([1, 2], "@pytest.mark.requires_ipu"))
    project.pytest(*NIGHTLY)
    project.write_tests(source.format([1], ""))
    strict = (*NIGHTLY, "--cycle-device=host", "--cycle-strict", "--cycle-baseline=last")
    result = project.pytest(*strict, "-n1")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*test_cases[[]2]: *no longer measured.", "*test_marked: *"])
    _, advice, _ = result.stdout.str().split("`")
    project.cyclecheck(*shlex.split(advice)[1:])
    assert project.pytest(*strict).ret == 0
