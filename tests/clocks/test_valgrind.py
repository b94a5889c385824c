"""Finding Valgrind. The programs here are stand-ins, which say what real ones do."""

import pytest

from cyclecheck import clocks
from cyclecheck.clocks.valgrind import find_valgrind
from cyclecheck.errors import DeviceError
from cyclecheck.results.quantity import drift_of

AVX2 = "amd64-cx16-lzcnt-rdtscp-sse3-ssse3-avx-avx2-bmi-f16c"


@pytest.fixture
def install(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    monkeypatch.setenv("PATH", str(folder))

    def install(version="3.27.1", processor=f"AMD64, LittleEndian, {AVX2}"):
        (folder / "vgdb").touch()
        (folder / "valgrind").write_text(
            f"#!/bin/sh\necho '==7== Using Valgrind-{version} and LibVEX' >&2\n"
            f"echo '--7-- Arch and hwcaps: {processor}' >&2\n"
        )
        (folder / "valgrind").chmod(0o755)
        return folder

    return install


@pytest.mark.parametrize(
    ("version", "slow"), [("3.9.0", True), ("3.20.0", True), ("3.23.0", False), ("4.0.GIT", False)]
)
def test_old_versions_are_called_slow(install, version, slow):
    install(version)
    assert bool(find_valgrind().warning) is slow


@pytest.mark.parametrize(
    ("processor", "expected"),
    [
        (f"AMD64, LittleEndian, {AVX2}", ("amd64", "avx2")),
        (f"AMD64, LittleEndian, {AVX2}-rdrand-rdseed-fma", ("amd64", "avx2")),
        ("AMD64, LittleEndian, amd64-cx16-sse3-ssse3-avx", ("amd64", "avx")),
        ("ARM64, LittleEndian, v8-atomics", ("arm64", "v8-atomics")),
    ],
)
def test_processors_differ_only_in_what_changes_a_count(install, processor, expected):
    install(processor=processor)
    found = find_valgrind()
    assert (found.architecture, found.instruction_set) == expected


def test_a_broken_installation_is_named(install):
    (install() / "vgdb").unlink()
    with pytest.raises(DeviceError, match="vgdb is missing"):
        find_valgrind()
    (install() / "valgrind").write_text("#!/bin/sh\necho failed to start tool >&2; exit 1")
    with pytest.raises(DeviceError, match=r"does not run(.|\n)*failed to start tool"):
        find_valgrind()


def test_without_valgrind_nothing_falls_back(project):
    project.env["PATH"] = ""
    project.write_tests("def test_it(cycle_session): cycle_session(workloads.sin_chain).run()")
    result = project.pytest("--cycle-clock=instructions")
    assert result.ret == pytest.ExitCode.USAGE_ERROR
    result.stderr.fnmatch_lines(["*needs Valgrind*conda install -c conda-forge valgrind*"])


def test_doctor_warns_of_an_old_valgrind(project, install):
    project.env["PATH"] = str(install("3.19.0"))
    result = project.cyclecheck("doctor")
    result.stdout.fnmatch_lines(["clock instructions works*Valgrind 3.19.0*slower*3.23 or later*"])


def test_auto_never_takes_it(install, monkeypatch):
    def refuse():
        raise DeviceError("not here")

    install()
    for opener in ("open_pmu", "open_tsc", "open_cpu_time"):
        monkeypatch.setattr(f"cyclecheck.clocks.cpu.{opener}", refuse)
    with pytest.raises(DeviceError, match="not here"):
        clocks.open_clock()


def test_its_counts_are_allowed_no_drift():
    assert drift_of("host", "instructions").allowance(noise=0.01) == 1
