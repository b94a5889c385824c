import csv
from dataclasses import replace

import pytest

from cyclecheck.report.charts.drawing import styled
from cyclecheck.report.charts.tuning_plot import draw_tuning
from cyclecheck.report.terminal.closing import closing_lines
from cyclecheck.report.words.tuning import answer
from cyclecheck.search import Limits
from tests.report.test_page import HOSTILE, report
from tests.search.devices import BATCHES, KIB, PAIRS, carrying, model, tuned, untimed

ONE_NAME = {"batch": BATCHES}


def refusing(*batches):
    def refuse(batch):
        if batch in batches:
            raise ValueError(f"{batch} is too\nodd.")
        return model(batch)

    return refuse


def test_the_answer_gives_the_winner_what_stopped_it_and_the_effort():
    assert answer(tuned(ONE_NAME, Limits(0.005), exhaustive=True)) == [
        "batch=16 is best: 262k ipu-cycles per item, 3.81k items a second, 4.20 ms a step, "
        "520 KiB on the fullest tile.",
        "batch=16 is the largest under 5 ms; 32 does not fit.",
        "Tried 7 of 7 settings.",
    ]


@pytest.mark.parametrize(
    ("space", "traits", "sentence"),
    [
        (
            ONE_NAME,
            {"limits": Limits(0.003)},
            "batch=8 is the largest under 3 ms; 16 takes 4.20 ms.",
        ),
        (
            {"ipus": (4, 2, 1)},
            {"limits": Limits(memory=300 * KIB)},
            "ipus=2 is the smallest under 300 KiB; 1 needs 360 KiB on the fullest tile.",
        ),
        ({"batch": (2, 4)}, {}, "batch=4 is the largest value given; 2 costs 56% more per item."),
        (
            {"batch": (1, 2, 3)},
            {"model": lambda batch: (batch * (10 + abs(batch - 2.2)), KIB)},
            "Beside batch=2, 1 costs 9.8% more and 3 costs 5.9% more per item.",
        ),
        (ONE_NAME, {"model": refusing(16)}, "batch=8 is the largest that runs; 32 does not fit."),
        (ONE_NAME, {"model": refusing(8, 16)}, "batch=8 is invalid, like 1 other: 8 is too odd."),
        (
            {"batch": (16, 24), "proportion": (0.1, 0.9)},
            {"exhaustive": True},
            "With the rest unchanged, batch=16 is the largest that runs; 24 does not fit.",
        ),
    ],
)
def test_it_says_why_the_winner_goes_no_further(space, traits, sentence):
    assert sentence in answer(tuned(space, **traits))


def test_a_setting_that_was_ruled_out_is_not_given_a_figure():
    tuning = tuned({"batch": (16, 32), "proportion": (0.1, 0.9)}, exhaustive=True)
    tuning = replace(tuning, trials=tuning.trials[:3], ruled_out=(((1, 1), (1, 0)),))
    said = answer(tuning)
    assert said[1].endswith("32 is ruled out, since batch=32, proportion=0.1 does not fit.")
    assert said[-1] == "Tried 3 of 4 settings; failures ruled out 1 more."


def test_a_tie_is_called_a_tie():
    tuning = replace(tuned({"batch": (8, 16)}), ties=((0,),))
    first, second, _ = answer(tuning)
    assert first.startswith("batch=16 ties for best:")
    assert second == "Measuring could not tell it from batch=8."


def test_a_space_with_no_choice_has_no_best():
    assert answer(tuned({"batch": (8,)}))[0].startswith("The only setting was measured:")


def test_the_host_speaks_of_no_tile_and_of_no_fit():
    tuning = untimed(tuned({**ONE_NAME, "replicas": [1]}, Limits(memory=400 * KIB), on_host=True))
    said = answer(replace(tuning, unsearched=("replicas",)))
    assert said[:2] == [
        "batch=8 is best on the host: 325k instructions per item, 360 KiB of host memory.",
        "batch=8 is the largest under 400 KiB; 16 needs 520 KiB of host memory.",
    ]
    assert said[-1] == "Not searched, having no effect on the host: replicas."


