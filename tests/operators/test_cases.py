"""Files of operator cases."""

import sys
import textwrap

import pytest

from cyclecheck import InputError
from cyclecheck.operators.cases import read_cases
from tests.torch_extra import need_torch

torch = need_torch()

MATMUL = '[[case]]\noperator = "matmul"\nleft_shape = [2, 3]\nright_shape = [3, 4]\n'
OWN = """
    import torch

    class Halve(torch.nn.Module):
        def loop_inputs(self):
            return [torch.ones(4)]

        def forward(self, x):
            return x / 2

    class Shrink(Halve):
        def forward(self, x):
            return x[1:]

    class Bare(Halve):
        def loop_inputs(self):
            return torch.ones(4)
"""


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    (tmp_path / "own_operators.py").write_text(textwrap.dedent(OWN))

    def read(*texts):
        paths = [tmp_path / f"{number}.toml" for number in range(len(texts))]
        for path, text in zip(paths, texts):
            path.write_text(textwrap.dedent(text))
        return read_cases(paths)

    return read


def test_the_shipped_cases_compute_what_they_are_named_for():
    cases = {case.name: case for case in read_cases([])}
    expected = {
        "scatter": lambda x, index, source: torch.scatter(x, 0, index, source),
        "scatter_reduce": lambda x, index, source: torch.scatter_add(x, 0, index, source),
        "gather": lambda x, index: torch.gather(x, 0, index),
        "index_select": lambda x, index: x[index],
        "matmul": torch.mm,
    }
    assert list(cases) == list(expected)
    for name, case in cases.items():
        *operands, _ = inputs = case.build().loop_inputs()
        assert case.repeats == 128
        assert torch.allclose(case.build()(*inputs)[-1], expected[name](*operands), atol=1e-5)
        assert torch.equal(case.build().loop_inputs()[0], operands[0])


def test_a_case_overrides_its_files_defaults_which_override_the_shared_ones(read):
    own = "[defaults]\nrepeats = 16\nconfig.seed = 1\n"
    shared = '[defaults]\nrepeats = 64\ndtype = "float16"\nconfig = {seed = 2, replicas = 2}'
    first, second = read(own + MATMUL + MATMUL + 'name = "b"\nrepeats = 8\nconfig.seed = 3', shared)
    assert [(case.repeats, case.config.seed) for case in (first, second)] == [(16, 1), (8, 3)]
    assert second.config.replicas == 2
    assert first.build().loop_inputs()[-1].dtype == torch.float16


def test_defaults_alone_change_the_shipped_cases(read):
    cases = read("[defaults]\ninput_shape = [5, 32]")
    assert [case.arguments.get("input_shape") for case in cases] == [[5, 32]] * 4 + [None]


def test_an_operator_is_found_beside_the_file_and_gets_only_the_defaults_it_takes(read):
    own, _ = read(
        '[defaults]\ndtype = "float16"\n[[case]]\noperator = "own_operators:Halve"\n' + MATMUL
    )
    assert (type(own.build()).__name__, own.arguments) == ("Halve", {})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "0.toml: it is empty"),
        ("operator = matmul", "not valid TOML"),
        (MATMUL.replace("case", "cases"), "Did you mean case"),
        (MATMUL.replace("[[case]]", "[case]"), "double brackets"),
        ("[[defaults]]\nrepeats = 8", "single brackets"),
        ("[[case]]\nrepeats = 8", "case 1: operator must be one of scatter.*it is missing"),
        ('[[case]]\noperator = "matmul"', "matmul needs left_shape and right_shape"),
        (MATMUL + "dtyp = 'float16'", "Did you mean dtype"),
        ("[defaults]\nrepeat = 8\n" + MATMUL, "Did you mean repeats"),
        (MATMUL + "repeats = 4", "repeats must be a whole number of 8 or more"),
        (MATMUL + "name = 3", "name must be some text"),
        (MATMUL + "dtype = 'half'", "dtype must be float32 or float16"),
        (MATMUL + "config.replica = 2", "Did you mean replicas"),
        (MATMUL + "config.batches_per_step = 2", "leave out batches_per_step"),
        (MATMUL + MATMUL, "case 2: another is called 'matmul'"),
        (MATMUL.replace("[3, 4]", "[5, 4]"), "matmul failed with RuntimeError: mat1 and mat2"),
        (MATMUL.replace("[3, 4]", "[3, 0]"), "whole numbers above zero"),
        ('[[case]]\noperator = "own_operators:Nothing"', r"cannot be loaded \(AttributeError"),
        ('[[case]]\noperator = "torch.nn:ReLU"', r"with a method loop_inputs\(\)"),
        ('[[case]]\noperator = "own_operators:Bare"', "a list of one or more tensors"),
        ('[[case]]\noperator = "own_operators:Shrink"', r"takes, \[4\]; it returned \[3\]"),
    ],
)
def test_a_mistake_is_named(read, text, reason):
    with pytest.raises(InputError, match=reason):
        read(text)
