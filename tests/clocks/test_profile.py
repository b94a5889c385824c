"""On the exact clock, a profile can be held to narrow margins."""

import pytest

from cyclecheck import Session, workloads
from cyclecheck.devices.choice import choose_device


@pytest.mark.usefixtures("clock")
def test_equal_operators_cost_the_same_and_add_up_to_the_batch():
    device = choose_device("host", "instructions")
    with Session(workloads.sin_chain, size=128, depth=3, device=device) as session:
        batch, counts = session.run()["outer"], session.profile()["count"][:-1]
    assert list(counts) == pytest.approx([batch / 3] * 3, rel=0.05)


def test_what_counts_a_graph_does_not_import_onnx(project):
    """Under Valgrind, that and the host's API take as long as all the rest of the start."""
    program = "import cyclecheck.ort.steps, cyclecheck.profilers.pieces, sys; print(*sys.modules)"
    (imported,) = project.python("-c", program).outlines
    assert {"onnx", "cyclecheck.host"}.isdisjoint(imported.split())
