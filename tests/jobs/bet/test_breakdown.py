from datetime import datetime, timedelta

import polars as pl
import pytest

from voxpop import bet

START = datetime(2023, 12, 12)


def record(prices, wins=30, matches=40, **about):
    """A match a day, with a stake on each home side. `prices(number)` has its odds by bookmaker."""
    days = [START + timedelta(days=number) for number in range(matches)]
    ids = [f"m{number:03}" for number in range(matches)]
    rows = [
        (ids[number], days[number], name, side, price)
        for number in range(matches)
        for name, home in prices(number).items()
        for side, price in (("home", home), ("away", 1 / (1.05 - 1 / home)))
    ]
    odds = pl.DataFrame(rows, ["question", "time", "bookmaker", "outcome", "odds"], orient="row")
    # The wins are spread evenly.
    won = ["home" if number * wins % matches < wins else "away" for number in range(matches)]
    ended = [day + timedelta(hours=20) for day in days]
    results = pl.DataFrame({"question": ids, "outcome": won, "resolved_at": ended, **about})
    own = pl.DataFrame({"question": ids, "time": days, "outcome": "home", "probability": 0.6})
    return {"source": [odds, results], "probabilities": own, "backtest": True}


def finding(result):
    return next(note for note in result.notes if "Kelly took" in note).split(". With")[0]


def test_profit_is_split_by_bookmaker_and_by_year():
    result = bet(**record(lambda number: {"ab"[number % 2]: 2.0}))
    bets = result.bets.with_columns(season=pl.col("time").dt.year().cast(pl.String))
    for name, table in (("bookmaker", result.bookmakers), ("season", result.seasons)):
        sums = bets.group_by(name).agg(pl.len(), pl.sum("stake", "profit")).sort(name)
        found = table.sort(name)
        assert found[name].to_list() == sums[name].to_list() and len(found) == 2
        assert found["bets", "staked", "profit"].to_numpy() == pytest.approx(sums[:, 1:].to_numpy())
    assert result.bookmakers["profit"].is_sorted(descending=True)


def test_a_season_column_names_the_seasons():
    result = bet(**record(lambda _: {"a": 2.0}, season=["x"] * 10 + ["y"] * 30))
    assert result.seasons["season", "bets"].rows() == [("x", 10), ("y", 30)]


def test_the_first_check_is_the_backtest_without_that_account():
    given = record(lambda number: {"a": 2.0, "b": 1.9, "c": 1.8 + 0.15 * (number % 2)})
    check = bet(**given).checks.row(0, named=True)
    again = bet(**given, bookmakers="b,c").summary.row(0, named=True)
    assert check.pop("check") == "without a"
    assert check == pytest.approx({name: again[name] for name in check})


def test_the_second_check_pays_the_same_bets_at_the_next_price_open_to_the_bettor():
    given = record(lambda number: {"a": 2.0, "shut": 1.95} | ({"b": 1.8} if number else {}))
    result = bet(**given, bookmakers="a,b")
    later = result.bets[1:]
    profit = (later["stake"] * (1.8 * later["won"] - 1)).sum()
    assert result.checks["bets", "profit"].row(1) == (39, pytest.approx(profit))


@pytest.mark.parametrize(
    ("prices", "words"),
    [
        (lambda _: {"a": 2.0}, ' only with one bookmaker, "a"'),
        (
            lambda _: {"a": 2.0, "b": 1.65},
            ' only with one bookmaker, "a", and only at the best prices',
        ),
        (lambda n: {"abcdefg"[n % 7]: 2.0, "z": 1.65}, " only at the best prices"),
        (
            lambda _: {"a": 2.0, "b": 1.99},
            ", which holds without its most profitable bookmaker and at the second-best prices",
        ),
    ],
)
def test_the_verdict_says_what_an_edge_rests_on(prices, words):
    result = bet(**record(prices, wins=251, matches=400))
    assert finding(result) == "The record shows an edge" + words


def test_a_rival_that_goes_bust_has_its_return_over_all_bets():
    given = record(lambda _: {"a": 2.0}, matches=400)
    late = pl.when(pl.int_range(pl.len()) < 250).then(pl.lit("away")).otherwise(pl.lit("home"))
    given["source"][1] = given["source"][1].with_columns(outcome=late)
    flat = bet(**given).summary.filter(strategy="flat")
    assert flat["bankroll", "bets", "return"].row(0) == pytest.approx((0, 400, -0.25), abs=1e-9)


def test_a_run_of_wins_by_favourites_is_no_edge():
    given = record(lambda _: {"a": 1.05}, wins=40)
    given["probabilities"] = given["probabilities"].with_columns(probability=0.99)
    result = bet(**given)
    # Wilson's interval for 40 of 40 starts at 0.9124, and the stakes are nearly level.
    assert result.summary["return_low"][0] == pytest.approx(1.05 * 0.9124 - 1, abs=1e-3)
    assert finding(result) == "No edge was shown"
