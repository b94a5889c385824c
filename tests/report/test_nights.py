"""The morning page, over several gated nights."""

import random
import shutil
from dataclasses import replace

import pytest

from cyclecheck.gate.accept import accept
from cyclecheck.gate.baseline import open_baseline
from cyclecheck.report.site.pages import report_on
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import MissingSeries, TestReport, list_runs
from cyclecheck.scaling import judge_scaling
from tests.history.nights import HOST, IPU, count, night, sweep
from tests.report.mornings import news, rows


class Nights:
    """Night N is 2027-01-0N, and measures the commit cN."""

    def __init__(self, folder):
        self.folder, self.number = folder, 0

    def add(self, *results, gated=True, tests=(), baseline="last", **info):
        self.number += 1
        baseline, reports = (
            open_baseline(baseline, self.folder, info.get("labels", {})),
            list(tests),
        )
        if gated:
            results = [replace(each, gate=baseline.gate(each)) for each in results]
        for each in results:
            by_gate, by_claim = each.regressed, each.outcome == "fail"
            outcome = "failed" if by_gate or by_claim else "passed"
            reports.append(TestReport(each.test, outcome, excused=by_gate and not by_claim))
        results = [
            replace(r, test_outcome=t.outcome) for r, t in zip(results, reports[len(tests) :])
        ]
        info = {"commit": f"c{self.number}", "selection": ".", **info}
        baseline.note_in(night(self.folder, *results, tests=reports, **info))

    def of_counts(self, *values, **keywords):
        for value in values:
            self.add(count(value=value), **keywords)

    def told(self):
        return [(c.item.kind, c.account.size, c.when) for c in news(self.folder).cards]

    def statuses(self):
        return {row.timeline.latest.test: row.status for row in rows(self.folder)}


@pytest.fixture
def nights(tmp_path):
    return Nights(tmp_path)


def claimed(square):
    rounds = [{x: 50_000 + 2000 * x + square * x * x for x in (100, 200, 300, 400)}] * 3
    claim = replace(judge_scaling(rounds), asserted=True)
    return Result.of_rounds(SeriesId("model", parameter="size"), IPU, rounds, [claim], test="a")


@pytest.mark.parametrize("gated", [True, False])
@pytest.mark.parametrize("broken_nights", [1, 3])
def test_a_sweep_that_bends_and_is_fixed_is_told_by_its_counts(nights, gated, broken_nights):
    for square in [0] * 4 + [11.25] * broken_nights:
        nights.add(claimed(square), gated=gated)
    assert nights.told() == [("failed", "+212%", "on 2027-01-05, at commit c5")]
    nights.add(claimed(0), gated=gated)
    fixed = nights.number
    assert nights.told() == [("fixed", "-67.9%", f"on 2027-01-0{fixed}, at commit c{fixed}")]
    (row,) = rows(nights.folder)
    assert row.steps[0].finding.size == pytest.approx(-0.679, abs=0.001)
    assert {trend.metric for trend in row.trends} == {"count"}
    nights.add(claimed(0), gated=gated)
    assert nights.told() == []


def test_a_second_regression_on_an_unfixed_one_has_its_own_size_and_commit(nights):
    nights.of_counts(1000, 1000, 1100, 1100, 1320, 1320)
    (card,) = news(nights.folder).cards
    assert (card.account.size, card.when) == ("+32.0%", "in 2 steps")
    assert [row[:2] for row in card.steps.rows] == [
        ("+10.0%", "on 2027-01-03, at commit c3"),
        ("+20.0%", "on 2027-01-05, at commit c5"),
    ]


def test_a_regression_that_was_mended_is_no_step_of_the_next(nights):
    nights.of_counts(1000, 1100, 1000, 1200)
    assert nights.told() == [("regressed", "+20.0%", "on 2027-01-04, at commit c4")]


def test_a_regression_on_a_night_with_no_gate_is_dated_to_that_night(nights):
    nights.of_counts(1000, 1000)
    nights.of_counts(1100, gated=False)
    nights.of_counts(1100)
    assert nights.told() == [("regressed", "+10.0%", "on 2027-01-03, at commit c3")]


