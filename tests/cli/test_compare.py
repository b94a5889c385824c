"""`cyclecheck compare` and `cyclecheck accept`, from the arguments to the exit code."""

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


def test_compare_is_the_gate_that_the_run_met(history, run):
    first = history.store(sweep(), single(test="test_b"), single(test="test_gone"))
    gates = history.night(sweep(1005, threshold=0.002), single(test="test_b"), single(test="new"))
    status, lines = run("compare", first.name, list_runs(history.path)[-1])
    assert status == 1
    start = lines.index("regressed: test_a: model over steps (IPU, ipu-cycles)") + 1
    assert lines[start:] == [
        *(f"  {line}" for line in gates[0].evidence),
        "in the baseline, but not measured: test_gone: model",
        "regressed: of 3 series, 1 regressed, 1 no-baseline, 1 ok",
    ]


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
    assert lines[-2].endswith("not IPU cycles.")
    assert lines[-1].endswith("nothing could be compared")


def test_names_cannot_act_on_the_terminal(history, run):
    folder = history.store(single(test="test[\x1b[2J\n]"))
    for arguments in (("compare", folder, folder), ("accept", folder)):
        assert "test[\\x1b[2J\\n]" in run(*arguments)[1][0]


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
