"""`cyclecheck sweep --over` and `--vary`."""

import csv
import json
from types import SimpleNamespace

import onnx
import pytest

from cyclecheck import host
from cyclecheck.measure.lockstep import Lockstep
from cyclecheck.measure.sampler import Sampler
from cyclecheck.results.identity import SeriesId
from cyclecheck.scaling import sampling
from cyclecheck.scaling.sampling import stopwatch
from cyclecheck.sources.popart import PopartSource
from tests.cli.test_sweep import QUICK, sweep  # noqa: F401 - a fixture
from tests.workloads.models import encoder


def scaling_rows(run):
    with (run.folder / "scaling.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_a_dimension_is_swept_for_each_variant(sweep):  # noqa: F811
    flags = "--over tokens=4,8,16 --vary batch=1,4 --vary compute.partials_type=half,float --json"
    done = sweep("encoder.onnx", *flags.split(), "--batches-per-step=2", *QUICK)
    (run,) = done.runs
    names = {series["name"] for series in json.loads(done.out)["series"]}
    assert "encoder.onnx (compute.partials_type=half, batch=4)" in names
    assert len(names) == len({result.key for result in run.results}) == 4
    assert len({result.reference for result in run.results}) == 1
    rows = scaling_rows(run)
    assert {(row["parameter"], row["x"]) for row in rows} == {
        ("tokens", x) for x in ("4", "8", "16")
    }
    assert {(row["arg.shapes.batch"], row["items"]) for row in rows} == {("1", "2"), ("4", "8")}
    assert len(list(run.folder.glob("plots/family-*.png"))) == 1


def test_items_follow_a_swept_batch_dimension(sweep):  # noqa: F811
    flags = "--over batch=1,2,4 --shape tokens=8 --clock-mhz 9"
    done = sweep("encoder.onnx", *flags.split(), *QUICK)
    assert "note: --clock-mhz is an IPU's rate, and is not used" in done.out
    assert [row["items"] for row in scaling_rows(done.runs[0])] == ["1", "2", "4"]
    assert done.runs[0].results[0].subject.arguments == {"shapes": {"tokens": [8]}}


def test_items_follow_a_fixed_batch_dimension_too(sweep):  # noqa: F811
    done = sweep("encoder.onnx", "--shape=batch=32", "--shape=tokens=8", *QUICK)
    assert [row["items"] for row in scaling_rows(done.runs[0])] == ["32", "64", "128", "256"]


def test_perfect_replicas_pass(ipu_project):
    onnx.save(encoder(), ipu_project.path / "encoder.onnx")
    done = ipu_project.cyclecheck(
        "sweep", "encoder.onnx", "--shape=ids=1x8", "--over=replicas=1,2,4"
    )
    assert done.ret == 0
    done.stdout.fnmatch_lines(["pass: encoder.onnx is constant in replicas*"])


def test_a_profile_names_what_outgrew_the_claim(ipu_project):
    onnx.save(encoder(), ipu_project.path / "encoder.onnx")
    flags = "--over tokens=8,64,512 --vary batch=1,2 --expect constant --cycle-profile"
    done = ipu_project.cyclecheck("sweep", "encoder.onnx", *flags.split())
    assert done.ret == 1
    done.stdout.fnmatch_lines(["fail: *", "*from 8 to 512*", "profile of *at tokens=512*"])
    (run,) = ipu_project.runs()
    assert [[each.point for each in result.profiles] for result in run.results] == [[8, 512]] * 2
    assert (run.folder / "profile.csv").exists()


def test_replicas_are_ranked_on_an_ipu(ipu_project):
    onnx.save(encoder(), ipu_project.path / "encoder.onnx")
    flags = "--shape ids=1x8 --vary replicas=1,2 --clock-mhz 500 --items-per-batch 8"
    done = ipu_project.cyclecheck("sweep", "encoder.onnx", *flags.split())
    assert done.ret == 0
    done.stdout.fnmatch_lines(
        ["pass: encoder.onnx (replicas=2) is linear*", "*replicas=2 is best: 2.00x*", "report: *"]
    )
    row = scaling_rows(ipu_project.runs()[0])[-1]
    assert float(row["items_per_second"]) == pytest.approx(8 * 2 * 8 * 500e6 / float(row["count"]))


def test_a_ranking_names_the_settings_that_failed(ipu_project):
    onnx.save(encoder(), ipu_project.path / "encoder.onnx")
    done = ipu_project.cyclecheck(
        "sweep", "encoder.onnx", "--shape=ids=1x8", "--vary=replicas=1,2,64,nan"
    )
    (run,) = ipu_project.runs()
    for text in (done.stdout.str(), (run.folder / "index.html").read_text("utf-8")):
        assert "Of those compared, replicas=2 is best" in text
        assert "replicas=64 was not measured (too few IPUs)." in text


def test_a_variant_that_fails_is_reported_and_the_others_are_judged(ipu_project):
    onnx.save(encoder(), ipu_project.path / "encoder.onnx")
    flags = "--shape ids=1x8 --vary replicas=1,3,64 --cycle-memory --json"
    done = ipu_project.cyclecheck("sweep", "encoder.onnx", *flags.split())
    printed, (run,) = json.loads(done.stdout.str()), ipu_project.runs()
    assert done.ret == 2
    assert [series["outcome"] for series in printed["series"]] == ["pass"]
    assert [(each["setting"], each["status"]) for each in printed["failures"]] == [
        ({"replicas": 3}, "invalid"),
        ({"replicas": 64}, "too few IPUs"),
    ]
    assert [each["counter"] for each in printed["measured"]] == ["memory"]
    problem = "replicas=64 cannot run here: needs 64 IPUs in one device"
    assert problem in done.stderr.str()
    assert problem in run.info.problems[1]
    assert problem in (run.folder / "index.html").read_text()


def test_a_point_that_fails_as_it_runs_leaves_the_others_as_counts(sweep, monkeypatch):  # noqa: F811
    step = PopartSource.sample

    def sample(source):
        if source.graph.batch["ids"].shape[1] == 16:
            raise host.popart_runtime_error("out of range")
        return step(source)

    monkeypatch.setattr(PopartSource, "sample", sample)
    done = sweep("encoder.onnx", "--over=tokens=4,8,16", "--shape=batch=1", *QUICK)
    assert done.status == 2
    assert "tokens=16 cannot run: out of range" in done.err
    assert "too few points are left" in done.out
    assert {result.kind for result in done.runs[0].results} == {"count"}
    assert len(done.runs[0].results) == 2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--vary batch=1,4 --items-per-batch 16", "no one number of items fits"),
        ("--vary replicas", "not a name and values"),
        ("--vary replicas=1,,2", "not a name and values"),
        ("--vary replicas=3,5", "replicas=5 is invalid: replicas=5 cannot run"),
        ("--vary replicas=1,1", "would count the same thing"),
        ("--vary replica=1,2", "did you mean replicas?"),
        ("--vary replicas.x=1,2", "replicas is not a table"),
        ("--vary replicas=1,2 --replicas 2", "replicas is given more than once"),
        ("--vary batches_per_step=1,2", "batches_per_step is given more than once"),
        ("--vary batch=big,small", "takes whole numbers"),
        ("--over tokens=1,2,4 --shape ids=1x8", "cannot vary while ids is given whole"),
        ("--over tokens=1,2,4 --over batch=1,2,4", "Give batch to --vary"),
        ("--over tokens=1,2,4 --batches-per-step 1,2", "takes one number"),
        ("--over tokens=1,2", "three distinct points"),
        (f"--vary seed={','.join(map(str, range(65)))}", "64 is the most"),
    ],
)
def test_mistakes_are_refused_before_anything_is_measured(sweep, flags, message):  # noqa: F811
    done = sweep("encoder.onnx", *flags.split(), *QUICK)
    assert (done.status, done.runs) == (2, [])
    assert message in done.err


