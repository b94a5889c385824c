import pytest

from cyclecheck import Config, InputError

TEXT = """\
replicas = 2
counters = ["outer", "inner"]
cache_dir = "caché"

[compute]
partials_type = "half"

[engine_options]
debug.verify = true
"streamCallbacks.numWorkerThreads" = 6

[popart]
outlineThreshold = -inf
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_gives_the_config_that_python_would(tmp_path, encoding, newline):
    path = tmp_path / "ipu.toml"
    path.write_bytes(TEXT.replace("\n", newline).encode(encoding))
    assert Config.load(path) == Config(
        replicas=2,
        counters={"outer", "inner"},
        cache_dir="caché",
        compute={"partials_type": "half"},
        engine_options={"debug.verify": "true", "streamCallbacks.numWorkerThreads": "6"},
        popart={"outlineThreshold": float("-inf")},
    )


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"replica = 2", r"Did you mean replicas\?"),
        (b"batches-per-step = 2", "mean batches_per_step"),
        (b"partials_type = 'half'", "mean compute.partials_type"),
        (b"[compute]\nseed = 1", "mean seed, outside any table"),
        (b"[trainig]\nreduction = 'sum'", "mean training"),
        (b"xyzzy = 1", "Use one of batches_per_step, "),
        (b"replicas = '2'", "replicas must be a whole number"),
        (b"seed = 1\npipelining = True", "line 2.*pipelining = True"),
        (b"seed = ", "not valid TOML"),
        (b"engine_options.a = [1]", "engine_options.a must be one text"),
        (b"[engine_options]\na.b = 1\n'a.b' = 2", "engine_options.a.b must be one text"),
        (b"popart.logDir = 2027-01-04", "popart.logDir must be"),
        (b"\x08\x04\x12\xff\x00", "not text"),
        pytest.param(b"#" * 1_000_001, "limit of 1 MB", id="huge"),
        pytest.param(b"popart.a = " + b"[" * 5000, "100 levels", id="deep lists"),
        pytest.param(b"popart.a = " + b"{a=" * 150 + b"1" + b"}" * 150, "100 levels", id="tables"),
        pytest.param(b"popart" + b".a" * 400_000 + b" = 1", "100 levels", id="deep key"),
        pytest.param(b"popart.a = " + b"9" * 5000, "too large", id="long number"),
        pytest.param(b"replicas = 0x" + b"f" * 5000, "too large", id="long hexadecimal"),
        (None, "No such file"),
    ],
)
def test_a_bad_file_gets_one_line_with_its_name_and_the_cause(tmp_path, data, reason):
    path = tmp_path / "ipu.toml"
    if data is not None:
        path.write_bytes(data)
    with pytest.raises(InputError, match=rf"\A.*ipu\.toml: .*{reason}.*\Z"):
        Config.load(path)


def test_the_limits_hold_for_settings_made_in_python():
    endless = {}
    endless.update(a=endless, b=endless)
    for settings, reason in [
        ({"popart": endless}, "popart is nested"),
        ({"popart": {"a." * 5000 + "a": 1}}, "popart is nested"),
        ({"poptorch": {"a": [10**5000]}}, "poptorch holds too large"),
        ({"replicas": -(10**5000)}, "replicas holds too large"),
        ({"compute": {"available_memory_proportion": 10**400}}, "proportion holds too large"),
    ]:
        with pytest.raises(InputError, match=reason):
            Config(**settings)
