"""Tables as benchmark tools write them: points in labels, summaries, totals and units."""

import pytest

from cyclecheck.errors import InputError
from tests.importers.readings import by_name, only, points

SIZES = (1, 2, 4)
LINE = [(n, 10 * n) for n in SIZES]
SQUARE = [(n, 10 * n * n) for n in SIZES]


def table(header, *rows):
    """Each row is written for every size: {n}, with {line} or {square} for its count."""
    lines = (row.format(n=n, line=10 * n, square=10 * n * n) for row in rows for n in SIZES)
    return "\n".join([header, *lines])


class TestLabels:
    @pytest.mark.parametrize("form", ["%s/{n}", "%s[{n}]", "%s {n}", "%s_{n}"])
    @pytest.mark.parametrize("options", [{}, {"x": "n", "y": "cycles"}])
    def test_one_that_repeats_the_point_names_a_series(self, read, form, options):
        text = table("name,n,cycles", form % "md5" + ",{n},{line}", form % "b" + ",{n},{square}")
        assert by_name(read(text, **options)) == {"md5": LINE, "b": SQUARE}

    def test_however_the_point_is_spelled(self, read):
        rows = [f"{op}/{n}k;{n * 1024:,};{n},5" for op in "ab" for n in SIZES]
        reading = read("\n".join(["name;n;cycles", *rows]).replace(",0", ".0"))
        assert list(by_name(reading)) == ["a", "b"]

    @pytest.mark.parametrize("label", ["sort/{n}", "./sort {n}", "sort[a-{n}]", "mm_{n}x{n}"])
    def test_with_no_column_for_it_the_label_gives_the_point(self, read, label):
        reading = read(table("name,time,iterations", label + ",{line},{square}"))
        assert points(only(reading)) == LINE
        assert "from the labels in 'name'" in reading.notes[0]

    def test_one_count_beside_the_label_is_enough(self, read):
        assert by_name(read(table("name,joules", "sort/{n},{line}"))) == {"sort": LINE}

    def test_but_the_labels_own_number_is_no_count(self, read):
        with pytest.raises(InputError, match="too few of the columns"):
            read(table("name,n", "sort/{n},{n}"))

    def test_between_two_unknown_counts_the_user_chooses(self, read):
        with pytest.raises(InputError, match="--y from 'joules', 'watts'"):
            read(table("name,joules,watts,n", "sort/{n},{line},{square},{n}"))

    def test_of_two_numbers_that_vary_the_user_chooses(self, read):
        text = table("name,time", *(f"mm/{{n}}/k:{k},{{line}}" for k in (7, 8, 9)))
        with pytest.raises(InputError, match=r"--x from 'arg1' \(1, 2, 4\), 'k' \(7, 8, 9\)"):
            read(text)
        assert by_name(read(text, x="arg1")) == {f"mm/*/k:{k}": LINE for k in (7, 8, 9)}
        assert by_name(read(text, x="k"))["mm/2/k:*"] == [(7, 20), (8, 20), (9, 20)]

    def test_labels_that_differ_only_in_a_separator_stay_apart(self, read):
        text = table("name,time", "a/{n},{line}", "a_{n},{square}")
        assert by_name(read(text)) == {"a/*": LINE, "a_*": SQUARE}

    def test_a_numbered_remark_is_not_the_point(self, read):
        reading = read("layer,flops,cycles\nconv1,5,10\nconv2,7,20\nconv3,9,30\n")
        assert only(reading).parameter == "flops"
        assert "took 'flops' for the parameter" in reading.notes[0]

    def test_nor_is_a_time_of_day(self, read):
        reading = read(table("when,iterations,cycles", "2026-01-05T09:1{n},{n},{line}"))
        assert (only(reading).parameter, points(only(reading))) == ("iterations", LINE)

    def test_a_benchmark_with_one_point_is_passed_over(self, read):
        reading = read(table("name,n,cycles", "sort/{n},{n},{line}") + "\nsetup/1,1,99")
        assert points(only(reading)) == LINE
        assert reading.notes == ("not sweeps, so passed over: setup/1",)

    def test_pooling_is_never_silent(self, read):
        rows = [f"{op}-{size},{n},{n}" for op in "ab" for n, size in enumerate("SML", start=1)]
        (note,) = read("\n".join(["name,n,cycles", *rows])).notes
        assert "rows that differ in 'name'" in note

    @pytest.mark.parametrize("comment", ["", "# by a script", "# by a script, today"])
    def test_a_labelled_table_needs_no_header(self, read, comment):
        assert points(only(read(table(comment, "gemm,{n},{line}"), x="2", y="3"))) == LINE


