import pytest

pytestmark = pytest.mark.usefixtures("no_plots")

MEASURES = """
    @pytest.mark.requires_ipu
    def test_counts(cycle_session):
        assert cycle_session(workloads.sin_chain).run()["outer"] > 0
"""


def assert_stopped(result, cause):
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    assert cause in result.stderr.str()
    assert "passed" not in result.stdout.str()
    assert "skipped" not in result.stdout.str()


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_asking_for_an_ipu_stops_without_one(project, workers):
    project.write_tests(MEASURES)
    assert_stopped(project.pytest("--cycle-device=ipu", workers), "no popart on the path")


@pytest.mark.parametrize("sign", ["POPLAR_SDK_ENABLED", "IPUOF_VIPU_API_HOST"])
def test_auto_never_falls_back_past_a_sign_of_the_sdk(project, sign):
    project.write_tests(MEASURES)
    project.env[sign] = "something"
    assert_stopped(project.pytest(), f"{sign} is set")


def test_workers_fail_when_only_they_find_that_the_device_is_missing(project):
    project.write_tests(MEASURES)
    project.env["POPLAR_SDK_ENABLED"] = "something"
    result = project.pytest("-n1")
    assert result.ret != 0
    assert "no popart on the path" in result.stdout.str()


def test_an_sdk_with_no_ipu_stops(project):
    project.enable_sdk(ipus=0).write_tests(MEASURES)
    assert_stopped(project.pytest(), "lists no IPU")


def test_the_popart_from_pypi_is_no_sign_of_an_ipu(project):
    project.write("site/popart/__init__.py", "def plot(): ...")
    project.env["PYTHONPATH"] += f":{project.path / 'site'}"
    project.write_tests(MEASURES)
    project.pytest().assert_outcomes(passed=1)
    assert_stopped(project.pytest("--cycle-device=ipu"), "pip uninstall popart")


def test_strict_refuses_the_host_unless_it_is_asked_for(project):
    project.write_tests(MEASURES)
    assert_stopped(project.pytest("--cycle-strict"), "auto would fall to the host")
    project.pytest("--cycle-strict", "--cycle-device=host").assert_outcomes(passed=1)


def test_the_host_is_named_everywhere(project):
    project.write_tests(MEASURES)
    result = project.pytest("--cycle-clock=cpu-time", "--junitxml=junit.xml")
    result.stdout.fnmatch_lines(
        [
            "cyclecheck: host CPU, ns, clock cpu-time: no sign of an IPU*",
            "*= cyclecheck: host CPU, ns =*",
            "*not IPU cycles.",
            "report: reports/*/index.html",
        ]
    )
    assert 'name="cycle_device" value="host"' in (project.path / "junit.xml").read_text()
    (run,) = project.runs()
    assert (run.folder / "samples.csv").read_text().splitlines()[1].endswith(",ns,host")
    assert "not IPU cycles" in (run.folder / "index.html").read_text(encoding="utf-8")


def test_what_needs_an_ipu_skips_on_the_host_even_when_strict(project):
    project.write_tests(f"""{MEASURES}
    @pytest.mark.ipu_only(reason="exchange is the point")
    def test_only(cycle_session):
        assert False

    @pytest.mark.requires_ipu
    def test_raw():
        assert False
    """)
    result = project.pytest("-rs", "--cycle-device=host", "--cycle-strict")
    result.assert_outcomes(passed=1, skipped=2)
    result.stdout.fnmatch_lines_random(["*needs an IPU: exchange is the point", "*-as-popart*"])


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_as_popart_stands_in_before_any_conftest_even_beside_the_sdk(ipu_project, workers):
    ipu_project.write("conftest.py", "import popart\nassert popart.__name__ == 'cyclecheck.host'")
    ipu_project.write_tests(f"""{MEASURES}
    @pytest.mark.requires_ipu
    def test_raw():
        import popart
        assert popart.DeviceManager().acquireAvailableDevice().ipuVersion == "host"
        with pytest.raises(ImportError, match="needs the Poplar SDK"):
            import popart.torch
    """)
    result = ipu_project.pytest("--cycle-as-popart", workers)
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["cyclecheck: host CPU*`import popart` gives cyclecheck.host"])
    assert [each.origin.device for each in ipu_project.runs()[0].results] == ["host"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--cycle-device=gpu"], "auto|ipu|host, not 'gpu'"),
        (["-o", "cycle_wait=soon"], "number of seconds"),
        (["--cycle-as-popart", "--cycle-device=ipu"], "runs on the host"),
    ],
)
def test_a_bad_option_is_named(project, arguments, cause):
    assert_stopped(project.pytest(*arguments), cause)
