"""Session and Sweep without pytest's fixtures, on real counts. Only wide margins are judged."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

from cyclecheck import Budget, Config, InputError, Model, Session, Sweep, host, workloads
from cyclecheck.clocks import Clock
from cyclecheck.devices.choice import choose_device
from cyclecheck.devices.host import _cpu_model
from cyclecheck.sources.setup import Setup

on_host = partial(Session, device="host")
PATIENT = Budget(samples=3000, seconds=120)


def test_a_batch_costs_less_than_its_step():
    config = Config(batches_per_step=20, counters={"outer", "inner"}, replicas=2, io_tiles=32)
    with on_host(workloads.sin_chain, config) as session:
        counts = session.run()
    assert list(counts) == ["outer", "inner_ipu_0"]
    assert 0 < counts["inner_ipu_0"] < counts["outer"]


def test_a_count_can_be_read_after_another_session_took_the_device():
    with on_host(workloads.sin_chain) as first, on_host(workloads.matmul, replicas=2) as second:
        counts = first.run()
        second.run()
        assert first.read() == counts["outer"]


def test_a_device_that_the_user_holds_is_never_detached():
    with choose_device("host").attached() as held:
        on_host(workloads.sin_chain).close()
        with pytest.raises(InputError, match="outside that block"):
            on_host(workloads.sin_chain, replicas=2)
        assert held.isAttached
    assert not held.isAttached


def test_a_closed_session_does_not_run():
    with on_host(workloads.sin_chain) as session:
        pass
    with pytest.raises(InputError, match="is closed"):
        session.run()


def test_ten_times_the_work_is_dearer():
    with on_host(workloads.matmul) as one, on_host(workloads.matmul, batches_per_step=10) as ten:
        assert one.assert_cheaper_than(ten, budget=PATIENT).outcome == "pass"
        message = r"matmul \(batches_per_step=10\) is not cheaper than matmul \(default batches"
        with pytest.raises(AssertionError, match=message):
            ten.assert_cheaper_than(one, budget=PATIENT)


def test_a_second_claim_starts_from_the_samples_of_the_first():
    with Sweep(workloads.sin_chain, device="host", size=np.array([32, 128, 256])) as sweep:
        first = sweep.judge(budget=PATIENT)
        second = sweep.assert_not_linear(budget=PATIENT)
        with pytest.raises(AssertionError, match=r"is not within 1.00 per unit of size \("):
            sweep.assert_cost_at_most(1, budget=PATIENT)
    assert (first.outcome, second.outcome) == ("fail", "pass")
    assert second.rounds == first.rounds


def test_a_broadcast_input_is_not_repeated_for_each_replica():
    def scaled(builder):
        info = host.TensorInfo("FLOAT", [8])
        shared = host.InputSettings(host.ReplicatedStreamMode.Broadcast)
        return builder.aiOnnx.mul(
            [builder.addInputTensor(info), builder.addInputTensor(info, shared)]
        )

    with on_host(scaled, replicas=2, batches_per_step=3) as session:
        assert session.run()["outer"] > 0


def test_the_chosen_clock_is_the_one_that_counts(monkeypatch):
    ticks = iter(range(0, 10**6, 7))
    device = choose_device("host", "cpu-time")
    monkeypatch.setattr(device, "_clock", Clock("ticks", "ns", ticks.__next__))
    try:
        with Session(workloads.sin_chain, device=device) as session:
            assert session.run() == {"outer": 7}
    finally:
        monkeypatch.undo()
        host.set_clock(device._clock)


@pytest.mark.parametrize(
    ("keywords", "reason"),
    [
        ({}, "got none"),
        ({"size": [8, 16, 24], "depth": [1, 2, 3]}, "got size and depth"),
        ({"batches": [1, 2, 3]}, "neither a parameter of sin_chain"),
        ({"size": [8, 8, 16]}, "three distinct points"),
        ({"replicas": [1, 2, 3]}, "replicas=3 cannot run"),
        ({"size": [8, 16, 24], "name": [1]}, "must be text"),
        ({"size": [8, 16, 24], "config": {"replicas": 2}}, "must be a Config"),
    ],
)
def test_a_bad_sweep_is_named(keywords, reason):
    with pytest.raises(InputError, match=reason):
        Sweep(workloads.sin_chain, device="host", **keywords)


def test_a_claim_about_a_missing_counter_lists_those_there_are():
    with Sweep(workloads.sin_chain, device="host", size=[8, 16, 24], counters={"inner"}) as sweep:  # noqa: SIM117
        with pytest.raises(InputError, match="no counter 'inner'; it has inner_ipu_0"):
            sweep.assert_linear(counter="inner")


def test_inputs_that_synthetic_data_would_ignore_are_refused():
    with pytest.raises(InputError, match="ignores the Model's inputs"):
        on_host(Model(b"", inputs={"x": [1]}), synthetic_data="zeros")


def test_a_keyword_goes_to_the_workload_before_the_config():
    def own_replicas(builder, replicas=1): ...

    subject = Setup(own_replicas, Config()).given({"replicas": 3, "io_tiles": 32}).subject(None)
    assert (subject.arguments, subject.config) == ({"replicas": 3}, {"io_tiles": 32})


def test_bulky_arguments_are_stored_as_digests_and_paths_not_at_all():
    workload = partial(workloads.sin_chain, size=np.zeros((500, 500)), depth=[object()] * 1000)
    subject = Setup(workload, Config(cache_dir="a", profile_dir="b")).subject(None)
    assert subject.arguments["size"].startswith("float64[500, 500] sha256:")
    assert len(subject.arguments["depth"]) < 30
    assert subject.config == {"profiled": True}


def test_the_hosts_fingerprint_leaves_out_its_live_frequency(monkeypatch):
    def model_at(megahertz):
        info = f"cpu family\t: 25\nmodel name\t: Some CPU\ncpu MHz\t\t: {megahertz}\n"
        monkeypatch.setattr(Path, "read_text", lambda path: info)
        return _cpu_model.__wrapped__()

    assert model_at(1500) == model_at(3700) == "Some CPU, cpu family 25"
