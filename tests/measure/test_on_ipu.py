"""The IPU path, in subprocesses, against the double of popart."""

import fcntl
import threading

import pytest

from tests.conftest import ROOT
from tests.workloads.models import encoder

LINEAR = """
    def test_linear(cycle_sweep):
        cycle_sweep(workloads.matmul, batches_per_step=[10, 20, 30]).assert_linear(0.01)
"""


@pytest.mark.slow
def test_the_suites_pass_whole(ipu_project):
    without_pytorch = ("-k", "not poptorch")  # which is optional
    result = ipu_project.cyclecheck("run", "--cycle-device=ipu", "--cycle-strict", *without_pytorch)
    assert result.ret == 0
    assert set(result.parseoutcomes()) == {"passed", "deselected"}
    result.stdout.fnmatch_lines(["cyclecheck: IPU, ipu-cycles, clock ipu: asked for"])
    (run,) = ipu_project.runs()
    assert {(each.origin.device, each.origin.unit) for each in run.results} == {
        ("ipu", "ipu-cycles"),
        ("ipu", "bytes"),
    }
    assert {report.test.split("::")[0] for report in run.info.tests} == {
        f"suites/{path.name}" for path in (ROOT / "suites").glob("test_*.py")
    }
    assert len(ipu_project.events("attach")) == len(ipu_project.events("detach"))


def test_each_point_compiles_once_and_is_sampled_twice(ipu_project):
    ipu_project.write_tests(LINEAR)
    result = ipu_project.pytest()
    result.assert_outcomes(passed=1)
    result.stderr.fnmatch_lines(["cyclecheck * compiling matmul at batches_per_step=20"])
    assert [event["batches"] for event in ipu_project.events("compile")] == [10, 20, 30]
    (series,) = ipu_project.runs()[0].results
    assert series.samples == 6
    assert series.origin.machine["clock_mhz"] == 1850
    assert series.origin.fingerprint == {"architecture": "ipu2", "tiles": 1472, "ipus": 1}
    assert round(series.fit.overhead) == 500  # what the double charges a step


def test_too_few_ipus_skips_with_both_numbers_and_fails_when_strict(project):
    project.enable_sdk(ipus=2).write_tests("""
        def test_wide(cycle_sweep):
            cycle_sweep(workloads.sin_chain, replicas=[1, 2, 4]).judge()
    """)
    result = project.pytest("-rs")
    result.assert_outcomes(skipped=1)
    result.stdout.fnmatch_lines(["*test_mine.py:*needs 4 IPUs*this machine has 2"])
    project.pytest("--cycle-strict").assert_outcomes(failed=1)


def test_sessions_of_different_shapes_take_turns_on_a_machine_that_fits_one(project):
    project.enable_sdk(ipus=2).write_tests("""
        def test_turns(cycle_session):
            one, two = (cycle_session(workloads.matmul, replicas=n) for n in (1, 2))
            two.assert_cheaper_than(one, ratio=1.01)
    """)
    project.pytest("--cycle-wait=0").assert_outcomes(passed=1)


def test_the_device_is_released_however_the_test_ends(ipu_project):
    ipu_project.write_tests("""
        def test_fails(cycle_session):
            cycle_session(workloads.matmul)
            assert False

        def test_does_not_compile(cycle_sweep):
            cycle_sweep(workloads.sin_chain, io_tiles=[32, 64, 2000])

        def test_is_interrupted(cycle_session):
            cycle_session(workloads.matmul).run()
            raise KeyboardInterrupt
    """)
    assert ipu_project.pytest().ret == 2
    assert [each["event"] for each in ipu_project.events("attach", "detach")] == [
        "attach",
        "detach",
    ] * 3
    (run,) = ipu_project.runs()
    assert not run.info.finished


def test_a_busy_ipu_is_waited_for_and_never_skipped(project):
    project.enable_sdk(ipus=1).write_tests(LINEAR)
    with (project.state / "ipu0.lock").open("w") as busy:
        fcntl.flock(busy, fcntl.LOCK_EX)
        result = project.pytest("--cycle-wait=0")
        result.assert_outcomes(failed=1)
        result.stdout.fnmatch_lines(["*No device of 1 IPU(s) came free in 0 s*"])
        threading.Timer(3, busy.close).start()
        project.pytest().assert_outcomes(passed=1)


def test_a_cached_executable_is_reused_only_with_its_own_counters(ipu_project):
    ipu_project.write_tests("""
        @pytest.mark.parametrize("counters", [["outer"], ["outer", "inner"], ["outer"]])
        def test_cached(cycle_session, counters):
            config = Config(counters=counters, cache_dir="cache")
            assert len(cycle_session(workloads.matmul, config).run()) == len(counters)
    """)
    ipu_project.pytest().assert_outcomes(passed=3)
    assert len(ipu_project.events("compile")) == 2


