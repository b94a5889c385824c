import json
from dataclasses import replace

import pytest

from cyclecheck import InputError, check_scaling
from cyclecheck.results.format import decode, encode
from cyclecheck.results.identity import SeriesId
from cyclecheck.results.result import Result
from cyclecheck.runs.folder import read_run
from cyclecheck.runs.writer import RunWriter
from cyclecheck.scaling import Verdict, judge_cost
from cyclecheck.scaling.wording import Nouns


def swept(name="model", measure=lambda x: 7 + 3 * x, **claim):
    verdict = check_scaling(measure, [10, 20, 30], seed=0, **claim)
    return Result.of_verdict(verdict, name=name, parameter="steps", unit="ticks")


def test_a_line_reads_back_whole_and_ignores_fields_it_does_not_know():
    result = swept()
    line = {**json.loads(encode(result)), "from_the_future": 1}
    line["claims"][0]["also"] = 2
    assert decode(json.dumps(line)) == result
    assert result.estimates["slope"].value == pytest.approx(3)
    assert result.estimates["overhead"].value == pytest.approx(7)


def test_keys_are_pinned():
    """Histories hang on these. If one changes, every stored series is orphaned."""
    plain = replace(swept(), test="test_a.py::test_b[2]")
    subject = SeriesId("matmul", "b", {"size": 64}, "popart", "batches_per_step", {"replicas": 2})
    full = replace(plain, subject=subject, counter="inner_ipu_0")
    compared = replace(plain, subject=SeriesId("matmul", against=SeriesId("sin_chain")))
    assert [each.key for each in (plain, full, compared)] == [
        "04792c8d70341da7",
        "bb7502beb57ae43e",
        "65407c6823fba3e0",
    ]


def test_names_that_shorten_alike_keep_their_own_safe_files():
    one, other = (swept("../" + "é/=" * 200 + end) for end in "ab")
    assert one.plot_path != other.plot_path
    assert one.plot_path == f"plots/a-{one.key[:8]}.png"


def test_a_run_of_a_newer_format_asks_for_an_upgrade(tmp_path):
    folder = RunWriter.create(tmp_path, ["pytest"]).close().folder
    (folder / "run.json").write_text('{"format": 99}')
    with pytest.raises(InputError, match=r"format 99.*Upgrade cyclecheck"):
        read_run(folder)


def test_sentences_name_their_subjects_plainly():
    wide = SeriesId("<lambda>", arguments={"width": 2}, against=SeriesId("<lambda>"))
    cheap = Verdict("pass", "cheap", (), (), None)
    assert wide.sentence("outer", cheap) == "the workload (width=2) is cheap"
    assert wide.against.beside(wide) == "the workload (default width)"
    swept = SeriesId("model", parameter="seq")
    own = check_scaling(float, [1, 2, 3], expect=lambda x: x**3)
    assert swept.sentence("outer", own) == "model is not linear in f(seq)"
    control = replace(check_scaling(float, [1, 2, 3]), outcome="fail", negated=True)
    assert swept.sentence("outer", control) == "model is linear in seq"
    cost = judge_cost([{1: 1, 2: 2, 3: 3}] * 3, 5, nouns=Nouns("seq"))
    assert swept.sentence("outer", cost) == "model is within 5.00 per unit of seq"
