import math

import numpy as np
import polars as pl
import pytest
from builders import by, resolved, table
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from pytest import approx

import voxpop as vp
from voxpop.jobs.traders.verb import for_report, traders
from voxpop.pipeline.study import Study
from voxpop.samples.traders import exchange

HEAD = "question forecaster time outcome shares price"


def log(*rows, further=""):
    """Trades on q, one a day: each row is a trader, an outcome, shares and a price."""
    return table(f"{HEAD} {further}", *(("q", who, n, *row) for n, (who, *row) in enumerate(rows)))


def line(trades, outcomes=None, who="a", **options):
    outcomes = resolved(q="yes") if outcomes is None else outcomes
    return traders([trades, outcomes], **options).table.row(
        by_predicate=pl.col("forecaster") == who, named=True
    )


def profits(row):
    return approx((row["profit"], row["holding_profit"], row["trading_profit"]))


@st.composite
def logs(draw):
    """[trades, outcomes] with two to four outcomes, sales, short sales, fees and late trades."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    rows, ends = [], []
    for number in range(draw(st.integers(1, 6))):
        labels = [["yes", "no"], ["no", "yes"], list("ab"), list("abcd")][rng.integers(4)]
        question, opened = f"q{number}", number * 3
        for _ in range(rng.integers(1, 15)):
            trade = str(rng.choice(labels)), rng.normal(3, 9), rng.uniform(0.05, 0.95), rng.random()
            rows.append((question, f"t{rng.integers(4)}", opened + rng.uniform(0, 5), *trade))
        ends.append((question, str(rng.choice(labels)), "|".join(labels), opened + 4))
    return [table(f"{HEAD} fee", *rows), table("question outcome options resolved_at", *ends)]


def test_buying_the_winner_cheaply_shows_more_skill_and_a_worse_brier_score():
    result = traders([log(("a", "yes", 10, 0.4), ("b", "yes", 10, 0.6)), resolved(q="yes")])
    assert result.table.columns[:10] == [
        *("forecaster", "rank", "advantage", "low", "high", "p_value", "profit"),
        *("holding_profit", "trading_profit", "questions"),
    ]
    assert result.table["forecaster", "rank"].rows() == [("a", 1), ("b", 2)]
    assert result.table["advantage"].to_list() == approx([0.6 / 31, 0.4 / 31])
    assert result.classical["brier"].to_list() == approx([0.36, 0.16])


def test_buying_no_costs_its_own_price():
    source = [log(("a", "NO", 10, 0.3)), resolved(q="no")]
    assert traders(source).positions["cost", "profit"].row(0) == approx((3, 7))
    assert line(*source)["return_on_capital"] == approx(7 / 3)
    assert by(vp.extract(source).table, "outcome", "probability")["yes"] == approx(0.7)


@pytest.mark.parametrize("closing", [("yes", -10, 0.7), ("no", 10, 0.3)])
def test_selling_and_buying_the_other_side_both_close(closing):
    row = line(log(("a", "yes", 10, 0.4), ("a", *closing)), resolved(q="no"))
    assert profits(row) == (3, -4, 7)
    assert (row["capital"], row["advantage"]) == approx((4, -0.4 / 31))


def test_a_sale_of_more_than_was_bought_goes_short():
    source = [log(("a", "yes", 4, 0.5), ("a", "yes", -10, 0.75)), resolved(q="no")]
    assert profits(line(*source)) == (5.5, -2 + 4.5, 3)
    assert any("1 sale of more than was bought" in note for note in traders(source).notes)


def test_among_many_outcomes_a_second_purchase_opens_too():
    trades = log(("a", "x", 10, 0.2), ("a", "y", 10, 0.5), ("b", "z", -10, 0.3))
    assert profits(line(trades, resolved(q="x"))) == (3, 3, 0)
    assert line(trades, resolved(q="x"), "b")["capital"] == approx(7)


def test_a_lone_claim_that_loses_pays_nothing():
    trades = table(HEAD, ("q", "a", 0, "Ann", 10, 0.2), ("r", "a", 0, "Ann", 10, 0.2))
    assert line(trades, resolved(q="Bob", r="Ann"))["profit"] == approx(-2 + 8)


def test_both_legs_count_once_and_a_redemption_is_cash():
    legs = [("q", "a", 0, "yes", 20, 0.6, None), ("q", "b", 0, "no", 20, 0.4, None)]
    redeemed = table(f"{HEAD} kind", *legs, ("q", "a", 1, "yes", -5, 1.0, "redemption"))
    result = traders([redeemed, resolved(q="yes")])
    assert result.markets["trades", "volume", "brier"].row(0) == approx((1, 20, 0.16))
    assert result.positions["shares", "cost", "profit"].row(0) == approx((15, 7, 8))
    plain = traders([redeemed[:2], resolved(q="yes")])
    assert_frame_equal(result.table, plain.table, check_exact=False)


def test_the_leg_that_the_price_moved_toward_added_the_information():
    legs = [
        ("q", "m", 1, "yes", -5, 0.8),
        ("q", "n", 1, "no", 15, 0.2),
        ("q", "a", 1, "yes", 20, 0.8),
    ]
    result = traders([table(HEAD, ("q", "z", 0, "yes", 10, 0.5), *legs), resolved(q="yes")])
    added = by(result.table, "forecaster", "information_added")
    assert added == approx({"a": math.log(1.6), "m": 0, "n": 0, "z": 0})
    assert result.markets["volume"].item() == 30


def test_void_fractional_and_open_markets():
    rows = [(question, "a", 0, "no", 10, 0.4, 1) for question in ("void", "part", "open")]
    trades = table(f"{HEAD} fee", *rows, ("open", "b", 1, "yes", 10, 0.3, 0))
    outcomes = table("question outcome share", ("void", "void", None), ("part", "yes", 0.25))
    row = line(trades, outcomes)
    assert profits(row) == (2.5, 3.5, 0)
    assert (row["open_profit"], row["questions"], row["advantage"]) == (approx(2), 0, None)
    positions = traders([trades, outcomes]).positions.filter(forecaster="a")
    assert by(positions, "status", "profit") == approx({"void": 0, "fractional": 2.5, "open": 2})


def test_a_trade_after_the_close_earns_profit_and_no_skill():
    trades = log(("b", "yes", 10, 0.5), ("a", "yes", 10, 0.9))
    row = line(trades, table("question outcome closed_at", ("q", "yes", 1)))
    assert (row["profit"], row["rank"], row["information_added"]) == (approx(1), None, 0)


def test_a_log_of_moves_gives_skill_and_no_profit():
    moves = [("q", "a", 0, 0.5, 0.8), ("q", "b", 1, 0.8, 0.6)]
    row = line(table("question forecaster time price_before price_after", *moves))
    # An LMSR charges ln(0.5 / 0.2) for ln 4 shares.
    assert row["advantage"] == approx((1 - math.log(2.5) / math.log(4)) / 31)
    assert (row["information_added"], row["profit"]) == (approx(math.log(1.6)), None)


def test_a_log_with_no_traders_gives_the_markets():
    result = traders(
        [log(("a", "yes", 30, 0.4), ("a", "no", 10, 0.2)).drop("forecaster"), resolved(q="yes")]
    )
    assert result.table.is_empty()
    assert result.markets["brier", "weighted_brier"].row(0) == approx((0.04, 0.25))
    assert "Nobody could be ranked" in result.html()


def test_two_trades_with_no_trader_are_not_legs_of_one():
    rows = table(HEAD, ("q", "a", 0, "yes", 20, 0.6), ("q", "b", 0, "no", 20, 0.4))
    assert traders([rows.drop("forecaster"), resolved(q="yes")]).markets["volume"].item() == 40


def test_closing_line_value_is_the_return_at_the_last_price():
    assert line(log(("a", "no", 10, 0.4), ("b", "yes", 10, 0.5)))["closing_line_value"] == approx(
        0.25
    )


def test_the_classical_measures_by_hand():
    calls = [("yes", 0.8), ("yes", 0.6), ("yes", 0.3), ("no", 0.6), ("no", 0.9)]
    trades = table(HEAD, *((f"q{n}", "a", n, side, 10, p) for n, (side, p) in enumerate(calls)))
    outcomes = resolved(q0="yes", q1="no", q2="no", q3="yes", q4="no")
    found = traders([trades, outcomes]).classical[
        "accuracy", "precision", "recall", "f_score", "auc"
    ]
    assert found.row(0) == approx((2 / 5, 1 / 3, 1 / 2, 2 / 5, 5 / 6))


def test_a_long_run_of_wins_is_skill_unless_it_is_one_event():
    trades = table(HEAD, *((f"q{n}", "a", n, "yes", 10, 0.5) for n in range(20)))
    outcomes = resolved(**{f"q{n}": "yes" for n in range(20)})
    row = line(trades, outcomes)
    assert (row["verdict"], row["p_value"] > 0.5**20, row["low"] > 0) == ("skilled", True, True)
    assert line(trades, outcomes.with_columns(group=pl.lit("one")))["p_value"] > 0.49


@settings(max_examples=10)
@given(logs())
def test_holding_and_trading_profit_add_to_the_cash_made(source):
    result, (trades, outcomes) = traders(source), source
    won = trades.join(outcomes, ["question", "outcome"], "left")["options"].is_not_null()
    cash = trades.with_columns(cash=pl.col("shares") * (won - pl.col("price")) - pl.col("fee"))
    expected = dict(cash.group_by("forecaster").agg(pl.sum("cash")).rows())
    parts = pl.col("holding_profit") + pl.col("trading_profit") - pl.col("fees")
    assert by(result.table, "forecaster", "profit") == approx(expected)
    assert dict(result.table.select("forecaster", parts).rows()) == approx(expected)
    assert dict(result.positions.group_by("forecaster").agg(pl.sum("profit")).rows()) == approx(
        expected
    )


@settings(max_examples=10)
@given(logs())
def test_information_adds_to_the_markets_gain_in_log_score(source):
    source[1] = source[1].drop("resolved_at")
    path = vp.extract(source).table.join(source[1], ["question", "outcome"]).sort("time")
    score = pl.col("probability").clip(1e-3).log()
    gain = path.group_by("question").agg(gain=score.last() - score.first())["gain"].sum()
    assert traders(source).table["information_added"].sum() == approx(gain, abs=1e-9)


@settings(max_examples=10)
@given(logs())
def test_row_order_changes_nothing(source):
    shuffled = [frame.sample(fraction=1, shuffle=True, seed=0) for frame in source]
    assert_frame_equal(traders(source).table, traders(shuffled).table)


@settings(max_examples=10)
@given(logs(), st.sampled_from([10, 1e6]))
def test_the_unit_of_shares_changes_no_skill(source, unit):
    source[0] = source[0].with_columns(pl.col("shares") + pl.col("shares").sign())
    skill = ["forecaster", "advantage", "p_value", "information_added"]
    scaled = [source[0].with_columns(pl.col("shares") * unit), source[1]]
    assert_frame_equal(traders(source).table[skill], traders(scaled).table[skill])


@settings(max_examples=10)
@given(logs())
def test_as_of_gives_what_the_log_then_gave(source):
    now = source[0]["time"].sort()[len(source[0]) // 2]
    then = [
        source[0].filter(pl.col("time") <= now),
        source[1].with_columns(
            pl.when(pl.col("resolved_at") < now).then("outcome"), closed_at="resolved_at"
        ),
    ]
    source[1] = source[1].with_columns(closed_at="resolved_at")
    assert_frame_equal(traders(source, as_of=now).table, traders(then).table)


def test_wealth_does_not_enter_advantage():
    trades, outcomes = exchange(20, 10, entries=10).values()
    trades = trades.with_columns(
        pl.col("shares") / pl.col("shares").abs().median().over("forecaster")
    )
    richer = pl.when(forecaster="sim-01").then(20).otherwise(1) * pl.col("shares")
    before, after = (
        line(t, outcomes, "sim-01") for t in (trades, trades.with_columns(shares=richer))
    )
    assert (after["advantage"], after["profit"]) == approx(
        (before["advantage"], 20 * before["profit"])
    )


@pytest.mark.parametrize("unit", [1e-3, 1])
def test_dust_moves_neither_the_path_nor_skill(unit):
    real = [
        ("a", "yes", 90, 0.3),
        ("b", "no", 200, 0.68),
        ("c", "yes", 50, 0.35),
        ("a", "yes", 70, 0.4),
    ]
    dust = [("a", "no", 0.02, 0.5), ("d", "yes", -0.01, 0.0), ("b", "yes", 0.03, 0.67)] * 100
    clean = log(*real).with_columns(pl.col("shares") * unit)
    dusty = pl.concat(
        [clean, table(HEAD, *(("q", w, 2.5, o, s * unit, p) for w, o, s, p in dust))],
        how="vertical_relaxed",
    )
    skill = ["forecaster", "advantage", "p_value", "information_added"]
    found, expected = (traders([t, resolved(q="yes")]).table[skill] for t in (dusty, clean))
    assert_frame_equal(found.drop_nulls(), expected)
    assert_frame_equal(vp.extract(dusty).table, vp.extract(clean).table)


def test_a_log_that_starts_with_vast_trades_is_not_all_dust():
    rows = [("a", "yes", 1e4, 0.5)] * 2 + [("b", "yes", 10 + n % 20, 0.6) for n in range(60)]
    assert vp.extract(log(*rows)).table.filter(outcome="yes")["probability"][-1] == approx(0.6)


def test_a_vast_house_makes_no_dust_of_ordinary_trades():
    house = [("h", "yes", 2e4, 0.5)] * 20
    trades = log(*house, ("a", "yes", 1, 0.7), ("h", "yes", 0.5, 0.89))
    assert line(trades)["advantage"] == approx(0.3 / 31)
    assert traders([trades, resolved(q="yes")]).markets["brier"].item() == approx(0.11**2)


@pytest.mark.parametrize("heading", ["type", "transaction_type", "what"])
def test_sales_are_read_or_refused_under_any_heading(heading):
    rows = [("a", "yes", 10, 0.4, "BUY"), ("a", "yes", 10, 0.8, "Limit Sell")]
    assert line(log(*rows, further=heading))["profit"] == approx(4)
    odd = log(*rows, ("b", "yes", 10, 1.0, "REDEEMED"), further=heading)
    if heading == "what":
        with pytest.raises(vp.InputError, match="REDEEMED"):
            line(odd)
    else:
        assert line(odd)["profit"] == approx(4)


@pytest.mark.parametrize("winner", ["A", "C"])
@pytest.mark.parametrize("price", [0.3, 0.8])
@pytest.mark.parametrize(("when", "options"), [(25, {}), (18, {"lead": "5d"})])
def test_a_late_trade_does_not_widen_the_field(winner, price, when, options):
    rows = [("q", "a", 0, "A", 10, 0.2), ("q", "a", 1, "B", 10, price)]
    ends = table("question outcome closed_at", ("q", winner, 20))
    plain, late = (
        traders([table(HEAD, *rows, *more), ends], **options)
        for more in ([], [("q", "c", when, "C", 10, 0.01)])
    )
    assert_frame_equal(plain.table, late.table.filter(forecaster="a"))
    assert plain.markets["brier"].item() == approx(late.markets["brier"].item())
    assert late.table["profit"][-1] == approx(10 * (winner == "C") - 0.1)


def test_a_partly_traded_field_keeps_its_own_prices():
    trades = log(("a", "A", 10, 0.2), ("a", "B", 10, 0.1))
    assert traders(trades).table["open_profit"].item() == approx(0)
    found = by(vp.forecast(trades).table, "outcome", "probability")
    assert found == approx({"A": 0.2, "B": 0.1, "(another)": 0.7})
    assert profits(line(trades, resolved(q="A"))) == (7, 7, 0)
    lost = traders([trades, resolved(q="C")])
    assert lost.table["profit"].item() == approx(-3)
    assert any("the winner of 1 question" in note for note in lost.notes)


@pytest.mark.parametrize(
    "match",
    [
        [("q", "w", 1, "yes", 10, 0.9, None), ("q", "b", 1, "no", 10, 0.1, None)],
        [("q", "b", 1, "no", 10, 0.1, "w")],
    ],
)
def test_a_match_with_an_excluded_account_sets_no_price(match):
    trades = table(f"{HEAD} counterparty", ("q", "a", 1, "yes", 7, 0.4, "m"), *match)
    path = vp.extract(trades, exclude=["w"]).table
    assert by(path, "outcome", "probability")["yes"] == approx(0.4)
    assert line(trades, who="b", exclude=["w"])["profit"] == approx(-1)


@pytest.mark.parametrize("shares", [5, -5])
def test_an_unpriced_redemption_lowers_an_open_position_at_the_last_price(shares):
    rows = [("a", "yes", 20, 0.8, None), ("a", "yes", shares, None, "redemption")]
    result = traders(log(*rows, further="kind"))
    assert result.table["open_profit"].item() == approx(0)
    assert result.positions["shares", "profit"].row(0) == approx((15, 0))


def test_a_move_with_no_size_among_sized_trades_is_noted():
    rows = [("a", "yes", None, None, 0.7), ("b", "yes", 10, 0.75, 0.8)]
    notes = traders(log(*rows, further="price_after")).notes
    assert any("no size on 1 row" in note for note in notes)


def test_by_splits_questions_or_traders_and_the_other_options_select():
    trades, outcomes = exchange(24, 10, entries=12, still_open=0).values()
    source = [trades.with_columns(desk=pl.col("forecaster") < "sim-06"), outcomes]
    whole, topics = traders(source).table, traders(source, by="topic").table
    assert topics["profit"].sum() == approx(whole["profit"].sum())
    sport = traders(source, where="topic = 'sport'").table
    assert by(sport, "forecaster", "profit") == approx(
        by(topics.filter(topic="sport"), "forecaster", "profit")
    )
    assert traders(source, by="desk").table["rank"].to_list() == [1, 2, 3, 4, 5] * 2
    assert "sim-01" not in traders(source, exclude=["sim-01"]).table["forecaster"]
    assert traders(source, min_questions=8).table["questions"].min() >= 8
    assert traders(source, since="2023-06-01").markets.height < 24


def test_the_report_gets_the_leaderboard_and_both_scatters():
    study = Study.of(list(exchange(24, 12, entries=12).values()), {})
    titles = [chart["title"] for s in for_report(study)["traders"].describe() for chart in s.charts]
    assert titles[:3] == [
        "The leaders",
        "Trading against forecasting",
        "Brier score against profit rank",
    ]
