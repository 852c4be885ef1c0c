"""`news`: power and false alarms on simulated prices, its speed, and what it finds in real ones."""

import argparse

import numpy as np
import polars as pl
from scipy.special import expit
from timing import DATA, best_time

import voxpop as vp
from voxpop.jobs.news.verb import news
from voxpop.timeline.panel import DAY, to_datetimes

DAYS, SIGMA, JUMP = 220, 0.06, 5.5
START = 19_000 * DAY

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


def frame(price, time, **more):
    """Rows of `Prices` from a row of prices for each question."""
    question = np.repeat(np.arange(len(price)), price.shape[1])
    time = to_datetimes(START + np.broadcast_to(time, price.shape).ravel().astype(np.int64))
    rows = pl.DataFrame({"question": question, "time": time, "price": price.ravel()})
    return rows.with_columns(**more)


def simulate(kind, walks, jump, rng, days=DAYS):
    """Prices of one kind, and the day of each one's jump of `jump` of that day's deviations."""
    sigma = np.full(
        (walks, days), SIGMA * {"cents, quiet": 0.2, "cents, to 0 or 1": 5}.get(kind, 1)
    )
    day, at = np.arange(days), rng.integers(5, days - 5, walks)
    if kind == "volatility triples midway":
        sigma[:, days // 2 :] *= 3
    if kind == "volatility grows to the close":
        sigma *= np.sqrt(days / 4 / (days + 5 - day))
    if kind == "volatility drifts":
        sigma *= np.exp(rng.normal(0, 0.05, sigma.shape).cumsum(axis=1))
    noise = rng.normal(size=sigma.shape)
    if kind == "heavy tails (t, 5 degrees)":
        noise = rng.standard_t(5, sigma.shape) * 0.6**0.5
    noise[np.arange(walks), at] += jump * rng.choice([-1, 1], walks)
    level = rng.normal(0, 0.7, (walks, 1)) + (noise * sigma).cumsum(axis=1)
    price = expit(level)
    if kind == "even steps in price":
        price = (0.5 + 0.012 * noise.cumsum(axis=1)).clip(0.001, 0.999)
    if kind.startswith("cents"):
        price = price.round(2)
    traded = (rng.random(price.shape) < 0.5) | (day == at[:, None]) | (day == 0)
    if kind == "stale half the days":
        price = np.take_along_axis(price, np.maximum.accumulate(day * traded, axis=1), axis=1)
    rows = frame(price, day * DAY)
    if kind == "no trade half the days":
        rows = rows.filter(traded.ravel())
    if kind == "three outcomes":
        share = expit(rng.normal(0, SIGMA, sigma.shape).cumsum(axis=1))
        sides = {"a": price, "b": (1 - price) * share, "c": (1 - price) * (1 - share)}
        rows = pl.concat(frame(p, day * DAY, outcome=pl.lit(name)) for name, p in sides.items())
    if kind == "intraday, with a spread":
        # Five trades a day on average.
        time = np.sort(rng.random((walks, 5 * days)) * days, axis=1)
        steps = rng.normal(size=time.shape) * np.diff(time, prepend=0) ** 0.5
        level = SIGMA * (steps.cumsum(axis=1) + jump * (time >= at[:, None]))
        rows = frame(expit(level) + rng.choice([-0.005, 0.005], time.shape), time * DAY)
        rows = rows.with_columns(pl.col("price").clip(0, 1).round(3))
    if kind == "30 people":
        views = (expit(level + rng.normal(0, 0.3, (walks, 1))) for _ in range(30))
        rows = pl.concat(
            frame(view.round(2), day * DAY, forecaster=who).filter(rng.random(view.size) < 0.3)
            for who, view in enumerate(views)
        ).rename({"price": "probability"})
    return rows, at


def rates(kind, walks, seed=0):
    """The share of walks with an alarm, and of planted jumps that are found within a day."""
    rng = np.random.default_rng(seed)
    alarms = news(simulate(kind, walks, 0, rng)[0]).table["question"].n_unique()
    rows, at = simulate(kind, walks, JUMP, rng)
    found = news(rows).table
    question = found["question"].cast(pl.Int64).to_numpy()
    day = (found["time"].dt.epoch("us").to_numpy() - START) // DAY
    return alarms / walks, len(np.unique(question[abs(day - at[question]) <= 1])) / walks


def simulated():
    print("| Simulated prices | Series | False alarms | Jumps found |\n|---|--:|--:|--:|")
    for kind, walks in {
        "random walk": 20_000,
        "cents": 2000,
        "cents, quiet": 2000,
        "cents, to 0 or 1": 2000,
        "stale half the days": 2000,
        "no trade half the days": 2000,
        "intraday, with a spread": 2000,
        "three outcomes": 2000,
        "30 people": 1000,
        "even steps in price": 2000,
        "volatility triples midway": 2000,
        "volatility grows to the close": 2000,
        "volatility drifts": 2000,
        "heavy tails (t, 5 degrees)": 2000,
    }.items():
        alarms, power = rates(kind, walks)
        print(f"| {kind} | {walks:,} | {alarms:.1%} | {power:.1%} |", flush=True)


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
    print(f"\n## {name}\n\n{result.notes[-1]}\n")
    time = pl.col("time").dt.date()
    near = texts.join(result.table.select("question", "since", at=time), how="cross").filter(
        pl.col("time").is_between(pl.col("since").dt.date() - pl.duration(days=1), "at")
    )
    moved = near.group_by("time").agg(questions=pl.col("question").n_unique())
    with pl.Config(tbl_rows=-1, tbl_formatting="MARKDOWN", fmt_str_lengths=70, tbl_width_chars=200):
        print("Each event, and the questions that jumped on its day or the next two:")
        print(texts.join(moved, "time", "left").fill_null(0).sort("time"))
        print("Each day with a jump:")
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
