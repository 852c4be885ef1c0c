import json
from contextlib import suppress

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from platform_replies import (
    at,
    bet,
    candle,
    data,
    fill,
    gamma_market,
    kalshi_market,
    manifold_market,
    match,
    ms,
    point,
    swap,
    token,
)

import voxpop as vp
from voxpop.errors import InputError
from voxpop.readers import problems

ANSWERS = [{"id": name, "text": name.upper(), "probability": 1 / 3} for name in "abc"]
CHOICE = {"outcomeType": "MULTIPLE_CHOICE", "mechanism": "cpmm-multi-1", "answers": ANSWERS}


@pytest.fixture
def saved(tmp_path):
    def save(**replies):
        for name, reply in replies.items():
            (tmp_path / f"{name}.json").write_text(json.dumps(reply))
        return vp.read(tmp_path)

    return save


def rows(table, names):
    return table.table[names.split()].rows()


def results(found):
    return sorted(rows(found.outcomes, "question outcome share"))


def test_buying_no_costs_its_own_price_and_leaves_the_probability_of_yes(saved):
    no = bet(outcome="NO", shares=10, amount=3, probBefore=0.7, probAfter=0.7)
    found = saved(market=manifold_market(resolution="NO"), bets=[no])
    assert rows(found.trades, "outcome price price_after") == [("no", 0.3, 0.3)]
    assert vp.traders(found).table["profit"][0] == pytest.approx(7)
    assert vp.extract(found).table.filter(outcome="yes")["probability"][0] == pytest.approx(0.7)


def test_a_match_counts_once_when_it_is_filled_and_a_redemption_is_cash(saved):
    resting = bet("r", "bob", "NO", 20, 8, 10, limitProb=0.6, isCancelled=True)
    taker = bet("t", "ann", "YES", 20, 12.5, 50, probAfter=0.6)
    taker["fills"] = [fill(20, 12.5, 50, "r", fees={"creatorFee": 0.5})]
    bets = [
        bet("y", "ann", "YES", -5, -3, 50, isRedemption=True),
        bet("n", "ann", "NO", -5, -2, 50, isRedemption=True),
        taker,
        bet("u", shares=0, amount=0, time=20, limitProb=0.1, fills=[]),
        resting | {"fills": [fill(20, 8, 50, "t")]},
    ]
    found = saved(market=manifold_market(resolution="YES"), bets=bets)
    assert rows(found.trades, "forecaster time price price_after fee kind counterparty")[:3] == [
        ("ann", at(50), 0.6, 0.6, 0.5, None, "bob"),
        ("bob", at(50), 0.4, None, 0, None, "ann"),
        ("ann", at(50), 0.4, 0.5, 0, "redemption", None),
    ]
    board = vp.traders(found)
    assert board.markets["volume"].to_list() == [20]
    assert dict(board.table["forecaster", "profit"].rows()) == pytest.approx(
        {"ann": 7.5, "bob": -8}
    )


def test_only_yes_and_no_are_scored_and_only_mkt_pays_its_probability(saved):
    ends = {"a": "YES", "b": "CANCEL", "c": "MKT"}
    found = saved(
        markets=[manifold_market(m, end, resolutionProbability=0.25) for m, end in ends.items()],
        bets=[bet(m, market=m, amount=8, probAfter=0.8) for m in ends],
    )
    expected = [("a", "yes", None), ("b", "void", None), ("c", "no", 0.75), ("c", "yes", 0.25)]
    assert results(found) == expected
    assert vp.score(found, rule="brier").table["score", "questions"].row(0) == pytest.approx(
        (0.04, 1)
    )


def test_exclusive_answers_are_options_and_no_is_a_short_sale(saved):
    market = manifold_market(resolution="a", shouldAnswersSumToOne=True, **CHOICE)
    bets = [bet("2", "bob", "NO", 10, 7, 20, answerId="b", probAfter=0.25), bet(answerId="a")]
    found = saved(market=market, bets=bets)
    assert rows(found.questions, "options") == [(["A", "B", "C"],)]
    assert rows(found.trades, "outcome shares price price_after")[1] == ("B", -10, 0.3, 0.25)
    profits = dict(vp.traders(found).table["forecaster", "profit"].rows())
    assert profits == pytest.approx({"ann": 5, "bob": 3})
    split = market | {"resolution": "CHOOSE_MULTIPLE", "resolutions": {"a": 75, "c": 25}}
    assert results(saved(market=split)) == [("m", "A", 0.75), ("m", "C", 0.25)]


