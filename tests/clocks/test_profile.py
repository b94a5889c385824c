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
