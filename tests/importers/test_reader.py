"""Files as people save them give the right numbers, or a message that says what to do."""

import gzip
import lzma

import pytest

from cyclecheck.errors import InputError
from cyclecheck.importers.reader import read_series
from tests.importers.readings import only, points

PLAIN = "size,cycles\n100,1250.5\n200,2450\n3000,2100000000\n"
POINTS = [(100, 1250.5), (200, 2450), (3000, 2.1e9)]


def column_of(*cells, delimiter=";"):
    rows = (f"{n}{delimiter}{cell}\n" for n, cell in enumerate(cells, start=1))
    return f"n{delimiter}cycles\n" + "".join(rows)


SAVED_AS = {
    "plain": PLAIN,
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", " | "),
    "crlf": PLAIN.replace("\n", "\r\n"),
    "cr": PLAIN.replace("\n", "\r"),
    "no last newline": PLAIN.strip(),
    "bom": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "utf-16, big-endian": f"\ufeff{PLAIN}".encode("utf-16-be"),
    "utf-16-le, no mark": PLAIN.encode("utf-16-le"),
    "utf-16-be, no mark": PLAIN.encode("utf-16-be"),
    "utf-32": PLAIN.encode("utf-32"),
    "windows code page": f"Größen\n{PLAIN}".encode("cp1252"),
    "title": f"Matmul, on a Mk2\nTiles,1472\n\n{PLAIN}",
    "a title as wide as the header": f"Time,12:30\n{PLAIN}",
    "excel's hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "empty rows": PLAIN.replace("\n", "\n\n,\n"),
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.split()),
    "quotes": '"size", "cycles"\n"100", "1250.5"\n"200", "2450"\n"3000", "2.1e+09"\n',
    "german": "size;cycles\n100;1.250,5\n200;2.450\n3.000;2,1E+09\n",
    "french": "size;cycles\n100;1\u202f250,5\n200;2 450\n3\u00a0000;2 100 000 000\n",
    "swiss": "size;cycles\n100;1'250.5\n200;2'450\n3'000;2'100'000'000\n",
    "english": 'size,cycles\n100,"1,250.5"\n200,"2,450"\n"3,000","2,100,000,000"\n',
    "indian": 'size,cycles\n100,"1,250.5"\n200,"2,450"\n"3,000","2,10,00,00,000"\n',
    "commas in every cell": "size;cycles\n100,0;1250,5\n200,0;2450,0\n3000,0;2,1e9\n",
    "count first": "cycles,size\n1250.5,100\n2450,200\n2.1e9,3000\n",
    "pandas' index": ",size,cycles\n0,100,1250.5\n1,200,2450\n2,3000,2.1e9\n",
    "numpy's header": f"# {PLAIN}",
    "remarks": 'size,cycles,remark\n100,1250.5,"a;1;2\nb"\n200,2450\n3000,2.1e9,5" disk\n',
    "a setting": "ipus,size,cycles\n2,100,1250.5\n2,200,2450\n2,3000,2.1e9\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_reads_the_same_sweep_however_it_was_saved(read, form):
    reading = read(SAVED_AS[form])
    series = only(reading)
    assert points(series) == POINTS
    assert (series.parameter, series.unit, series.device) == ("size", "cycles", "external")
    assert reading.notes == ()


