"""Kalshi's markets, and their trades or candles. Older records are only under /historical."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any

from voxpop.jobs.fetch import source
from voxpop.jobs.fetch.client import Missing
from voxpop.jobs.fetch.source import Asker, Item, Record, Wanted, inside, record_of, segment
from voxpop.jobs.fetch.store import Page
from voxpop.readers.layouts.platforms import kalshi
from voxpop.tables.diagnostics import Log
from voxpop.tables.schema import Frames
from voxpop.tables.times import parse_time

BASE = "https://external-api.kalshi.com/trade-api/v2"
PER_MINUTE = 600
NOUN = "market"
TAKES: tuple[str, ...] = ("search", "ids", "series", "status", "most", "prices")
KINDS: tuple[str, ...] = ("trades", "prices", "questions", "outcomes")
MOST_CANDLES = 4000


def chosen(ask: Asker) -> Iterable[Item]:
    if ask.wanted.ids:
        tickers = (source.last_step(name).upper() for name in ask.wanted.ids)
        return [Item(ticker, _market(ask, ticker)) for ticker in tickers]
    series = [name.upper() for name in ask.wanted.series] or [""]
    return source.listed(ask.wanted, lambda settled: [_list(ask, s, settled) for s in series])


def _market(ask: Asker, ticker: str) -> Record:
    try:
        page, reply = ask.json(BASE, f"/markets/{segment(ticker)}")
    except Missing:
        page, reply = ask.json(BASE, f"/historical/markets/{segment(ticker)}")
    return record_of(page, record_of(page, reply).get("market"), "ticker")


def _pages(ask: Asker, path: str, **query: Any) -> Iterator[tuple[Page, Any]]:
    return ask.walk(BASE, path, "cursor", lambda reply: reply.get("cursor"), limit=1000, **query)


def _list(ask: Asker, series: str, settled: bool) -> Iterator[Item | None]:
    # Outside a series, most markets are combinations of others.
    query = {"series_ticker": series} if series else {"mve_filter": "exclude"}
    live = _pages(ask, "/markets", status="settled" if settled else "open", **query)
    words = (ask.wanted.search or "").casefold().split()
    for page, reply in chain(live, _pages(ask, "/historical/markets", **query) if settled else ()):
        for market in inside(page, reply, "markets", "ticker"):
            said = " ".join(
                str(market.get(key, "")) for key in ("ticker", "title", "rules_primary")
            )
            traded = not source.is_zero(market.get("volume_fp", market.get("volume")))
            wanted = traded and all(word in said.casefold() for word in words)
            market |= {"series_ticker": series} if series else {}
            yield Item(market["ticker"], market) if wanted else None


def download(ask: Asker, item: Item) -> tuple[list[Page], bool]:
    market = item.record or _market(ask, item.id)
    market = market | {"series_ticker": market.get("series_ticker") or _series(ask, market)}
    first = source.as_page(item.id, [market])
    pages = _candles(ask, first, market) if ask.wanted.prices else _trades(ask, item.id)
    return [first, *pages], market.get("status") in kalshi.SETTLED


def _series(ask: Asker, market: Record) -> str | None:
    """Only the event names it. A ticker cannot be cut to it, since a series can hold a hyphen."""
    event = record_of(source.as_page(market["ticker"], market), market, "event_ticker")
    try:
        page, reply = ask.json(BASE, f"/events/{segment(event['event_ticker'])}")
    except Missing:
        return None
    return str(
        record_of(page, record_of(page, reply).get("event"), "series_ticker")["series_ticker"]
    )


def _trades(ask: Asker, ticker: str) -> list[Page]:
    """The live ones come first, so that none can move to the archive unseen."""
    pages: list[Page] = []
    absent = 0
    for path in ("/markets/trades", "/historical/trades"):
        walked = len(pages)
        try:
            for page, reply in _pages(ask, path, ticker=ticker):
                pages += [page] if inside(page, reply, "trades") else []
        except Missing:
            if (absent := absent + 1) == 2 or len(pages) > walked:
                raise
    return pages


def _candles(ask: Asker, first: Page, market: Record) -> list[Page]:
    """By the minute, hour or day: the finest that one reply can hold."""
    record_of(first, market, "open_time", "close_time")
    start, close = (int(parse_time(market[key]).timestamp()) for key in ("open_time", "close_time"))
    end = min(close, int(ask.store.run))
    if end <= start:
        return []
    minutes = next((m for m in (1, 60) if end - start <= MOST_CANDLES * 60 * m), 1440)
    query = {"start_ts": start, "end_ts": end + 60 * minutes, "period_interval": minutes}
    path = f"/markets/{segment(market['ticker'])}/candlesticks"
    series = segment(market["series_ticker"] or market["event_ticker"])
    live = None
    with suppress(Missing):
        live, reply = ask.json(BASE, f"/series/{series}{path}", **query)
    if live and inside(live, reply, "candlesticks"):
        return [source.as_page(live.name, reply | {"ticker": market["ticker"]})]
    try:
        page, reply = ask.json(BASE, f"/historical{path}", **query)
    except Missing:
        if live:
            return []
        raise
    found = inside(page, reply, "candlesticks")
    return [source.as_page(page.name, reply | {"ticker": market["ticker"]})] if found else []


def convert(pages: Iterable[Page], wanted: Wanted, log: Log) -> Frames:
    return source.read_pages(kalshi, pages, log)
