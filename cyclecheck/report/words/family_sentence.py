"""What a family's ranking comes to, in words that can stand alone on a slide."""

from __future__ import annotations

import textwrap
from typing import Iterator, Sequence

from cyclecheck.report.words.titles import bracketed, label
from cyclecheck.report.words.wording import item_word, listed, with_unit
from cyclecheck.results.choice import SHARP, Choice, Gap
from cyclecheck.results.differences import LABELS, Role
from cyclecheck.results.effects import Effect
from cyclecheck.results.family import Absentee, Family
from cyclecheck.results.quantity import drift_of
from cyclecheck.results.ranking import SMALL_OVERHEAD, Ranking, batches_to_amortise
from cyclecheck.results.settings import short_name
from cyclecheck.scaling import format_count
from cyclecheck.scaling.wording import format_point

MOST_NAMED = 3
_MOST_EFFECTS, _LONGEST_REASON = 4, 100


def sentences(ranking: Ranking) -> Iterator[str]:
    if ranking.family.is_one_sweep_of_batches:
        yield from _throughput(ranking)
    elif ranking.effects:
        yield from _findings(ranking)
    elif ranking.compared:
        yield f"Not ranked: {unfelt(ranking) or 'these series have the same settings'}."
    if ranking.apart:
        yield _apart(ranking)
    yield from _absent(ranking.family.absentees)


def unfelt(ranking: Ranking) -> str:
    names = list(map(short_name, ranking.columns(Role.UNFELT)))
    have = "has" if len(names) == 1 and not names[0].endswith("s") else "have"
    return f"on the host, {listed(names)} {have} no effect" if names else ""


def trouble(choice: Choice) -> str | None:
    """A broken workload is often a cheap one."""
    result = choice.member.result
    if result.outcome in ("fail", "inconclusive"):
        return result.outcome
    return "regressed" if result.regressed else "fail" if result.test_outcome == "failed" else None


def format_batches(number: float) -> str:
    return "1 batch" if number == 1 else f"{number:,} batches"


def rate_word(family: Family) -> str:
    return "items/s" if family.counts_items else "batches/s"


def named(columns: Sequence[str]) -> str:
    """Such as "the workload and replicas"."""
    return listed([f"the {each}" if each in LABELS else short_name(each) for each in columns])


def _throughput(ranking: Ranking) -> Iterator[str]:
    """Of a lone sweep over batches, at its longest step."""
    family, last = ranking.family, ranking.choices[-1]
    if ranking.is_timed:
        figure = f"Throughput is {format_count(1 / last.cost)} {rate_word(family)}"
    else:
        cost = with_unit(last.cost, family.first.origin.unit)
        figure = f"Each {item_word(family)} costs {cost}"
    needed = batches_to_amortise(last.member.result)
    overhead = _amortised(needed) if needed else "the samples do not pin down its overhead"
    yield f"{figure} at {format_batches(last.point.x or 0)} a step, and {overhead}."


def _findings(ranking: Ranking) -> Iterator[str]:
    """The best way to run, if there is one, and then what each setting does."""
    effects, is_one_model = list(ranking.effects), len(ranking.contests) == 1
    if ranking.best or (is_one_model and ranking.shows_a_gap):
        is_whole = not (ranking.family.absentees or ranking.apart)
        yield _verdict(ranking) if is_whole else f"Of those compared, {_verdict(ranking)}"
        yield from _doubts(ranking.leaders)
        # The verdict has said what the setting that it is about does.
        about = set(ranking.best or ranking.columns(Role.WAY))
        yield from _effects(ranking, [each for each in effects if set(each.columns) != about])
        if merits := ", and ".join(_merits(ranking, ranking.leaders)):
            yield f"{merits[0].upper()}{merits[1:]}."
        return
    yield from _effects(ranking, effects)
    yield from _doubts(ranking.compared)
    if not (ranking.shows_a_gap or all(effect.is_nil for effect in effects)):
        yield _remedy(ranking.family)


