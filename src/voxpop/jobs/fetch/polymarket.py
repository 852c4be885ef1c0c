"""Polymarket's markets, and their trades or price histories."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

from voxpop.errors import InputError
from voxpop.jobs.fetch import source
from voxpop.jobs.fetch.client import Missing
from voxpop.jobs.fetch.source import (
    Asker,
    Item,
    Record,
    Wanted,
    as_page,
    inside,
    record_of,
    segment,
)
from voxpop.jobs.fetch.store import Page
from voxpop.readers.layouts.platforms import polymarket
from voxpop.readers.layouts.platforms.replies import loaded
from voxpop.tables.diagnostics import Log
from voxpop.tables.schema import Frames
from voxpop.tables.times import parse_time

GAMMA = "https://gamma-api.polymarket.com"
DATA = "https://data-api.polymarket.com"
PER_MINUTE = 300
NOUN = "market"
TAKES: tuple[str, ...] = ("search", "ids", "status", "most", "prices")
KINDS: tuple[str, ...] = ("trades", "prices", "questions", "outcomes")
DAY = 86400
MOST_PRICES = 4000
# The finer widths of a price history in seconds, and for how many days each is sure to be kept.
KEPT = {60: 7, 300: 60, 1800: 90}


def chosen(ask: Asker) -> Iterable[Item]:
    if ask.wanted.ids:
        named = (_named(ask, name) for name in ask.wanted.ids)
        return [Item(market["id"], market) for markets in named for market in markets]
    find = _search if ask.wanted.search else _newest
    return source.listed(ask.wanted, lambda closed: [map(_traded, find(ask, closed))])


def _traded(market: Record) -> Item | None:
    """An untraded market has neither a volume nor a last price. A traded one may lack either."""
    signs = (
        market.get(key) or 0 for key in ("volume", "volumeNum", "volumeClob", "lastTradePrice")
    )
    idle = not market.get("conditionId") or all(map(source.is_zero, signs))
    return None if idle else Item(market["id"], market)


def _named(ask: Asker, given: str) -> list[Record]:
    """The market with this id, condition id or slug, or all those of an event."""
    name = source.last_step(given)
    if name.isdigit():
        return [record_of(*ask.json(GAMMA, f"/markets/{segment(name)}"), "id")]
    if name.startswith("0x"):
        for closed in ("true", "false"):
            page, reply = ask.json(GAMMA, "/markets/keyset", condition_ids=name, closed=closed)
            markets = inside(page, reply, "markets", "id")
            if found := [m for m in markets if m.get("conditionId") == name.lower()]:
                return found
        raise Missing("No market has this condition id.", "Check it.", file=name)
    # A game and its main market share one slug, and only an address can mean just the market.
    if not re.search("/(market|event/[^/?#]+)/[^/?#]", given):
        with suppress(Missing):
            return _of_event(*ask.json(GAMMA, f"/events/slug/{segment(name)}"))
    return [record_of(*ask.json(GAMMA, f"/markets/slug/{segment(name)}"), "id")]


def _of_event(page: Page, event: Any) -> list[Record]:
    markets = source.records_of(page, record_of(page, event).get("markets") or [], "id")
    named = {"events": [{"slug": event.get("slug")}]}
    return [market | named for market in markets if market.get("conditionId")]


def _newest(ask: Asker, closed: bool) -> Iterator[Record]:
    query = {"closed": str(closed).lower(), "limit": 100, "order": "id", "ascending": "false"}
    for page, reply in ask.walk(
        GAMMA, "/markets/keyset", "after_cursor", lambda reply: reply.get("next_cursor"), **query
    ):
        yield from inside(page, reply, "markets", "id")


def _search(ask: Asker, closed: bool) -> Iterator[Record]:
    seen: set[str] = set()
    for number in count(1):
        page, reply = ask.json(
            GAMMA, "/public-search", q=ask.wanted.search, keep_closed_markets=1, page=number
        )
        events = source.records_of(page, record_of(page, reply).get("events") or [])
        fresh = [m for event in events for m in _of_event(page, event) if m["id"] not in seen]
        seen.update(market["id"] for market in fresh)
        yield from (market for market in fresh if (market.get("closed") is True) == closed)
        if not (fresh and _paging(reply).get("hasMore")):
            return


def _paging(reply: Record) -> Record:
    return paging if isinstance(paging := reply.get("pagination"), dict) else {}


def _data(ask: Asker, path: str, **query: Any) -> Iterator[tuple[Page, Record]]:
    def following(reply: Record) -> Any:
        paging = _paging(reply)
        return paging.get("has_more") is not False and paging.get("next_cursor")

    for page, reply in ask.walk(DATA, path, "cursor", following, **query):
        if _paging(record_of(page, reply)).get("has_more"):
            record_of(page, _paging(reply), "next_cursor")
        if inside(page, reply, "data"):
            yield page, reply


def _trades(ask: Asker, market: Record) -> Iterator[Page]:
    """Offsets show the reader that pages follow on, so that like trades in two both count."""
    query, offset = {"condition_id": market["conditionId"], "limit": 1000}, 0
    both = [*_data(ask, "/v2/trades", taker_only="false", **query)]
    if both and market.get("feeSchedule") and market.get("feesEnabled") is not False:
        # Takers pay the fee, and no field marks them. Asked for second, none can be missed.
        takers = _data(ask, "/v2/trades", taker_only="true", **query)
        legs = {_leg(trade) for _, reply in takers for trade in reply["data"]}
        for _, reply in both:
            reply["data"] = [trade | {"taker": _leg(trade) in legs} for trade in reply["data"]]
    for page, reply in both:
        yield as_page(page.name, reply | {"pagination": {"offset": offset}})
        offset += len(reply["data"])


def _leg(trade: Record) -> str:
    return str([trade.get(key) for key in ("transaction_hash", "proxy_wallet", "token_id", "side")])


def _windows(market: Record, now: int) -> Iterator[dict[str, Any]]:
    """Ways to ask for a market's whole life, finest first. A window spans at most 15 days."""
    with suppress(InputError):
        start = int(parse_time(str(market.get("createdAt"))).timestamp())
        closed = market.get("closed") is True and market.get("closedTime")
        end = int(parse_time(str(closed)).timestamp()) + 1 if closed else now
        for width, days in KEPT.items():
            if now - start < days * DAY and 0 < end - start <= min(15 * DAY, MOST_PRICES * width):
                yield {"start": start, "end": end, "bucket_seconds": width}
                break
    yield {"interval": "max", "bucket_seconds": 10800}