def test_independent_answers_are_questions_of_one_group(saved):
    answers = [ANSWERS[0] | {"resolution": "NO", "resolutionTime": ms(70)}, ANSWERS[1]]
    market = manifold_market(shouldAnswersSumToOne=False, **CHOICE | {"answers": answers})
    found = saved(market=market, bets=[bet(answerId="a"), bet("2", answerId="b")])
    assert rows(found.questions, "question group") == [("m/a", "m"), ("m/b", "m")]
    assert rows(found.outcomes, "question outcome resolved_at") == [("m/a", "no", at(70))]


def test_of_overlapping_pages_the_fuller_order_counts_and_stocks_are_left_out(saved):
    early = bet("o", limitProb=0.5, fills=[fill(10, 5, 10)])
    late = early | {"shares": 14, "fills": [fill(10, 5, 10), fill(4, 2, 30, "x")]}
    stock = manifold_market("s", outcomeType="STONK")
    found = saved(a=[late], b=[early, bet("z", market="s")], c=stock, d=[])
    assert rows(found.trades, "time shares") == [(at(10), 10), (at(30), 4)]


@pytest.mark.parametrize(
    ("market", "expected"),
    [
        (gamma_market(prices=["0", "1"]), [("no", None)]),
        (gamma_market(prices=["0.9999987", "0.0000013"], outcomes=["Up", "Down"]), [("Up", None)]),
        (gamma_market(prices=["0.5", "0.5"]), [("no", 0.5), ("yes", 0.5)]),
        (gamma_market(prices=["0", "0"]), []),
        (gamma_market(prices=["0.9995", "0.0005"]), []),
        (gamma_market(umaResolutionStatus="disputed"), []),
        (gamma_market(closed=False), []),
    ],
)
def test_what_a_polymarket_market_paid(saved, market, expected):
    assert [row[1:] for row in results(saved(market=market))] == expected


def test_payouts_in_millionths_settle_a_market_of_zeros(saved):
    payouts = {"condition_id": "0x1", "status": "resolved", "payouts": [0, 1_000_000]}
    found = saved(market=gamma_market(prices=["0", "0"]), paid={"data": [payouts]})
    assert rows(found.outcomes, "outcome resolved_at") == [("no", at(9000))]


def test_both_legs_count_once_and_like_trades_survive_a_page_edge(saved):
    half = swap("0xb", index=1, size=10, price=0.4)
    first = data([swap(), half], cursor="2")
    found = saved(market=gamma_market(), a=first, again=first, b=data([half], offset=2))
    assert found.trades.table.height == 3
    assert vp.traders(found).markets["volume"].to_list() == [20]


@pytest.mark.parametrize(("prices", "payout"), [(["1", "0"], 0), (["0.5", "0.5"], 0.5)])
def test_a_price_history_loses_its_payout_and_is_dated_when_known(saved, prices, payout):
    history = data([point(0, 0.4), point(60, 0.3), point(500, payout, 0)])
    found = saved(market=gamma_market(prices=prices), **{f"prices-{token(1, 1)}": history})
    expected = [("0x1", "no", at(60), 0.4), ("0x1", "no", at(120), 0.3)]
    assert sorted(rows(found.prices, "question outcome time price")) == expected


def test_cents_and_dollars_agree_and_no_price_is_not_zero(saved):
    prices = [{"close": 1}, {"close_dollars": "0.0100"}, {"close": "1.0000"}, {"close": None}, {}]
    candles = [candle(time, **price) for time, price in enumerate(prices)]
    markets = [kalshi_market(f"KX-{n}", last_price_dollars=f"0.{n}000") for n in (0, 4)]
    found = saved(c={"ticker": "KX-A", "candlesticks": candles}, m={"markets": markets})
    expected = [("KX-4", 0.4), ("KX-A", 0.01), ("KX-A", 0.01), ("KX-A", 1)]
    assert sorted(rows(found.prices, "question price")) == expected


def test_a_candle_is_not_known_until_it_ends(saved):
    candles = [candle(0, close_dollars="0.3"), candle(86400, close_dollars="0.9")]
    found = saved(c={"ticker": "KX-A", "candlesticks": candles})
    known = vp.extract(found, as_of=at(68400)).table.filter(outcome="yes")
    assert known["probability"].to_list() == [0.3]


