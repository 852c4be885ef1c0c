"""Accounts that move the price just before the close, with no news to show for it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import polars as pl

from voxpop.jobs.integrity.deals import NOBODY, Deals
from voxpop.jobs.integrity.flags import Flag, when
from voxpop.kernels.arrays import FloatArray, IntArray
from voxpop.notes import count, some
from voxpop.timeline.panel import DAY

# A visit is an account's trades in a book with no gap longer than this share of the book's life,
# or six hours. It is late if it ends in the last share of that life.
GAP, LATE = 0.02, 0.1
LEAST_MOVE, LARGE = 0.05, 0.1
# The outcome or the other traders must also speak against a push, so the bar is lower.
ENOUGH = float(np.log(300))
CLEAR = float(np.log(3000))
# Several pushes can look rare in more ways than one, so each after the first counts this much less.
FURTHER = 2.0
NEXT_DEALS = 6
# A move is compared with others of at least this share of its size.
ALIKE = 0.7
# It is compared with at least this many last visits of each book.
LAST_VISITS = 8
# Visits take much memory, so they are found in whole books of about this many deals.
BATCH = 500_000


def pushes(deals: Deals) -> Iterator[Flag]:
    """A push is a visit that moved the price far more than others do, and later than most.

    It is excused if the outcomes bear it out. Where they are unknown, it counts only if others
    took it back, the account already held what it was marking up, or it did so three times.
    """
    if not len(books := _books(deals)):
        return
    found = _judged(deals, _late_and_large(deals, books).join(books, "book"))
    # One pusher must not excuse another, so the clear ones are no guide to what is usual.
    clear = _suspects(_rarity(found, [])).filter(pl.col("evidence") >= CLEAR)["who"].to_list()
    for row in _suspects(_rarity(found, clear)).iter_rows(named=True):
        question, *others = deals.questions(row["books"])
        more = f", and likewise on {some(others, 2)}" if others else ""
        signs = {"wrong": "went against the outcome", "undone": "taken back by others"}
        signs |= {"held": "raised what it already held", "unjudged": "with no outcome to judge by"}
        said = ", ".join(f"{row[name]} {text}" for name, text in signs.items() if row[name])
        reason = (
            f'May be pushing the close: moved "{row["outcome"]}" on "{question}" from '
            f"{row['start']:.2f} to {row['end']:.2f}, {when(row['first'], row['last'])}{more}. "
            f"Of {count(row['n'], 'late move')}: {said}."
        )
        yield Flag(deals.accounts[row["who"]], row["evidence"], reason, "pushing the close")


def _suspects(found: pl.DataFrame) -> pl.DataFrame:
    """The accounts whose pushes are too rare for chance, and not excused."""
    rarity, gain = pl.col("rarity"), pl.col("gain")
    # The strongest few are weighed together, as the extremes of as many draws as it made visits.
    nth = pl.int_range(1, pl.len() + 1)
    # Any of a book's late visits could have been as rare, the k-th last with 1/k of the chance.
    tail = rarity * (1 + pl.col("latecomers").log())
    chance = ((pl.col("visits") * tail / nth).log() + FURTHER * (nth > 1)).cum_sum().min()
    accounts = (
        found.sort("rarity", "book")
        .group_by("who", maintain_order=True)
        .agg(
            pl.first("start", "end", "first", "last", "outcome"),
            pl.sum("gain", "undone", "held", "unjudged"),
            books="book",
            wrong=(gain < 0).sum(),
            settled=gain.count(),
            n=pl.len(),
            evidence=-chance,
        )
        .with_columns(evidence=pl.col("evidence") - gain.clip(upper_bound=0))
    )
    motive = 2 * pl.max_horizontal("undone", "held") > pl.col("n")
    doubted = (pl.col("wrong") > 0) | (pl.col("settled") == 0)
    refuted = (gain < 0) | (3 * pl.col("wrong") >= pl.col("settled").clip(1))
    habitual = doubted & (pl.col("unjudged") >= 3)
    suspect = (pl.col("evidence") >= ENOUGH) & (refuted | (motive & doubted) | habitual)
    return accounts.filter(suspect)


def _books(deals: Deals) -> pl.DataFrame:
    """With when each `opened` and `ended`, as trading may stop well before the stated close."""
    books = deals.table.lazy().filter("timely").group_by("book")
    spans = books.agg(opened=pl.min("time"), ended=pl.max("time"))
    named = deals.books.with_columns(book=pl.int_range(pl.len(), dtype=pl.Int32))
    return named.join(spans.collect(), "book")


def _visits(deals: Deals, books: pl.DataFrame) -> pl.DataFrame:
    """Each visit's own `move` of the price, and what the account `held` before it."""
    side, time = pl.col("side"), pl.col("time")
    step = _angle("after") - _angle("before")
    alone = (pl.col("buyer") == NOBODY) | (pl.col("seller") == NOBODY)
    life = pl.col("ended") - pl.col("opened")
    legs = (
        deals.legs()
        .join(books.lazy().select("book", life=life), "book")
        .filter("timely")
        .select(
            "book",
            "who",
            "row",
            "time",
            "life",
            size=side * pl.col("size"),
            # Of two accounts, the one that traded in the move's direction made it.
            move=pl.when(alone | (side * step > 0)).then(step).otherwise(0),
        )
        .sort(pl.col("who").cast(pl.Int64) * len(deals.table) + pl.col("row"))
    )
    new = ((pl.col("book").diff() != 0) | (pl.col("who").diff() != 0)).fill_null(True)
    position = pl.col("size").cum_sum() - pl.col("size")
    begins = new | (time.diff() > (GAP * pl.col("life")).clip(upper_bound=DAY / 4))
    moved = pl.col("move").cum_sum()

    def at_start(value: pl.Expr, start: pl.Expr = begins) -> pl.Expr:
        return pl.when(start).then(value).forward_fill()

    visits = (
        legs.select(
            "book",
            "who",
            "row",
            first=at_start(time),
            last=time,
            move=moved - at_start(moved - pl.col("move")),
            bought=position + pl.col("size") - at_start(position),
            held=at_start(position) - at_start(position, new),
            entered=at_start(pl.col("row")),
            ends=begins.shift(-1, fill_value=True),
        )
        .filter("ends")
        .collect()
    )
    start, end = deals.table["before"][visits["entered"]], deals.table["after"][visits["row"]]
    # Bounces between bid and ask add up, so a move counts only as far as the price really went.
    way, net = pl.col("bought").sign(), _angle("end") - _angle("start")
    move = pl.min_horizontal(way * pl.col("move"), way * net).clip(0)
    visits = visits.with_columns(start=start, end=end).with_columns(move=move, way=way)
    spans = books.select("book", "close", life=life, dusk=pl.col("ended") - LATE * life)
    return visits.join(spans, "book").select(
        pl.exclude("close", "life", "dusk", "entered", "ends"),
        late=pl.col("last") >= pl.col("dusk"),
        left=(pl.col("close") - pl.col("last")) / pl.col("life"),
    )


