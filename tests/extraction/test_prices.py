import polars as pl
import pytest
from builders import by, table

import voxpop as vp

pytestmark = pytest.mark.usefixtures("flags")

OPTIONS = "question time outcome price"


def probabilities(source, **options):
    return vp.extract(source, **options).table["probability"].to_list()


@pytest.mark.parametrize("payout", [1, 25, 42, 100])
def test_award_options_are_normalised_at_any_payout(payout):
    rows = [("q", name, payout * price) for name, price in (("a", 0.6), ("b", 0.3), ("c", 0.3))]
    assert probabilities(table("question outcome price", *rows)) == pytest.approx([0.5, 0.25, 0.25])


def test_a_claim_is_its_price_over_its_payout():
    cents = table("question price", ("q", 1.0), ("r", 63.0), ("s", None))
    assert probabilities(cents, payout=100) == [0.01, 0.63]
    assert probabilities(cents.with_columns(payout=pl.Series(["25", "100", "1"]))) == [0.04, 0.63]
    assert probabilities(table("question price", ("q", "0.0100"))) == [0.01]
    with pytest.raises(vp.InputError, match="--payout 100"):
        vp.extract(cents)
    with pytest.raises(vp.InputError, match="above its payout"):
        vp.extract(cents, payout=25)


def test_each_option_stands_until_it_trades_again():
    rows = table(OPTIONS, ("q", 0, "a", 5.0), ("q", 1, "b", 20.0), ("q", 2, "a", 10.0))
    result = vp.extract(rows, payout=25)
    assert result.table["probability"].to_list() == pytest.approx([0.2, 0.8, 1 / 3, 2 / 3])
    assert "Skipped 1 moment when too few options had a standing price." in result.notes


def test_a_stale_option_is_not_carried_forward():
    rows = table(
        OPTIONS, ("q", 0, "a", 0.5), ("q", 0, "b", 0.5), ("q", 2, "b", 0.5), ("q", 5, "a", 0.25)
    )
    assert probabilities(rows)[-2:] == pytest.approx([1 / 3, 2 / 3])
    assert probabilities(rows, stale="2d")[-2:] == [0.5, 0.5]


def test_a_candle_counts_from_its_end():
    candles = table(
        "question time price", ("q", "2024-01-10T05:00Z", 0.3), ("q", "2024-01-11T05:00Z", 0.9)
    )
    forecast = vp.forecast(candles, as_of="2024-01-11T00:00Z").table
    assert by(forecast, "outcome", "probability")["yes"] == pytest.approx(0.3)


def test_prices_after_the_close_never_count():
    prices = table("question time price", ("q", 0, 0.6), ("q", 5, 1.0))
    ended = table("question outcome closed_at resolved_at", ("q", "yes", 5, 9))
    assert vp.score([prices, ended], rule="brier").table["score"][0] == pytest.approx(0.16)


def test_a_movie_stock_forecasts_its_price_over_the_factor():
    stock = table("question price", ("film", 58.0))
    assert vp.forecast(stock, factor=2.9).table["value"][0] == pytest.approx(20)
    with pytest.raises(vp.InputError, match="above 0"):
        vp.forecast(stock, factor=0)


def test_a_price_of_one_side_replaces_the_other_side():
    rows = table(OPTIONS, ("q", 0, "no", 0.7), ("q", 150, "yes", 0.95))
    assert vp.forecast(rows).table["probability"][0] == pytest.approx(0.95)


@pytest.mark.parametrize("prices", [(0.05, 0.03), (0.9, 0.8, 0.7)])
def test_prices_far_from_their_payout_are_not_normalised(prices):
    rows = table(
        "question outcome price", *(("q", *row) for row in zip("abc", prices, strict=False))
    )
    with pytest.raises(vp.InputError, match="far from their payout"):
        vp.extract(rows, payout=1)


def test_a_market_with_one_option_priced_so_far_is_skipped():
    rows = table(
        OPTIONS, ("q", 0, "a", 0.9), ("q", 5, "b", 0.1), ("r", 0, "a", 0.5), ("r", 0, "b", 0.5)
    )
    assert vp.forecast(rows, as_of="2024-01-03").table["question"].to_list() == ["r", "r"]


def test_the_unit_is_judged_on_the_whole_table():
    with pytest.raises(vp.InputError, match="--payout 100"):
        vp.extract(table("question price", ("a", 1.0), ("b", 60.0)), where="question = 'a'")