class TestText:
    @pytest.mark.parametrize("label", ["\u00e9", "\u00c4\u00d6\u00dc", "\u00bd \u00d7 \u20ac k"])
    @pytest.mark.parametrize(
        "encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-32"]
    )
    @pytest.mark.parametrize("title", ["", "*****\n", "\x1b[1m# coding: latin-1\n"])
    @pytest.mark.parametrize("end", ["", "\n"])
    def test_a_label_keeps_its_letters(self, read, label, encoding, title, end):
        text = title + "op,n,cycles\n" + f"{label},1,20\n" * 300 + end
        assert only(read(text.encode(encoding), by=["op"])).name == label

    def test_a_stray_byte_in_a_log_does_no_harm(self, read):
        assert points(only(read(b"\x81\xff\nBPS: 1 Cycles: 20\n"))) == [(1, 20)]

    @pytest.mark.parametrize(
        ("content", "message"),
        [
            (gzip.compress(PLAIN.encode(), mtime=0), "a compressed file"),
            (b"PK\x03\x04\x14\x00\x06\x00\x08\x00", "a spreadsheet"),
            (lzma.compress(PLAIN.encode()), "a compressed file"),
            (b"\x93NUMPY\x01\x00v\x00", "saved by NumPy"),
            (b"SQLite format 3\x00\x10\x00", "an SQLite database"),
            (bytes(5000), "not text"),
            ("BPS: 1 Cycles: 20\nBPS: 2 Cycles: 0\nBPS: 3 Cycles: 60\n", "line 2.*above zero"),
            (PLAIN + "\n" * 5000 + "4000,12\0\0", "line 5005 holds a NUL"),
            (PLAIN.encode("utf-16")[:-1], "not text"),
            ("<?xml version='1.0'?>\n<testsuite/>\n", "is XML"),
            ('{"n": 1, "ns": 2}\n{"n": 2, "ns": 4}\n', "is JSON Lines"),
            ('[{"benchmark": "a", "primaryMetric": {}}]', "JMH's JSON"),
            ("runs:\n  - n: 1\n    ns: 2\n", "is YAML"),
            ("n: [1, 2, 4]\r\nns: [10, 20, 40]\r\nname: x\r\n", "is YAML"),
            ("[sort]\nn = [1, 2]\nns = [10, 20]\n", "is TOML"),
            ("|===\n| Command\n| Mean\n\n| a\n| 1.5\n|===\n", "AsciiDoc"),
            ("test a_1 ... bench:  1,234 ns/iter (+/- 1)\n" * 3, "cargo bench"),
            ("BenchmarkA/1-8 \t 100\t 10 ns/op\nBenchmarkA/2-8 \t 50\t 20 ns/op\n", "go test"),
            ("Name (time in us)  Min\nLegend: a, b\n" + "t[1]  1,5,7\n" * 3, "--benchmark-json"),
            ("tool: a\nhost: b\ndate: c\nn,cycles\n1,1O\n2,20\n3,30\n", "'1O' in column"),
            ("n  ns\n1  10\n2  20\n3  30\n", "aligned with spaces"),
            ("Benchmark  Time  CPU  Iterations\nBM/8  1 ns  1 ns  9\n", "--benchmark_out"),
            ("", "no rows"),
            ("n", "no rows"),
            ("size,cycles\n", "no rows"),
            ("Dear all,\nthe nightly run failed.\n", "found no header"),
            ("cycles\n402,5\n461,3\n524,1\n", "found no header"),
            ("size,cycles\n100,1,250\n200,2,450\n", "line 2 has 3 cells.*Put quotes"),
            ('n,cycles,remark\n1,10,\n2,20,"hot\n3,30,\n4,99,\n', "line 3 opens a quote"),
        ],
        ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
    )
    def test_refuses(self, read, content, message):
        with pytest.raises(InputError, match=f"sweep.csv: .*{message}"):
            read(content)

    def test_refuses_a_file_past_the_limit(self, tmp_path):
        with (tmp_path / "big.csv").open("wb") as file:
            file.truncate(128_000_001)
        with pytest.raises(InputError, match="limit of 128 MB"):
            read_series(tmp_path / "big.csv")

    @pytest.mark.parametrize("name", ["absent.csv", "."])
    def test_refuses_what_is_not_a_file(self, tmp_path, name):
        with pytest.raises(InputError, match="Give the path of a CSV"):
            read_series(tmp_path / name)


