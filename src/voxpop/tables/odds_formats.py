"""What a column of quotes can be, told by its books: their inverse odds sum to about 1."""

import polars as pl

from voxpop.errors import InputError
from voxpop.kernels.odds import LEAST_BOOKSUM, ODDS_FORMATS, decimal_odds, usual_booksum
from voxpop.notes import worded
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.labels import among

_SAMPLED = 200
# A reading other than the plain one must fit this share of the books.
MOST = 0.8
_SUM, _SIZE = pl.col("sum"), pl.col("size")
FAIR = _SUM.is_between(0.95, usual_booksum(_SIZE))
# With several winners, a book sums to nearly two or more.
SEVERAL = _SUM.is_between(1.8, _SIZE)


def sample(quotes: pl.DataFrame) -> pl.DataFrame:
    """The rows of enough questions to tell by."""
    step = quotes.height // _SAMPLED
    return quotes.filter(among(quotes["question"].gather_every(step))) if step > 10 else quotes


def books(quotes: pl.DataFrame, key: list[str], form: str) -> pl.DataFrame:
    """Each book's `size`, the `total` of its `number`s, and the `sum` of its inverse odds."""
    implied = 1 / pl.Series(decimal_odds(quotes["number"].to_numpy(), form))
    found = (
        quotes.with_columns(implied=implied)
        .group_by(*key, "outcome")
        .agg(pl.mean("implied", "number"))
        .group_by(key)
        .agg(size=pl.len(), total=pl.sum("number"), sum=pl.sum("implied"))
    )
    return found.filter(_SIZE > 1)


def share(found: pl.DataFrame, test: pl.Expr) -> float:
    return float(found.select(test.mean()).item() or 0)


def fitting_format(quotes: pl.DataFrame, key: list[str], log: Log) -> str:
    """Decimal, unless most books contradict that. Then the one format that fits, or a question."""
    quotes = sample(quotes)
    # Blanks, 0 and 1 stand for no price in any format.
    quotes = quotes.filter((~pl.col("number").is_in([0.0, 1.0])).fill_null(False).all().over(key))
    decimal = books(quotes, key, "decimal")
    if share(decimal, ~(_SUM.is_between(LEAST_BOOKSUM, usual_booksum(_SIZE)) | SEVERAL)) <= 0.5:
        return "decimal"
    # Where formats agree on these numbers, the one that is written so is named.
    readings = {
        decimal_odds(quotes["number"].to_numpy(), form).tobytes(): form
        for form in reversed(ODDS_FORMATS)
        if form not in ("decimal", "fractional") and share(books(quotes, key, form), FAIR) >= MOST
    }
    fits, file = sorted(readings.values()), next(iter(log.rows_by_source(quotes[[PLACE]])))
    steep = share(decimal, _SUM.is_between(usual_booksum(_SIZE), usual_booksum(_SIZE) + 0.15))
    margin = decimal.select(_SUM.fill_nan(None).median() - 1).item()
    why = "many are not above 1" if margin is None else f"their margin would be {margin:.0%}"
    if len(fits) == 1 and steep <= 0.5:
        said = "read as `--odds-format {form}`, since as decimal odds {why}."
        log.note("assumed", said, file, form=fits[0], why=why)
        return fits[0]
    if fits or share(decimal, _SUM.is_between(usual_booksum(_SIZE) + 0.15, 1.8)) > 0.5:
        raise InputError(
            f"These may not be decimal odds, as {why}.",
            worded(
                "Add `--odds-format {form}` if that is their format, or `--odds-format decimal`. "
                "If several outcomes win, give the question's `winners` too.",
                form=fits[0] if fits else "FORMAT",
            ),
            file=file,
        )
    return "decimal"
