import pytest

from cyclecheck import InputError
from cyclecheck.sources.parse_output import CountReader, Output

TOOK = r"took (\S+) ms"


LOOSE = r"took (\S+)"


def output(reader, text, piece=7):
    data, stream = text.encode(errors="surrogateescape"), Output(reader)
    for start in range(0, len(data), piece):
        stream.feed(data[start : start + piece])
    stream.feed(b"")
    return stream


def run(reader, stdout, stderr="", piece=7):
    return reader.count(output(reader, stdout, piece), output(reader, stderr))


def read(stdout, stderr="", **options):
    return run(CountReader(**options), stdout, stderr)


@pytest.mark.parametrize(
    "text",
    [
        "2023-01-04 02:00:00.1: I poplar_executor.cc:3479] Cycle count: 1234\n",
        "[02:00:00.123] [poptorch:cpp] [debug] Total number of IPU cycles: 1234\r\n",
        "\x1b[32mCycle count: \x1b[1m1234\x1b[0m",
        "50%\r100%\r\udcff\nCycle count: 1234.\n",
        "Hardware cycle count per 'run': 1234",
        "BPS:  100  Cycles:  1234",
        "Cycle count: 1,234",
        "Cycle count: 1 234",
        "Cycle count: 1.234e+03",
    ],
)
def test_the_sdks_lines_are_read_from_either_stream(text):
    assert read(text) == read("", text) == 1234


@pytest.mark.parametrize(
    ("text", "pattern", "count"),
    [
        ("took 12.5 ms", TOOK, 12.5),
        ("took 1,234,567 ms", TOOK, 1234567),
        ("took 1,234.5 ms", TOOK, 1234.5),
        ("took 12,5 ms", TOOK, 12.5),
        ("took 1.250 ms", TOOK, 1.25),
        ("  1.234.567   cycles:u", r"(\S+)\s+cycles", 1234567),
        ("took 12 min 3 max 20", LOOSE, 12),
        ("9 it/s, took 12 M", r"took (\S+) M", 12),
        ("9 it/s took 12", LOOSE, 12),
        ("at 1850 MHz, count: 12", r": (\S+)", 12),
        ("throughput test: 12 cycles", r": (\S+)", 12),
        ("time (min): 12", r": (\S+)", 12),
        ("took 12 (min 3)", LOOSE, 12),
        ("took 12 345", LOOSE, 12),
        ("took 1 234 567 cycles", r"took ([\d\s]+)", 1234567),
        ("7 tick", r"(\d+) ticks?", 7),
        ("4,250,100", r"^\d+,(\d+),", 250),
        ("warming up\r\n17\r\n", r"^(\d+)$", 17),
    ],
)
def test_a_pattern_reads_any_other_line(text, pattern, count):
    assert read(text, pattern=pattern) == count


def test_several_counts_are_the_last_or_their_sum_and_never_a_guess():
    text = "Cycle count: 5\nCycle count: 0\nCycle count: 7\n"
    assert (read(text, take="last"), read(text, take="sum")) == (7, 12)
    with pytest.raises(InputError, match=r"3 counts\. Choose --take"):
        read(text)
    with pytest.raises(InputError, match="the last is unknown"):
        read(text, "Cycle count: 9", take="last")


@pytest.mark.parametrize(
    ("text", "pattern", "reason"),
    [
        ("done", None, "no `Cycle count: N`"),
        ("done", TOOK, "no line that matches"),
        ("Cycle count: 1.2k", None, "'1.2k' for a count"),
        ("took nan ms", TOOK, "'nan' for a count"),
        ("took -3 ms", TOOK, "'-3' for a count"),
        ("took 1,234 ms", TOOK, "--decimal point for 1234"),
        ("  50.500   cycles:u", r"(\S+)\s+cycles", "--decimal comma for 50500"),
        ("took 1.2 M cycles", LOOSE, "'M' could change"),
        ("took 1 min 30 s", LOOSE, "'min' could change"),
        ("took 40 samples/sec", LOOSE, "'samples/sec' is a rate"),
        ("took 40MB/s", LOOSE, "'MB/s' is a rate"),
        ("took 40 images per second", LOOSE, "is a rate"),
        ("throughput: 40", r": (\S+)", "'throughput' is a rate"),
        ("throughput 40", r" (\S+)", "'throughput' is a rate"),
        ("12 samples, samples per second: 40", r": (\S+)", "'per second' is a rate"),
        ('{"samples_per_second": 40}', r": (\d+)", "is a rate"),
        ("took 40 (images/sec)", LOOSE, "'images/sec' is a rate"),
        ("took 40 [#/sec]", LOOSE, "'#/sec' is a rate"),
        ("took 40/s", r"took (\d+)", "'/s' is a rate"),
        ("took 1 234 567 cycles", LOOSE, "only '1' of the number"),
        ("1\u202f234\u202f567 cycles", r"(\S+)\s+cycles", "only '567' of the number"),
        ("took 12.5 ms", r"took (\d+)", "only '12' of the number"),
        ("took 12.5 ms", r"(\d+) ms", "only '5' of the number"),
        ("took 1,234 ms", r"(\d+) ms", "only '234' of the number"),
        ("took 1.5e3 ms", r"took ([\d.]+)", "only '1.5' of the number"),
        ("", "(", "not a regular expression"),
        ("", r"took \d+", "it has 0"),
        ("", r"(took) (\d+)", "it has 2"),
    ],
)
def test_nothing_doubtful_is_read(text, pattern, reason):
    with pytest.raises(InputError, match=reason):
        read(text, pattern=pattern)


