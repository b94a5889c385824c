"""Many workers, and many machines."""

import os
import shutil
import socket

import pytest

from tests.conftest import wait_until

pytestmark = pytest.mark.usefixtures("no_plots")


def test_workers_take_a_free_ipu_each(project):
    project.enable_sdk(ipus=2).write_tests("""
        import pathlib, time

        @pytest.mark.parametrize("side", "ab")
        def test_meets_the_other(cycle_session, side):
            cycle_session(workloads.matmul).run()
            pathlib.Path(f"{side}.here").touch()
            deadline = time.monotonic() + 100
            while len(list(pathlib.Path().glob("*.here"))) < 2:
                assert time.monotonic() < deadline
                time.sleep(0.05)
    """)
    project.pytest("-n2", "--cycle-wait=0").assert_outcomes(passed=2)
    assert sorted(event["ipus"] for event in project.events("attach")) == [[0], [1]]


def test_workers_queue_for_a_single_ipu(project):
    project.enable_sdk(ipus=1).write_tests("""
        @pytest.mark.parametrize("steps", range(1, 7))
        def test_counts(cycle_session, steps):
            cycle_session(workloads.matmul, batches_per_step=steps).run()
    """)
    project.env["DOUBLE_RUN_SECONDS"] = "0.05"
    project.pytest("-n2").assert_outcomes(passed=6)
    assert len(project.runs()[0].results) == 6


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_host_workers_have_a_core_each_while_they_measure(project):
    project.write_tests("""
        import os, pathlib

        def test_ours(cycle_device, worker_id):
            pathlib.Path(f"{worker_id}.cpus").write_text(str(os.sched_getaffinity(0)))
            assert len(os.sched_getaffinity(0)) == 1

        def test_another():
            assert len(os.sched_getaffinity(0)) > 1
    """)
    project.pytest("-n2", "--dist=each").assert_outcomes(passed=4)
    assert len({path.read_text() for path in project.path.glob("*.cpus")}) == 2


def test_a_cpu_job_fills_the_cache_for_the_night(project):
    project.enable_sdk(ipus=0).write_tests("""
        def test_linear(cycle_sweep):
            cycle_sweep(workloads.matmul, batches_per_step=[1, 2, 3]).assert_linear()
    """)
    uncached = project.pytest("--cycle-compile-only")
    uncached.assert_outcomes(failed=1)
    uncached.stdout.fnmatch_lines(["*has no cache to fill*"])

    project.env["POPART_CACHE_DIR"] = "cache"
    assert project.pytest("--cycle-compile-only", "--cycle-gateway-mode", "--cycle-strict").ret == 0
    assert {event["gatewayMode"] for event in project.events("offline")} == {"true"}
    assert (len(project.events("compile")), project.runs()) == (3, [])

    project.enable_sdk(ipus=1).pytest().assert_outcomes(passed=1)
    assert len(project.events("compile")) == 3


def test_remote_workers_need_no_shared_disk_and_name_their_own_machine(project, tmp_path):
    project.write_tests("""
        def test_linear(cycle_sweep):
            cycle_sweep(workloads.matmul, batches_per_step=[1, 2, 3]).assert_linear()
    """)
    scratch = shutil.copytree(project.path, tmp_path / "scratch")
    without_sdk = dict(project.env)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    log = tmp_path / "server.log"
    serve = (
        "import sys; from execnet.script import socketserver as s; "
        "from execnet.gateway_base import get_execmodel as model; "
        f"s.execmodel = model('thread'); server = s.bind_and_listen({address!r}, s.execmodel); "
        f"open({str(log)!r}, 'w').close(); s.startserver(server)"
    )
    with project.enable_sdk().start("-c", serve) as server:
        try:
            wait_until(log.exists)
            project.env = without_sdk
            worker = f"--tx=socket={address}//chdir={scratch}"
            result = project.pytest("--dist=load", worker, "--cycle-device=ipu")
        finally:
            server.kill()
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["cyclecheck: IPU, ipu-cycles*"])
    (series,) = project.runs()[0].results
    assert series.origin.fingerprint == {"architecture": "ipu2", "tiles": 1472, "ipus": 1}
    assert not (scratch / "reports").exists()
