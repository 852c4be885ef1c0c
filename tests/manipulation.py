"""Simulated markets and crowds, and manipulation to plant in them or in a real log."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import expit, logit

from voxpop.samples.crowd import START
from voxpop.timeline.panel import DAY, to_datetimes

MINUTE = 60_000_000
# Shares that move an automated maker's log odds by 1.
DEPTH = 400.0
VENUES = ("named", "legs", "automated")


def exchange(
    questions: int = 40,
    traders: int = 600,
    per_question: int = 400,
    *,
    venue: str = "named",
    seed: int = 0,
) -> dict[str, pl.DataFrame]:
    """Honest trades and outcomes, on an order book or with an `automated` maker.

    The book's log has a counterparty (`named`) or both `legs`. Besides ordinary traders there are
    `maker-`, `whale-`, `scalper-` and `informed-` accounts; the last buy the winner near the close.
    Every value takes one lasting shock.
    """
    rng = np.random.default_rng(seed)
    shape = questions, per_question
    opened = START + rng.integers(0, 60, (questions, 1)) * DAY
    time = opened + np.sort(rng.random(shape) * 20 * DAY).astype(np.int64)
    steps = rng.normal(0, 0.8 / np.sqrt(per_question), shape)
    steps[np.arange(questions), rng.integers(0, per_question, questions)] += rng.normal(
        0, 1, questions
    )
    value = rng.normal(0, 0.7, (questions, 1)) + steps.cumsum(axis=1)
    won = rng.random(questions) < expit(value[:, -1])

    roles = ["maker"] * 2 + ["whale"] * 3 + ["scalper"] * 5 + ["informed"] * 3
    names = pl.Series([f"{role}-{n}" for n, role in enumerate(roles + ["sim"] * traders)])
    keenness = np.r_[0, 0, [4] * 3, [0] * 8, rng.lognormal(0, 1, traders)]
    wealth = np.r_[1, 1, [8] * 3, [1] * 8, rng.lognormal(0, 0.6, traders)]
    who, other = rng.choice(len(names), (2, *shape), p=keenness / keenness.sum())
    other = np.where((rng.random(shape) < 0.6) | (other == who), rng.integers(0, 2, shape), other)
    size = np.ceil(wealth[who] * rng.lognormal(2.5, 0.7, shape))
    lean, scalped = rng.normal(0, 0.3, shape), np.zeros(shape, np.int64)
    rows = np.arange(questions)
    for start in range(0, per_question - 20, 25):
        end = start + rng.integers(1, 12, questions)
        who[rows, start] = who[rows, end] = rng.integers(5, 10, questions)
        size[rows, end], scalped[rows, end] = size[rows, start], end - start
    late = rows[::4], per_question - rng.integers(1, 6, len(rows[::4]))
    who[late], lean[late] = rng.integers(10, 13, len(late[0])), np.where(won[::4], 9, -9)
    size[late] = DEPTH

    level, after = value[:, 0], np.empty(shape)
    for step in range(per_question):
        way = np.sign(value[:, step] + lean[:, step] - level)
        size[:, step] *= np.where(
            scalped[:, step], -np.sign(size[rows, step - scalped[:, step]]), way
        )
        after[:, step] = level = level + size[:, step] / DEPTH
    price = expit(after - size / (2 * DEPTH))
    if venue != "automated":
        price = (expit(after) + 0.01 * np.sign(size)).round(2).clip(0.01, 0.99)
    ids = pl.Series([f"q{n + 1}" for n in range(questions)])
    deals = pl.DataFrame(
        {
            "question": ids.gather(np.repeat(rows, per_question)),
            "forecaster": names.gather(who.ravel()),
            "time": to_datetimes(time.ravel()),
            "shares": size.ravel(),
            "price": price.ravel(),
            "counterparty": names.gather(other.ravel()),
        }
    )
    outcomes = pl.DataFrame(
        {
            "question": ids,
            "outcome": np.where(won, "yes", "no"),
            "closed_at": to_datetimes(opened.ravel() + 20 * DAY),
        }
    )
    return {"trades": _written(deals, venue), "outcomes": outcomes}


@dataclass
class Plot:
    """Adds manipulation to a yes/no trade log. The accounts' names begin with `planted-`.

    `size` is a trade's size over the log's median, `jitter` the spread of its logarithm, `delay`
    the mean minutes between steps, and `cover` the ordinary trades that each account also makes.
    """

    trades: pl.DataFrame
    outcomes: pl.DataFrame
    venue: str
    rounds: int = 8
    size: float = 4.0
    jitter: float = 0.1
    delay: float = 5.0
    cover: int = 10
    seed: int = 0
    accounts: list[str] = field(default_factory=list)
    deals: list[tuple[str, str, int, float, float, str]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.seed)
        price, time = pl.col("price"), pl.col("time")
        rows = self.trades.filter(pl.col("shares").abs() >= 1).join(
            self.outcomes.drop("outcome"), "question", "left", maintain_order="left"
        )
        if "closed_at" in rows.columns:
            rows = rows.filter(time < pl.col("closed_at"))
        self.rows = rows.sort("question", "time", maintain_order=True).select(
            "question",
            pl.coalesce("^counterparty$", "forecaster").alias("other"),
            time.dt.epoch("us"),
            pl.col("shares").abs(),
            price=pl.when(pl.col("outcome") == "yes").then(price).otherwise(1 - price),
        )
        self.unit = self.size * float(np.median(self.rows["shares"]))
        self.books = self.rows.partition_by("question", as_dict=True)
        self.unpushed: list[str] = self.rng.permutation([q for (q,) in self.books]).tolist()

    def wash(self, members: int) -> list[str]:
        """One account trades with itself, or a parcel goes round a pair or a ring."""
        names = self._recruit(members)
        for turn in range(self.rounds):
            if turn % 4 == 0:
                question, time = self._somewhere()
                size = self.unit * self.rng.lognormal(0, 0.5)
            for buyer, seller in zip(names, [*names[1:], names[0]], strict=True):
                time = self._meet(question, time, buyer, seller, size, 0.0)
            time += 10 * self._wait()
        return names

    def transfer(self, gap: float = 0.12) -> list[str]:
        """One account overpays its partner by about `gap` a share, on one side or the other."""
        loser, winner = names = self._recruit(2)
        for _ in range(self.rounds):
            question, time = self._somewhere()
            way = 1 if self._price(question, time) < 0.5 else -1
            self._meet(question, time, loser, winner, way * self.unit, way * gap)
        return names

    def push(self, questions: int, move: float = 0.2, *, held: bool = False) -> list[str]:
        """An account moves the last price of some questions toward the side that is behind.

        With `held`, it bought that side long before.
        """
        (name,) = self._recruit(1)
        for _ in range(questions):
            question = self.unpushed.pop()
            book = self.books[question,]
            time, price = book["time"][-1], book["price"][-1]
            way = 1 if price < 0.5 else -1
            if held:
                early = book["time"][len(book) // 3] + 1
                bought = 3 * way * self.unit, self._price(question, early)
                self.deals.append((question, name, early, *bought, self._anyone()))
            for step in range(3):
                price += way * move / 3
                moment = time + 1 + step * 1_000_000
                self.deals.append((question, name, moment, way * self.unit, price, self._anyone()))
        return [name]

    def log(self) -> pl.DataFrame:
        """The trades with everything planted so far. Later honest prices do not react."""
        names = ["question", "forecaster", "time", "shares", "price", "counterparty"]
        added = pl.DataFrame(self.deals, names, orient="row")
        added = added.with_columns(to_datetimes(added["time"].to_numpy()))
        rows = pl.concat([self.trades, _written(added, self.venue)], how="diagonal_relaxed")
        return rows.sort("time", maintain_order=True)

    def _recruit(self, members: int) -> list[str]:
        names = [f"planted-{len(self.accounts) + n}" for n in range(members)]
        self.accounts += names
        for name in names * self.cover:
            question, time = self._somewhere()
            size = self.rows["shares"][int(self.rng.integers(len(self.rows)))]
            size *= self.rng.choice([-1, 1])
            price = self._price(question, time)
            self.deals.append((question, name, time, size, price, self._anyone()))
        return names

    def _meet(self, question: str, time: int, a: str, b: str, size: float, gap: float) -> int:
        """A deal; or behind an automated maker, a trade and its reversal."""
        price = float(np.clip(self._price(question, time) + gap, 0.01, 0.99))
        first, second = size * self.rng.lognormal(0, self.jitter, 2)
        self.deals.append((question, a, time, first, price, b))
        if self.venue == "automated":
            time += self._wait()
            self.deals.append((question, b, time, -second, price, a))
        return time + self._wait()

    def _somewhere(self) -> tuple[str, int]:
        question, _, time, *_ = self.rows.row(int(self.rng.integers(len(self.rows))))
        return question, time + self._wait()

    def _anyone(self) -> str:
        return str(self.rows["other"][int(self.rng.integers(len(self.rows)))])

    def _price(self, question: str, time: int) -> float:
        book = self.books[question,]
        return float(book["price"][max(int(np.searchsorted(book["time"], time)) - 1, 0)])

    def _wait(self) -> int:
        return 1 + int(self.rng.exponential(self.delay * MINUTE))


def survey(
    questions: int = 60, people: int = 200, *, answered: float = 0.8, seed: int = 0
) -> dict[str, pl.DataFrame]:
    """Honest forecasts and outcomes.

    People differ in skill and nerve, lean to one of two camps, share the crowd's error unless they
    are among the tenth who are experts, and round to 0.01, 0.05 or 0.1.
    """
    rng = np.random.default_rng(seed)
    who, question = np.nonzero(rng.random((people, questions)) < answered)
    truth, (error, slant) = rng.normal(0, 1.6, questions), rng.normal(0, 0.5, (2, questions))
    lay = rng.random(people) > 0.1
    noise = np.where(lay, rng.lognormal(-0.2, 0.4, people), 0.25)
    seen = truth[question] + rng.normal(0, noise[who])
    seen += lay[who] * (error[question] + rng.choice([-1, 1], people)[who] * slant[question])
    grid = rng.choice([0.01, 0.05, 0.1], people)[who]
    said = (expit(seen * rng.lognormal(-0.2, 0.3, people)[who]) / grid).round() * grid
    ids, opened = pl.Series([f"q{n + 1}" for n in range(questions)]), np.arange(questions) * 3 * DAY
    forecasts = pl.DataFrame(
        {
            "question": ids.gather(question),
            "forecaster": "sim-" + pl.Series(who).cast(pl.String),
            "time": to_datetimes(START + opened[question] + rng.integers(0, DAY, len(who))),
            "probability": said.round(2).clip(0.01, 0.99),
        }
    )
    outcomes = {
        "question": ids,
        "outcome": np.where(rng.random(questions) < expit(truth), "yes", "no"),
        "resolved_at": to_datetimes(START + opened + 2 * DAY),
    }
    return {"forecasts": forecasts, "outcomes": pl.DataFrame(outcomes)}


def copycats(
    forecasts: pl.DataFrame, originals: list[str], noise: float, part: float, seed: int = 0
) -> pl.DataFrame:
    """Rows of `planted-X` for each original X: a minute later, and a stranger's outside `part`."""
    rng = np.random.default_rng(seed)
    p = pl.col("probability")
    rows = forecasts.with_columns(stranger=p.shuffle(seed).over("question"))
    rows = rows.filter(pl.col("forecaster").is_in(originals))
    copied = rows["probability"].to_numpy()
    if noise:
        copied = (copied + rng.normal(0, noise, len(rows))).round(3).clip(0.01, 0.99)
    return rows.with_columns(
        pl.col("^time$") + pl.duration(minutes=1),
        forecaster="planted-" + pl.col("forecaster"),
        probability=np.where(rng.random(len(rows)) < part, copied, rows["stranger"]),
    ).drop("stranger")


