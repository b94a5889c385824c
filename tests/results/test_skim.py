"""The history's quick reader agrees with the full decoder."""

import pytest

from cyclecheck.results.format import decode, encode
from cyclecheck.results.skim import skim
from tests.conftest import ROOT

STORED = sorted(ROOT.glob("tests/formats/**/results.jsonl"))


def what_a_trend_needs(read):
    return read.key, read.estimates, list(read.points), list(read.counts), read.outcome


def test_every_kind_of_series_skims_as_it_decodes():
    released = [line for path in STORED for line in path.read_bytes().splitlines()]
    assert released
    for line in (*released, *(encode(decode(each)) for each in released)):
        assert what_a_trend_needs(skim(line)) == what_a_trend_needs(decode(line))


def test_a_line_that_is_no_result_is_refused():
    with pytest.raises(KeyError, match="rounds"):
        skim(b'{"format": 1}')
