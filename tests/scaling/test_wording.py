import pytest

from cyclecheck.scaling.wording import format_count, format_share


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0, "0"),
        (0.01234, "0.0123"),
        (4, "4.00"),
        (331.4, "331"),
        (999_999, "1.00M"),
        (-2356, "-2.36k"),
    ],
)
def test_counts_have_three_digits(value, text):
    assert format_count(value) == text


@pytest.mark.parametrize(
    ("share", "text"),
    [(-1e-16, "0%"), (0.0004, "0.04%"), (0.011, "1.1%"), (2.5, "250%"), (99, "over 1000%")],
)
def test_shares_have_decimals_only_when_small(share, text):
    assert format_share(share) == text
