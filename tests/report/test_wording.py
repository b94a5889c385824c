"""No figure is quoted that the samples do not bear out."""

import re
from dataclasses import replace

import pytest

from cyclecheck.gate.entry import entry_of
from cyclecheck.gate.rule import judge
from cyclecheck.report.charts.plots import draw_sweep
from cyclecheck.report.run.page import write_report
from cyclecheck.report.site.pages import report_on
from cyclecheck.report.terminal.gate import Accepting, regression_lines
from cyclecheck.report.terminal.verdicts import print_verdicts
from cyclecheck.report.words import findings, wording
from cyclecheck.results.finding import Gate
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import read_run
from cyclecheck.scaling import judge_scaling
from cyclecheck.scaling.wording import Nouns
from tests.history.nights import IPU, night

OF_A_LINE = re.compile(r"overhead|slope|225|fit: ")


def measured(*rounds, claimed=False):
    rounds = [dict(zip((100, 200, 300, 400), counts)) for counts in rounds]
    claims = [judge_scaling(rounds)] * claimed
    return Result.of_rounds(SeriesId("model", parameter="size"), IPU, rounds, claims, test="a")


def curve(square, claimed=True):
    counts = [50_000 + 2000 * x + square * x * x for x in (100, 200, 300, 400)]
    return measured(*[counts] * 3, claimed=claimed)


def gated(old, new):
    return replace(new, gate=judge(entry_of(old, "monday"), entry_of(new)))


@pytest.mark.parametrize("claimed", [True, False])
def test_a_series_that_bent_regresses_by_its_count(tmp_path, claimed):
    result = gated(curve(0), curve(9, claimed))
    assert findings.cell(result.gate) == "regressed +169%"
    message = list(regression_lines([result], Accepting()))
    assert message[0] == "model regressed: 850k to 2.29M ipu-cycles per batch at size=400, +169%"
    page = write_report(read_run(night(tmp_path, result))).read_text("utf-8")
    assert "850k to 2.29M ipu-cycles per batch at size=400, +169%" in page
    shown = re.sub(r"(?s)<style>.*</style>|<script>.*</script>|<img .*?>", "", page)
    terminal = report_on(tmp_path)[:-1]
    for text in (shown, *message, *terminal, (tmp_path / "summary.md").read_text("utf-8")):
        assert not OF_A_LINE.search(text.replace(tmp_path.name, ""))


def test_a_curve_that_fell_is_quoted_where_it_fell_most():
    assert findings.of_gate(gated(curve(9), curve(8)).gate).sentence.endswith("size=400, -7.0%")


def test_the_sentences_of_an_earlier_release_are_shown_as_they_are(tmp_path):
    lines = ("slope: 2.00k to 6.50k, 3.25x", "threshold 1%")
    stored = Gate("regressed", "monday", 2.25, evidence=lines, causes=("graph: the same",))
    page = write_report(read_run(night(tmp_path, replace(curve(9), gate=stored))))
    assert all(line in page.read_text("utf-8") for line in (*lines, "graph: the same"))


def test_a_time_reads_as_a_time_and_a_count_says_what_it_is_of():
    timed, rounds = replace(IPU, unit="ns"), [{x: 43_400_000 * x for x in (1, 2, 4)}] * 3
    verdict = judge_scaling(rounds, nouns=Nouns("batches_per_step", "ns"))
    assert verdict.evidence[0] == "1 to 2   43.4 ms per batch"
    over_batches = SeriesId("model", parameter="batches_per_step")
    stepped = SeriesId("model", config={"batches_per_step": 4})
    results = [
        Result.of_rounds(over_batches, timed, rounds),
        Result.of_rounds(replace(stepped, parameter="size"), timed, rounds),
        Result.of_rounds(stepped, timed, [{0: 91_800}]),
        Result.of_rounds(stepped, IPU, [{0: 91_800}], counter="inner_ipu_0"),
    ]
    assert list(map(wording.figure, results)) == [
        "43.4 ms per batch",
        "43.4 ms per step and unit of size",
        "91.8 µs per step",
        "91.8k per batch",
    ]


@pytest.mark.parametrize(("square", "quoted"), [(0, True), (9, False)])
def test_a_command_prints_only_a_fit_that_holds(capsys, square, quoted):
    print_verdicts([curve(square)], [], [], as_json=False)
    assert bool(OF_A_LINE.search(capsys.readouterr().out)) == quoted


@pytest.mark.parametrize(
    ("rounds", "bend"),
    [
        ([(29, 40, 33, 31), (25, 33, 41, 38), (35, 30, 33, 34)], ""),  # no bound on it
        ([(100, 230, 300, 400), (110, 190, 330, 420), (90, 220, 280, 380)], ""),
        ([(100, 400, 900, 1600), (101, 404, 909, 1616), (99, 396, 891, 1584)], "50.0%"),
        ([(100, 200, 200, 200)] * 3, "over 1000%"),
    ],
)
def test_with_no_claim_a_bend_must_stand_clear_of_the_noise(rounds, bend):
    result = measured(*rounds)
    assert wording.bend(result) == bend
    assert (", then " in wording.figure(result)) == bool(bend)
    _, labels = draw_sweep(result).axes[1].get_legend_handles_labels()
    assert any(label.startswith("bend") for label in labels) == bool(bend)
