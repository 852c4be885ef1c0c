"""The page of jumps: prices with their jumps marked, and the days on which many moved."""

import numpy as np
import polars as pl

from voxpop.display import charts
from voxpop.display.charts import Spec
from voxpop.display.sections import Section
from voxpop.jobs.news.search import MARKET
from voxpop.jobs.news.series import Histories
from voxpop.timeline.panel import to_datetimes, to_micros

CHARTED, CHARTED_DAYS = 4, 10


def sections(
    summary: str,
    prices: Histories,
    jumps: pl.DataFrame,
    questions: pl.DataFrame,
    days: pl.DataFrame,
    terms: pl.DataFrame | None,
) -> list[Section]:
    """The first section stands alone, for a page that has other things to show."""
    largest = jumps.sort(-(pl.col("after") - pl.col("before")).abs(), maintain_order=True)
    shown = largest.unique(MARKET, keep="first", maintain_order=True)["series"].head(CHARTED)
    drawn = [
        _chart(prices, series, jumps.filter(series=series), questions)
        for series in shown.to_list() or [int(prices.length.argmax())]
    ]
    if not len(jumps):
        return [Section("When news arrived", [summary, "This is the longest series."], drawn)]
    text = "The charts mark the series with the largest jumps. Size is in standard deviations."
    names = [name for name in ("forecaster", "outcome") if prices.about[name].n_unique() > 1]
    words = [] if terms is None else ["terms", "text"]
    table = largest.select("question", *names, "time", "before", "after", "size", *words)
    ranking = [] if terms is None else [("The terms of each jump, ranked", terms)]
    together = "The table gives the days on which several questions jumped, perhaps on one story."
    busiest = days.filter(pl.col("questions") > 1)
    return [
        Section(
            "When news arrived",
            [summary, text, *[together] * (len(busiest) > 0)],
            drawn,
            busiest.head(CHARTED_DAYS),
        ),
        Section("The jumps, largest first", table=table, folded=ranking),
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
    marks = jumps.select(pl.col("time").dt.epoch("ms"), "before", value="after").to_dicts()
    dots = {"data": {"values": marks}, "encoding": line["encoding"]}
    bars = dots | {"encoding": line["encoding"] | {"y2": {"field": "before"}}}
    chart["layer"] += [
        bars | {"mark": {"type": "rule", "color": charts.MARK, "strokeWidth": 3}},
        dots | {"mark": {"type": "circle", "color": charts.MARK, "size": 60, "opacity": 1}},
    ]
    return chart
