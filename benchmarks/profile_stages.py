"""How even a proposed cut is, and how long one takes.

    python benchmarks/profile_stages.py CLOCK [MODEL.onnx]

Each of ResNet-50's four stages must be within 15% of an equal share: in the profile that the cut
came from, and in a new one of the model placed as proposed. MODEL stands in for onnx's ResNet-50,
which has no scopes, and must have an opset that PopART takes. 50,000 operators must be cut into
64 stages in under 5 s.
"""

from __future__ import annotations

import random
import sys
import tempfile
import time
from pathlib import Path
from typing import Sequence

import onnx

from cyclecheck import Config, Model, host
from cyclecheck.devices.choice import choose_device
from cyclecheck.profilers.files import ModelFile
from cyclecheck.results.cut import Links, propose
from cyclecheck.results.inventory import Operator
from cyclecheck.results.profile import Profile
from cyclecheck.results.stages import placement_of

RESNET = Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx"


def is_even(title: str, counts: Sequence[int]) -> bool:
    gaps = [count * len(counts) / sum(counts) - 1 for count in counts]
    print(f"{title}: {', '.join(f'{gap:+.1%}' for gap in gaps)} from equal", flush=True)
    return len(gaps) == 4 and max(map(abs, gaps)) <= 0.15


def cuts_evenly(path: str, clock: str) -> bool:
    device = choose_device("host", clock)
    _, cut = ModelFile(Model(path), Config(), device).cut(4)
    builder = host.Builder(path)
    for number, stage in enumerate(cut.stages):
        for _, links in stage.operators:
            builder.virtualGraph(set(links.makes), number)
    with tempfile.TemporaryDirectory() as folder:
        builder.saveModelProto(f"{folder}/placed.onnx")
        profile = ModelFile(Model(f"{folder}/placed.onnx"), Config(), device).profile()
    placement = placement_of(profile, pipelined=False)
    proposed = is_even("proposed", [stage.count for stage in cut.stages])
    placed = is_even("placed", [load.cost for load in placement.loads] if placement else [])
    return proposed and placed


def cuts_quickly() -> bool:
    """A chain with skips, and counts that are made up."""
    draw, places = random.Random(0), range(50_000)
    rows = [
        Operator(f"net/layer{at // 100}/part{at // 10}/Add", "Add", "", draw.randrange(10**7))
        for at in places
    ]
    links = [Links([str(at - 1), str(at // 100 * 100 - 1)], [str(at)], {at: 64}) for at in places]
    profile, sizes = Profile.of(0, rows), {str(at): draw.randrange(10**6) for at in places}
    start = time.process_time()
    propose(profile, links, sizes, 64)
    seconds = time.process_time() - start
    print(f"50,000 operators into 64 stages: {seconds:.1f} s")
    return seconds < 5


def main(clock: str, model: str = str(RESNET)) -> int:
    even, quick = cuts_evenly(model, clock), cuts_quickly()
    print("the goals are", "met" if even and quick else "missed")
    return int(not (even and quick))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