class TestNumbers:
    @pytest.mark.parametrize(
        ("cells", "delimiter", "point", "comma"),
        [
            (["1,234", "2,500"], ";", [1234, 2500], [1.234, 2.5]),
            (["1.234", "2.500"], "\t", [1.234, 2.5], [1234, 2500]),
            (['"1,234"', '"2,500"'], ",", [1234, 2500], [1.234, 2.5]),
            (["1.234", "950"], ",", [1.234, 950], [1234, 950]),
        ],
    )
    def test_two_readings_need_the_flag(self, read, cells, delimiter, point, comma):
        text = column_of(*cells, delimiter=delimiter)
        advice = f"--decimal point for {point[0]}, or --decimal comma for {comma[0]}"
        with pytest.raises(InputError, match=f"line 2: '1.234' in column 'cycles'.*{advice}"):
            read(text)
        assert list(only(read(text, decimal=".")).samples["count"]) == point
        assert list(only(read(text, decimal=",")).samples["count"]) == comma

    @pytest.mark.parametrize(
        ("text", "counts"),
        [
            (column_of("1,234", "0,500"), [1.234, 0.5]),
            (column_of("1,234", "1,234,567"), [1234, 1234567]),
            (column_of("1.234", "1234.567"), [1.234, 1234.567]),
            (column_of("1.234", "2.500", delimiter=","), [1.234, 2.5]),
            ("n;cycles\n0,5;1.234\n1,5;2.500\n", [1234, 2500]),
        ],
    )
    def test_the_file_can_settle_the_reading(self, read, text, counts):
        assert list(only(read(text)).samples["count"]) == counts

    @pytest.mark.parametrize("cell", ["12O0", "1.2k", "1,23,4", "12 34", "<5", "10²"])
    def test_a_mistyped_number_is_an_error(self, read, cell):
        with pytest.raises(InputError, match=f"line 4: '{cell}' in column 'cycles' is not a"):
            read(column_of(10, 20, cell, 40))

    def test_both_marks_in_a_column_are_an_error(self, read):
        with pytest.raises(InputError, match=r"line 3: '2,5'.* and line 2: '1\.5'"):
            read(column_of("1.5", "2,5"))

    def test_the_flag_never_turns_a_fraction_into_thousands(self, read):
        with pytest.raises(InputError, match=r"line 3: '2,5'.*--decimal"):
            read(column_of("1,234", "2,5"), decimal=".")

    @pytest.mark.parametrize("cell", ["0", "-5", "\u22125", "1e999"])
    def test_an_impossible_count_names_its_point(self, read, cell):
        with pytest.raises(InputError, match=rf"line 3 \(n '2', cycles '{cell}'\) cannot be"):
            read(column_of(10, cell, 30))


class TestRowsLeftOut:
    @pytest.mark.parametrize("cell", ["N/A", "", "-", "NaN", "inf", "#DIV/0!", "timeout"])
    def test_a_missing_count_is_reported_with_its_line(self, read, cell):
        reading = read("Title\n\n" + column_of(cell, 20, 30))
        assert points(only(reading)) == [(2, 20), (3, 30)]
        (note,) = reading.notes
        assert "1 of 3 rows" in note
        assert f"line 4 (n '1', cycles '{cell}')" in note

    def test_lines_are_counted_through_a_cell_of_several(self, read):
        (note,) = read('n,cycles,remark\n1,10,"a\nb"\n2,N/A,\n').notes
        assert "line 4" in note

    def test_many_are_counted_and_few_are_shown(self, read):
        (note,) = read(column_of(10, *["N/A"] * 50)).notes
        assert "50 of 51 rows" in note
        assert note.count("line") == 5

    def test_a_second_header_is_no_measurement(self, read):
        reading = read(PLAIN + "\ufeff" + PLAIN)
        assert points(only(reading)) == POINTS * 2
        assert "line 5" in reading.notes[0]

    def test_a_total_is_no_measurement(self, read):
        reading = read("op,n,cycles\nsum,1,10\nsum,2,20\nsum,3,30\nTotal,6,60\n")
        assert points(only(reading)) == [(1, 10), (2, 20), (3, 30)]
        assert reading.notes == ("left out line 5, the 'Total' row",)


KERNELS = "kernel,n,cycles\n" + "".join(
    f"{kernel},{n},{cost * n}\n" for n in (1, 2, 3) for kernel, cost in (("conv", 10), ("NA", 70))
)


