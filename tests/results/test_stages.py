"""What is said of a placed model's stages, from counts that are made up."""

import pytest

from cyclecheck.report.words.stages import pace, placement_lines
from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import Profile
from cyclecheck.results.stages import placement_of


def placement(counts, ipus, pipelined=True):
    rows = [
        Operator("Sin", "Sin", "", count, stage=stage, ipu=ipu)
        for stage, (count, ipu) in enumerate(zip(counts, ipus))
    ]
    profile = Profile.of(999, [*rows, Operator("(optimizer)", "", "", 500)])
    return placement_of(profile, pipelined=pipelined)


@pytest.mark.parametrize(
    ("counts", "ipus", "pipelined", "on_host", "said"),
    [
        ([100, 300], [0, 1], True, False, "Stage 1 holds the pipeline up: the busiest IPU is 50%"),
        ([100, 300], [None, None], True, False, "Stage 1 holds the pipeline up"),
        ([100, 300], [0, 1], True, True, "By the host's counts, stage 1 would hold the pipeline"),
        ([100, 300], [0, 1], False, False, "Without pipelining, the stages run in turn. Stage 1 w"),
        ([200, 300, 200], [0, 1, 0], True, False, "Stages 0 and 2, which share IPU 0, hold the"),
        ([300, 299, 100], [0, 1, 2], True, False, "Stages 0 and 1 hold the pipeline up"),
        ([100, 102], [0, 1], True, False, "No stage holds the pipeline up"),
        ([0, 0], [0, 1], True, False, "No stage holds"),
        ([100, 300], [0, 0], False, False, "The stages share one IPU, so they run in turn."),
    ],
)
def test_only_a_pipeline_is_held_up_and_by_its_busiest_ipu(counts, ipus, pipelined, on_host, said):
    assert " ".join(pace(placement(counts, ipus, pipelined), on_host=on_host)).startswith(said)


def test_what_has_no_stage_is_told_apart():
    line, _ = placement_lines(placement([200, 300], [1, 1]), "ipu-cycles", on_host=False)
    assert line == "by stage: 200 in stage 0 (IPU 1), 300 in stage 1, 500 in no one stage"
    assert placement([200], [0]) is None