def test_kalshi_trades_and_results(saved):
    scalar = kalshi_market("KX-B", "scalar", settlement_value_dollars="0.2500")
    markets = [kalshi_market(), scalar, kalshi_market("KX-C", status="determined")]
    trades = {"trades": [match("2", side="no"), match("1")], "cursor": ""}
    found = saved(m={"markets": markets}, live=trades, old=trades)
    assert rows(found.trades, "forecaster outcome price") == [(None, "yes", 0.7), (None, "no", 0.3)]
    assert results(found) == [("KX-A", "yes", None), ("KX-B", "no", 0.75), ("KX-B", "yes", 0.25)]


def test_an_error_names_the_record_and_the_field(saved):
    with pytest.raises(InputError, match=r'bets.json, record 2, column "fills"'):
        saved(bets=[bet("1"), bet("2", fills={"a": 1}), bet("3")])


REPLIES = [
    [
        manifold_market(resolution="MKT", resolutions={"a": 50, "b": 50}, **CHOICE),
        [bet(answerId="a", limitProb=0.5, fills=[fill(10, 5, 20, "x", fees={"creatorFee": 1})])],
    ],
    [[manifold_market(probability=0.4, lastBetTime=ms(5), groupSlugs=["x"])]],
    [gamma_market(), data([swap()]), data([point(0, 0.4)]) | {"token_id": token(1, 0)}],
    [gamma_market(closed=False), {"data": [{"condition_id": "0x1", "payouts": [1, 0]}]}],
    [
        {"markets": [kalshi_market(last_price=5)]},
        {"trades": [match()]},
        {"ticker": "KX-A", "candlesticks": [candle(0, close="0.5")]},
    ],
]
JUNK = [None, "", "x", "[", "[]", '["a"]', "1,2", -1, 0, 1e300, 10**30, True, [], [1], [{}], {}]


def mangled(value, draw):
    if not (isinstance(value, dict | list) and value) or not draw(st.integers(0, 9)):
        return draw(st.sampled_from(JUNK))
    key = draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = mangled(value[key], draw)
    return copy


@settings(max_examples=30)
@given(st.sampled_from(REPLIES), st.data())
def test_mangled_replies_read_or_raise_input_error(tmp_path_factory, replies, source):
    folder, texts = tmp_path_factory.mktemp("mangled"), [json.dumps(reply) for reply in replies]
    which = source.draw(st.integers(0, len(replies) - 1))
    texts[which] = json.dumps(mangled(replies[which], source.draw))
    if not source.draw(st.integers(0, 9)):
        texts[which] = texts[which][: source.draw(st.integers(0, 99))]
    for number, text in enumerate(texts):
        (folder / f"{number}.json").write_text(text)
    found, errors = problems(folder)
    assert found is not None or errors
    with suppress(InputError):
        assert vp.read(folder).files.height or not errors


def test_the_real_replies_give_the_rows_that_they_hold(real_data):
    refused = {"historical_cutoff": "cutoff", "candles_historical": "nothing was traded"}
    counts = {
        "bets_excerpt": ("trades", lambda reply: sum(len(bet["fills"]) for bet in reply)),
        "v2_trades": ("trades", lambda reply: len(reply["data"])),
        "v2_prices_history": ("prices", lambda reply: len(reply["data"])),
        "v2_resolutions": ("questions", lambda reply: len(reply["data"])),
        "trades": ("trades", lambda reply: len(reply["trades"])),
        "historical_markets": ("outcomes", lambda reply: len(reply["markets"])),
        "candles_live": (
            "prices",
            lambda reply: sum(float(c["volume_fp"]) > 0 for c in reply["candlesticks"]),
        ),
    }
    for platform in ("manifold", "polymarket", "kalshi"):
        folder = real_data / "formats" / platform
        assert vp.read(folder).files.filter(pl.col("layout").str.to_lowercase() == platform).height
        for path in folder.iterdir():
            if path.stem in refused:
                with pytest.raises(InputError, match=refused[path.stem]):
                    vp.read(path)
                continue
            kind, count = counts.get(path.stem, ("questions", lambda reply: 1))
            assert getattr(vp.read(path), kind).table.height == count(json.loads(path.read_text()))
