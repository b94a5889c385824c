"""--cycle-memory, from one night to the next."""

import pytest

pytestmark = pytest.mark.usefixtures("no_plots")

TESTS = """
import os

def model(builder):
    return workloads.encoder(builder, tokens=8, width=256, layers=int(os.getenv("LAYERS", 1)))

def test_model(cycle_sweep):
    cycle_sweep(model, synthetic_data="zeros", batches_per_step=[1, 2, 4]).assert_linear()
"""
GATED = ("--cycle-memory", "--cycle-baseline=last")


@pytest.fixture
def guarded(ipu_project):
    """With one night behind it, which stored memory."""
    ipu_project.write_tests(TESTS)
    ipu_project.pytest("--cycle-memory").assert_outcomes(passed=1)
    return ipu_project


def test_the_flag_changes_no_cycle_series_and_is_not_missed(guarded):
    guarded.pytest("--cycle-baseline=last", "--cycle-strict").assert_outcomes(passed=1)
    (cycles, memory), (again,) = (run.results for run in guarded.runs())
    assert (again.key, again.counts, again.gate.outcome) == (cycles.key, cycles.counts, "ok")
    assert (memory.counter, len(memory.footprints)) == ("memory", 3)


def test_a_machine_with_no_ipu_gates_memory_against_the_nights_baseline(guarded):
    guarded.env.update(DOUBLE_IPUS="0", LAYERS="2")
    result = guarded.pytest(*GATED, "--cycle-compile-only")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["memory of model regressed: * fullest tile*", "*encoder/layer1*"])
    result.stdout.no_fnmatch_line("*not measured*")
    assert [each.counter for each in guarded.runs()[-1].results] == ["memory"]


def test_without_pva_the_cycles_stand_and_strict_fails_the_memory_that_had_a_baseline(guarded):
    guarded.write("pva.py", "raise ImportError('no libpva')")
    lenient = guarded.pytest(*GATED)
    lenient.assert_outcomes(passed=1)
    lenient.stdout.fnmatch_lines(["No memory was measured for model: pva did not load*"])
    lenient.stdout.no_fnmatch_line("*no longer measured*")
    strict = guarded.pytest(*GATED, "--cycle-strict")
    strict.assert_outcomes(failed=1)
    strict.stdout.fnmatch_lines(["*the memory of model has a baseline, and was not measured*"])
    assert [each.gate.outcome for each in guarded.runs()[-1].results] == ["ok"]


def test_a_claim_that_strict_fails_for_want_of_pva_gives_the_reason_once(ipu_project):
    ipu_project.write_tests("""
        def test_fits(cycle_session):
            cycle_session(workloads.sin_chain).assert_fits()
    """)
    ipu_project.pytest().assert_outcomes(passed=1)
    ipu_project.write("pva.py", "raise ImportError('no libpva')")
    result = ipu_project.pytest("--cycle-baseline=last", "--cycle-strict")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*has no memory to judge*"])
    result.stdout.no_fnmatch_line("*has a baseline, and was not measured*")


def test_a_strict_resume_misses_the_memory_that_its_first_part_did_not_store(guarded):
    guarded.pytest().assert_outcomes(passed=1)
    result = guarded.pytest(*GATED, "--cycle-strict", "--cycle-resume=last")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*memory of model * has a baseline, and is no longer measured*"])


def test_a_run_that_only_compiles_names_the_memory_that_a_test_did_not_reach(ipu_project):
    ipu_project.write_tests("""
        def test_two(cycle_session):
            cycle_session(workloads.sin_chain, name="early").run()
            cycle_session(workloads.sin_chain, name="late").run()
    """)
    ipu_project.pytest("--cycle-memory").assert_outcomes(passed=1)
    result = ipu_project.pytest(*GATED, "--cycle-compile-only")
    result.stdout.fnmatch_lines(["in the baseline, but not measured: *memory of late"])


def test_the_ini_key_stores_memory_and_a_sweep_must_still_be_used(project):
    project.write("pytest.ini", "[pytest]\naddopts = -p cyclecheck.plugin\ncycle_memory = true")
    project.write_tests("""
        def test_idle(cycle_sweep):
            cycle_sweep(workloads.sin_chain, size=[8, 16, 32])

        def test_memory_alone(cycle_sweep):
            cycle_sweep(workloads.sin_chain, size=[8, 16, 32]).assert_memory_at_most("1 MiB")
    """)
    result = project.pytest()
    result.assert_outcomes(passed=2, errors=1)
    result.stdout.fnmatch_lines(["*ERROR at teardown of test_idle*", "*was never sampled*"])
    assert [each.came_along for each in project.runs()[0].results] == [True, False]
