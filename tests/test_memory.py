import subprocess
import sys

import pytest

from cyclecheck import InputError, memory

MEBIBYTE = 2**20


@pytest.mark.parametrize(
    ("membership", "file"),
    [("0::/job/task", "job/memory.max"), ("4:memory:/job", "memory/job/memory.limit_in_bytes")],
)
def test_a_schedulers_limit_is_respected(monkeypatch, tmp_path, membership, file):
    (tmp_path / file).parent.mkdir(parents=True)
    (tmp_path / file).write_text(f"{100 * MEBIBYTE}\n")
    (tmp_path / "memory.max").write_text("max\n")
    (tmp_path / "membership").write_text(f"{membership}\n")
    (tmp_path / "status").write_text("RssAnon:\t   40960 kB\n")
    monkeypatch.setattr(memory, "_CGROUPS", tmp_path)
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_STATUS", tmp_path / "status")
    assert memory.memory_limit() == 100 * MEBIBYTE
    memory.require_memory(60 * MEBIBYTE, "This", "")
    with pytest.raises(InputError, match="61 MiB of memory, and 60 MiB of 100 MiB is left under"):
        memory.require_memory(61 * MEBIBYTE, "This", "", reserved=50 * MEBIBYTE)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("flag", ["-v", "-d"])
def test_a_ulimit_counts_addresses_that_were_never_written_to(flag):
    script = """if True:
        import mmap
        from cyclecheck.memory import require_memory
        untouched = mmap.mmap(-1, 250 << 20, access=mmap.ACCESS_COPY)
        require_memory(260 << 20, "The first", "", reserved=250 << 20)
        require_memory(260 << 20, "The second", "")
    """
    shell = ["sh", "-c", f'ulimit {flag} 409600 && exec "$0" -c "$1"', sys.executable, script]
    said = subprocess.run(shell, capture_output=True, text=True, check=False).stderr
    assert "The second needs 260 MiB" in said
    assert f"of 400 MiB is left under `ulimit {flag}`" in said