class TestColumns:
    def test_names_match_in_any_case(self, read):
        series = only(read("A,Batch  Size,B\n5,1,10\n6,2,20\n", x="batch size", y="b"))
        assert (series.parameter, series.unit) == ("Batch Size", "B")
        assert points(series) == [(1, 10), (2, 20)]

    def test_a_run_number_is_not_the_parameter(self, read):
        rows = "".join(f"{run},{n},{10 * n + run}\n" for run in (1, 2, 3) for n in (4, 5, 6))
        series = only(read(f"Run,width,elapsedNs\n{rows}"))
        assert (series.parameter, series.unit, len(series.samples)) == ("width", "elapsedNs", 9)

    @pytest.mark.parametrize("header", ["depth,joules\n", ""])
    def test_two_unknown_columns_go_left_to_right_and_say_so(self, read, header):
        reading = read(f"{header}1,10\n2,20\n3,30\n")
        assert points(only(reading)) == [(1, 10), (2, 20), (3, 30)]
        assert "for the parameter" in reading.notes[0]

    def test_columns_without_names_go_by_number(self, read):
        assert points(only(read("7,1,10\n8,2,20\n", x="2", y="3"))) == [(1, 10), (2, 20)]

    @pytest.mark.parametrize(
        ("header", "options", "message"),
        [
            ("rows,cols,cycles", {}, r"Choose --x from 'rows', 'cols'\.$"),
            ("n,cycles,time", {}, r"Choose --y from 'cycles', 'time'\.$"),
            ("n,cycles,Cycles", {}, "--y from 'cycles 2', 'Cycles 3'"),
            ("a,a,a 2", {}, "--x from 'a 1', 'a 2 2', 'a 2 3'"),
            ("a,b,c", {}, "--x from 'a', 'b', 'c', and --y from 'a', 'b', 'c'"),
            ("a,b,c", {"x": "a"}, r"Choose --y from 'b', 'c'\.$"),
            ("a,b,c", {"y": "d"}, "--y 'd' is not a column. Choose from 'a', 'b', 'c'"),
            ("a,b,c", {"x": "a", "y": "A"}, "'a' is named twice"),
        ],
    )
    def test_names_the_candidates(self, read, header, options, message):
        with pytest.raises(InputError, match=message):
            read(f"{header}\n1,4,10\n2,5,20\n3,6,30\n", **options)

    def test_an_unreadable_count_is_not_swapped_for_its_neighbour(self, read):
        with pytest.raises(InputError, match="'~1' in column 'time'"):
            read("n,threads,time\n1,4,~1\n2,4,~2\n3,4,~3\n")

    def test_by_makes_a_series_of_each_label(self, read):
        conv, other = read(KERNELS, by=["Kernel"]).series
        assert (conv.name, points(conv)) == ("conv", [(1, 10), (2, 20), (3, 30)])
        assert (other.name, points(other)) == ("NA", [(1, 70), (2, 140), (3, 210)])

    def test_by_keeps_labels_as_text(self, read):
        text = "op,sdk,n,cycles\nadd,3.1,1,10\nadd,3.10,1,20\n"
        names = [series.name for series in read(text, by=["op", "sdk"]).series]
        assert names == ["add, sdk=3.1", "add, sdk=3.10"]

    def test_by_joins_labels_that_differ_in_case_and_says_so(self, read):
        reading = read(KERNELS.replace("conv,3", "CONV,3"), by=["kernel"])
        assert [len(series.samples) for series in reading.series] == [3, 3]
        assert reading.notes == ("took 'CONV' for 'conv' in 'kernel'",)

    def test_different_sweeps_are_not_pooled_unasked(self, read):
        with pytest.raises(InputError, match="Pass --by 'kernel'"):
            read(KERNELS)
        reading = read(KERNELS, x="n", y="cycles")
        assert len(only(reading).samples) == 6
        assert "--by 'kernel'" in reading.notes[0]

    def test_nor_are_sweeps_over_different_points(self, read):
        rows = "conv,100,1000\nconv,200,2000\nconv,300,3000\nadd,150,15\nadd,250,25\nadd,350,35\n"
        with pytest.raises(InputError, match="Pass --by 'kernel'"):
            read(f"kernel,n,cycles\n{rows}")

    def test_one_sweep_may_change_its_remarks_and_the_unit_of_another_column(self, read):
        rows = [f"{n},{10 * n},{'memory,KB' if n < 4 else 'compute,MB'}" for n in range(1, 7)]
        assert len(only(read("\n".join(["n,cycles,bound,mem_unit", *rows]))).samples) == 6

    def test_a_merged_label_holds_for_the_rows_below_it(self, read):
        text = "kernel,n,cycles\nconv,1,10\n,2,20\n,3,30\nsort,1,10\n,2,40\n,3,90\n"
        with pytest.raises(InputError, match="Pass --by 'kernel'"):
            read(text)
        reading = read(text, by=["kernel"])
        assert [(s.name, list(s.samples["count"])) for s in reading.series] == [
            ("conv", [10, 20, 30]),
            ("sort", [10, 40, 90]),
        ]
        assert reading.notes == ("took each blank in 'kernel' for the label above it",)

    def test_a_blank_among_labels_that_are_not_merged_is_a_label(self, read):
        _, blank = read(KERNELS.replace("NA", ""), by=["kernel"]).series
        assert points(blank) == [(1, 70), (2, 140), (3, 210)]

    @pytest.mark.parametrize("units", ["micros,MB", "ms,bytes", "[s],[B]"])
    def test_a_row_of_units_is_not_the_header(self, read, units):
        reading = read(f"latency,size\n{units}\n10,1\n20,2\n30,3\n")
        assert points(only(reading)) == [(1, 10), (2, 20), (3, 30)]
        assert "line 2" in reading.notes[0]

    def test_nor_is_a_row_of_mistyped_numbers(self, read):
        with pytest.raises(InputError, match="line 2: '1k' in column 'depth' is not a number"):
            read("depth,joules\n1k,900k\n3000,30\n4000,40\n5000,50\n")


