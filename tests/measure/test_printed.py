import io

import pytest

from cyclecheck import InputError
from cyclecheck.measure.printed import CountReader, last_lines

TOOK = r"took (\S+) ms"


def read(stdout, stderr="", pattern=None, take=None):
    streams = (io.BytesIO(text.encode(errors="surrogateescape")) for text in (stdout, stderr))
    return CountReader("cycles", pattern, take).read(*streams)


@pytest.mark.parametrize(
    "text",
    [
        "2023-01-04 02:00:00.1: I poplar_executor.cc:3479] Cycle count: 1234\n",
        "[02:00:00.123] [poptorch:cpp] [debug] Total number of IPU cycles: 1234\r\n",
        "\x1b[32mCycle count: \x1b[1m1234\x1b[0m",
        "50%\r100%\r\udcff\nCycle count: 1234.\n",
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
        ("took 1,234 ms", TOOK, "one reading"),
        ("took 12,5 ms", TOOK, "one reading"),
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


def test_the_end_of_a_long_stream_is_shown_inert():
    lines = last_lines(io.BytesIO(b"early\n" + b"noise\n" * 10**5 + b"\x1b[31mError\x07\n"))
    assert lines == ["noise"] * 19 + ["Error?"]