class TestSummaries:
    ROWS = ("BM/{n}_mean,1", "BM/{n}_median,{square}", "BM/{n}_stddev,0", "BM_BigO,1", "BM_RMS,1")

    def test_are_not_samples(self, read):
        assert by_name(read(table("name,time", "BM/{n},{line}", *self.ROWS))) == {"BM": LINE}

    def test_alone_they_are_judged_by_the_median(self, read):
        assert by_name(read(table("name,time", *self.ROWS))) == {"BM": SQUARE}

    def test_in_place_of_a_runs_number(self, read):
        text = table("n,run,time", "{n},1,{line}", "{n},2,{line}", "{n},stddev,1")
        assert points(only(read(text))) == LINE * 2

    def test_an_operator_may_be_called_mean(self, read):
        text = table("op,n,time", *(f"{op},{{n}},{{line}}" for op in ("a", "a_mean", "mean")))
        assert list(by_name(read(text, by=["op"]))) == ["a", "a_mean", "mean"]


class TestTotals:
    def test_criterions_are_divided_by_their_iterations(self, read):
        text = table("value,sample_measured_value,unit,iteration_count", "{n},{line}00,ns,100")
        series = only(read(text, x="value"))
        assert (points(series), series.unit) == (LINE, "ns")

    def test_so_is_any_count_that_grows_with_them(self, read):
        text = table("n,loops,time", "{n},1,{line}", "{n},10,{line}0")
        reading = read(text, x="n")
        assert points(only(reading)) == LINE * 2
        assert "divided 'time' by 'loops'" in reading.notes[0]

    def test_a_time_for_one_iteration_is_left_alone(self, read):
        reading = read(table("n,loops,time", "{n},7,{line}", "{n},9,{line}"), x="n", y="time")
        assert points(only(reading)) == LINE * 2


class TestUnits:
    @pytest.mark.parametrize(
        "text",
        [
            "n,time\n1,500 us\n2,900\u00b5s\n3,1.5 ms\n",
            "n;time\n1;500 us\n2;0,9 ms\n3;1 500 000 ns\n",
            "n,time,time_unit\n1,500,us\n2,900,us\n3,1.5,ms\n",
        ],
    )
    def test_a_sweep_is_read_in_its_first_unit(self, read, text):
        series = only(read(text))
        assert (points(series), series.unit) == ([(1, 500), (2, 900), (3, 1500)], "us")

    def test_so_are_its_points(self, read):
        series = only(read("size,time\n512 KiB,1 s\n1 MiB,2 s\n"))
        assert (points(series), series.parameter) == ([(512, 1), (1024, 2)], "size (KiB)")

    @pytest.mark.parametrize(("cell", "unit"), [("2", "no unit"), ("2 MB", "'MB'")])
    def test_one_that_does_not_convert_is_refused(self, read, cell, unit):
        with pytest.raises(InputError, match=f"'ms' on line 2 and {unit} on line 3"):
            read(f"n,time\n1,1 ms\n2,{cell}\n")

    @pytest.mark.parametrize(("y", "unit"), [("items_per_second", ""), ("speed", " MB/s")])
    def test_a_rate_is_judged_only_when_asked_for(self, read, y, unit):
        text = table(f"n,{y}", "{n},{line}" + unit)
        with pytest.raises(InputError, match="a rate is not a cost"):
            read(text)
        assert "is a rate" in read(text, y=y).notes[0]
