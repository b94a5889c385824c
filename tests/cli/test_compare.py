"""`cyclecheck compare` and `cyclecheck accept`, from the arguments to the exit code."""

import json
from collections import Counter

import pytest

from cyclecheck.cli.main import main
from cyclecheck.runs.folder import list_runs
from tests.gate.nights import HOST, History, single, sweep


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return History(tmp_path / "reports")


@pytest.fixture
def run(capsys):
    def run(*arguments):
        status = main(list(map(str, arguments)))
        return status, "".join(capsys.readouterr()).splitlines()

    return run


@pytest.fixture
def upgrade(history):
    """Two runs, and the gates that the second met."""
    steady, gone = single(test="test_b"), single(test="test_gone")
    first = history.store(sweep(1000, 0), steady, gone, single(test="fast"), single(test="slow"))
    changed = sweep(1005, 0, threshold=0.002), single(800, test="fast"), single(1250, test="slow")
    gates = history.night(*changed, steady, single(test="new"))
    return first, list_runs(history.path)[-1], gates


def test_compare_is_one_table_with_the_worst_first_and_the_mean_last(upgrade, run):
    status, lines = run("compare", *upgrade[:2])
    assert status == 1
    assert [" ".join(line.split()) for line in lines] == [
        "outcome change series from A to B",
        "regressed +25.0% slow: model 1.00k to 1.25k ipu-cycles per step",
        "regressed +0.50% test_a: model over steps 30.0k to 30.2k ipu-cycles per step at steps=30",
        "no-baseline new: model the baseline has no such series: it is new, or was renamed",
        "ok 0% test_b: model 1.00k ipu-cycles per step",
        "gain -20.0% fast: model 1.00k to 800 ipu-cycles per step",
        "in the baseline, but not measured: test_gone: model",
        "regressed: of 5 series, 2 regressed, 1 no-baseline, 1 ok, 1 gained; geometric mean +0.12%",
    ]


def test_its_json_has_the_sizes_of_the_gate_that_the_run_met(upgrade, run):
    first, second, gates = upgrade
    status, lines = run("compare", first, second, "--json")
    found = json.loads("".join(lines))
    assert status == 1
    assert Counter((each["outcome"], each["change"]) for each in found["series"]) == Counter(
        (gate.outcome, gate.change) for gate in gates
    )
    assert found["series"][0]["name"] == "slow: model"
    assert found["overall"] == pytest.approx((1.005 * 0.8 * 1.25) ** (1 / 4) - 1)
    assert found["not_compared"] == ["test_gone: model"]


def test_many_unchanged_series_do_not_push_a_regression_off_the_screen(history, run):
    steady = [single(test=f"test_{number}") for number in range(50)]
    runs = [history.store(single(count, test="x" * 300), *steady) for count in (1000, 1100)]
    _, (_, worst, *others) = run("compare", *runs)
    assert worst.startswith("regressed  +10.0%")
    assert "40 more series are ok. --json lists them all." in others
    assert len(others) == 12
    assert max(map(len, others)) < 100


def test_compare_crosses_labels_and_takes_files_on_either_side(history, run):
    old = history.store(single(1000), labels={"sdk": "3.3"})
    new = history.store(single(1100), labels={"sdk": "3.4"})
    for folder, file in ((old, "old.json"), (new, "new.json")):
        assert run("accept", folder, "--to", file)[0] == 0
    for before in (old, "old.json"):
        for after in (new, "new.json"):
            assert (run("compare", before, after)[0], run("compare", after, before)[0]) == (1, 0)


def test_last_is_the_newest_run_against_its_own_history(tmp_path, run):
    history = History(tmp_path / "elsewhere")
    history.store(single(1000))
    for count, status in ((1050, 1), (1050, 1), (1000, 0)):
        history.store(single(count))
        assert run("compare", "last", "last", "--cycle-dir", history.path)[0] == status


def test_nothing_in_common_is_inconclusive(history, run):
    status, lines = run("compare", history.store(single()), history.store(single(origin=HOST)))
    assert status == 3
    assert "cannot be compared" in lines[1]
    assert lines[-2].endswith("not IPU cycles.")
    assert lines[-1].endswith("nothing could be compared")


def test_names_cannot_act_on_the_terminal(history, run):
    folder = history.store(single(test="test[\x1b[2J\n]"))
    for arguments in (("compare", folder, folder), ("accept", folder)):
        assert "test[\\x1b[2J\\n]" in "".join(run(*arguments)[1][:2])


@pytest.mark.parametrize(
    ("expression", "chosen"),
    [("CONV", 2), ("conv[1]", 1), ("conv and not [1]", 1), ("not (conv or mul) or matmul", 1)],
)
def test_k_chooses_as_in_pytest(history, run, expression, chosen):
    history.store(*(single(test=f"test_{name}") for name in ("conv[1]", "conv[2]", "matmul")))
    status, lines = run("accept", "last", "-k", expression)
    assert status == 0
    assert f"the baseline of {chosen} series, under --cycle-baseline=last" in lines[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("compare", "nowhere", "last"), "neither a file nor a run"),
        (("compare", "reports", "last"), "no run.json"),
        (("compare", "last", "last", "--cycle-dir", "nowhere"), "holds no run"),
        (("accept", "nowhere"), "is no run"),
        (("accept", "last", "-k", "absent"), "matches no series"),
        (("accept", "last", "-k", "a (b)"), "words joined by"),
        (("accept", "last", "-k", "a or"), "words joined by"),
        (("accept", "last", "--to", "reports"), "is a folder"),
    ],
)
def test_bad_input_is_one_line_and_exit_2(history, run, arguments, cause):
    history.store(single())
    status, (line,) = run(*arguments)
    assert status == 2
    assert cause in line


def test_last_must_say_which_of_the_nights_labels_it_means(tmp_path, capsys):
    history = History(tmp_path)
    for count in (1000, 1100):
        history.store(single(count), labels={"sdk": "a"})
        history.store(single(1000), labels={"sdk": "b"})
    command = ["compare", "last", "last", f"--cycle-dir={tmp_path}"]
    assert main(command) == 2
    assert "choose with --cycle-label" in capsys.readouterr().err
    assert [main([*command, f"--cycle-label=sdk={sdk}"]) for sdk in "ab"] == [1, 0]