def _late_and_large(deals: Deals, books: pl.DataFrame) -> pl.DataFrame:
    """Those visits, with the chance of a `larger` move earlier on, and of so `late` a visit.

    Each is among the last `window` visits of its book, and all books have `peers` such visits.
    """
    lates, earlies, visited = [], [], np.zeros(len(deals.accounts))
    book = deals.table["book"].to_numpy()
    for start, end in pairwise(np.unique([*np.searchsorted(book, book[::BATCH]), len(book)])):
        visits = _visits(replace(deals, table=deals.table[start:end]), books)
        visited += np.bincount(visits["who"], minlength=len(visited))
        earlies.append(visits.filter(~pl.col("late")).select("who", "move"))
        late = visits.with_columns(len=pl.len().over("book")).filter("late")
        late = late.with_columns(
            pl.col("row") + start, later=pl.col("row").rank("max", descending=True).over("book")
        )
        lates.append(late)
    late, early = pl.concat(lates), pl.concat(earlies)
    ranks, moved = late["later"].sort(), (pl.col("end") - pl.col("start")).abs() >= LEAST_MOVE
    # An account that often comes late and moves nothing has more chances than its visits suggest.
    idle = np.bincount(late.filter(~moved)["who"], minlength=len(visited))
    tries = np.maximum(visited, (idle - 1) * visited.sum() / len(late))
    # Someone is always last, so for the last one the time that was left counts too, as far as it
    # is unusual among the books.
    left = pl.col("left") * pl.col("len")
    left = pl.max_horizontal(left, left.rank("max").over("later") / pl.len().over("later"))
    later = pl.col("later") - 1 + (5 * left).clip(0.1, 1)
    late = late.with_columns(late=later / pl.col("len"), latecomers=pl.len().over("book"))
    late = late.filter(moved)
    who, move = late["who"].to_numpy(), late["move"].to_numpy()
    larger = len(early) - np.searchsorted(np.sort(early["move"].to_numpy()), move)
    # A large trader makes large moves at any time.
    habit = _as_large(early["who"].to_numpy(), early["move"].to_numpy(), who, ALIKE * move)
    window = (LAST_VISITS * 2 ** np.floor(np.log2(late["later"].to_numpy()))).astype(np.int64)
    late = late.with_columns(
        larger=(larger + 1) / (len(early) + 1),
        habit=habit / visited[who],
        visits=tries[who],
        window=window,
        peers=np.searchsorted(ranks, window, "right"),
    )
    late = late.filter(pl.col("larger") <= LARGE, pl.col("move") > 0)
    return late.with_columns(larger=pl.max_horizontal("larger", "habit"))


