"""Every download here is from our own server on loopback."""

import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import platform_replies as made
import pytest
import stamina
from platform_server import NOT_FOUND, Exchange

import voxpop as vp
from voxpop.cli import main
from voxpop.errors import InputError
from voxpop.jobs.fetch import client, store

pytestmark = pytest.mark.usefixtures("flags")

PLATFORMS = ("manifold", "polymarket", "kalshi")
SIZE = 20
HEADER = "Div,Date,HomeTeam,AwayTeam,FTHG,FTAG,FTR,B365H,B365D,B365A\n"


@pytest.fixture
def exchange(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with closing(Exchange()) as server, stamina.set_testing(True, attempts=3):
        yield server


@pytest.fixture
def fetch(exchange, tmp_path):
    def run(platform, folder="out", **options):
        options = {"rate": 1e6} | options
        vp.fetch(platform, tmp_path / folder, base_url=exchange.url, **options)
        return vp.read(tmp_path / folder)

    return run


def market_of(platform, number, resolved):
    if platform == "manifold":
        return made.manifold_market(f"m{number}", "YES" * resolved, createdTime=made.ms(number))
    if platform == "polymarket":
        status = "resolved" if resolved else None
        return made.gamma_market(number, closed=resolved, umaResolutionStatus=status)
    return made.kalshi_market(f"KX-{number}", "yes" * resolved)


def trade_of(platform, number, i):
    """Three trades share each time, so the edges of pages split them. Each has its own size."""
    name, time = f"{number}-{i}", 10 + i // 3
    if platform == "manifold":
        return made.bet(name, f"u{i % 4}", "YES", i + 1, (i + 1) / 2, time, f"m{number}")
    if platform == "polymarket":
        return made.swap(f"0x{i % 4}", size=i + 1, time=time, number=number, maker=True)
    return made.match(name, f"KX-{number}", count=f"{i + 1}.00", time=time)


def stock(exchange, platform, markets=2, size=SIZE):
    """The last market is open."""
    exchange.markets = [market_of(platform, n, n < markets - 1) for n in range(markets)]
    exchange.trades = [trade_of(platform, n, i) for n in range(markets) for i in range(size)]
    exchange.archived, exchange.cutoff = {"KX-0"}, made.iso(13)


def sizes(found):
    rows = found.trades.table.group_by("question").agg("shares").sort("question")
    return rows["shares"].to_list()


def whole(*lengths):
    return [list(range(1, length + 1)) for length in lengths]


def failing(exchange, replies, where="/bets"):
    """Give these replies to the next requests for a path."""
    replies = iter(replies)
    exchange.trouble = lambda path, query: next(replies, None) if path == where else None


@pytest.mark.parametrize("platform", PLATFORMS)
def test_every_trade_comes_once_and_a_later_run_brings_it_up_to_date(exchange, fetch, platform):
    stock(exchange, platform)
    found = fetch(platform)
    assert sizes(found) == whole(SIZE, SIZE)
    assert vp.forecast(found).table["question"].n_unique() == found.outcomes.table.height == 1
    exchange.markets[1] = market_of(platform, 1, True)
    exchange.trades += [trade_of(platform, 1, SIZE)]
    exchange.asked.clear()
    found = fetch(platform, status="open")
    assert sizes(found) == whole(SIZE, SIZE + 1)
    assert found.outcomes.table.height == 2
    assert not {"m0", "0x0", "KX-0"} & {v for _, query in exchange.asked for v in query.values()}


def test_like_trades_on_both_sides_of_a_page_edge_all_count(exchange, fetch):
    stock(exchange, "polymarket", markets=1)
    trade = exchange.trades[0]
    pages = [{"has_more": True, "next_cursor": "b"}, {"has_more": False}]
    replies = [json.dumps({"data": [trade], "pagination": page}).encode() for page in pages]
    failing(exchange, [(200, {}, reply) for reply in replies], "/v2/trades")
    assert sizes(fetch("polymarket")) == [[1, 1]]


def test_the_folder_reads_like_the_saved_replies(exchange, fetch, tmp_path):
    answers = [{"id": "a", "text": "=1+1"}, {"id": "b", "text": "x|y"}, {"id": "c", "text": "NA"}]
    market = made.manifold_market("../m", "c", outcomeType="MULTIPLE_CHOICE", answers=answers)
    exchange.markets = [market]
    exchange.trades = [
        made.bet("1", market="../m", answerId="a"),
        made.bet("2", outcome="NO", time=11, market="../m", answerId="b"),
        made.bet("3", "ann", "NO", -2, -1, 12, "../m", answerId="a", isRedemption=True),
    ]
    found = fetch("manifold")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    for name, reply in (("m.json", market), ("b.json", exchange.trades)):
        (tmp_path / name).write_text(json.dumps(reply))
    direct = vp.read(tmp_path)
    for kind in ("trades", "questions", "outcomes"):
        assert getattr(found, kind).table.equals(getattr(direct, kind).table)


@pytest.mark.parametrize(
    ("platform", "options", "expected"),
    [
        ("manifold", {"most": 3, "status": "resolved"}, "m1 m2 m3"),
        ("manifold", {"search": "m2"}, "m2"),
        ("polymarket", {"most": 4}, "0x1 0x2 0x3 0x4"),
        ("polymarket", {"search": "Will 2"}, "0x2"),
        ("polymarket", {"ids": "1,0x4,https://example.org/event/e/will-2"}, "0x1 0x2 0x4"),
        ("kalshi", {"ids": ["kx-0", "KX-4"]}, "KX-0 KX-4"),
        ("kalshi", {"series": "KX", "search": "kx-0"}, "KX-0"),
    ],
)
def test_markets_are_chosen(exchange, fetch, platform, options, expected):
    stock(exchange, platform, markets=5, size=1)
    exchange.page = 2
    assert sorted(fetch(platform, **options).questions.table["question"]) == expected.split()


def test_the_choice_is_kept_for_the_next_run(exchange, fetch):
    stock(exchange, "manifold", markets=3, size=1)
    fetch("manifold", search="m2")
    assert fetch("manifold").questions.table["question"].to_list() == ["m2"]


def test_price_histories(exchange, fetch):
    exchange.markets = [made.gamma_market(prices=["0", "0"])]
    exchange.resolutions = [{"condition_id": "0x1", "payouts": [1_000_000, 0]}]
    points = [made.point(10800 * i, 0.4, 10800) for i in range(9)]
    exchange.histories[made.token(1, 0)] = [*points, made.point(99000, 1, 0)]
    found = fetch("polymarket", prices=True)
    assert found.prices.table["price"].to_list() == [0.4] * 9
    assert found.outcomes.table["outcome"].to_list() == ["yes"]
    stock(exchange, "kalshi")
    exchange.histories["KX-0"] = [made.candle(60, close="0.2000"), made.candle(120, close=None)]
    exchange.histories["KX-1"] = [made.candle(60, close_dollars="0.3000")]
    assert sorted(fetch("kalshi", "k", prices=True).prices.table["price"]) == [0.2, 0.3]


@pytest.mark.parametrize(
    ("days", "kept", "price"),
    [(1, 60, 0.1), (30, 60, 0.2), (80, 60, 0.3), (200, 60, 0.4), (1, 300, 0.4)],
)
def test_a_short_market_gets_the_finest_prices_kept(
    exchange, fetch, monkeypatch, days, kept, price
):
    monkeypatch.setattr(time, "time", lambda: made.T0 + days * 86400)
    exchange.markets = [made.gamma_market(createdAt=made.iso(0))]
    prices = {60: 0.1, 300: 0.2, 1800: 0.3, 10800: 0.4}
    points = [made.point(0, p, width) for width, p in prices.items() if width >= kept]
    exchange.histories[made.token(1, 0)] = points
    assert fetch("polymarket", prices=True).prices.table["price"].to_list() == [price]


def test_untraded_markets_are_passed_over(exchange, fetch):
    stock(exchange, "polymarket", markets=4, size=1)
    for market in exchange.markets[1:]:
        del market["volume"]
    exchange.markets[1]["lastTradePrice"] = 0.6
    assert sorted(fetch("polymarket", most=2).questions.table["question"]) == ["0x0", "0x1"]
    exchange.trades = []
    with pytest.raises(InputError, match="No market with any data"):
        fetch("polymarket", "empty")


@pytest.mark.parametrize(
    ("name", "markets"),
    [
        ("will-0", 2),
        ("https://example.org/event/will-0?a=/b", 2),
        ("https://example.org/sports/nba/games/will-0", 2),
        ("https://example.org/event/will-0/will-0", 1),
        ("https://example.org/market/will-0", 1),
        ("will-1", 1),
    ],
)
def test_a_slug_that_an_event_shares_means_the_event(exchange, fetch, name, markets):
    stock(exchange, "polymarket", markets=3, size=1)
    exchange.events = {"will-0": exchange.markets[:2]}
    assert fetch("polymarket", ids=name).questions.table.height == markets


def test_only_the_taker_of_two_equal_legs_pays_the_fee(exchange, fetch):
    exchange.markets = [made.gamma_market(feeSchedule={"rate": 0.05, "takerOnly": True})]
    exchange.trades = [made.swap("0xa", size=100), made.swap("0xb", "SELL", size=100, maker=True)]
    profits = dict(vp.traders(fetch("polymarket")).table["forecaster", "profit"].rows())
    assert profits == pytest.approx({"0xa": 40 - 100 * 0.05 * 0.6 * 0.4, "0xb": -40})


@pytest.mark.parametrize("options", [{}, {"series": "KXWINS-ARI"}, {"ids": "KXWINS-ARI-25"}])
def test_a_kalshi_series_can_hold_a_hyphen(exchange, fetch, options):
    exchange.markets = [made.kalshi_market("KXWINS-ARI-25")]
    exchange.series = {"KXWINS-ARI-25": "KXWINS-ARI"}
    exchange.histories["KXWINS-ARI-25"] = [made.candle(60, close_dollars="0.3000")]
    found = fetch("kalshi", prices=True, **options)
    assert found.prices.table["price"].to_list() == [0.3]
    assert found.questions.table["topic"].to_list() == ["KXWINS-ARI"]


def test_football_seasons_and_fixtures(exchange, fetch):
    season = f"{HEADER}E0,12/08/2023,Málaga,B,1,0,H,2,3.5,4\n"
    coming = "E0,12/08/2023,Málaga,B,,,,2.1,3.5,4\nE0,19/08/2023,B,C,,,,2,3,4\n"
    coming += "D1,19/08/2023,X,Y,,,,2,3,4"
    exchange.files["/mmz4281/2324/E0.csv"] = season.encode("cp1252")
    exchange.files["/fixtures.csv"] = (HEADER + coming).encode("utf-8-sig")
    found = fetch("football-data", seasons="2022..2023/24", fixtures=True)
    assert found.questions.table["title"].to_list() == ["Málaga v B", "B v C"]
    assert sorted(found.odds.table["odds"]) == [2, 2, 3, 3.5, 4, 4]
    assert vp.forecast(found).table["question"].unique().to_list() == ["E0 2023-08-19 B v C"]
    with pytest.raises(InputError, match="a season that it lacks"):
        fetch("football-data", "other", seasons="1999")


@pytest.mark.parametrize(
    "reply",
    [
        (429, {}, b""),
        (503, {"Retry-After": "Wed, 21 Oct 2015 07:28:00 GMT"}, b""),
        (200, {}, b"<html>Busy</html>"),
        (200, {"Content-Length": 99}, b"[]"),
        (200, {"Content-Encoding": "gzip"}, b"[]"),
    ],
)
def test_passing_failures_are_tried_again(exchange, fetch, reply):
    stock(exchange, "manifold", markets=1)
    failing(exchange, [None, reply, reply])
    assert sizes(fetch("manifold")) == whole(SIZE)


def test_retry_after_and_the_rate_are_kept_to(exchange, fetch, monkeypatch):
    stock(exchange, "polymarket", markets=1, size=1)
    failing(exchange, [(429, {"Retry-After": "42"}, b""), (500, {}, b"")], "/v2/trades")
    monkeypatch.setattr(time, "sleep", (waits := []).append)
    with stamina.set_testing(False):
        fetch("polymarket", rate=0.1)
    assert 42 in waits
    assert sum(0.5 <= wait <= 2 for wait in waits) == 1
    assert sum(500 < wait <= 600 for wait in waits) == len(exchange.asked) - 1


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        ((429, {"Retry-After": "9999"}, b""), "asked for a wait of 9,999 s"),
        ((200, {}, b'{"data": [], "pagination": {"next_cursor": "a"}}'), "pages go round"),
        ((200, {}, b'{"data": [], "pagination": {"has_more": true}}'), "not in the form"),
        ((200, {}, b'{"error": "sorry"}'), "not in the form"),
        ((200, {}, b"[" * 500), "nested too deeply"),
        ((200, {}, b" " * 9999), "past the limit"),
        ((302, {"Location": "/v2/trades"}, b""), "only leads to others"),
        ((400, {}, b""), "400 Bad Request"),
    ],
)
def test_a_bad_server_is_named_and_spoils_no_later_run(
    exchange, fetch, monkeypatch, reply, message
):
    monkeypatch.setattr(client, "MOST_BYTES", 5000)
    stock(exchange, "polymarket", markets=1, size=2)
    failing(exchange, [reply] * 9, "/v2/trades")
    with pytest.raises(InputError, match=message):
        fetch("polymarket")
    failing(exchange, [])
    assert sizes(fetch("polymarket")) == whole(2)


