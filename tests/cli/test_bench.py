"""`cyclecheck bench`. On the host the clock counts the operator's calls, so no test is timed."""

import csv
import sys
from types import SimpleNamespace

import pytest

from cyclecheck import load_history
from cyclecheck.cli.main import main
from cyclecheck.clocks import Clock
from cyclecheck.devices.clock_rate import attached_mhz
from cyclecheck.runs.folder import list_runs, read_run
from tests.torch_extra import need_torch

torch = need_torch()


class Ticking(torch.nn.Module):
    """Each call takes 2,000 ticks, or if `hoisted` only a loop's first does. It yields 1 MiB."""

    ticks = 0

    def __init__(self, hoisted=False, fails_after=None):
        super().__init__()
        self.hoisted, self.fails_after = hoisted, fails_after

    def loop_inputs(self):
        Ticking.ticks += 7777  # once a loop: overhead
        self.calls = 0
        return [torch.zeros(2**18)]

    def forward(self, x):
        if self.calls == self.fails_after:
            raise KeyboardInterrupt
        Ticking.ticks += 0 if self.hoisted and self.calls else 2000
        self.calls += 1
        return x


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    clock = Clock("ticks", "ns", lambda: Ticking.ticks)
    monkeypatch.setattr("cyclecheck.sources.torch_host.open_clock", lambda name: clock)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.chdir(tmp_path)

    def bench(cases):
        (tmp_path / "cases.toml").write_text(
            f'[defaults]\noperator = "{__name__}:Ticking"\n{cases}'
        )
        status = main(["bench", "cases.toml", "--cycle-device=host", "--cycle-clock=cpu-time"])
        return status, capsys.readouterr().out, table(tmp_path)

    return bench


def table(folder):
    with (list_runs(folder / "reports")[-1] / "bench.csv").open() as file:
        return {row["name"]: row for row in csv.DictReader(file)}


def test_the_cost_is_the_slope_and_a_hoisted_operator_has_none(bench, tmp_path):
    status, out, rows = bench(
        '[[case]]\nname = "=real\\u001b"\n[[case]]\nname = "b"\nhoisted = true'
    )
    real, hoisted = rows.values()
    assert status == 1
    assert real["name"] == "'=real\x1b"
    assert float(real["cost"]) == pytest.approx(2000)
    assert float(real["microseconds"]) == pytest.approx(2)
    assert float(real["gib_per_second"]) == pytest.approx(2**-10 / 2e-6)
    assert (hoisted["outcome"], hoisted["cost"], hoisted["microseconds"]) == ("fail", "", "")
    assert "\x1b" not in out
    assert "b is not linear in repeats" in out
    assert "not IPU cycles" in out
    stored = read_run(list_runs(tmp_path / "reports")[0]).results[0]
    assert stored.fit.points == (32, 64, 128)
    assert stored.estimates["microseconds"].value == pytest.approx(2)


def test_the_history_holds_runs_with_and_without_a_time(bench, monkeypatch):
    bench("[[case]]")
    monkeypatch.setattr("cyclecheck.operators.costs.has_cost", lambda result: False)
    bench("[[case]]")
    history = load_history("reports")
    assert list(history["slope"]) == pytest.approx([2000, 2000])
    assert list(history["microseconds"].fillna(0)) == pytest.approx([2, 0])


def test_an_interruption_keeps_the_cases_before_it(bench):
    status, _, rows = bench('[[case]]\nname = "done"\n[[case]]\nfails_after = 5')
    assert (status, list(rows)) == (130, ["done"])


@pytest.mark.parametrize(
    ("clocks", "expected"),
    [(["1330MHz"] * 2, 1330), (["1330MHz", "1850MHz"], None), (["N/A"], None), ([], None)],
)
def test_a_rate_is_taken_only_from_our_ipus_and_only_if_they_agree(monkeypatch, clocks, expected):
    monkeypatch.setattr("os.getpid", lambda: 7)
    devices = [{"clock": "20MHz"}, *({"clock": text, "user process id": "7"} for text in clocks)]
    inventory = SimpleNamespace(gcipuinfo=lambda: SimpleNamespace(getDevices=lambda: devices))
    monkeypatch.setitem(sys.modules, "gcipuinfo", inventory)
    assert attached_mhz() == expected


def test_on_an_ipu_the_rate_is_read_or_given_and_never_guessed(project):
    project.enable_sdk(ipus=1).write(
        "one.toml", '[[case]]\noperator = "matmul"\nleft_shape = [736, 8]\nright_shape = [8, 4]'
    )
    script = """
import os
from cyclecheck import load_history
from cyclecheck.cli.main import main
assert main(["bench", "one.toml", "--cycle-dir=read/reports"]) == 0
assert main(["bench", "one.toml", "--cycle-dir=given/reports", "--clock-mhz=1000"]) == 0
os.environ["DOUBLE_CLOCK"] = "N/A"
assert main(["bench", "one.toml", "--cycle-dir=unknown/reports"]) == 0
"""
    result = project.script(script)
    assert result.ret == 0
    result.stdout.fnmatch_lines(["case*ipu-cycles per repeat*", "The clock rate is unknown*"])
    folders = ("read", "given", "unknown")
    read, given, unknown = (table(project.path / name)["matmul"] for name in folders)
    cost = 100 + 40 * 736 * 4 // 1472  # what the double charges for the product
    assert float(unknown["cost"]) == pytest.approx(cost)
    assert float(read["microseconds"]) == pytest.approx(cost / 1850)
    assert float(given["microseconds"]) == pytest.approx(cost / 1000)
    assert unknown["microseconds"] == unknown["gib_per_second"] == unknown["clock_mhz"] == ""
    assert len({project.runs(f"{name}/reports")[0].results[0].key for name in folders}) == 1