def test_io_tiles_take_effect_and_each_point_keeps_its_own_profile(ipu_project):
    ipu_project.write_tests("""
        def test_profiled(cycle_sweep):
            config = Config(io_tiles=32, profile_dir="profiles")
            cycle_sweep(workloads.sin_chain, config, depth=[1, 2, 3]).judge()
    """)
    ipu_project.pytest().assert_outcomes(passed=1)
    assert {event["io_tiles"] for event in ipu_project.events("compile")} == {32}
    assert len(list(ipu_project.path.glob("profiles/*/profile.pop"))) == 3
    assert not (ipu_project.path / "session_cache").exists()


def test_popart_is_loaded_before_a_test_module_imports_onnx(ipu_project):
    ipu_project.write_tests(LINEAR + "\n    import onnx")
    ipu_project.pytest("--cycle-device=ipu").assert_outcomes(passed=1)
    ipu_project.pytest("--cycle-device=ipu", "-n1").assert_outcomes(passed=1)
    ipu_project.write("early/conftest.py", "import onnx")
    ipu_project.pytest("-o", "cycle_device=ipu", "early", ".").assert_outcomes(passed=1)
    unwarned = ipu_project.pytest()
    assert unwarned.ret == 4
    unwarned.stderr.fnmatch_lines(["*Something imported onnx first*"])


def test_nothing_of_ours_locks_popart_out(ipu_project):
    script = """
import cyclecheck, cyclecheck.cli.main, cyclecheck.plugin.measurements, sys
import cyclecheck.report.run.page
[getattr(cyclecheck, name) for name in cyclecheck.__all__]
assert "onnx" not in sys.modules
cyclecheck.Session(cyclecheck.workloads.matmul, device="host").close()
import popart
"""
    assert ipu_project.python("-c", script).ret == 0


def test_a_second_compilation_never_comes_from_the_cache(ipu_project):
    ipu_project.env["POPART_CACHE_DIR"] = "cache"
    ipu_project.write_tests("""
        def test_twice(cycle_session):
            cycle_session(workloads.matmul).assert_repeatable()
    """)
    for compiled in (2, 3):
        ipu_project.pytest().assert_outcomes(passed=1)
        assert len(ipu_project.events("compile")) == compiled
    assert len(list(ipu_project.path.glob("cache/*/*/*.popef"))) == 1


def test_token_ids_of_64_bits_are_streamed_in_32(ipu_project):
    (ipu_project.path / "encoder.onnx").write_bytes(encoder().SerializeToString())
    assert ipu_project.cyclecheck("sweep", "encoder.onnx", "--shape", "ids=1x8").ret == 0
    (result,) = ipu_project.runs()[0].results
    assert "ids, mask: streamed in 32 bits, as an IPU has no 64" in result.origin.notes


def test_a_config_gives_a_users_own_program_its_device(ipu_project):
    script = """
from cyclecheck import Config
with Config(replicas=2).popart_device(ipus_per_replica=2) as device:
    assert device.isAttached
"""
    assert ipu_project.script(script).ret == 0
    assert [event["ipus"] for event in ipu_project.events("attach", "detach")] == [[0, 1, 2, 3]] * 2


def test_a_count_that_varies_is_sampled_until_a_spike_can_be_told_from_noise(ipu_project):
    ipu_project.write_tests("""
        @pytest.mark.parametrize("first", [100, 110])
        def test_count(cycle_session, first):
            session = cycle_session(workloads.matmul)
            counts = iter([first] + [100] * 8)
            session.popart.getCycleCount = lambda id: next(counts)
            assert session.run() == {"outer": 100}
    """)
    ipu_project.pytest().assert_outcomes(passed=2)
    assert [result.samples for result in ipu_project.runs()[0].results] == [3, 9]


def test_the_users_rate_times_a_sweeps_table_as_it_does_the_runs(ipu_project):
    ipu_project.write_tests("""
        def test_timed(cycle_sweep):
            table = cycle_sweep(workloads.matmul, batches_per_step=[1, 2, 3]).measure()
            assert list(table["count"] / table["seconds"]) == pytest.approx([500e6] * 3)
    """)
    ipu_project.pytest("--cycle-clock-mhz=500").assert_outcomes(passed=1)
    assert ipu_project.runs()[0].results[0].origin.machine["clock_mhz"] == 500
