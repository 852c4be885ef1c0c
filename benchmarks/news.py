"""`news`: power and false alarms on simulated prices, its speed, and what it finds in real ones."""

import argparse
import sys
from pathlib import Path

import numpy as np
import polars as pl
from timing import DATA, best_time

import voxpop as vp
from voxpop.jobs.news.verb import news
from voxpop.timeline.panel import DAY, to_datetimes

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from walks import DAYS, JUMP, START, alarms, finds, simulate

KINDS = [
    "random walk",
    "fair market",
    "fair market, seen early",
    "cents",
    "cents, quiet",
    "cents, to 0 or 1",
    "stale half the days",
    "no trade half the days",
    "intraday, with a spread",
    "three outcomes",
    "30 people",
    "even steps in price",
    "volatility triples midway",
    "volatility grows to the close",
    "volatility drifts",
    "volatility clusters (GARCH)",
    "skewed steps",
    "t(5)",
    "t(3)",
]

# Written by a language model, as no dated news comes with the Iowa prices.
CAMPAIGN_2000 = {
    "2000-07-25": "Bush names Cheney as running mate",
    "2000-08-03": "Bush accepts the Republican nomination",
    "2000-08-08": "Gore presents Lieberman as running mate",
    "2000-08-17": "Gore accepts the Democratic nomination",
    "2000-10-03": "First presidential debate",
    "2000-10-05": "Vice-presidential debate",
    "2000-10-11": "Second presidential debate",
    "2000-10-17": "Third presidential debate",
    "2000-11-02": "Bush's 1976 drink-driving arrest is reported",
    "2000-11-07": "Election day",
    "2000-11-08": "Gore leads the popular vote; Florida goes to a recount",
}


def simulated():
    print("| Simulated prices | Series | False alarms | Jumps found |\n|---|--:|--:|--:|")
    for kind in KINDS:
        rng, walks = np.random.default_rng(0), 400 if kind == "30 people" else 1000
        false, found = (judge(kind, walks, rng).mean() for judge in (alarms, finds))
        print(f"| {kind} | {walks:,} | {false:.1%} | {found:.1%} |", flush=True)


def speed():
    rng = np.random.default_rng(0)
    rows, _ = simulate("cents", 10_000, JUMP, rng, days=1000)
    print(f"1e7 prices: {best_time(lambda: news(rows))[0]:.1f} s")
    rows, _ = simulate("cents", 500, JUMP, rng)
    words = "w" + pl.Series(rng.zipf(1.2, 2_000_000) % 50_000).cast(pl.String)
    posts = words.reshape((100_000, 20)).arr.join(" ").to_frame("text")
    posts = posts.with_columns(to_datetimes(START + rng.integers(0, DAYS * DAY, len(posts))))
    print(f"1e5 posts, 500 markets: {best_time(lambda: news(rows, texts=posts))[0]:.1f} s")


def listing(name, prices, texts):
    result = news(prices, texts=texts)
    print(f"\n## {name}\n", *(note for note in result.notes if note.kind == "finding"), sep="\n")
    time = pl.col("time").dt.date()
    near = texts.join(result.table.select("question", "since", at=time), how="cross").filter(
        pl.col("time").is_between(pl.col("since").dt.date() - pl.duration(days=1), "at")
    )
    moved = near.group_by("time").agg(questions=pl.col("question").n_unique())
    with pl.Config(tbl_rows=-1, tbl_formatting="MARKDOWN", fmt_str_lengths=70, tbl_width_chars=200):
        print("Each event, and the questions with a large move on its day or the next two:")
        print(texts.join(moved, "time", "left").fill_null(0).sort("time"))
        print("Each day with a large move:")
        print(result.days.sort("day"))


def real():
    folder = DATA / "polymarket-2024"
    texts = pl.read_csv(folder / "news.csv", try_parse_dates=True)
    listing("Polymarket, 2024", vp.read([folder / "forecasts.csv", folder / "outcomes.csv"]), texts)
    prices = vp.read(DATA / "formats" / "iowa")
    texts = pl.DataFrame({"time": list(CAMPAIGN_2000), "text": list(CAMPAIGN_2000.values())})
    texts = texts.with_columns(pl.col("time").str.to_date())
    listing("Iowa Electronic Markets, 2000 (model-written events)", prices, texts)


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (simulated, speed, real)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", nargs="?", choices=jobs, help="Run just this one.")
    chosen = parser.parse_args().job
    for name in [chosen] if chosen else jobs:
        if name == "real" and not DATA.is_dir():
            print("The public data sets are absent; set VOXPOP_DATA to their folder.")
        else:
            jobs[name]()