def _rarity(found: pl.DataFrame, left_out: list[int]) -> pl.DataFrame:
    """With the chance of so large a move times that of so late a one, as `rarity`.

    Many markets are volatile at the close, so a move is no rarer than other accounts' moves that
    came about as late. Moves on no news go wrong half the time, so the wrong ones stand for two.
    """
    who, move, later, window = (
        found[name].to_numpy() for name in ("who", "move", "later", "window")
    )
    weight = (2 * (found["gain"] < 0).cast(pl.Int64)).fill_null(1).to_numpy()
    weight = np.where(np.isin(who, left_out), 0, weight)
    others = np.zeros(len(found))
    for last in np.unique(window):
        rows, usual = window == last, np.repeat(np.arange(len(found)), weight * (later <= last))
        least = ALIKE * move[rows]
        others[rows] = len(usual) - np.searchsorted(np.sort(move[usual]), least)
        others[rows] -= _as_large(who[usual], move[usual], who[rows], least)
    # Half a move is added, since a short log cannot show that there never are any.
    larger = pl.max_horizontal("larger", pl.Series(others + 0.5) / pl.col("peers"))
    found = found.with_columns(rarity=larger * pl.col("late"))
    # Two visits to a book are one push.
    return found.sort("rarity", "row").unique(["who", "book"], keep="first", maintain_order=True)


def _as_large(owner: IntArray, move: FloatArray, who: IntArray, least: FloatArray) -> IntArray:
    """For each of `who`, how many of its moves reached its `least`."""
    # Moves are below 2, so one line holds them all.
    line = np.sort(2.0 * owner + move)
    return np.searchsorted(line, 2.0 * who + 2) - np.searchsorted(line, 2.0 * who + least)


def _judged(deals: Deals, found: pl.DataFrame) -> pl.DataFrame:
    """With the log score's `gain`, and whether the push was `undone` or raised what was `held`."""
    rows = found["row"].to_numpy()[:, None] + np.arange(1, NEXT_DEALS + 1)
    book, after = (deals.table[name].to_numpy() for name in ("book", "after"))
    inside = np.minimum(rows, len(book) - 1)
    start, end = (found[name].to_numpy()[:, None] for name in ("start", "end"))
    back = (after[inside] - end) / (start - end) >= 0.5
    later = (rows == inside) & (book[inside] == found["book"].to_numpy()[:, None])
    undone = 2 * (back & later).sum(axis=1) >= later.sum(axis=1).clip(1)

    def score(price: str) -> pl.Expr:
        return (pl.col(price) + pl.col("won") - 1).abs().clip(0.01, 0.99).log()

    return found.with_columns(
        gain=score("end") - score("start"),
        undone=undone,
        unjudged=pl.col("won").is_null() & pl.Series(undone | (later.sum(axis=1) < 2)),
        held=pl.col("way") * pl.col("held") >= pl.col("bought").abs() / 2,
    )


def _angle(price: str) -> pl.Expr:
    """On this scale a market's ordinary moves are about the same size at any price."""
    return pl.col(price).clip(0, 1).sqrt().arcsin()
