"""What the morning page makes of a folder of runs."""

from cyclecheck.history.news import news_of
from cyclecheck.history.reader import read_history
from cyclecheck.history.steps import level_steps
from cyclecheck.history.trends import trends_of
from cyclecheck.report.site.overview import overview_of
from cyclecheck.report.site.rows import series_rows
from cyclecheck.report.words.titles import titles_of


def _read(folder):
    history = read_history(folder)
    trends = {timeline: trends_of(timeline) for timeline in history.timelines}
    steps = {timeline: level_steps(timeline, each) for timeline, each in trends.items()}
    return trends, steps, overview_of(news_of(history, steps), titles_of(history.timelines))


def news(folder):
    return _read(folder)[-1]


def rows(folder):
    return series_rows(*_read(folder))
