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
    own_fill,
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


@pytest.mark.parametrize(
    "unclear",
    [
        manifold_market("x", "MKT", resolutionProbability=None),
        manifold_market("x", "CHOOSE_MULTIPLE", **CHOICE)
        | {"answers": [answer | {"resolutionProbability": 1 / 3} for answer in ANSWERS]},
        manifold_market("x", "MKT", lastBetTime=ms(1), **CHOICE),
    ],
)
def test_a_result_that_does_not_say_what_was_paid_is_left_out(saved, unclear):
    found = saved(markets=[unclear, manifold_market(resolution="YES", probability=1 + 4e-15)])
    assert results(found) == [("m", "yes", None)]
    assert found.prices is None
    assert "does not say what was paid" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("prices", "expected"),
    [
        ((0.9, 0.8), [("m/a", "yes", 0.9), ("m/b", "yes", 0.8)]),
        ((0.1, 0.2), [("m/a", "yes", 0.1), ("m/b", "yes", 0.2)]),
        ((1, 0.2), [("m/b", "yes", 0.2)]),
        ((0.7, 0.3), [("m", "A", 0.7), ("m", "B", 0.3)]),
    ],
)
def test_the_prices_in_a_list_show_whether_answers_are_exclusive(saved, prices, expected):
    answers = [answer | {"probability": p} for answer, p in zip(ANSWERS, prices, strict=False)]
    market = manifold_market(lastBetTime=ms(5), **CHOICE) | {"answers": answers}
    assert rows(saved(markets=[market]).prices, "question outcome price") == expected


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


@pytest.mark.parametrize(("time", "width"), [(5000, 0), (3600, 0), (5000, 60)])
def test_the_latest_tick_is_the_last_price(saved, time, width):
    history = data([point(0, 0.5, 3600), point(3600, 0.51, 3600), point(time, 0.9, width)])
    found = saved(market=gamma_market(closed=False), **{token(1, 0): history})
    assert max(rows(found.prices, "time price")) == (at(time + width), 0.9)


