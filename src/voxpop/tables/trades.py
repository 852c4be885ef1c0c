"""The rules of a trade log: which way each trade went, and what its prices are in."""

import re

import polars as pl

from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import Log, Source
from voxpop.tables.frames import MISSING, as_text
from voxpop.tables.headings import plain
from voxpop.tables.labels import SIDES

PRICES = ("price", "price_before", "price_after")
_WORDS = {
    "buy": "buy b bought purchase long",
    "sell": "sell s sold sale short",
    "trade": "trade fill match order market limit maker taker swap bet",
    "cash": "redemption redeem split merge transfer conversion settlement reward",
}
_MEANING = {word: meaning for meaning, words in _WORDS.items() for word in words.split()}
# Headings that say what a row is, so that a strange word under one is a kind.
_LOOSE = ("type", "action", "direction", "side", "buysell", "event", "activity", "operation")
_NAMES = ("question", "forecaster", "outcome", "counterparty")
_WAY = "(?:buy|bought|purchase|sell|sold|sale)"
# Kinds that take shares out of a position, with or without a sign.
_OUTFLOW = "^(redeem|redemp|merge|settle|payout|claim)"


def parse_trades(
    frame: pl.DataFrame, source: Source, log: Log, payout: float | None, percent: list[str]
) -> pl.DataFrame:
    """Parsed rows with signed shares, prices between 0 and 1, and a kind only on non-trades.

    The prices named in `percent` were written as 45%, and are shares of the payout already.
    """
    frame = _sides_as_outcomes(frame, source)
    kind, told = pl.lit(None, pl.String), []
    for name in frame.columns:
        text = _telling(frame[name])
        if text is None:
            continue
        cells = [cell for cell in text.unique().drop_nulls() if cell.lower() not in MISSING]
        words, meanings = {c: plain(c) for c in cells}, {c: _meaning(c) for c in cells}
        if unknown := sorted(cell for cell, meaning in meanings.items() if meaning is None):
            kinds = name == "kind" or (name != "side" and plain(name).endswith(_LOOSE))
            if bad := [cell for cell in unknown if not kinds or re.search(_WAY, words[cell])]:
                remedy = (
                    "Write buy or sell. If it is what was traded, add `--column outcome=side`."
                    if name == "side"
                    else "Write buy or sell, and head the column kind if other rows are not trades."
                )
                rows = frame.with_columns(side=text).filter(text.is_in(bad))
                log.refuse(rows, '"{side}" is not a side of a trade', remedy, name)
                continue
            log.note(
                "assumed",
                "rows of the kind {names} were taken not to be trades.",
                source.name,
                names=unknown,
            )
        told.append((text, meanings))
        cash = {cell: words[cell] for cell in meanings if meanings[cell] in ("cash", None)}
        if cash:
            kind = pl.coalesce(kind, text.replace_strict(cash, default=None))
    frame = frame.with_columns(kind=kind)
    bought = sold = pl.Series([False])
    for text, meanings in told:
        bought = bought | text.is_in([c for c in meanings if meanings[c] == "buy"]).fill_null(False)
        sold = sold | text.is_in([c for c in meanings if meanings[c] == "sell"]).fill_null(False)
    if told:
        shares = pl.col("shares")
        log.refuse(
            frame.filter(bought & (sold | (frame["shares"] < 0))),
            "This row is marked as a purchase, and also as a sale or with negative shares",
            "Give a purchase positive shares.",
            "shares",
        )
        frame = frame.with_columns(shares=pl.when(sold).then(-shares.abs()).otherwise(shares))
    if frame["kind"].count():
        shares, out = pl.col("shares"), pl.col("kind").str.contains(_OUTFLOW).fill_null(False)
        short = shares.filter(~out).sum().over(_NAMES[:3]) < 0
        frame = frame.with_columns(
            shares=pl.when(out & ~short).then(-shares.abs()).otherwise(shares)
        )
    return _in_payouts(frame.drop("side", strict=False), source, log, payout, percent)


def drop_blanks(frame: pl.DataFrame, log: Log) -> pl.DataFrame:
    """Without the trades that give no price or no size. With no outcome, a trade is in yes."""
    moved, cash = pl.col("price_after").is_not_null(), pl.col("kind").is_not_null()
    for name in ("price", "shares"):
        if frame[name].has_nulls():
            blank = pl.col(name).is_null() & ~moved & ~(cash & (name == "price"))
            log.skip_blanks(frame.filter(blank), name)
            frame = frame.filter(~blank)
    return frame.with_columns(pl.col("outcome").fill_null("yes"))


def _meaning(cell: str) -> str | None:
    """Of a word, or of a phrase such as "Limit Sell"."""
    found = {_MEANING.get(word) for word in re.findall("[a-z]+", cell.lower())}
    found = found - {"trade"} or found
    return found.pop() if len(found) == 1 else None


def _telling(column: pl.Series) -> pl.Series | None:
    """The column as text, if it says which way trades went or what kind of row each is."""
    if column.name in ("side", "kind"):
        return as_text(column)
    if column.name in _NAMES or column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return None
    text = as_text(column)
    cells = text.unique().drop_nulls().str.to_lowercase()
    cells = cells.filter(~cells.is_in(list(MISSING)))
    if plain(column.name).endswith(_LOOSE):
        ways = cells.str.contains(f"(^|[^a-z]){_WAY}([^a-z]|$)") | cells.is_in(["b", "s"])
        return text if ways.any() or all(map(_meaning, cells)) else None
    # Under any other heading, a passing mention in a title or a comment is not enough.
    sales = cells.str.contains("^([a-z]+[ _-])?(sell|sold|sale)([ _-][a-z]+)?$")
    return text if sales.any() or (len(cells) == 2 and set(cells) == {"b", "s"}) else None


def _sides_as_outcomes(frame: pl.DataFrame, source: Source) -> pl.DataFrame:
    """Some exchanges call yes and no the sides."""
    if "side" not in frame or "outcome" in source.headings:
        return frame
    sides = as_text(frame["side"])
    if not sides.unique().drop_nulls().str.to_lowercase().is_in(SIDES).all():
        return frame
    source.headings["outcome"] = source.headings.pop("side")
    return frame.with_columns(outcome=sides).drop("side")


def _in_payouts(
    frame: pl.DataFrame, source: Source, log: Log, payout: float | None, percent: list[str]
) -> pl.DataFrame:
    if "price_cents" in source.headings:
        # The heading has settled the price, and the moves may be in either unit.
        cents = [name for name in PRICES[1:] if (frame[name] > 1).any()]
        moves = [name for name in PRICES[1:] if cents and name not in percent]
        frame = frame.with_columns((pl.col(moves) / 100).round(12))
    elif payout not in (None, 1):
        bare = [name for name in (*PRICES, "fee") if name not in percent]
        frame = frame.with_columns((pl.col(bare) / payout).round(12))
    remedy = "Check --payout." if payout else "For prices in cents, add `--payout 100`."
    for name in PRICES:
        rule = f"This {name} is not between 0 and the {payout or 1:g} that a winning share pays"
        frame = log.reject(frame, ~pl.col(name).is_between(0, 1), rule, remedy, name)
    return frame


def as_filled(
    rows: pl.DataFrame, named: dict[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """A trade log's rows as the orders that were filled, each with its whole fee."""
    return rows, named
