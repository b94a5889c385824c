"""`cycle_tune` and `cyclecheck tune`, on the double of an IPU."""

import json

import onnx
import pytest

from cyclecheck import Config
from tests.workloads.models import encoder

pytestmark = pytest.mark.usefixtures("no_plots")

TUNE = """
    import os

    def model(builder, batch):
        if str(batch) == os.getenv("DIE_AT"):
            os._exit(9)
        x = builder.addInputTensor("FLOAT", [batch, 1472])
        return getattr(builder.aiOnnx, os.getenv("OPERATOR", "sin"))([x])

    def test_it(cycle_tune):
        config = Config(synthetic_data="zeros")
        tuning = cycle_tune(model, config, {arguments})
        print("best", tuning.best, list(tuning.table["status"]))
        {claim}
"""
EVERY_BATCH = 'space={"batch": [1, 4, 16, 4096]}, exhaustive=True'


def run(project, arguments, *flags, claim=""):
    (project.state / "events.jsonl").unlink(missing_ok=True)
    project.write_tests(TUNE.format(arguments=arguments, claim=claim))
    return project.pytest("-s", *flags)


def test_what_is_too_large_is_never_attached(ipu_project):
    ipu_project.env["DOUBLE_TILE_BYTES"] = "20000"
    done = run(ipu_project, 'space={"batch": [512, 4096]}, max_memory="12 KiB", exhaustive=True')
    done.assert_outcomes(failed=1)
    done.stdout.fnmatch_lines(["*The nearest miss is batch=512, which needs*limit of 12 KiB*"])
    assert len(ipu_project.events("compile")) == 2
    assert ipu_project.events("attach", "run") == []
    (result,) = ipu_project.runs()[0].results
    assert (result.counter, result.origin.unit, result.per) == ("memory", "bytes", None)
    assert (result.outcome, result.counts) == ("fail", [result.tuning.nearest_miss.memory])


def test_the_winner_is_one_series_whichever_setting_wins(ipu_project):
    space = 'space={"batch": [1, 16], "replicas": [%s]}'
    run(ipu_project, space % "1", "--cycle-baseline=last")
    better = run(ipu_project, space % "1, 2", "--cycle-baseline=last")
    better.stdout.fnmatch_lines(["*best {'batch': 16, 'replicas': 2}*"])
    worse = run(ipu_project, space % "1", "--cycle-baseline=last")
    worse.stdout.fnmatch_lines(["*regressed: * ipu-cycles per item, +100%*"])
    worse.stdout.fnmatch_lines(["*winner was (batch=16, replicas=2), and is now (*replicas=1)"])
    assert "--cycle-profile" not in worse.stdout.str()
    results = [result for each in ipu_project.runs() for result in each.results]
    assert len({(result.key, result.conditions) for result in results}) == 1
    assert [result.gate.outcome for result in results] == ["no-baseline", "ok", "regressed"]
    assert results[1].counts == [results[1].tuning.best.count_per_item]


def test_a_nearest_miss_is_not_gated_as_if_it_were_the_best(ipu_project):
    run(ipu_project, 'space={"batch": [1, 16]}')
    missed = run(ipu_project, 'space={"batch": [1, 16]}, max_latency=1e-9', "--cycle-baseline=last")
    missed.assert_outcomes(failed=1)
    assert "regressed" not in missed.stdout.str()


def test_a_search_over_models_names_the_cheapest_and_no_best(ipu_project):
    ipu_project.write_tests("""
        def test_it(cycle_tune):
            cycle_tune(workloads.encoder, Config(items_per_batch=1), space={"layers": [1, 2]})
    """)
    ipu_project.pytest().stdout.fnmatch_lines(["*layers=1 is cheapest*", "*If layers changes*"])


def test_the_history_names_the_winner_and_misses_nothing_after_a_night_with_no_fit(ipu_project):
    for capacity in ("100", "20000"):
        ipu_project.env["DOUBLE_TILE_BYTES"] = capacity
        run(ipu_project, 'space={"batch": [1, 4]}')
    assert "missing" not in ipu_project.cyclecheck("report").stdout.str()
    pages = (ipu_project.path / "reports" / "series").glob("*.html")
    assert any("batch=4 is best" in page.read_text("utf-8") for page in pages)