def test_reads_the_log_of_poparts_test(read):
    reading = read(
        "cycle_count_test.py::test_check_sensible_cycle_counts BPS:  100  Cycles:  123456\n"
        "12:00:01 popart:devicex 1,2,3\n"
        "BPS:  100  Cycles:  123460\n"
        "\x1b[32m.BPS:  200  Cycles:  246000\x1b[0m\r\n"
        '    print("BPS: ", bps, " Cycles: ", cycles)\n'
        "BPS:  300  Cycles:"
    )
    assert points(only(reading)) == [(100, 123456), (100, 123460), (200, 246000)]
    assert (only(reading).parameter, only(reading).unit) == ("bps", "cycles")
    assert "line 6" in reading.notes[0]


class TestOurSamples:
    HEADER = "series,parameter,x,counter,round,value,unit,device\n"
    SINGLE = "one-step-77aa,,,outer,0,500,tsc-cycles,host\n"
    SWEEP = (
        "'=sin-8c21,size,1,outer,0,1.250,tsc-cycles,host\n"
        "'=sin-8c21,size,2,outer,0,3,tsc-cycles,host\n"
        "'tis-90ff,size,1,inner_ipu_0,0,7,ipu-cycles,ipu\n"
    )

    def test_each_series_keeps_its_name_unit_and_device(self, read):
        reading = read(self.HEADER + self.SINGLE + self.SWEEP)
        assert [(s.name, s.counter, s.unit, s.device, points(s)) for s in reading.series] == [
            ("=sin-8c21", "outer", "tsc-cycles", "host", [(1, 1.25), (2, 3)]),
            ("'tis-90ff", "inner_ipu_0", "ipu-cycles", "ipu", [(1, 7)]),
        ]
        assert reading.notes == ("not sweeps, so passed over: one-step-77aa",)

    def test_naming_its_columns_changes_nothing(self, read):
        reading = read(self.HEADER + self.SWEEP, x="X", y="value", by=["series"])
        assert [(s.name, s.device) for s in reading.series] == [
            ("=sin-8c21", "host"),
            ("'tis-90ff", "ipu"),
        ]

    def test_a_run_with_no_sweep_is_an_error(self, read):
        with pytest.raises(InputError, match="no sweep"):
            read(self.HEADER + self.SINGLE)
