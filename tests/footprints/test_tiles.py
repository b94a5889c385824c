"""Reading a report, when pva is not what its documentation leads us to expect."""

import sys
from types import SimpleNamespace

import pytest

from cyclecheck.errors import DoesNotFit, NoMemory
from cyclecheck.footprints.overflow import does_not_fit, is_overflow
from cyclecheck.footprints.tiles import read_report


def report(totals=(300, 500, 400, 200), capacity=1000, tiles_per_ipu=2):
    memories = [
        SimpleNamespace(
            total=SimpleNamespace(includingGaps=total), alwaysLiveBytes=100, notAlwaysLiveBytes=50
        )
        for total in totals
    ]
    compilation = SimpleNamespace(
        target=SimpleNamespace(bytesPerTile=capacity, tilesPerIpu=tiles_per_ipu),
        tiles=[SimpleNamespace(memory=memory) for memory in memories],
    )
    return SimpleNamespace(compilation=compilation)


@pytest.fixture
def read(tmp_path, monkeypatch):
    def read(opened):
        (tmp_path / "profile_1a2b.pop").touch()
        monkeypatch.setitem(sys.modules, "pva", SimpleNamespace(openReport=lambda path: opened))
        return read_report(tmp_path)

    return read


def test_the_figures_stand_without_the_names_of_variables(read):
    footprint = read(report())
    assert (footprint.peak, footprint.fullest, footprint.largest) == (500, (0, 1), ())


@pytest.mark.parametrize(
    ("opened", "cause"),
    [
        (None, "AttributeError"),
        (report(totals=()), "0 tiles"),
        (report(tiles_per_ipu=0), "on IPUs of 0"),
        (report(tiles_per_ipu=3), "4 tiles, on IPUs of 3"),
        (report(capacity=0), "room for 0 bytes"),
        (report(totals=(0, 0)), "every tile is empty"),
        (report(totals=(-1, 5)), "tiles of -1 to"),
        (report(totals=(2**64 - 1, 5)), "to 18446744073709551615 bytes"),
        (report(totals=(float("nan"), 5)), "TypeError"),
    ],
)
def test_a_surprise_is_named_with_its_cure(read, opened, cause):
    with pytest.raises(NoMemory, match=f"{cause}.*Use the pva of the SDK"):
        read(opened)


def test_the_message_counts_the_tiles_that_overflow(read):
    error = does_not_fit("net", KeyError(), read(report((300, 400, 100, 500), capacity=350)))
    assert isinstance(error, DoesNotFit)
    assert isinstance(error, KeyError)
    assert error.args[0].startswith(
        "net does not fit: tile 1 of IPU 1 needs 500 B, which is 150 B more than its 350 B. "
        "Tiles that overflow: 2 of 4.\nThese usually help"
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Tile 0 receives more data than it has total memory in exchange 'cs19'", True),
        ("this error occurs when there is too much code to fit incode memory.", True),
        ("Failed to acquire 4 IPU(s)", False),
    ],
)
def test_poplars_other_words_for_an_overflow(text, expected):
    assert is_overflow(Exception(text)) == expected
