"""Tile memory through PopART and PopTorch, against their doubles and that of pva."""

import pytest

from tests.torch_extra import need_torch

SHARED = """
    import json, os, sys
    from pathlib import Path
    import popart, ipu_machine, pva
    from cyclecheck import Session
    from cyclecheck.devices.choice import choose_device
    from cyclecheck.devices.ipu import OfflineIpu
    from cyclecheck.errors import DoesNotFit, NoMemory, TooFewIpus, Unsuited

    PLAIN = choose_device("ipu", wait_seconds=0)
    MEMORY = PLAIN.with_memory()
    OFFLINE = OfflineIpu("ipu2", gateway_mode=False)
    either_way = pytest.mark.parametrize("device", [PLAIN, MEMORY], ids=["plain", "memory"])
    LOG = ipu_machine.STATE / "events.jsonl"

    @pytest.fixture(autouse=True)
    def afresh_and_leaving_no_report(tmp_path, monkeypatch):
        LOG.write_text("")
        monkeypatch.chdir(tmp_path)
        yield
        assert not list(ipu_machine.STATE.glob("cyclecheck-????????"))
        assert not list(tmp_path.rglob("memory*"))

    def events(kind):
        return sum(json.loads(line)["event"] == kind for line in LOG.read_text().splitlines())

    def results(device, workload=None, **keywords):
        with Session(workload or model(), device=device, **keywords) as session:
            session.run()
        return session.results()

    def memory(device, workload=None, **keywords):
        with Session(workload or model(), device=device, **keywords) as session:
            return session.memory()

    def test_memory_costs_no_compile_and_changes_no_cycle_series():
        (before,), (cycles, stored) = results(PLAIN), results(MEMORY)
        assert events("compile") == 2
        assert (cycles.key, cycles.counts) == (before.key, before.counts)
        assert cycles.origin == before.origin
        assert cycles.compile_seconds[0] > 0
        (footprint,) = stored.footprints
        assert (footprint.capacity, len(footprint.tiles)) == (638976, 1472)
        assert footprint.tiles["bytes"].min() < footprint.tiles["bytes"].max() == footprint.peak

    def test_on_demand_it_compiles_once_more_with_no_ipu_and_after_closing_too():
        with Session(model(), device=PLAIN) as session:
            attached = events("attach")
        found = session.memory()
        assert (events("compile"), events("attach")) == (2, attached)
        assert found == memory(MEMORY)

    def test_a_hit_has_its_own_memory_and_no_compile_time():
        def night(device):
            return [results(device, cache_dir="cache", batches_per_step=n) for n in (1, 2, 4)]

        first, second, without = night(MEMORY), night(MEMORY), night(PLAIN)
        assert events("compile") == 3
        assert len({stored.footprints for _, stored in first}) == 3
        assert [r.footprints for _, r in second] == [r.footprints for _, r in first]
        assert {r.compile_seconds for r, *_ in second + without} == {(None,)}

    def test_a_damaged_summary_in_the_cache_costs_one_compile():
        found = memory(MEMORY, cache_dir="cache")
        (summary,) = Path("cache").rglob("*.json")
        summary.write_text("{")
        assert [memory(MEMORY, cache_dir="cache") for _ in range(2)] == [found, found]
        assert events("compile") == 2

    def test_compiling_only_gives_the_memory_and_the_conditions_of_hardware():
        with Session(model(), device=OFFLINE.with_memory()) as session:
            with pytest.raises(Unsuited, match="compiled only"):
                session.run()
        assert (events("compile"), events("attach")) == (1, 0)
        (offline,), (_, real) = session.results(), results(MEMORY)
        assert offline.key == real.key
        assert (offline.footprints, offline.origin) == (real.footprints, real.origin)

    def test_busy_ipus_do_not_hold_up_memory_or_cost_a_second_compile():
        held = ipu_machine.lock(range(4))
        with Session(trained(), device=MEMORY) as session:
            session.assert_fits()
            ipu_machine.unlock(held[1:])
            session.run()
        ipu_machine.unlock(held)
        assert events("compile") == 1

    @either_way
    def test_one_that_does_not_fit_says_where_and_why(device, monkeypatch):
        fitting = memory(MEMORY)
        monkeypatch.setattr(ipu_machine, "TILE_BYTES", fitting.peak - 100)
        LOG.write_text("")
        with pytest.raises(THEIR_ERROR) as caught:
            memory(device)
        error, (ipu, tile) = caught.value, fitting.fullest
        assert isinstance(error, DoesNotFit) and error.footprint.peak == fitting.peak
        for part in (f"tile {tile} of IPU {ipu} ", " 100 B more ", "vertexCode", "partials_type"):
            assert part in str(error)
        if THEIR_ERROR is popart.OutOfMemoryException:
            assert (error.getProfilePath(), error.getSummaryReport()) == ("", str(error))
        else:
            assert error.type == "popart_exception"
        if device is MEMORY:
            assert (events("compile"), events("attach")) == (1, 0)

    @either_way
    def test_without_pva_the_error_has_poplars_words(device, monkeypatch):
        monkeypatch.setattr(ipu_machine, "TILE_BYTES", 100)
        monkeypatch.setitem(sys.modules, "pva", None)
        with pytest.raises(DoesNotFit, match="Poplar says: .*Out of memory") as caught:
            memory(device)
        assert (caught.value.footprint, events("compile")) == (None, 1)

    @either_way
    def test_without_pva_the_cycles_stand(device, monkeypatch):
        monkeypatch.setitem(sys.modules, "pva", None)
        with Session(model(), device=device) as session:
            session.run()
            with pytest.raises(NoMemory, match="pva did not load.*enable.sh"):
                session.memory()
        assert (len(session.results()), events("compile")) == (1, 1)

    @either_way
    def test_a_users_profile_stays_theirs(device):
        profiled = [memory(device, profile_dir="profiles", cache_dir="cache") for _ in range(2)]
        assert events("compile") == (1 if device is MEMORY else 3)
        assert len(list(Path("profiles").rglob("profile.pop"))) == 1
        assert profiled[0] == profiled[1]
        assert profiled[0].peak > memory(device).peak

    def test_a_variable_that_moves_reports_keeps_them(monkeypatch):
        found = memory(MEMORY)
        text = '{"autoReport.outputGraphProfile": "true", "autoReport.directory": "mine"}'
        monkeypatch.setenv("POPLAR_ENGINE_OPTIONS", text)
        assert memory(MEMORY) == found
        assert os.environ["POPLAR_ENGINE_OPTIONS"] == text
        assert len(list(Path("mine").rglob("profile.pop"))) == 1

    @pytest.mark.parametrize(
        ("compute", "is_dearer"),
        [({"available_memory_proportion": 0.1}, True), ({"partials_type": "half"}, False)],
    )
    def test_the_advice_saves_memory(compute, is_dearer):
        before, after = results(MEMORY), results(MEMORY, compute=compute)
        assert after[1].counts < before[1].counts
        assert (after[0].counts > before[0].counts) == is_dearer
"""
POPART = """
    from cyclecheck import Training

    THEIR_ERROR = popart.OutOfMemoryException

    def model():
        return lambda builder: workloads.matmul(builder, size=128)

    def trained(rate=0.1):
        def loss(builder):
            return builder.aiGraphcore.l1loss([workloads.matmul(builder)], 1.0)

        return Training(loss, popart.ConstSGD(rate))

    def test_the_ipus_are_taken_only_to_run():
        with Session(model(), device=MEMORY) as session:
            session.memory()
            assert events("attach") == 0
            session.popart.weightsFromHost()
            assert events("attach") == 1

    @either_way
    def test_the_night_hits_what_compiling_only_has_cached(device):
        found = memory(OFFLINE.with_memory(), cache_dir="cache")
        assert memory(device, cache_dir="cache") == found
        assert events("compile") == 1

    def test_memory_on_demand_is_cached_too():
        assert memory(PLAIN, cache_dir="cache") == memory(PLAIN, cache_dir="cache")
        assert events("compile") == 2

    def test_a_hit_among_executables_that_we_cannot_tell_apart_is_not_trusted():
        for rate in (0.1, 0.2, 0.1):
            memory(MEMORY, trained(rate), cache_dir="cache")
        assert events("compile") == 3

    def test_compiling_only_has_no_memory_unless_asked():
        with pytest.raises(Unsuited, match="compiled only"):
            memory(OFFLINE, cache_dir="cache")

    def test_fewer_tiles_are_fuller_and_more_ipus_emptier():
        usual = memory(MEMORY, workloads.encoder)
        few = memory(PLAIN, workloads.encoder, tiles_per_ipu=8)
        spread = memory(MEMORY, workloads.encoder, ipus=2)
        assert spread.peak < usual.peak < few.peak
        assert (len(few.tiles), set(spread.tiles["ipu"])) == (8, {0, 1})

    def test_recomputing_trades_cycles_for_memory():
        def loss(builder):
            return builder.aiGraphcore.l1loss([workloads.sin_chain(builder)], 1.0)

        training = Training(loss, popart.ConstSGD(0.1))
        before = results(MEMORY, training)
        after = results(MEMORY, training, popart={"autoRecomputation": "Standard"})
        assert after[0].counts > before[0].counts
        assert after[1].counts < before[1].counts

    def test_too_few_ipus_show_before_compiling():
        with pytest.raises(TooFewIpus):
            memory(MEMORY, replicas=8)
        assert events("compile") == 0
"""
POPTORCH = """
    import poptorch, torch
    from cyclecheck import TorchModel

    THEIR_ERROR = poptorch.Error

    def model():
        return TorchModel(torch.nn.Linear(128, 128), torch.ones(128, 128))

    def trained():
        layer = torch.nn.Linear(8, 8)
        return TorchModel(layer, torch.ones(8, 8), torch.optim.SGD(layer.parameters(), lr=0.1))

    def test_an_executable_without_a_counter_stays_out_of_the_cache():
        memory(OFFLINE.with_memory(), cache_dir="cache")
        memory(PLAIN, cache_dir="cache")
        assert len(list(Path("cache").rglob("*.popef"))) == 1

    def test_blocks_beyond_the_machine_are_too_many():
        spread = model()
        spread.module.ipu_id = 7
        with pytest.raises(TooFewIpus):
            memory(MEMORY, spread)
"""


@pytest.mark.parametrize(
    ("own", "count"), [(POPART, 26), (POPTORCH, 19)], ids=["popart", "poptorch"]
)
def test_on_the_doubles(ipu_project, own, count):
    if own == POPTORCH:
        need_torch()
    ipu_project.write_tests(SHARED + own)
    ipu_project.pytest("--cycle-device=ipu").assert_outcomes(passed=count)