@pytest.mark.parametrize(
    ("traits", "goal", "miss"),
    [
        (
            {"limits": Limits(0.001)},
            "meets the limits",
            "takes 1.20 ms, 20% over the limit of 1 ms",
        ),
        (
            {"limits": Limits(5e-7)},
            "meets the limits",
            "takes 1.20 ms, 2.40k times the limit of 500 ns",
        ),
        (
            {"capacity": 100 * KIB},
            "fits",
            "needs 220 KiB on the fullest tile, 2.20 times the capacity of 100 KiB",
        ),
    ],
)
def test_without_a_winner_it_names_the_nearest_miss(traits, goal, miss):
    assert answer(tuned(ONE_NAME, **traits))[:2] == [
        f"No setting {goal}.",
        f"The nearest miss is batch=1, which {miss}.",
    ]


def test_it_does_not_speak_for_settings_that_it_knows_nothing_of():
    tuning = tuned(ONE_NAME, model=refusing(*BATCHES))
    assert answer(tuning)[0] == "No setting runs."
    assert answer(replace(tuning, trials=tuning.trials[:2]))[0] == "No setting that was tried runs."


def test_the_terminal_leads_with_the_answer():
    lines = closing_lines([carrying(tuned(ONE_NAME))], [], [], verbose=False)
    assert lines[0].text == "Best settings for test_serving"
    assert lines[1].text.startswith("  batch=16 is best")


def drawn(tuning):
    with styled():
        plot, *cells = draw_tuning(carrying(tuning)).axes
    return {line.get_label(): line.get_xydata().tolist() for line in plot.lines}, cells


@pytest.mark.parametrize("on_host", [True, False])
def test_a_plot_from_the_host_says_that_it_shows_no_ipu_cycles(on_host):
    with styled():
        figure = draw_tuning(carrying(replace(tuned(ONE_NAME), on_host=on_host)))
    said = " ".join(text.get_text().replace("\n", " ") for text in figure.texts)
    assert ("not IPU cycles" in said) == on_host


def test_the_plot_shows_the_limit_the_winner_and_what_did_not_fit():
    lines, (grid,) = drawn(
        tuned({**PAIRS, "proportion": (0.5, 0.1)}, Limits(0.005), exhaustive=True)
    )
    assert lines["best"] == [pytest.approx([0.0042, 16 / 0.0042])]
    assert lines["limit, 5 ms"][0][0] == 0.005
    assert len(lines["frontier"]) == 5
    signs = {text.get_position(): text.get_text() for text in grid.texts}
    assert [signs[x, 1] for x in (3, 4, 5)] == ["+24%", "★", "✕"]
    assert signs[4, 0] == "▲"


def test_where_nothing_ran_the_page_has_the_grid_alone(tmp_path):
    unfit = replace(carrying(tuned(PAIRS)), tuning=tuned(PAIRS, capacity=KIB))
    _, html = report(tmp_path, unfit)
    assert (html.count("data:image/png"), html.count("what became of each setting")) == (1, 1)
    assert "<td>does not fit</td>" in html


def test_a_clock_without_seconds_plots_counts_and_more_names_get_a_strip_each():
    lines, strips = drawn(
        untimed(tuned({"batch": (4, 8), "proportion": (0.1, 0.5), "ipus": (1, 2)}))
    )
    assert lines["best"] == [[2.6e6, 325_000]]
    assert [strip.get_xlabel() for strip in strips] == ["batch", "proportion", "ipus"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("limits", [Limits(0.005), Limits(0.0001)])
def test_the_page_leads_with_the_search_and_a_users_text_stays_text(tmp_path, limits):
    tuning = tuned({"batch": (8, 16), HOSTILE: (HOSTILE, "other")}, limits)
    run, html = report(tmp_path, carrying(tuning, HOSTILE))
    assert html.index("Best settings for") < html.index('id="tests"')
    assert (html.count("<script"), html.count("data:image/png")) == (1, 2)
    with (run.folder / "tuning.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row[f"space.{HOSTILE}"] for row in rows] == [f"'{HOSTILE}", "other"] * 2
    assert [row["best"] for row in rows].count("True") == bool(tuning.best)