def _verdict(ranking: Ranking) -> str:
    if not ranking.best:
        return _leaders(ranking)
    if len(ranking.contests) == 1:
        return _winner(ranking)
    worst = [contest.widest for contest in ranking.contests if contest.widest]
    rivals = {_name(gap.dearer, ranking.columns(Role.WAY)) for gap in worst}
    rival = rivals.pop() if len(rivals) == 1 else "the worst"
    return f"{label(ranking.best)} is best for each model: {_gain(ranking, _range(worst))} {rival}."


def _winner(ranking: Ranking) -> str:
    best, (contest,) = ranking.best, ranking.contests
    behind = [gap for gap in contest.gaps if gap.dearer.only(best) != best]
    second, worst = behind[0], behind[-1]
    text = f"{label(best)} is best: {_gain(ranking, _times(second.ratio))} "
    text += bracketed(second.dearer.only(best))
    if _times(worst.ratio) != _times(second.ratio):
        than = "that of" if ranking.is_timed else "cheaper than"
        text += f", and {_times(worst.ratio)} {than} the worst"
    return f"{text}."


def _leaders(ranking: Ranking) -> str:
    """Several that share no setting, and of which none is clearly ahead."""
    (contest,), ways = ranking.contests, ranking.columns(Role.WAY)
    names = listed(list(dict.fromkeys(_name(each, ways) for each in ranking.leaders)), MOST_NAMED)
    is_tie = all(gap.is_tie or gap.is_clear for gap in contest.gaps)
    text = f"{names} tie for best" if is_tie else f"{names} lead, within noise of each other"
    if contest.widest:
        text += f": {_gain(ranking, _times(contest.widest.ratio))} the worst"
    return f"{text}."


def _effects(ranking: Ranking, effects: Sequence[Effect]) -> Iterator[str]:
    """Those that make no difference share a sentence."""
    yield from [_effect(ranking, each) for each in effects if not each.is_nil][:_MOST_EFFECTS]
    if idle := [column for effect in effects if effect.is_nil for column in effect.columns]:
        yield f"Changing {named(idle)} makes no difference."


def _effect(ranking: Ranking, effect: Effect) -> str:
    widest = effect.widest
    if not effect.is_clear:
        return f"Changing {named(effect.columns)} makes no clear difference: {_in_noise(widest)}."
    cheaper, dearer = (_name(each, effect.columns) for each in (widest.cheaper, widest.dearer))
    times = _range(effect.gaps)
    if set(effect.columns).isdisjoint(ranking.columns(Role.MODEL)):
        text = f"{cheaper} {'has' if ranking.is_timed else 'is'} {_gain(ranking, times)} {dearer}"
    else:
        text = f"{dearer} costs {times} as much per {item_word(ranking.family)} as {cheaper}"
    if effect.reversal:
        felt = [*ranking.columns(Role.MODEL), *ranking.columns(Role.WAY)]
        where = effect.reversal.cheaper.only(c for c in felt if c not in effect.columns)
        text += f", but they change places at {label(where)}"
    return f"{text}."


def _in_noise(gap: Gap) -> str:
    size = "under 1%" if gap.spread < SHARP else _times(gap.spread)
    separate = gap.cheaper.member.result.test != gap.dearer.member.result.test
    noise = "noise between separate tests" if separate else "noise"
    return f"{size}, where {noise} can reach {_times(gap.least_seen)}"


def _remedy(family: Family) -> str:
    origin = family.first.origin
    if origin.on_host and drift_of(origin.device, origin.unit).follows_cpu_speed:
        return "For exact counts, use --cycle-clock=instructions."
    return "Measure again on a quieter machine, or with more work in a step."