def test_a_silent_server_times_out_and_another_site_is_not_followed(exchange, fetch, monkeypatch):
    with closing(Exchange()) as other:
        failing(exchange, [(301, {"Location": other.url}, b"")], "/search-markets")
        with pytest.raises(InputError, match="another site"):
            fetch("manifold")
        assert not other.asked
    monkeypatch.setattr(client, "TIMEOUT", 0.02)
    exchange.trouble = lambda path, query: time.sleep(0.3)
    with pytest.raises(InputError, match="timed out"):
        fetch("manifold")


def test_a_market_that_makes_no_sense_spoils_no_other(exchange, fetch, tmp_path):
    stock(exchange, "manifold", size=2)
    exchange.trades[-1]["shares"] = "many"
    with pytest.raises(InputError, match=r"contractId=m1.*not a number.*are saved"):
        fetch("manifold")
    assert sizes(vp.read(tmp_path / "out")) == whole(2)


def test_a_market_that_is_gone_keeps_its_rows(exchange, fetch):
    stock(exchange, "manifold", size=2)
    fetch("manifold")
    failing(exchange, [NOT_FOUND])
    assert sizes(fetch("manifold")) == whole(2, 2)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_an_outage_loses_nothing_and_no_page_is_fetched_twice(exchange, fetch, platform):
    stock(exchange, platform)
    exchange.trouble = lambda path, query: (503, {}, b"") if len(exchange.asked) > 7 else None
    with pytest.raises(InputError, match="goes on from here"):
        fetch(platform)
    answered, exchange.asked = exchange.asked[:7], []
    failing(exchange, [])
    assert sizes(fetch(platform)) == whole(SIZE, SIZE)
    assert not [request for request in exchange.asked if request in answered]


