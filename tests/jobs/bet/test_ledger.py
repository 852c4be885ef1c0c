import polars as pl
import pytest

import voxpop as vp

RUNNERS = {"question": "r", "outcome": list("abcd")}
ODDS = pl.DataFrame(RUNNERS | {"bookmaker": "bk", "odds": [2.2, 3.5, 5, 7]})
MINE = pl.DataFrame(RUNNERS | {"probability": [0.55, 0.2, 0.15, 0.1]})
# The share of the book that b holds.
SHARE = (1 / 3.5) / (1 / 2.2 + 1 / 3.5 + 1 / 5 + 1 / 7)


@pytest.mark.parametrize(
    ("heading", "results", "profit"),
    [
        *(("rank", f"{word} 1 2 3", 0) for word in ("WD", "NR", "N/R", "Scratched", "Non-Runner")),
        *(("rank", f"{word} 1 2 3", -20) for word in ("PU", "F", "UR", "Fell", "DNF")),
        ("rank", "1 NR 2 3", 24 * (1 - SHARE)),
        ("rank", "1 NR NR NR", 0),
        ("rank", "1 1 3 4", 2),
        ("rank", "=1 =1 =1 4", 20 * 2.2 / 3 - 20),
        ("rank", "1 NR 1 3", 10 * (1 + 1.2 * (1 - SHARE)) - 20),
        ("won", "1 1 0 0", 2),
        ("won", "0.5 0.5 0 0", 2),
        ("result", "REMOVED WINNER LOSER LOSER", 0),
        ("result", "WINNER REMOVED LOSER LOSER", 24 * (1 - SHARE)),
    ],
)
def test_what_a_stake_of_20_pays(heading, results, profit):
    ended = pl.DataFrame(RUNNERS | {heading: results.split()})
    ways = [{"source": ODDS, "outcomes": ended}]
    ways += [{"source": ODDS.with_columns(ended[heading])}] * (heading != "rank")
    for way in ways:
        bets = vp.bet(**way, probabilities=MINE, backtest=True).parts["bets"]
        assert bets["outcome", "stake"].rows() == [("a", 20)]
        assert bets["profit"][0] == pytest.approx(profit)


def test_the_chance_of_a_scratched_runner_goes_to_the_others():
    odds = ODDS.with_columns(odds=pl.Series([1.9, 3.5, 4.5, None]))
    prices = vp.bet(odds, probabilities=MINE).parts["prices"]
    assert prices["probability"].to_list() == pytest.approx([0.55 / 0.9, 0.2 / 0.9, 0.15 / 0.9])


def test_no_bet_is_offered_at_odds_from_before_a_withdrawal():
    card = pl.DataFrame(RUNNERS | {"rank": ["NR", None, None, None]})
    assert vp.bet(ODDS, outcomes=card, probabilities=MINE).table.is_empty()


@pytest.mark.parametrize("name", ["Betfair SP", "*SMARKETS", "starting prices"])
def test_an_exchange_has_no_margin_and_long_shots(name):
    ids = {"question": list("xxxyyy"), "outcome": list("abcabc")}
    odds = pl.DataFrame(ids | {"bookmaker": name, "odds": [2.1, 4.2, 4.2, 2, 2, 200]})
    mine = pl.DataFrame(ids | {"probability": [0.6, 0.2, 0.2, 0.6, 0.38, 0.02]})
    assert set(vp.bet(odds, probabilities=mine).table["question"]) == {"x", "y"}