def _history(ask: Asker, market: Record, token: Any) -> list[Page]:
    for window in _windows(market, int(ask.store.run)):
        if found := [*_data(ask, "/v2/prices-history", token_id=token, **window)]:
            return [as_page(page.name, reply | {"token_id": token}) for page, reply in found]
    return []


def download(ask: Asker, item: Item) -> tuple[list[Page], bool]:
    market = item.record or record_of(*ask.json(GAMMA, f"/markets/{segment(item.id)}"), "id")
    pages = [as_page(item.id, [market])]
    condition = record_of(pages[0], market, "conditionId")["conditionId"]
    final = market.get("closed") is True
    plain = market.get("outcomePrices") in ('["0", "1"]', '["1", "0"]')
    if final and not (plain and market.get("umaResolutionStatus") == "resolved"):
        with suppress(Missing):
            pages += [page for page, _ in _data(ask, "/v2/resolutions", condition_id=condition)]
        final = not source.read_pages(polymarket, pages, Log())["outcomes"].is_empty()
    if not ask.wanted.prices:
        return [*pages, *_trades(ask, market)], final
    tokens = market.get("clobTokenIds") or market.get("positionIds")
    tokens = tokens if isinstance(tokens, list) else loaded(str(tokens), list)
    # Of two outcomes, each one's price tells the other's.
    for token in tokens[:1] if len(tokens) == 2 else tokens:
        pages += _history(ask, market, token)
    return pages, final


def convert(pages: Iterable[Page], wanted: Wanted, log: Log) -> Frames:
    return source.read_pages(polymarket, pages, log)
