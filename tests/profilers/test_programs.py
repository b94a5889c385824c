"""Whose cycles a program's are, by names from PopART's source, and the rows that they get."""

import numpy as np
import pytest

from cyclecheck.profilers.exports import as_modules
from cyclecheck.profilers.probe import Counts
from cyclecheck.profilers.programs import Step, cycles_by_owner
from cyclecheck.report.words.profile import scopes_line
from cyclecheck.results.cause import cause_of
from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import Profile, against_baseline


def owners(*programs):
    return dict(cycles_by_owner(Step(name, "OnTileExecute", 1) for name in programs).compute)


@pytest.mark.parametrize(
    ("program", "owner"),
    [
        ("cs7_cyclecheck_op12:MatMulOp_RhsReshape/104/work", 12),
        ("cyclecheck_op0/mine/2/cyclecheck_op3/MatMul/104/work", 3),
        ("cyclecheck_op0/Slice/104/cyclecheck_op0/cyclecheck_op3/MatMul:0_slice", 0),
        ("cyclecheck_op5/104/replicatedAllReduce", 5),
        ("104/cyclecheck_op3/MatMul:0", None),
        ("__seed/set/setMasterSeed", None),
        ("104/Op/Add", None),
        ("cs2__adamupdater/131/updateStep/Op/Add", "(optimizer)"),
        ("_accl1/130/constMovingAverage/AddTo", "(optimizer)"),
        ("cs9_140/stash/dynamicUpdateU_d0", "(pipeline stashes)"),
        ("/150/replicatedAllGather", "(exchange between replicas)"),
        ("GradSum_Gradient___cyclecheck_op3/Add:0/120/sum", "(sums of gradients)"),
        ("cyclecheck_op3/Add:0_pipelineCopy/121", "(copies between IPUs)"),
    ],
)
def test_a_program_has_its_owner(program, owner):
    assert owners(program) == ({} if owner is None else {owner: 1})


def test_an_addition_with_no_name_is_a_bias_unless_its_op_stashes():
    found = owners("cyclecheck_op0/100/convolution", "101/Op/Add", "102/Op/Add", "102/stash")
    assert found == {0: 1, "(biases of convolutions)": 1, "(pipeline stashes)": 2}


def test_rows_that_are_no_operators_are_never_taken_for_one_another():
    def profile(kind, cycles):
        rows = [Operator("Sin", "Sin", "4 -> 4", 50), Operator(kind, "", "", cycles)]
        return Profile.of(100 + cycles, rows, step=1)

    pairs = against_baseline(profile("(optimizer)", 20), profile("(pipeline stashes)", 30))
    cause = cause_of(pairs, "identical", costs=True)
    assert cause.graph == "identical"
    assert [(part.name, part.rise, part.edits) for part in cause.parts] == [
        ("(pipeline stashes)", 30, {}),
        ("(optimizer)", -20, {}),
    ]


def test_such_a_row_is_no_scope():
    rows = [Operator("Sin", "Sin", "4 -> 4", 50), Operator("(optimizer)", "", "", 20)]
    assert not scopes_line(Profile.of(100, rows))


def test_an_export_keeps_its_own_such_rows():
    copies, optimizer = (Operator(name, "", "") for name in ("(copies)", "(optimizer)"))
    graph = Counts([Operator("fc/Gemm", "Gemm", ""), copies], [[9, 5, 3]])
    counts = as_modules(
        graph, [Operator("Net", "Net", ""), Operator("fc", "Linear", ""), optimizer]
    )
    assert [row.name for row in counts.operators] == ["Net", "fc", "(copies)"]
    assert np.array_equal(counts.rounds, [[9, 0, 5, 3]])
