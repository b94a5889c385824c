"""What a family's ranking comes to, in words that can stand alone on a slide."""

from __future__ import annotations

from typing import Collection, Iterator, Sequence

from cyclecheck.report.words.titles import label
from cyclecheck.report.words.wording import item_word, listed
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.ranking import SMALL_OVERHEAD, Choice, Gap, Ranking, batches_to_amortise
from cyclecheck.results.settings import short_name
from cyclecheck.scaling import format_count

_MOST_NAMED = 3


def sentence(ranking: Ranking) -> str:
    gaps = ranking.gaps
    if not gaps:
        return f"Not ranked: {unfelt(ranking) or 'these series have the same settings'}."
    close = [gap for gap in gaps if not gap.is_clear]
    leaders = [gaps[0].cheaper, *(gap.dearer for gap in close)]
    if not all(gap.is_tie for gap in close):
        return " ".join(_undecided(ranking, leaders, close))
    verdict = _tie(ranking, leaders) if close else _winner(ranking)
    doubts = list(dict.fromkeys(filter(None, map(_doubt, leaders))))
    if doubts:
        return f"{verdict} But {'for one of them, ' * bool(close)}{doubts[0]}."
    merits = ", and ".join(_merits(ranking, [*ranking.tiers[0], *leaders]))
    return f"{verdict} {merits[0].upper()}{merits[1:]}." if merits else verdict


def unfelt(ranking: Ranking) -> str:
    names = list(map(short_name, ranking.unfelt))
    have = "has" if len(names) == 1 and not names[0].endswith("s") else "have"
    return f"on the host, {listed(names)} {have} no effect" if names else ""


def trouble(choice: Choice) -> str | None:
    """A broken workload is often a cheap one."""
    result = choice.member.result
    if result.outcome in ("fail", "inconclusive"):
        return result.outcome
    return "regressed" if result.regressed else "fail" if result.test_outcome == "failed" else None


def format_batches(number: int) -> str:
    return f"{number:,} batch{'es' * (number != 1)}"


def _winner(ranking: Ranking) -> str:
    first, *others = ranking.gaps
    best, second = (_name(each, ranking.unfelt) for each in (first.cheaper, first.dearer))
    text = f"{best} is best: {_gain(ranking, first)} {second}"
    if others:
        than = "that of" if ranking.is_timed else "cheaper than"
        text += f", and {_times(others[-1].ratio)} {than} the worst"
    return f"{text}."


def _tie(ranking: Ranking, leaders: Sequence[Choice]) -> str:
    names, shared = _apart(ranking, leaders)
    worst = ranking.gaps[-1]
    if not worst.is_clear:
        return f"No winner: {listed(names, _MOST_NAMED)} cost the same{shared}."
    tie = f"{listed(names, _MOST_NAMED)} tie for best{shared}"
    return f"{tie}: {_gain(ranking, worst)} the worst."


def _undecided(ranking: Ranking, leaders: Sequence[Choice], close: Sequence[Gap]) -> Iterator[str]:
    """Of the rivals that noise may hide, the one that seems furthest behind is quoted."""
    names, shared = _apart(ranking, leaders)
    gap, worst = max(close, key=lambda gap: gap.spread), ranking.gaps[-1]
    separate = gap.cheaper.member.result.test != gap.dearer.member.result.test
    by = "under 1%" if gap.spread < 1.01 else "up to " * (len(close) > 1) + _times(gap.spread)
    yield (
        f"No clear winner{shared}: {listed(names, _MOST_NAMED)} differ by {by}, and noise"
        f"{' between separate tests' * separate} can reach {_times(gap.least_seen)}."
    )
    if worst.is_clear:
        yield f"The worst costs {_times(worst.ratio)} as much per {item_word(ranking.family)}."
    origin = ranking.family.first.origin
    if origin.on_host and drift_of(origin.device, origin.unit).follows_cpu_speed:
        yield "For exact counts, use --cycle-clock=instructions."
    else:
        yield "Measure again on a quieter machine, or with more work in a step."


def _apart(ranking: Ranking, leaders: Sequence[Choice]) -> tuple[list[str], str]:
    """The name of each without the settings that they share, and a phrase for those."""
    first = leaders[0].settings
    same = [key for key in first if all(each.settings[key] == first[key] for each in leaders)]
    differing = [key for key in first if key not in (*same, *ranking.unfelt)]
    names = [_name(each, [*same, *ranking.unfelt]) for each in leaders]
    shared = _name(leaders[0], [*differing, *ranking.unfelt])
    return [f"({name})" if differing[1:] else name for name in names], shared and f" at {shared}"


def _merits(ranking: Ranking, best: Sequence[Choice]) -> Iterator[str]:
    """What holds for all of them."""
    family = ranking.family
    shares = [family.efficiencies.get(choice.point, 0) for choice in best]
    if all(shares) and min(choice.point.replicas for choice in best) > family.replicas[0]:
        span = dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares)))
        yield f"replica efficiency is {' to '.join(span)}"
    needed = [batches_to_amortise(choice.member.result) or 0 for choice in best]
    if all(needed):
        yield f"overhead is under {SMALL_OVERHEAD:.0%} from {format_batches(max(needed))} a step"


def _doubt(choice: Choice) -> str | None:
    result, outcome = choice.member.result, trouble(choice)
    if result.lead is not None and result.outcome == outcome:
        ending = "failed" if outcome == "fail" else "was inconclusive"
        return f'its claim "{result.lead.claim}" {ending}'
    return outcome and ("it has regressed" if outcome == "regressed" else "its test failed")


def _gain(ranking: Ranking, gap: Gap) -> str:
    if ranking.is_timed:
        return f"{_times(gap.ratio)} the throughput of"
    return f"{_times(gap.ratio)} cheaper per {item_word(ranking.family)} than"


def _name(choice: Choice, without: Collection[str]) -> str:
    return label({key: value for key, value in choice.settings.items() if key not in without})


def _times(ratio: float) -> str:
    return f"{ratio:.3f}x" if ratio < 1.01 else f"{format_count(ratio)}x"
