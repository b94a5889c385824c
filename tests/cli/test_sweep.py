"""`cyclecheck sweep`, in this process except where it needs the double of the SDK or a signal."""

import fcntl
import json
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from cyclecheck.cli.main import main
from cyclecheck.measure.request import SweepRequest
from cyclecheck.runs.folder import list_runs, read_run
from tests.workloads.models import FLOAT, encoder, model_of, node

POINTS = ("--points", "1,2,4")
QUICK = ("--cycle-device=host", "--budget=0")  # three rounds, which may give any verdict


def shell(script):
    return f"sh -c {shlex.quote(script)} sh {{x}}"


LINEAR = shell('echo "Cycle count: $((100 + 7 * $1))" >&2')
# Its worker holds a lock for as long as it lives.
STUCK = shell("exec 9>lock; flock 9; echo compiling >&2; sleep 60 & touch started; wait")


@pytest.fixture
def sweep(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    onnx.save(encoder(), "encoder.onnx")

    def run(*arguments):
        try:
            status = main(["sweep", *arguments])
        except SystemExit as stop:
            status = stop.code
        out, err = capfd.readouterr()
        runs = [read_run(folder) for folder in list_runs(Path("reports"))]
        return SimpleNamespace(status=status, out=out, err=err, runs=runs)

    return run


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_free(lock):
    with lock.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True


def test_a_model_is_measured_judged_and_written(sweep):
    Path("run.toml").write_text('replicas = 4\nio_tiles = 32\ncounters = ["inner"]')
    flags = "--shape ids=1x16 --config run.toml --replicas 2 --cycle-label sdk=3.4 --json"
    done = sweep("encoder.onnx", *flags.split(), "--batches-per-step", "8,2,32", *QUICK)
    printed, (run,) = json.loads(done.out), done.runs
    (series,), (outer, inner) = printed["series"], run.results
    assert done.status == {"pass": 0, "fail": 1, "inconclusive": 3}[printed["outcome"]]
    assert (series["name"], series["device"]) == ("encoder.onnx", "host")
    assert series["slope"] == outer.estimates["slope"].value
    assert Path(series["plot"]).is_file()
    assert Path(printed["report"]).is_file()
    assert (run.info.finished, run.info.labels) == (True, {"sdk": "3.4"})
    assert outer.fit.points == (2, 8, 32)
    assert outer.subject.arguments == {"shapes": {"ids": [1, 16]}}
    assert (outer.subject.config["replicas"], outer.subject.config["io_tiles"]) == (2, 32)
    assert (inner.counter, inner.outcome) == ("inner_ipu_0", "measured")


@pytest.mark.filterwarnings("always")
def test_the_host_takes_a_new_opset_and_says_what_it_is_not(sweep):
    onnx.save(encoder(opset=17), "new.onnx")
    np.savez("batch.npz", ids=[[3, 1, 4]])
    done = sweep("new.onnx", "--inputs", "batch.npz", *QUICK)
    assert done.err.count("warning: an IPU would refuse this model: it has opset 17") == 1
    assert "note: an IPU would refuse" in done.out
    assert "not IPU cycles" in done.out


def test_an_ipu_runs_opset_11_and_refuses_a_later_one(ipu_project):
    for opset in (11, 13):
        onnx.save(encoder(opset), str(ipu_project.path / f"{opset}.onnx"))
    refused = ipu_project.cyclecheck("sweep", "13.onnx", "--shape=ids=1x4")
    assert (refused.ret, len(refused.errlines)) == (2, 1)
    assert "13.onnx has opset 13" in refused.errlines[0]
    done = ipu_project.cyclecheck("sweep", "11.onnx", "--shape=ids=1x4")
    assert done.ret == 0
    assert done.outlines[0] == "pass: 11.onnx is linear in batches_per_step (IPU, ipu-cycles)"


def test_what_the_runtime_refuses_is_one_line(sweep):
    onnx.save(model_of([node("Unheard", ["x"], ["y"])], {"x": (FLOAT, [2])}), "odd.onnx")
    np.savez("batch.npz", ids=[[64]])
    for arguments, cause in [
        (["odd.onnx"], "Unheard"),
        (["encoder.onnx", "--inputs=batch.npz"], "out of data bounds"),
    ]:
        done = sweep(*arguments, *QUICK)
        assert (done.status, done.out, done.runs) == (2, "", [])
        assert cause in done.err.splitlines()[-1]


def test_a_command_with_exact_counts_takes_three_rounds(sweep):
    done = sweep("--command", LINEAR, *POINTS, "--json")
    (series,) = json.loads(done.out)["series"]
    assert done.status == 0
    assert (series["slope"], series["overhead"]) == pytest.approx((7, 100))
    assert (series["samples"], series["device"], series["unit"]) == (9, "external", "cycles")


def test_a_bend_fails_unless_it_is_expected(sweep):
    square = shell('echo "took $(($1 * $1)) ms"; echo "took 1 ms"')
    flags = ("--command", square, *POINTS, "--pattern", r"took (\S+)", "--unit=ms", "--take=sum")
    done = sweep(*flags, "--name=square")
    assert done.status == 1
    assert done.out.startswith("fail: square is not linear in x (external, ms)")
    assert sweep(*flags, "--expect=quadratic").status == 0


def test_a_command_gets_no_shell_and_the_variables_that_make_it_count(sweep, monkeypatch):
    monkeypatch.setenv("TF_POPLAR_FLAGS", "--max_compilation_threads=2")
    monkeypatch.setenv("TF_CPP_MIN_LOG_LEVEL", "3")
    Path("run.toml").write_text('cache_dir = "cache"\nreplicas = 2')
    script = shell('echo "Cycle count: $1"; printf "%s\\n" "$@" > words; env > variables')
    done = sweep(
        "--command", f"{script} $HOME * {{y}} \\; touch made", *POINTS, "--config=run.toml"
    )
    assert Path("words").read_text().split()[1:] == ["$HOME", "*", "{y}", ";", "touch", "made"]
    variables = dict(line.partition("=")[::2] for line in Path("variables").read_text().split("\n"))
    assert set(variables["TF_POPLAR_FLAGS"].split()) == {
        "--log_cycle_count=0",
        "--executable_cache_path=cache",
        "--max_compilation_threads=2",
    }
    assert (variables["TF_CPP_MIN_LOG_LEVEL"], variables["POPTORCH_LOG_LEVEL"]) == ("0", "DEBUG")
    assert "note: replicas: no effect" in done.out


def test_a_timeout_stops_the_command_with_its_workers(sweep):
    done = sweep("--command", STUCK, *POINTS, "--timeout=1")
    assert done.status == 2
    assert "was stopped after 1 s" in done.err
    eventually(lambda: is_free(Path("lock")))


@pytest.mark.parametrize("start", ["", "setsid", "env -i"])
def test_no_worker_outlives_a_command_that_succeeded(sweep, start):
    script = f"exec 9>lock; flock -n 9 || exit 1; {start} sleep 60 >&- 2>&- & echo Cycle count: $1"
    assert sweep("--command", shell(script), *POINTS).status == 0
    assert is_free(Path("lock"))


def test_a_worker_that_holds_the_pipe_is_not_waited_for(sweep):
    script = "sleep 600 & echo Cycle count: $1"
    assert sweep("--command", shell(script), *POINTS).status == 0


def test_a_slowdown_into_the_next_unit_is_a_regression(sweep, monkeypatch, capfd):
    script = shell('echo "took $((($1 + 3) * FACTOR))$UNIT"')
    for factor, unit in (("100", " us"), ("4", "e-1 ms")):
        monkeypatch.setenv("FACTOR", factor)
        monkeypatch.setenv("UNIT", unit)
        assert sweep("--command", script, *POINTS, "--pattern", r"took (\S+)").status == 0
    assert main(["compare", "last", "last"]) == 1
    assert "+300%" in capfd.readouterr().out


def test_the_command_does_not_outlive_us(project):
    command = [sys.executable, "-m", "cyclecheck", "sweep", "--command", STUCK, *POINTS]
    with subprocess.Popen(command, cwd=project.path, env=project.env) as process:
        eventually((project.path / "started").exists)
        process.terminate()
    assert process.returncode == 128 + signal.SIGTERM
    eventually(lambda: is_free(project.path / "lock"))


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (shell("echo Cycle count: 5; echo no IPU >&2; exit 3"), "3.\nIts stderr ends:\n  no IPU"),
        (shell("kill -9 $$"), "killed by signal 9"),
        (shell("echo hello"), "give --pattern.\nIts stdout ends:\n  hello"),
        (shell("echo Cycle count: 0"), "counted 0.0 on outer at x="),
        ("STEPS={x} true", "cannot be started: No such file or directory. It runs with no shell"),
        ("echo {x} && echo {x}", "sh -c 'echo {x} && echo {x}'"),
        ("echo {x}\necho {x}", "'\\n' would be passed on"),
        ("printf '<%s>' \\\n  {x}\n  -n\n", "><-n>"),
        ("echo {x}|cat", "'|' would be passed on"),
        ("true", "needs {x}"),
        ("", "needs {x}"),
        ("echo '{x}", "No closing quotation"),
    ],
)
def test_a_command_that_gives_no_count_says_why(sweep, command, reason):
    done = sweep("--command", command, *POINTS)
    assert (done.status, done.out, done.runs) == (2, "", [])
    assert reason in done.err


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("", "needs the values for {x}"),
        ("--points 1,2", "three distinct points"),
        ("--points 1,000,2,000", "not a list of numbers"),
        ("--points 1,2,inf", "finite"),
        ("--points 1,2,4 --tolerance 15", "between 0 and 1"),
        ("--points 1,2,4 --unit samples/sec", "a rate is not a cost"),
        ("--points 1,2,4 --replicas 2", "--replicas is for an ONNX model"),
        ("--points 1,2,4 --cycle-label sdk", "KEY=VALUE"),
        ("--points 1,2,4 --config missing.toml", "missing.toml"),
        ("--points 1,2,4 --cycle-dir encoder.onnx/runs", "Cannot write a run folder"),
        ("--points 1,2,4 encoder.onnx", "not allowed with"),
    ],
)
def test_a_bad_flag_shows_before_anything_runs(sweep, flags, reason):
    done = sweep("--command", "touch ran {x}", *flags.split())
    assert (done.status, Path("ran").exists(), Path("reports").exists()) == (2, False, False)
    assert reason in done.err


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("", "--shape batch=1 --shape tokens=1"),
        ("--shape ids", "not a name and sizes"),
        ("--shape ids=1x4 --points 1,2,4", "--points is for --command"),
        ("--shape ids=1x4 --batches-per-step 0.5,1.5,2.5", "whole number"),
        ("--shape ids=1x4 --replicas 0", "replicas must be"),
    ],
)
def test_a_bad_flag_for_a_model_is_named(sweep, flags, reason):
    done = sweep("encoder.onnx", *flags.split(), *QUICK)
    assert (done.status, done.runs) == (2, [])
    assert reason in done.err


@pytest.mark.parametrize(
    ("round_seconds", "asked", "seconds"),
    [(0.001, None, 20), (3, None, 300), (900, None, 3600), (900, 5, 5)],
)
def test_the_budget_follows_the_time_of_a_round(round_seconds, asked, seconds):
    question = SweepRequest([1, 2, 4], "linear", 0.15, asked, None)
    assert question.budget(round_seconds).seconds == seconds
