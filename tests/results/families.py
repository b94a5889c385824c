"""Made-up series of parametrized tests."""

from dataclasses import replace

from cyclecheck.results.identity import SeriesId
from cyclecheck.results.origin import Origin
from cyclecheck.results.result import Result

IPU = Origin("ipu", "ipu", "ipu-cycles")
TIMED = replace(IPU, machine={"clock_mhz": 1000})
HOST = Origin("host", "tsc", "tsc-cycles")
WOBBLE = (1.0, 1.01, 0.99, 1.02, 0.98, 1.0, 1.01, 0.99, 1.0)


def series(
    slope=100,
    overhead=1000,
    *,
    origin=IPU,
    over="batches_per_step",
    points=(10, 20, 40),
    args=None,
    items=(),
    test=None,
    counter="outer",
    wobble=(1, 1, 1),
    reference=(),
    parameters=None,
    **config,
):
    """Over nothing, it is a single count of `overhead`."""
    subject = SeriesId("model", None, args or {}, "popart", over, config, items_per_batch=items)
    xs = points if over else [0]
    rounds = [{x: (overhead + slope * x) * each for x in xs} for each in wobble]
    test = test or f"test_a.py::test_grid[{args}-{config}{parameters or ''}]"
    result = Result.of_rounds(subject, origin, rounds, test=test, counter=counter)
    return replace(result, test_outcome="passed", reference=reference, parameters=parameters or {})
