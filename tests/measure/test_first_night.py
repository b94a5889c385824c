"""What only a shared or slow machine, or a second night, brings out. Against the doubles."""

import pytest

pytestmark = pytest.mark.usefixtures("no_plots")


def test_poparts_own_check_runs_each_point_twice_with_no_warm_up(ipu_project):
    assert ipu_project.cyclecheck("run", "-k", "sin_chain_is_linear").ret == 0
    assert sum(event["batches"] for event in ipu_project.events("run")) == 2 * (100 + 200 + 300)


def test_streams_are_warmed_up_once_for_each_load(ipu_project):
    ipu_project.write_tests("""
        def test_count(cycle_session):
            assert cycle_session(workloads.matmul).run()["outer"] < 10**9
    """)
    ipu_project.pytest().assert_outcomes(passed=1)
    assert len(ipu_project.events("run")) == 1 + 3


def test_the_driver_is_told_that_we_fork(ipu_project):
    ipu_project.env.pop("RDMAV_FORK_SAFE", None)
    fork = "; import subprocess; subprocess.run('true')"
    careless = "import popart; popart.DeviceManager().enumerateDevices()"
    assert ipu_project.script(careless + fork).ret == 1
    ours = "from cyclecheck.devices.choice import choose_device; choose_device()"
    assert ipu_project.script(ours + fork).ret == 0


@pytest.mark.parametrize(
    ("workload", "compiles"), [("loss", 1), ("Training(loss, popart.ConstSGD(0.1))", 2)]
)
def test_a_session_whose_ipus_were_taken_moves_to_free_ones(ipu_project, workload, compiles):
    ipu_project.write_tests(f"""
        import ipu_machine, popart
        from cyclecheck import Training

        def loss(builder):
            return builder.aiOnnx.reducesum([workloads.matmul(builder)], keepdims=0)

        def test_moves(cycle_session, cycle_device):
            session = cycle_session({workload})
            before = session.run()
            with cycle_device.attached(ipus=2):
                pass
            taken = ipu_machine.lock([0])
            assert taken and session.run() == before
    """)
    ipu_project.pytest("--cycle-wait=0").assert_outcomes(passed=1)
    assert [event["ipus"] for event in ipu_project.events("attach")] == [[0], [0, 1], [1]]
    assert len(ipu_project.events("compile")) == compiles
    assert ipu_project.runs()[0].results[0].origin.machine["device_id"] == 1


def test_the_cache_tells_constants_apart_and_not_the_builders_numbers(ipu_project):
    ipu_project.write_tests("""
        import numpy as np

        def scaled(builder, factor, number):
            x = builder.addInputTensor("FLOAT", [4])
            flag = builder.addInitializedInputTensor(np.array(True))
            weight = builder.addInitializedInputTensor(np.full(4, factor, np.float32))
            branches = [builder.createSubgraphBuilder() for _ in range(2)]
            for index, branch in enumerate(branches):
                branch.setGraphName(f"BuilderGraph_{number + index}")
                branch.addOutputTensor(branch.aiOnnx.mul([x, weight]))
            return builder.aiOnnx.logical_if([flag], 1, *branches)

        @pytest.mark.parametrize(("factor", "number"), [(2, 10), (2, 20), (3, 30)])
        def test_cached(cycle_session, factor, number):
            cycle_session(scaled, cache_dir="cache", factor=factor, number=number).run()
    """)
    ipu_project.pytest().assert_outcomes(passed=3)
    assert len(ipu_project.events("compile")) == 2
    first, renumbered, other = (r.origin.graph_digest for r in ipu_project.runs()[0].results)
    assert first == renumbered != other


def test_a_slow_and_noisy_sweep_settles_unless_its_budget_is_given(ipu_project):
    ipu_project.env["DOUBLE_NOISE"] = "0.03"
    ipu_project.write_tests("""
        import popart, types
        from cyclecheck.scaling import sampling

        clock = types.SimpleNamespace(now=0, monotonic=lambda: clock.now)

        def taking(seconds, method):
            def slow(*arguments):
                clock.now += seconds
                return method(*arguments)
            return slow

        def test_slow(cycle_sweep, monkeypatch):
            kind = popart.InferenceSession
            monkeypatch.setattr(sampling, "time", clock)
            monkeypatch.setattr(kind, "weightsFromHost", taking(1000, kind.weightsFromHost))
            monkeypatch.setattr(kind, "getCycleCount", taking(5, kind.getCycleCount))
            points = [10, 20, 30]
            limited = cycle_sweep(workloads.matmul, batches_per_step=points, name="limited")
            assert len(limited.judge("linear", 0.01, budget=Budget(seconds=60)).rounds) == 5
            sweep = cycle_sweep(workloads.matmul, batches_per_step=points)
            assert len(sweep.assert_linear().rounds) > 3
    """)
    ipu_project.pytest().assert_outcomes(passed=1)
