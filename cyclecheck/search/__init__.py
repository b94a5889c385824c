"""Which settings to try, to find the cheapest that meets the limits. Nothing here measures."""

from cyclecheck.search.answers import Answer, Limits, Status, cheapest
from cyclecheck.search.space import MOST_SETTINGS, Place, Space, check_space, places, values_at
from cyclecheck.search.strategy import MOST_TRIALS, Searched, search

__all__ = [
    "MOST_SETTINGS",
    "MOST_TRIALS",
    "Answer",
    "Limits",
    "Place",
    "Searched",
    "Space",
    "Status",
    "cheapest",
    "check_space",
    "places",
    "search",
    "values_at",
]