def colluding(
    forecasts: pl.DataFrame,
    aims: pl.DataFrame,
    members: list[str],
    *,
    answer: float = 0.9,
    noise: float = 0.5,
    seed: int = 0,
) -> pl.DataFrame:
    """The forecasts, with the members giving about `answer` to each outcome in `aims`."""
    aimed = forecasts.select("question").join(aims, "question", "left", maintain_order="left")
    scatter = np.random.default_rng(seed).normal(0, noise, len(forecasts))
    said = expit((logit(answer) + scatter) * np.where(aimed["outcome"] == "yes", 1, -1)).round(2)
    joined = pl.col("forecaster").is_in(members) & aimed["outcome"].is_not_null()
    return forecasts.with_columns(probability=pl.when(joined).then(said).otherwise("probability"))


def _written(deals: pl.DataFrame, venue: str) -> pl.DataFrame:
    """Deals in `yes` as the venue logs them. An automated maker's sale is a purchase of `no`."""
    shares, price = pl.col("shares"), pl.col("price")
    deals = deals.with_columns(outcome=pl.lit("yes"))
    if venue == "legs":
        mirror = deals.with_columns(-shares, forecaster="counterparty")
        deals = pl.concat([deals, mirror]).sort("time", maintain_order=True)
    if venue == "automated":
        deals = deals.with_columns(
            shares.abs(),
            outcome=pl.when(shares > 0).then("outcome").otherwise(pl.lit("no")),
            price=pl.when(shares > 0).then(price).otherwise(1 - price),
        )
    return deals if venue == "named" else deals.drop("counterparty")
