from dataclasses import replace

from cyclecheck.report.site.pages import report_on
from cyclecheck.report.site.summary import append_step_summary, markdown
from cyclecheck.results.finding import Gate
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import TestReport
from tests.history.nights import HOST, IPU, count, night, sweep
from tests.report.mornings import news

REGRESSED = {
    "gate": Gate("regressed", "base", 0.02, evidence=("count: up",)),
    "test_outcome": "failed",
}
"""As an earlier release stored it."""


def kinds(parent):
    return [(finding.item.kind, finding.title.split(" ")[0]) for finding in news(parent).cards]


def test_the_most_pressing_comes_first_and_each_thing_once(tmp_path):
    for _ in range(3):
        night(tmp_path, *map(count, ["slower", "faster", "same", "old[1]"]))
    last = [
        count("slower", 1020, **REGRESSED),
        count("faster", 900),
        count("same"),
        count("old[2]"),
    ]
    night(tmp_path, *last, finished=False, tests=[TestReport("broken", "failed", "why")])
    assert kinds(tmp_path) == [
        ("regressed", "slower"),
        ("failed", "broken"),
        ("changed", "faster"),
        ("unfinished", "run"),
        ("missing", "old[1]"),
        ("new", "old[2]"),
    ]


def test_a_change_lists_what_differed(tmp_path):
    for _ in range(3):
        night(tmp_path, count())
    moved = {"machine": {"host": "b"}, "versions": {"popart": "3.3"}, "graph_digest": "d2"}
    origin = replace(IPU, **moved, engine_options={"opt": "true"})
    night(tmp_path, count(value=1002, origin=origin), commit="c2")
    (finding,) = news(tmp_path).cards
    assert finding.account.sentence == "1,000 to 1,002 ipu-cycles per batch, +0.20%"
    assert set(finding.details) == {
        "commit: c1 → c2",
        "popart version: 3.2 → 3.3",
        "graph digest: d1 → d2",
        "engine option opt: none → true",
        "machine host: a → b",
    }


def test_a_standing_regression_names_the_commit_that_began_it(tmp_path):
    night(tmp_path, count(), commit="good")
    night(tmp_path, count(value=1020, **REGRESSED), commit="bad")
    night(tmp_path, count(value=1020, **REGRESSED), commit="later")
    (finding,) = news(tmp_path).cards
    assert (finding.when, finding.details) == (
        "on 2027-01-02, at commit bad",
        ["commit: good → bad"],
    )
    assert "count: up" in finding.account.details


def test_last_night_is_every_job_of_the_night(tmp_path):
    night(tmp_path, count(**REGRESSED), labels={"sdk": "retired"})
    for fields in ({}, REGRESSED):
        night(tmp_path, count("a", **fields), labels={"sdk": "old"}, hours_later=21)
        night(tmp_path, count("a"), hours_later=1)
        night(tmp_path, count("a", origin=HOST), hours_later=1)
        night(tmp_path, count("b"), command=["pytest", "other"], hours_later=1)
    assert len(news(tmp_path).jobs) == 4
    assert [finding.title for finding in news(tmp_path).cards] == ["a · model · sdk=old"]


def test_a_rerun_replaces_the_run_before_it(tmp_path):
    night(tmp_path, count(**REGRESSED))
    night(tmp_path, count(gate=Gate("ok")), command=["pytest", "-q"], hours_later=1)
    assert news(tmp_path).headline == "No change found"


def test_a_quiet_run_on_other_hardware_replaces_nothing(tmp_path):
    older = replace(IPU, fingerprint={"tiles": 1216})
    night(tmp_path, count(origin=older))
    night(tmp_path, count(value=1020, **REGRESSED))
    night(tmp_path, count(origin=older), hours_later=1)
    assert kinds(tmp_path) == [("regressed", "test_a")]