def test_small_steps_blame_no_one_commit(nights):
    nights.of_counts(1000, 1004, 1008, 1012)
    when = "in small steps from 2027-01-01 to 2027-01-04, over commits c1 to c4"
    assert nights.told() == [("regressed", "+1.2%", when)]


def test_steps_are_followed_across_a_change_of_points(nights):
    for slope, points in ((1000, (1, 2, 4)), (1100, (1, 2, 4)), (1100, (1, 2, 4, 8))):
        nights.add(sweep(slope=slope, overhead=0, points=points))
    assert nights.told() == [("regressed", "+10.0%", "on 2027-01-02, at commit c2")]


@pytest.mark.parametrize("origin", [IPU, HOST], ids=str)
def test_noise_makes_no_steps_of_its_own(nights, origin):
    rng, spread = random.Random(0), 0.1 if origin is HOST else 0.002
    for level in [1000] * 4 + [4000] * 4:
        rounds = [{0: level * rng.gauss(1, spread)} for _ in range(9)]
        nights.add(Result.of_rounds(SeriesId("model"), origin, rounds, test="a"))
    ((kind, _, when),) = nights.told()
    assert (kind, when) == ("regressed", "on 2027-01-05, at commit c5")


@pytest.mark.parametrize("kept", [1, 3])
def test_no_commit_is_blamed_when_the_oldest_kept_run_had_regressed(nights, kept):
    nights.of_counts(1000, *[1100] * 5)
    for run in list_runs(nights.folder)[:-kept]:
        shutil.rmtree(run)
    ((kind, size, when),) = nights.told()
    assert (kind, size) == ("regressed", "+10.0%")
    assert (
        when == f"since 2027-01-0{7 - kept} or earlier, as the oldest run that is kept has it too"
    )
    assert not news(nights.folder).cards[0].details


@pytest.mark.parametrize("hours", [1, 24])
@pytest.mark.parametrize("picked", ["steady", "other"])
def test_narrower_runs_do_not_hide_a_regression_that_stands(nights, hours, picked):
    for value in (1000, 1250):
        nights.add(count("slower", value), count("steady"))
    for _ in range(3):
        nights.add(count(picked), selection=f". -k {picked}", hours_later=hours)
        assert nights.told()[0] == ("regressed", "+25.0%", "on 2027-01-02, at commit c2")
        assert "missing" not in nights.statuses().values()


@pytest.mark.parametrize(("value", "kind"), [(1250, "regressed"), (1000, "fixed")])
def test_a_run_with_no_gate_clears_a_regression_only_by_its_counts(nights, value, kind):
    nights.of_counts(1000, 1250)
    nights.of_counts(value, gated=False)
    assert [told[0] for told in nights.told()] == [kind]


def test_a_test_that_crashes_has_failed_on_every_night(nights):
    nights.add(count("a"), count("b"))
    for _ in range(3):
        nights.add(count("b"), tests=[TestReport("a", "failed", "KeyError")])
        assert [told[0] for told in nights.told()] == ["failed"]
        assert nights.statuses() == {"a": "failed", "b": "ok"}


def test_a_test_that_never_measured_anything_is_in_the_table_when_it_fails(nights):
    nights.add(count("b"), tests=[TestReport("a", "failed", "KeyError")])
    report_on(nights.folder)
    assert 'data-status="failed" data-test="a"' in (nights.folder / "index.html").read_text("utf-8")


def test_a_vanished_series_is_missing_on_every_night(nights):
    gone = count("a")
    nights.add(gone, count("b"))
    for _ in range(3):
        nights.add(count("b"), vanished=(MissingSeries(gone.key, "ipu", "a: model"),))
        assert nights.statuses() == {"a": "missing", "b": "ok"}
        assert news(nights.folder).headline == "1 missing"


def test_an_inner_counter_that_moved_with_its_outer_one_gets_no_card_of_its_own(nights):
    for value in (1000, 1100):
        nights.add(count(value=value), count(value=value, counter="inner_ipu_0"))
    (card,) = news(nights.folder).cards
    assert card.sentence.endswith("per batch; so did inner_ipu_0")
    assert [row.status for row in rows(nights.folder)] == ["regressed"] * 2