def test_a_run_killed_while_it_writes_is_resumed(exchange, fetch, tmp_path):
    stock(exchange, "manifold")
    fetch("manifold", ids="m0")
    script = """
import os, pathlib, sys, voxpop
replace = pathlib.Path.replace
def die(draft, target):
    if target.name == "questions.csv":
        os.kill(os.getpid(), 9)
    replace(draft, target)
pathlib.Path.replace = die
voxpop.fetch("manifold", sys.argv[1], status="all", base_url=sys.argv[2], rate=1e6)
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "out", exchange.url]).returncode
    assert vp.read(tmp_path / "out").questions.table["title"].count() == 1
    exchange.asked.clear()
    found = fetch("manifold")
    assert (sizes(found), found.questions.table["title"].count()) == (whole(SIZE, SIZE), 2)
    assert not exchange.asked
    assert not list((tmp_path / "out").glob(".*.tmp"))


def test_others_files_are_never_replaced(exchange, fetch, tmp_path):
    stock(exchange, "manifold", size=1)
    fetch("manifold")
    with pytest.raises(InputError, match="another kind of download"):
        fetch("kalshi")
    with store.opened(tmp_path / "out"), pytest.raises(InputError, match="Another download"):
        fetch("manifold")
    for folder in (tmp_path, tmp_path / "out"):
        (folder / "outcomes.csv").write_text("mine")
        with pytest.raises(InputError, match="will not be replaced"):
            fetch("manifold", folder)
        assert (folder / "outcomes.csv").read_text() == "mine"


def test_a_stored_download_of_the_first_format_opens(fetch, tmp_path):
    (tmp_path / "out").mkdir()
    with closing(sqlite3.connect(tmp_path / "out" / store.NAME)) as database:
        database.executescript((Path(__file__).parent / "downloads" / "v1.sql").read_text())
    assert sizes(fetch("manifold")) == whole(2)


@pytest.mark.parametrize(
    ("platform", "options", "message"),
    [
        ("metaculus", {}, "not a known platform"),
        ("manifold", {"leagues": "E0"}, "manifold has no --leagues"),
        ("manifold", {"most": 0}, "from 1 up"),
        ("manifold", {"ids": "nope"}, "404"),
        ("manifold", {}, "No market"),
        ("kalshi", {"ids": "a", "most": 3}, "nothing to choose"),
        ("football-data", {"leagues": "../x"}, "not the code of a league"),
        ("football-data", {"seasons": "2021"}, "either of two"),
        ("football-data", {"seasons": "2023/25"}, "not a season"),
    ],
)
def test_bad_options(fetch, platform, options, message):
    with pytest.raises(InputError, match=message):
        fetch(platform, **options)


def test_the_command(exchange, tmp_path, capsys):
    stock(exchange, "kalshi", size=2)
    with pytest.raises(SystemExit) as stop:
        main(["fetch", "kalshi", "-o", str(tmp_path), "--base-url", exchange.url, "--rate", "1e6"])
    assert not stop.value.code
    assert "trades.csv,4" in capsys.readouterr().out