def test_a_killed_search_resumes_and_a_finished_one_starts_afresh(ipu_project):
    def compiles(**variables):
        ipu_project.env.update({"DIE_AT": "", "OPERATOR": "sin", **variables})
        run(ipu_project, EVERY_BATCH)
        return len(ipu_project.events("compile")), len(ipu_project.events("run"))

    ipu_project.env["DOUBLE_TILE_BYTES"] = "20000"
    assert compiles(DIE_AT="4096") == (3, 9)
    assert compiles(DIE_AT="4", OPERATOR="cos") == (1, 3)  # another graph
    assert compiles() == (1, 3)  # the one that does not fit, and the winner's own rounds
    assert compiles() == (4, 12)
    assert not list((ipu_project.path / "reports").glob(".search*"))


def test_shipped_settings_are_measured_beside_the_best(ipu_project):
    claim = 'tuning.assert_near_best({"batch": 63}); tuning.assert_near_best({"batch": 2})'
    done = run(ipu_project, 'space={"batch": [1, 64]}', claim=claim)
    done.stdout.fnmatch_lines(["*model at batch=2 is not within 3% of the best*"])
    (result,) = ipu_project.runs()[0].results
    assert [claim.outcome for claim in result.claims] == ["pass", "fail"]


def test_compiling_only_fills_the_cache_of_an_exhaustive_search(ipu_project):
    ipu_project.env["POPART_CACHE_DIR"] = str(ipu_project.path / "cache")
    run(ipu_project, EVERY_BATCH, "--cycle-compile-only").assert_outcomes(skipped=1)
    assert (len(ipu_project.events("compile")), ipu_project.events("attach")) == (4, [])
    run(ipu_project, EVERY_BATCH).assert_outcomes(passed=1)
    assert ipu_project.events("compile") == []


def test_a_limit_on_latency_needs_a_clock_with_seconds(ipu_project):
    ipu_project.env["DOUBLE_CLOCK"] = "unknown"
    done = run(ipu_project, 'space={"batch": [1, 4]}, max_latency="5ms"')
    done.stdout.fnmatch_lines(["*A limit on latency needs seconds*--cycle-clock-mhz*"])


def test_the_clock_that_a_limit_on_latency_chooses_is_announced(project):
    done = run(project, 'space={"batch": [1]}, max_latency=1')
    done.stdout.fnmatch_lines(["cyclecheck: host CPU, ns, clock cpu-time: *"])


def test_a_saved_config_says_what_the_host_did_not_search(project):
    onnx.save(encoder(), project.path / "encoder.onnx")
    flags = "tune encoder.onnx --shape tokens=8 --shape batch=1 --vary replicas=2,4 --save=a.toml"
    assert project.cyclecheck(*flags.split()).ret == 0
    assert (project.path / "a.toml").read_text().startswith("# Not searched, having no effect")


def test_the_command_saves_the_winner_or_names_the_nearest_miss(ipu_project):
    onnx.save(encoder(), ipu_project.path / "encoder.onnx")
    flags = "tune encoder.onnx --shape tokens=8 --vary batch=1,4 --vary replicas=2,64 --exhaustive"
    done = ipu_project.cyclecheck(*flags.split(), "--json", "--save=best.toml")
    printed = json.loads(done.stdout.str())
    assert (done.ret, printed["best"]) == (0, {"batch": 4, "replicas": 2})
    assert [row["status"] for row in printed["settings"]] == ["measured", "invalid"] * 2
    assert Config.load(ipu_project.path / "best.toml") == Config(replicas=2)
    missed = ipu_project.cyclecheck(*flags.split(), "--max-latency=1ns", "--save=none.toml")
    assert (missed.ret, (ipu_project.path / "none.toml").exists()) == (1, False)
    missed.stdout.fnmatch_lines(["The nearest miss is batch=1, replicas=2, which takes*"])
