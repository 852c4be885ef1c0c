"""The page of jumps: prices with their jumps marked, and the days on which many moved."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from voxpop.display import charts
from voxpop.display.charts import Spec
from voxpop.display.sections import Section
from voxpop.jobs.news.search import MARKET
from voxpop.jobs.news.series import Histories
from voxpop.timeline.panel import to_datetimes, to_micros

CHARTED, CHARTED_DAYS = 4, 10
TITLE = "The largest moves"


def sections(
    summary: Sequence[str],
    prices: Histories,
    jumps: pl.DataFrame,
    questions: pl.DataFrame,
    days: pl.DataFrame,
    terms: pl.DataFrame | None,
) -> list[Section]:
    """The first section stands alone, for a page that has other things to show."""
    move = (pl.col("after") - pl.col("before")).abs()
    largest = jumps.sort(~pl.col("significant"), -move, maintain_order=True)
    shown = largest.unique(MARKET, keep="first", maintain_order=True)["series"].head(CHARTED)
    drawn = [
        _chart(prices, series, jumps.filter(series=series), questions)
        for series in shown.to_list() or [int(prices.length.argmax())]
    ]
    if not len(jumps):
        return [Section(TITLE, [*summary, "The chart shows the longest series of prices."], drawn)]
    text = (
        "The charts mark significant jumps in colour, and other large moves in grey. "
        "Size is in standard deviations."
    )
    names = [name for name in ("forecaster", "outcome") if prices.about[name].n_unique() > 1]
    words = [] if terms is None else ["terms", "text"]
    figures = ["before", "after", "size", "p_value", "significant"]
    table = largest.select("question", *names, "time", *figures, *words)
    ranking = [] if terms is None else [("The terms of each move, ranked", terms)]
    together = (
        "The table gives the days on which several questions made a large move, and how many of "
        "them made a significant jump."
    )
    busiest = days.filter(pl.col("questions") > 1)
    return [
        Section(
            TITLE,
            [*summary, text, *[together] * (len(busiest) > 0)],
            drawn,
            busiest.head(CHARTED_DAYS),
        ),
        Section("Each move, significant jumps first", table=table, folded=ranking),
    ]


def _chart(prices: Histories, series: int, jumps: pl.DataFrame, questions: pl.DataFrame) -> Spec:
    about = prices.about.row(series, named=True)
    span = slice(prices.starts[series], prices.starts[series + 1])
    time, price = prices.time[span], prices.price[span]
    # A long history is thinned, but keeps both ends of each jump.
    ends = np.searchsorted(time, to_micros(pl.concat([jumps["since"], jumps["time"]]), 0))
    kept = np.union1d(np.linspace(0, len(time) - 1, charts.MOST_POINTS).astype(np.int64), ends)
    title = questions.filter(question=about["question"])["title"][0] or about["question"]
    chart = charts.lines(
        pl.DataFrame({"time": to_datetimes(time[kept]), "value": price[kept]}),
        charts.short(title),
        charts.short(f"{about['outcome']}, by {about['forecaster']}"),
        steps=True,
    )
    (line,) = chart["layer"]
    line["encoding"]["y"]["axis"] = {"format": "~%"}
    for significant, colour in ((False, charts.GREY), (True, charts.MARK)):
        marks = jumps.filter(significant=significant)
        marks = marks.select(pl.col("time").dt.epoch("ms"), "before", value="after")
        dots = {"data": {"values": marks.to_dicts()}, "encoding": line["encoding"]}
        bars = dots | {"encoding": line["encoding"] | {"y2": {"field": "before"}}}
        if len(marks):
            chart["layer"] += [
                bars | {"mark": {"type": "rule", "color": colour, "strokeWidth": 3}},
                dots | {"mark": {"type": "circle", "color": colour, "size": 60, "opacity": 1}},
            ]
    return chart