def _merits(ranking: Ranking, best: Sequence[Choice]) -> Iterator[str]:
    """What holds for all of them. Nothing is said for one that is in trouble."""
    if any(map(trouble, best)):
        return
    family = ranking.family
    shares = [family.efficiencies.get(choice.point, 0) for choice in best]
    if all(shares) and min(choice.point.replicas for choice in best) > family.replicas[0]:
        span = dict.fromkeys(f"{share:.0%}" for share in (min(shares), max(shares)))
        yield f"replica efficiency is {' to '.join(span)}"
    needed = [batches_to_amortise(choice.member.result) or 0 for choice in best]
    if all(needed):
        yield _amortised(max(needed))


def _amortised(batches: int) -> str:
    return f"overhead is under {SMALL_OVERHEAD:.0%} from {format_batches(batches)} a step"


def _doubts(choices: Sequence[Choice]) -> Iterator[str]:
    """Those that are in the same trouble share a sentence."""
    troubled: dict[str, list[Choice]] = {}
    for choice in filter(trouble, choices):
        troubled.setdefault(_doubt(choice), []).append(choice)
    for index, (doubt, alike) in enumerate(list(troubled.items())[:MOST_NAMED]):
        if len(choices) == 1:
            which = ""
        elif len(alike) == len(choices):
            which = "in every case, "
        else:
            which = f"with {listed([bracketed(each.settings) for each in alike], MOST_NAMED)}, "
        yield f"{'And' if index else 'But'} {which}{doubt}."


def _doubt(choice: Choice) -> str:
    result, outcome = choice.member.result, trouble(choice)
    if result.lead is not None and result.outcome == outcome:
        ending = "failed" if outcome == "fail" else "was inconclusive"
        return f'its claim "{result.lead.claim}" {ending}'
    return "it has regressed" if outcome == "regressed" else "its test failed"


def _apart(ranking: Ranking) -> str:
    family = ranking.family
    if not ranking.compared:
        return f"Not compared: these sweeps share no value of {family.parameter}."
    names = listed([_name(choice, family.columns) for choice in ranking.apart], MOST_NAMED)
    point = f"{family.parameter}={format_point(ranking.compared[0].point.x or 0)}"
    return f"Not compared, for want of a count at {point}: {names}."


def _absent(absentees: Sequence[Absentee]) -> Iterator[str]:
    """Those that ended alike share a sentence."""
    names: dict[str, list[str]] = {}
    for each in absentees:
        names.setdefault(_ending(each), []).append(bracketed(each.settings))
    endings = list(names)
    for ending in endings[:MOST_NAMED]:
        were = "was" if len(names[ending]) == 1 else "were"
        yield f"{listed(names[ending], MOST_NAMED)} {were} not measured ({ending})."
    if untold := sum(len(names[ending]) for ending in endings[MOST_NAMED:]):
        yield f"The same goes for {untold} more."


def _ending(absentee: Absentee) -> str:
    first_line = absentee.reason.strip().partition("\n")[0]
    reason = textwrap.shorten(first_line.rstrip("."), _LONGEST_REASON, placeholder="…")
    return f"{absentee.status}: {reason}" if reason else absentee.status


def _gain(ranking: Ranking, times: str) -> str:
    if ranking.is_timed:
        return f"{times} the throughput of"
    return f"{times} cheaper per {item_word(ranking.family)} than"


def _name(choice: Choice, columns: Sequence[str]) -> str:
    return bracketed(choice.only(columns))


def _range(gaps: Sequence[Gap]) -> str:
    """Such as "1.90x to 2.00x", or "up to 2.00x" if noise hides some of them."""
    clear = sorted(gap.ratio for gap in gaps if gap.is_clear)
    if len(clear) < len(gaps):
        return f"up to {_times(clear[-1])}"
    return " to ".join(dict.fromkeys(map(_times, (clear[0], clear[-1]))))


def _times(ratio: float) -> str:
    if ratio < SHARP:
        return f"{ratio:.3f}x"
    return f"{format_count(ratio)}x" if ratio < 100 else f"{ratio:,.0f}x"
