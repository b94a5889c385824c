"""Nothing that was reported is lost, and a resumed run measures only the rest."""

import signal

import pytest

from tests.conftest import wait_until

pytestmark = pytest.mark.usefixtures("no_plots")

THREE = """
    import os, pathlib, time

    def test_passes(cycle_session):
        cycle_session(workloads.matmul, batches_per_step=1).run()

    def test_fails(cycle_session):
        assert cycle_session(workloads.matmul, batches_per_step=2).run()["outer"] < 0, "too dear"

    def test_meets_the_fault(cycle_session):
        session = cycle_session(workloads.matmul, batches_per_step=3)
        exec(os.environ.get("FAULT", ""))
        session.run()
"""


def assert_resumes(project, *arguments):
    (run,) = project.runs()
    assert not run.info.finished
    assert [each.test.split("::")[1] for each in run.results] == ["test_fails", "test_passes"]
    project.env.pop("FAULT")
    compiled = len(project.events("compile"))

    result = project.pytest("--cycle-resume=last", *arguments)

    result.assert_outcomes(passed=1, failed=1, skipped=1)
    result.stdout.fnmatch_lines(["failed before this run was resumed", "*too dear*"])
    assert [event["batches"] for event in project.events("compile")[compiled:]] == [3]
    (run,) = project.runs()
    assert (run.info.finished, len(run.results)) == (True, 3)
    assert [each.outcome for each in run.info.tests] == ["failed", "passed", "passed"]


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_run_that_is_stopped_resumes(ipu_project, ending):
    ipu_project.write_tests(THREE)
    ipu_project.write(
        "conftest.py", "import signal as s; s.signal(s.SIGINT, s.default_int_handler)"
    )
    ipu_project.env["FAULT"] = f"os.kill(os.getpid(), {ending.value}); time.sleep(120)"
    ipu_project.pytest()
    assert_resumes(ipu_project)


def test_a_run_resumes_only_once_its_process_has_gone(ipu_project):
    ipu_project.write_tests(THREE)
    ipu_project.env["FAULT"] = "pathlib.Path('waiting').touch(); time.sleep(120)"
    with ipu_project.start("-m", "pytest") as process:
        try:
            wait_until((ipu_project.path / "waiting").exists)
            refused = ipu_project.pytest("--cycle-resume=last")
        finally:
            process.kill()
    assert "is still being written" in refused.stderr.str()
    assert_resumes(ipu_project)


@pytest.mark.slow
def test_a_run_whose_worker_crashed_resumes(ipu_project):
    ipu_project.write_tests(THREE)
    ipu_project.env["FAULT"] = "os._exit(1)"
    assert ipu_project.pytest("-n1").ret == 1
    assert_resumes(ipu_project, "-n2")


def test_a_run_that_filled_the_disk_stops_and_resumes(ipu_project):
    ipu_project.write_tests(THREE)
    ipu_project.env["FAULT"] = (  # room for a part of the next line
        "import resource; full = next(pathlib.Path('reports').glob('*/results.jsonl')).stat(); "
        "resource.setrlimit(resource.RLIMIT_FSIZE, (full.st_size + 99,) * 2)"
    )
    result = ipu_project.pytest("-s")
    assert result.ret == pytest.ExitCode.INTERRUPTED
    assert "carry on with --cycle-resume=last" in result.stdout.str() + result.stderr.str()
    assert_resumes(ipu_project)


def test_an_earlier_failure_fails_the_resumed_run_even_when_it_is_not_selected(ipu_project):
    ipu_project.write_tests(THREE)
    ipu_project.pytest("--cycle-resume=last", "-k", "fails").assert_outcomes(failed=1)
    result = ipu_project.pytest("--cycle-resume=last", "-k", "passes")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*test_fails failed earlier"])


@pytest.mark.parametrize(("faults", "outcome"), [("1", "passed"), ("2", "failed")])
def test_a_recoverable_error_is_retried_once_on_a_fresh_attachment(ipu_project, faults, outcome):
    ipu_project.write_tests(THREE)
    ipu_project.env["DOUBLE_FAULTS"] = faults
    assert ipu_project.pytest("-k", "passes").parseoutcomes()[outcome] == 1
    assert len(ipu_project.events("attach")) == len(ipu_project.events("detach")) == 2
    notes = [note for each in ipu_project.runs()[0].results for note in each.origin.notes]
    assert ["IPU_RESET" in note for note in notes] == [True] * (outcome == "passed")


def test_resuming_some_tests_does_not_finish_a_run(ipu_project):
    ipu_project.write_tests(THREE)
    ipu_project.pytest("-x")
    ipu_project.pytest("--cycle-resume=last", "-k", "passes")
    assert not ipu_project.runs()[0].info.finished


def test_strict_does_not_pass_on_a_run_that_had_finished(ipu_project):
    ipu_project.write_tests(THREE)
    ipu_project.pytest("-k", "passes")
    result = ipu_project.pytest("--cycle-resume=last", "--cycle-strict", "-k", "passes")
    assert result.ret == pytest.ExitCode.TESTS_FAILED
    result.stdout.fnmatch_lines(["*measured nothing, as * had finished"])


def test_resuming_with_other_tests_does_not_finish_a_run(ipu_project):
    ipu_project.write_tests(THREE)
    ipu_project.write_tests(THREE, "test_other.py")
    ipu_project.pytest("-x", "test_mine.py")
    ipu_project.pytest("--cycle-resume=last", "test_other.py")
    assert not ipu_project.runs()[0].info.finished


def test_a_failed_assertion_stands_with_no_results_and_a_device_error_does_not(ipu_project):
    ipu_project.write_tests("""
        import os

        def test_asserts(cycle_record):
            assert "DOUBLE_FAULTS" not in os.environ

        def test_meets_faults(cycle_session):
            cycle_session(workloads.matmul).run()
    """)
    ipu_project.env["DOUBLE_FAULTS"] = "2"
    ipu_project.pytest().assert_outcomes(failed=2)
    del ipu_project.env["DOUBLE_FAULTS"]
    result = ipu_project.pytest("--cycle-resume=last")
    result.assert_outcomes(failed=1, passed=1)
    result.stdout.fnmatch_lines(["FAILED *test_asserts*"])