def test_every_variant_takes_every_round():
    order = []

    class Source:
        counters = ("outer",)

        def __init__(self, name):
            self.name = name

        def sample(self):
            order.append(self.name)
            return {"outer": 1}

    lockstep = Lockstep([Sampler(SeriesId(name), {0: Source(name)}) for name in "ab"])
    assert len(list(lockstep.in_step(range(99), deadline=0))) == 3
    assert len(list(lockstep.in_step(range(99), deadline=0))) == 3
    assert [sorted(order[n : n + 2]) for n in range(0, len(order), 2)] == [["a", "b"]] * 3


def test_waiting_for_a_device_is_not_charged_to_the_budget(monkeypatch):
    clock = SimpleNamespace(now=0, monotonic=lambda: clock.now)
    monkeypatch.setattr(sampling, "time", clock)
    monkeypatch.setattr(stopwatch, "_stopped_for", 0)

    def sample():
        with stopwatch.stopped():
            clock.now += 600
        clock.now += 1
        return {"outer": 1}

    source = SimpleNamespace(counters=("outer",), sample=sample)
    lockstep = Lockstep([Sampler(SeriesId("a"), {0: source})])
    assert len(list(lockstep.in_step(range(99), deadline=stopwatch.read() + 9.5))) == 10


def test_settings_that_do_not_fit_are_each_told_once_and_share_their_advice(ipu_project):
    onnx.save(encoder(), ipu_project.path / "encoder.onnx")
    ipu_project.env["DOUBLE_TILE_BYTES"] = "100"
    flags = "--shape batch=1 --vary tokens=8,16"
    said = ipu_project.cyclecheck("sweep", "encoder.onnx", *flags.split()).stderr.str()
    assert [said.count(words) for words in ("does not fit", "These usually help")] == [2, 1]
