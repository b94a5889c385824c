"""Dimensions that follow from others, as PyTorch's default exporter writes them."""

from pathlib import Path

import pytest

from cyclecheck import InputError, Model, host
from cyclecheck.cli.main import main
from cyclecheck.runs.folder import list_runs, read_run
from cyclecheck.workloads.graph import build_graph
from tests.workloads.models import FLOAT, model_of, node


def joined(first, second):
    inputs = {"a": (FLOAT, [first, 3]), "b": (FLOAT, [second, 3])}
    return model_of([node("Concat", ["a", "b"], ["y"], axis=0)], inputs)


def rows(first, second, **shapes):
    batch = build_graph(Model(joined(first, second), shapes=shapes), host).batch
    return len(batch["a"]), len(batch["b"])


@pytest.mark.parametrize(
    ("formula", "size"),
    [
        ("2*n", 18),
        ("n - 1", 8),
        ("n-9", 0),
        ("n**2", 81),
        ("((n + 1)//2)", 5),
        ("Min(n, (n//3))", 3),
        ("Max(16, n)", 16),
        ("n + (PythonMod(-n, 8))", 16),
        ("CeilToInt(IntTrueDiv(n, 2))", 5),
        ("TruncToInt(1.5*ToFloat(n))", 13),
        ("floor(n/2 - 1/2) + 1", 5),
    ],
)
@pytest.mark.parametrize("given", [{"n": 9}, {"a": (9, 3)}])
def test_a_size_follows_from_a_dimension_or_from_an_input(formula, size, given):
    assert rows("n", formula, **given) == (9, size)


@pytest.mark.parametrize(("new", "old"), [("new", "old"), ("new len", "past-len"), ("s1", "s10")])
def test_it_may_follow_from_a_name_that_stands_alone_nowhere(new, old):
    assert rows(new, f"{old} + {new}", **{new: 2, old: 5}) == (2, 7)


@pytest.mark.parametrize("given", [{"b": (7, 3)}, {"n + 1": 7}])
def test_a_size_that_is_given_wins(given):
    assert rows("n", "n + 1", n=2, **given) == (2, 7)


def test_the_size_of_one_formula_is_not_pasted_into_another():
    assert rows("n + 1", "2*n + 1", n=4, a=(5, 3)) == (5, 9)


def test_the_missing_size_is_asked_for_by_name():
    with pytest.raises(InputError, match=r"'new \+ old' follows from, as in --shape old=64, or"):
        rows("new", "new + old", new=2)


@pytest.mark.parametrize(
    ("formula", "value"),
    [("n - 10", "-1"), ("n/2", "4.5"), ("1//(n - 9)", "nan"), ("n**n**n", "nan")],
)
def test_a_formula_that_gives_no_size_is_refused(formula, value):
    with pytest.raises(InputError, match=f"which is {value} at n=9"):
        rows("n", formula, n=9)


@pytest.mark.parametrize(
    "text",
    ["Pad(n)", "n +", "Min(n)", "print(n)", "[n]*2", "-" * 5000 + "n", "(" * 240 + "n" + ")" * 241],
    ids=lambda text: text[:10],
)
def test_other_text_is_never_run_and_the_cure_works(text, capsys):
    with pytest.raises(InputError, match=r"cannot be worked out from n.*--shape b=1x3.*function"):
        rows("n", text, n=9)
    assert capsys.readouterr().out == ""
    assert rows("n", text, n=9, b=(1, 3)) == (9, 1)


class TestSweep:
    @pytest.fixture
    def sweep(self, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)

        def sweep(model, *options):
            Path("model.onnx").write_bytes(model.SerializeToString())
            flags = ["--over=n=1,2,4", "--cycle-device=host", "--budget=0.1"]
            return main(["sweep", "model.onnx", *flags, *options])

        return sweep

    def test_a_dimension_that_only_formulas_have_may_be_swept(self, sweep):
        assert sweep(joined("2*n", "3*n + 1")) != 2
        (result,) = read_run(list_runs(Path("reports"))[0]).results
        assert result.subject.parameter == "n"

    @pytest.mark.parametrize("formula", ["2*n", "Pad(n)"])
    def test_an_input_that_should_grow_cannot_be_held_still(self, sweep, capsys, formula):
        assert sweep(joined("n", formula), "--shape=b=1x3") == 2
        assert "n cannot vary while b is given whole" in capsys.readouterr().err
