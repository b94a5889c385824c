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
    @pytest.mark.parametrize("form", ["%s/{n}", "%s[{n}]", "%s {n}", "%s_{n}", "%s -{n}"])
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

    def test_a_mistyped_point_beside_a_label_is_an_error(self, read):
        with pytest.raises(InputError, match="'8O' in column 'n' is not a number"):
            read(table("name,n,cycles", "sort/{n},{n},{line}") + "\nsort/80,8O,800")

    def test_pooling_is_never_silent(self, read):
        rows = [f"{op}-{size},{n},{n}" for op in "ab" for n, size in enumerate("SML", start=1)]
        (note,) = read("\n".join(["name,n,cycles", *rows])).notes
        assert "rows that differ in 'name'" in note

    @pytest.mark.parametrize("comment", ["", "# by a script", "# by a script, today"])
    def test_a_labelled_table_needs_no_header(self, read, comment):
        assert points(only(read(table(comment, "gemm,{n},{line}"), x="2", y="3"))) == LINE


def labelled(*labels):
    return "\n".join(["name,time", *(f'"{label}",{n}' for n, label in enumerate(labels, start=1))])


class TestNumbersInLabels:
    @pytest.mark.parametrize(
        ("written", "expected", "note"),
        [
            ("1_000 2_000 16_384", [1000, 2000, 16384], "1_000 for the point of 'f/1_000'"),
            ("100 500 1_500", [100, 500, 1500], "1_500 for the point of 'f/1_500'"),
            ("500 1,000 1,000,000", [500, 1000, 1e6], None),
            ("500 1.000 1.000.000", [500, 1000, 1e6], None),
            ("2^10 2^11 10**4", [1024, 2048, 1e4], "1024 for the point of 'f/2^10'"),
            ("512 1k 4M", [512, 1024, 4 << 20], "1024 for the point of 'f/1k'"),
            ("100 1k 2.5m", [100, 1000, 2.5e6], "1000 for the point of 'f/1k'"),
            ("100 1Ki 3Ki", [100, 1024, 3072], "1024 for the point of 'f/1Ki'"),
            (".125 .25 .5", [0.125, 0.25, 0.5], None),
            ("\u22124 \u22122 1", [-4, -2, 1], None),
            ("16KB 256KB 1MB", [16, 256, 1000], None),
            ("16KiB 256KiB 1MiB", [16, 256, 1024], None),
            ("500us 1ms 2s", [500, 1000, 2e6], None),
        ],
    )
    def test_are_read_whole(self, read, written, expected, note):
        reading = read(labelled(*(f"f/{each}" for each in written.split())))
        assert by_name(reading) == {"f": list(zip(expected, (1, 2, 3)))}
        assert reading.notes[1:] == ((f"took {note}, and so on",) if note else ())

    def test_two_readings_need_the_flag(self, read):
        text = labelled("f n=1,000", "f n=2,000", "f n=4,000")
        with pytest.raises(InputError, match=r"'1,000' .* can be read two ways"):
            read(text)
        assert [x for x, _ in points(only(read(text, decimal=".")))] == [1000, 2000, 4000]

    @pytest.mark.parametrize("options", [{}, {"decimal": ","}])
    def test_need_not_have_the_files_decimal_mark(self, read, options):
        reading = read(table("name;time", "sleep 0.{n};{line},5"), **options)
        assert points(only(reading)) == [(0.1, 10.5), (0.2, 20.5), (0.4, 40.5)]

    @pytest.mark.parametrize("mark", "_,")
    def test_two_arguments_are_not_thousands(self, read, mark):
        reading = read(labelled(*(f"mm_64{mark}{n}" for n in (64, 128, 256))))
        assert points(only(reading)) == [(64, 1), (128, 2), (256, 3)]

    def test_a_unit_that_does_not_convert_is_refused(self, read):
        with pytest.raises(InputError, match="no unit on line 2 and 'KB' on line 4"):
            read(labelled("f/256", "f/512", "f/1KB"))

    def test_an_argument_is_a_likelier_point_than_part_of_a_name(self, read):
        text = table("name,time", *(f"f<{k}>/{{n}},{{line}}" for k in (8, 16, 32)))
        assert by_name(read(text)) == {f"f<{k}>": LINE for k in (8, 16, 32)}

    def test_a_setting_that_changes_with_the_point_is_not_the_point(self, read):
        text = table("name,iterations,time", "f/{n}/iterations:{square},{square},{line}")
        assert points(only(read(text))) == LINE

    def test_sweeps_over_different_points_stay_apart(self, read):
        text = table("name,time", "f16/{n},{line}", "f32/{n}0,{line}")
        assert list(by_name(read(text))) == ["f16", "f32"]


class TestSummaries:
    ROWS = ("BM/{n}_mean,1", "BM/{n}_median,{square}", "BM/{n}_stddev,0", "BM_BigO,1", "BM_RMS,1")

    def test_are_not_samples(self, read):
        assert by_name(read(table("name,time", "BM/{n},{line}", *self.ROWS))) == {"BM": LINE}

    def test_alone_they_are_judged_by_the_median(self, read):
        assert by_name(read(table("name,time", *self.ROWS))) == {"BM": SQUARE}

    def test_in_place_of_a_runs_number(self, read):
        text = table("n,run,time", "{n},1,{line}", "{n},2,{line}", "{n},stddev,1")
        assert points(only(read(text))) == LINE * 2

    @pytest.mark.parametrize("words", [("mean", "sd"), ("median", "p95"), ("avg", "spread")])
    def test_one_known_word_among_the_runs_shows_up_the_others(self, read, words):
        runs = ["{n},1,{line}", "{n},2,{line}", *(f"{{n}},{word},1" for word in words)]
        assert points(only(read(table("n,run,time", *runs)))) == LINE * 2

    def test_a_users_own_statistic_is_one_too(self, read):
        rows = ["BM/{n},{line}", *self.ROWS, "BM/{n}_p90,1", "BM/{n}_range,1"]
        rows += ["BM/{n}_fast,{square}", "BM/{n}_fast_stddev,1"]
        assert by_name(read(table("name,time", *rows))) == {"BM": LINE, "BM/*_fast": SQUARE}

    def test_of_columns_of_statistics_the_median_is_judged(self, read):
        header = "command,mean,stddev,median,user,system,min,max,parameter_n"
        reading = read(table(header, "sleep 0.0{n},{square},0.{n},{line},0.{n},0,1,99,{n}"))
        assert (only(reading).parameter, points(only(reading))) == ("parameter_n", LINE)
        assert "'median' for the count" in reading.notes[0]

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

    @pytest.mark.parametrize("y", ["time_s", "elapsed_sec", "FLOPs", "GFLOPs", "load_images_s"])
    def test_a_time_or_an_amount_of_work_is_no_rate(self, read, y):
        assert points(only(read(table(f"n,{y}", "{n},{line}")))) == LINE

    @pytest.mark.parametrize(
        ("header", "unit"),
        [
            *((y, "") for y in ("items_per_second", "gflops", "GFlops", "images_sec", "tokens_s")),
            ("speed", " MB/s"),
            ("value,unit", ",samples/sec"),
        ],
    )
    def test_a_rate_is_judged_only_when_asked_for(self, read, header, unit):
        text, y = table(f"n,{header}", "{n},{line}" + unit), header.split(",")[0]
        with pytest.raises(InputError, match="a rate is not a cost"):
            read(text)
        assert "is a rate" in read(text, y=y).notes[0]