def test_decimal_settles_two_readings():
    assert read("took 1,234 ms", pattern=TOOK, decimal=".") == 1234
    assert read("took 50.500 ms", pattern=TOOK, decimal=",") == 50500


@pytest.mark.parametrize(
    ("pattern", "asked", "stored", "counts"),
    [
        (LOOSE, None, "ns", [4e5, 16e5]),
        (r"took (\S+) [mu]s", None, "ns", [4e5, 16e5]),
        (LOOSE, "ms", "ms", [0.4, 1.6]),
    ],
)
def test_counts_are_stored_in_one_unit(pattern, asked, stored, counts):
    reader = CountReader(asked, pattern)
    assert [run(reader, f"took {each}") for each in ("400 us", "1.6 ms")] == pytest.approx(counts)
    assert (reader.unit, reader.identity) == (
        stored,
        {"unit": asked or "count", "pattern": pattern},
    )


@pytest.mark.parametrize(
    "line",
    [
        "time: {} \u00b1 3 {}",
        "time: {} (+/- 0.1) {}",
        "time: {} ({})",
        "time: {} [{}]",
        "time ({1}): {0}",
        "time [{1}]: {0} on average",
    ],
)
def test_a_unit_is_found_wherever_people_print_it(line):
    reader = CountReader(pattern=r": (\S+)")
    counts = [run(reader, line.format(*each)) for each in ((400, "us"), (1.6, "ms"), (2, "s"))]
    assert (counts, reader.unit) == (pytest.approx([4e5, 16e5, 2e9]), "ns")


@pytest.mark.parametrize(
    ("text", "pattern", "asked"),
    [
        ("took 1.6 ms", TOOK, None),
        ("took 1.6 ms", LOOSE, "count"),
        ("time (ms): 1.6", r"\(ms\): (\S+)", None),
    ],
)
def test_a_unit_that_is_spelled_out_or_waived_is_not_converted(text, pattern, asked):
    reader = CountReader(asked, pattern)
    assert (run(reader, text), reader.unit) == (1.6, "count")


def test_a_label_that_sounds_like_a_rate_is_overruled_by_the_unit():
    assert read("throughput test: 12", pattern=r": (\S+)", unit="ms") == 12


@pytest.mark.parametrize(
    ("first", "second", "asked", "reason"),
    [
        ("400 us", "1.6 ms", "count", "after a count in us"),
        ("400", "1.6 ms", None, "after a count in no unit"),
        ("987.654", "1.234.567", None, "--decimal"),
    ],
)
def test_a_sweep_has_one_unit_and_one_mark(first, second, asked, reason):
    reader = CountReader(asked, LOOSE)
    run(reader, f"took {first}")
    with pytest.raises(InputError, match=reason):
        run(reader, f"took {second}")


@pytest.mark.parametrize("piece", [1000, 4099, 65_536])
def test_each_count_in_an_endless_line_is_read_once(piece):
    reader = CountReader(pattern=r"(?:^|c=)(\d+)", take="sum")
    assert run(reader, "5 " + "c=1001 77777 " * 20_000, piece=piece) == 5 + 1001 * 20_000


def test_the_end_of_a_long_stream_is_shown_inert():
    stream = output(CountReader(), "early\n" + "noise\n" * 10**4 + "\x1b[31mError\x07\n", 999)
    assert stream.last_lines() == ["noise"] * 19 + ["Error?"]
