from dataclasses import replace

import pytest

from cyclecheck.history.reader import read_history
from cyclecheck.report.site.pages import report_on
from cyclecheck.report.words.outcomes import outcome_table
from cyclecheck.report.words.titles import titles_of
from tests.history.nights import count, night
from tests.results.families import HOST, IPU, series


def variant(test="a.py::t", **differences):
    return series(test=test, **differences)


@pytest.mark.parametrize(
    ("other", "variants"),
    [
        ({"replicas": 2}, {"replicas=1", "replicas=2"}),
        ({"args": {"size": 8}}, {"", "size=8"}),
        ({"over": "size"}, {"over batches_per_step", "over size"}),
        ({"origin": HOST}, {"IPU, ipu-cycles", "host CPU, tsc-cycles"}),
        ({"origin": replace(IPU, fingerprint={"tiles": 4})}, {"", "tiles=4"}),
        ({"points": (1, 2, 4)}, {"points 10, 20, 40", "points 1, 2, 4"}),
        ({"test": "b.py::t"}, {"a.py", "b.py"}),
        ({"test": "a.py::u", "replicas": 2}, {""}),
    ],
)
def test_namesakes_show_what_differs_and_no_more(tmp_path, other, variants):
    for result in (variant(), variant(**other)):
        night(tmp_path, result)
    titles = titles_of(read_history(tmp_path).timelines).values()
    assert {title.variant for title in titles} == variants


def test_values_that_are_cut_to_the_same_text_are_still_told_apart(tmp_path):
    night(tmp_path, *(variant(args={"path": "x" * 50 + end}) for end in "ab"))
    assert len(set(map(str, titles_of(read_history(tmp_path).timelines).values()))) == 2


def test_variants_are_named_wherever_they_are_listed(tmp_path):
    variants = [variant("sweep model", args={"shapes": {"batch": [n]}}) for n in (1, 8)]
    for results in ([count()], variants):
        (night(tmp_path, *results) / "index.html").touch()
    terminal = "\n".join(report_on(tmp_path))
    files = [tmp_path / "index.html", tmp_path / "summary.md"]
    pages = "".join(page.read_text("utf-8") for page in tmp_path.glob("series/*"))
    for text in (terminal, pages, *(file.read_text("utf-8") for file in files)):
        assert all(f"sweep model · batch={n}" in text for n in (1, 8))
    assert [row[2] for row in outcome_table(variants).rows] == [
        f"batch={n}: no claim" for n in (1, 8)
    ]