def test_an_older_price_history(saved):
    points = [{"t": ms(time) // 1000, "p": p} for time, p in ((0, 0.5), (60, 0.7), (99, 1))]
    found = saved(market=gamma_market(), **{token(1, 0): {"history": points}})
    assert rows(found.prices, "question time price") == [("0x1", at(0), 0.5), ("0x1", at(60), 0.7)]


EVENT = {"id": "7", "slug": "game", "title": "Game", "markets": [gamma_market(1), gamma_market(2)]}


@pytest.mark.parametrize(
    "reply",
    [
        EVENT,
        EVENT | {"tags": [{"id": "1"}]},
        [EVENT, {"id": "8", "slug": "none"}, EVENT | {"markets": []}],
        {"events": [EVENT], "next_cursor": "a"},
    ],
)
def test_polymarket_events_give_their_markets(saved, reply):
    found = saved(events=reply)
    assert rows(found.questions, "question group") == [("0x1", "game"), ("0x2", "game")]
    assert results(found) == [("0x1", "yes", None), ("0x2", "yes", None)]


@pytest.mark.parametrize(
    ("schedule", "sizes", "fees"),
    [
        ({"rate": 0.05}, [100], [1.2]),
        ({"rate": 0.25, "exponent": 2}, [100], [1.44]),
        ({"rate": 0.05}, [100, 30, 70], [1.2, 0, 0]),
        ({"rate": 0.05, "takerOnly": False}, [100, 100], [1.2, 1.2]),
        ({"rate": 0.05}, [100, 100], [None, None]),
        (None, [100], [None]),
    ],
)
def test_takers_pay_by_the_schedule_and_an_unknown_fee_is_named(saved, schedule, sizes, fees):
    legs = [swap(f"0x{i}", "SELL" if i else "BUY", size=size) for i, size in enumerate(sizes)]
    found = saved(market=gamma_market(feesEnabled=True, feeSchedule=schedule), trades=data(legs))
    assert found.trades.table.sort("forecaster")["fee"].to_list() == fees
    assert ("before fees" in " ".join(found.notes)) == (None in fees)
    free = gamma_market(feesEnabled=False, feeSchedule=schedule)
    assert not saved(market=free).trades.table["fee"].count()


def test_activity_is_an_ordinary_trade_log(saved):
    found = saved(activity=[swap(type="TRADE")])
    assert found.files["layout"].unique().to_list() == ["voxpop"]


def dollars(time, action, side, price, **more):
    row = own_fill(time, action, side, None, None, outcome_side=side, yes_price_dollars=price)
    return row | {"count_fp": "10.00", "fee_cost": "0.150000"} | more


@pytest.mark.parametrize(
    ("fills", "profit"),
    [
        ([own_fill(1, "buy", "no", 70), own_fill(2, "sell", "no", 60)], 1),
        ([own_fill(1, "buy", "no", 70), own_fill(2, "sell", "yes", 60)], 1),
        ([own_fill(1, "buy", "yes", 70), own_fill(2, "sell", "yes", 80, 4)], 0.4 + 1.8),
        ([own_fill(1, "sell", "yes", 70)], -3),
        ([own_fill(1, "BUY", "No", None, no_price=30, fee=15)], -3.15),
        ([own_fill(1, "buy", "yes", 0.7, fee=1)], 2),
        ([own_fill(1, "buy", "yes", 70, fee_cents=15)], 2.85),
        ([dollars(1, "buy", "yes", "0.7000"), dollars(2, "sell", "no", "0.8000")], 0.7),
        ([dollars(1, "sell", "no", "0.7000")], -3.15),
        ([dollars(1, None, "no", "0.7000") | {"side": None}], -3.15),
    ],
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_the_profit_of_kalshi_fills(saved, fills, profit, as_frame):
    found = saved(market={"market": kalshi_market()}, fills={"fills": fills[::-1], "cursor": ""})
    found = [pl.DataFrame(fills), found.outcomes] if as_frame else found
    assert vp.traders(found).table["forecaster", "profit"].row(0) == ("me", pytest.approx(profit))


def test_a_fill_that_is_also_a_public_trade_counts_once(saved):
    found = saved(a=[own_fill(10, "buy", "yes", 70)], b=[match("f10"), match("other", time=11)])
    assert rows(found.trades, "forecaster price") == [("me", 0.7), (None, 0.7)]


@pytest.mark.parametrize("field", ["count", "yes_price", "action"])
def test_a_fill_that_lacks_a_part_is_refused(saved, field):
    with pytest.raises(InputError, match="record 2: A fill needs"):
        saved(a=[own_fill(1, "buy", "no", 70), own_fill(2, "sell", "no", 60) | {field: None}])


def test_fills_with_a_column_of_accounts_are_kept_apart(saved):
    fills = [own_fill(1, "buy", side, 70, account=side) for side in ("yes", "no")]
    assert sorted(rows(saved(a=fills).trades, "forecaster price")) == [("no", 0.3), ("yes", 0.7)]


WINS = kalshi_market("KXWINS-ARI-25")
WINS_EVENT = {"event_ticker": "KXWINS-ARI-25", "series_ticker": "KXWINS-ARI"}


@pytest.mark.parametrize(
    ("replies", "topic"),
    [
        ({"m": [WINS]}, None),
        ({"m": [kalshi_market("KXFED-25DEC")]}, "KXFED"),
        ({"m": [WINS], "e": {"events": [WINS_EVENT], "cursor": ""}}, "KXWINS-ARI"),
        ({"e": {"events": [WINS_EVENT | {"markets": [WINS]}]}}, "KXWINS-ARI"),
        ({"e": {"event": WINS_EVENT, "markets": [WINS]}}, "KXWINS-ARI"),
        ({"e": {"event": WINS_EVENT | {"markets": [WINS]}, "markets": []}}, "KXWINS-ARI"),
    ],
)
def test_a_kalshi_event_names_its_series(saved, replies, topic):
    assert rows(saved(**replies).questions, "topic") == [(topic,)]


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


@pytest.mark.parametrize(
    "replies",
    [
        [[manifold_market(), manifold_market("bad", probability=7)]],
        [
            [manifold_market()],
            [bet(), bet("2", market="bad"), bet("3", "bo", "NO", "x", market="bad")],
        ],
        [[gamma_market(), gamma_market(2, prices=["x", "1"])], [swap(), swap(number=2)]],
        [[gamma_market(), gamma_market(2)], [swap(), swap(number=2), swap(number=2, price=7)]],
        [[kalshi_market(), kalshi_market("bad", "maybe")], [match(), match("2", "bad")]],
        [[kalshi_market()], [match(), match("2", "bad"), match("3", "bad", count="x")]],
    ],
)
def test_a_bad_record_spoils_only_its_own_market(tmp_path, replies):
    for number, reply in enumerate(replies):
        (tmp_path / f"{number}.json").write_text(json.dumps(reply))
    found, errors = problems(tmp_path)
    assert len(errors) == found.questions.table.height == 1
    assert len(replies) == 1 or found.trades.table.height == 1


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
    [{"event": WINS_EVENT, "markets": [WINS]}, [own_fill(1, "sell", "no", 70, fee=1)]],
    [
        [EVENT | {"markets": [gamma_market(feeSchedule={"rate": 0.1, "exponent": 1})]}],
        data([swap()]),
        {"history": [{"t": 1, "p": 0.5}]},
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