@pytest.mark.parametrize("earlier", [". -k a", "wider"])
def test_no_earlier_run_hides_a_vanished_series(nights, earlier):
    gone = count("a")
    nights.add(gone, count("b"))
    nights.add(gone, *map(count, "bcd" if earlier == "wider" else ""), selection=earlier)
    nights.add(count("b"), vanished=(MissingSeries(gone.key, "ipu", "a: model"),), hours_later=1)
    assert nights.statuses()["a"] == "missing"


def test_a_rise_that_jitters_keeps_its_date_as_the_gate_grows_sure(nights):
    steady, shaky, surer = [1000] * 3, [1090, 1150, 1210], [1105, 1150, 1195]
    for counts in (steady, steady, shaky, shaky, surer):
        nights.add(Result.of_rounds(SeriesId("model"), IPU, [{0: n} for n in counts], test="a"))
    assert nights.told() == [("regressed", "+15.0%", "on 2027-01-03, at commit c3")]


@pytest.mark.parametrize("labels", [{}, {"sdk": "3.2"}])
def test_a_narrower_run_with_other_labels_hides_nothing(nights, labels):
    for value in (1000, 1250):
        nights.add(count("a", value), count("b"), labels={"sdk": "3.3"})
    nights.add(count("b"), selection=". -k b", labels=labels)
    assert nights.told()[0][:2] == ("regressed", "+25.0%")


def test_nor_does_a_run_that_was_killed(nights):
    for value in (1000, 1250):
        nights.add(count("a", value), count("b"))
    nights.add(count("b"), finished=False)
    assert [told[0] for told in nights.told()] == ["regressed", "unfinished"]


def test_a_wide_run_made_once_does_not_linger(nights):
    nights.add(count("a"), tests=[TestReport("b", "failed", "oops")], gated=False, selection="all")
    nights.add(count("a"))
    assert nights.told() == []


def test_a_long_sweep_is_followed_at_the_point_that_moved(nights):
    for rise in (1, 1, 1, 1, 1.9):
        rounds = [{x: 1000 * x * (rise if x == 7 else 1) for x in range(1, 9)}] * 3
        subject = SeriesId("model", parameter="size")
        nights.add(Result.of_rounds(subject, IPU, rounds, test="a"), gated=False)
    assert nights.told() == [("changed", "+90.0%", "on 2027-01-05, at commit c5")]
    assert [trend.x for trend in rows(nights.folder)[0].trends] == [8, 7, 1]


def test_a_failed_claim_does_not_hide_a_later_step(nights):
    for square in (0, 0, 0, 11.25, 11.25, 11.25, 40):
        nights.add(claimed(square), gated=False)
    (card,) = news(nights.folder).cards
    assert [row[0] for row in card.steps.rows] == ["+212%", "+174%"]


@pytest.mark.parametrize(("before", "kind"), [((1000, 1500), "fixed"), ((1500, 1500), "changed")])
def test_a_gain_is_news_on_the_night_that_the_points_change(nights, before, kind):
    for slope in before:
        nights.add(sweep(slope=slope, overhead=0, points=(1, 2, 4)))
    nights.add(sweep(slope=1000, overhead=0, points=(1, 2, 4, 8)))
    assert nights.told() == [(kind, "-33.3%", "on 2027-01-03, at commit c3")]


def test_a_step_that_was_accepted_elsewhere_is_not_blamed_again(nights, tmp_path):
    file = tmp_path / "kept.json"
    for kept, values in ((1000, (1000, 1100, 1100)), (1100, (1320,))):
        elsewhere = night(tmp_path / str(kept), count(value=kept), hours_later=0)
        renamed = elsewhere.rename(elsewhere.with_name(f"20260101T000000Z-{kept}"))
        accept(str(renamed), tmp_path, file=file)
        nights.of_counts(*values, baseline=str(file))
    assert nights.told() == [("regressed", "+20.0%", "on 2027-01-04, at commit c4")]


def test_an_accepted_regression_does_not_stand_on_nights_with_no_gate(nights):
    nights.of_counts(1000, 1250)
    accept("last", nights.folder)
    nights.of_counts(1250, 1250, gated=False)
    assert "regressed" not in [told[0] for told in nights.told()]