def test_a_second_run_does_not_make_the_nights_change_old_news(tmp_path):
    for value in [1000] * 10 + [1200]:
        night(tmp_path, count(value=value))
    night(tmp_path, count(value=1200), hours_later=1)
    assert kinds(tmp_path) == [("changed", "test_a")]
    night(tmp_path, count(value=1200))
    assert kinds(tmp_path) == []


def test_looking_into_one_regression_clears_none(tmp_path):
    night(tmp_path, count("a", **REGRESSED), count("b", **REGRESSED))
    for _ in range(2):
        night(tmp_path, count("a"), command=["pytest", "-k", "a"], hours_later=1)
    assert news(tmp_path).headline == "2 regressed"


def test_a_night_that_cannot_be_read_or_measured_nothing_is_not_a_quiet_one(tmp_path):
    night(tmp_path)
    assert news(tmp_path).headline == "Nothing was measured"
    (night(tmp_path, count()) / "run.json").write_text("")
    assert news(tmp_path).headline == "1 unreadable"


def test_names_stay_text_in_markdown(tmp_path):
    name = "# <b>&amp; *a* _b_ c_d `e` $f$ [g](http://h) @i |\n- j"
    night(tmp_path, tests=[TestReport(name, "failed", "1. one\n+ two")])
    assert markdown(news(tmp_path)).splitlines()[-3:] == [
        r"- \# &lt;b&gt;&amp;amp; \*a\* \_b\_ c_d \`e\` \$f\$ \[g\](http\://h) \@i \|\\n- j",
        r"  - 1\. one",
        r"  - \+ two",
    ]


def test_the_step_summary_keeps_what_it_held_and_stays_within_its_limit(tmp_path):
    path, held = tmp_path / "step.md", "x" * (2**20 - 500)
    path.write_text(held)
    for _ in range(2):
        append_step_summary(path, "- é\n" * 1000)
    text = path.read_text("utf-8")
    assert path.stat().st_size <= 2**20
    assert text.startswith(held + "\n- é\n")
    assert text.endswith("- é\nCut short to fit. The rest is in index.html.\n")


def test_a_noisy_clock_never_says_no_change_alone_and_tells_of_a_changed_graph(tmp_path):
    for digest in ("one", "one"):
        night(tmp_path, sweep(origin=replace(HOST, graph_digest=digest)))
    quiet = "\n".join(report_on(tmp_path))
    assert "No change found, but a rise under 3.8x could be missed" in quiet
    assert "--cycle-clock=instructions" in quiet
    night(tmp_path, sweep(origin=replace(HOST, graph_digest="two")))
    assert report_on(tmp_path)[0] == "last night: 1 with a changed graph"


def test_the_summary_of_a_gated_run_has_its_table(tmp_path):
    night(tmp_path, count("test_a|b", gate=Gate("ok", "monday", 0.0004)))
    report_on(tmp_path)
    assert "| measured | test_a\\|b | no claim | 1.00k per batch |  | 1 | ok +0.04% |" in (
        tmp_path / "summary.md"
    ).read_text(encoding="utf-8")


def test_the_notice_about_noise_names_the_series_that_it_is_about(tmp_path):
    night(tmp_path, count("exact"), count("noisy", origin=HOST))
    found = news(tmp_path)
    assert found.headline.startswith("No change found, but in 1 of 2 series a rise under 3.8x")
    assert found.notices[1].startswith("Noisy counts in 1 of 2 series: noisy · model. It takes")


def test_a_change_names_its_side_or_its_point(tmp_path):
    half, full = (SeriesId("model", config={"partials": each}) for each in ("half", "float"))
    for last in (0, 0, 0, 1):
        rounds = [{0: 61_000, 1: 88_000 - 4000 * last}]
        compared = Result.of_rounds(replace(half, against=full), IPU, rounds, test="b")
        night(tmp_path, sweep(overhead=5000 + 3000 * last), compared)
    assert [finding.account.sentence for finding in news(tmp_path).cards] == [
        "15.0k to 18.0k ipu-cycles per batch at size=10, +20.0%",
        "88.0k to 84.0k ipu-cycles per batch in the other session, -4.5%",
    ]
