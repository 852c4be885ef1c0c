"""Polymarket's markets, and their trades or price histories."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import count
from typing import Any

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

GAMMA = "https://gamma-api.polymarket.com"
DATA = "https://data-api.polymarket.com"
PER_MINUTE = 300
NOUN = "market"
TAKES: tuple[str, ...] = ("search", "ids", "status", "most", "prices")
KINDS: tuple[str, ...] = ("trades", "prices", "questions", "outcomes")


def chosen(ask: Asker) -> Iterable[Item]:
    if ask.wanted.ids:
        named = (_named(ask, source.last_step(name)) for name in ask.wanted.ids)
        return [Item(market["id"], market) for markets in named for market in markets]
    find = _search if ask.wanted.search else _newest
    return source.listed(ask.wanted, lambda closed: [map(_traded, find(ask, closed))])


def _traded(market: Record) -> Item | None:
    idle = not market.get("conditionId") or source.is_zero(market.get("volume"))
    return None if idle else Item(market["id"], market)


def _named(ask: Asker, name: str) -> list[Record]:
    """The market with this id, condition id or slug, or all those of an event."""
    if name.isdigit():
        return [record_of(*ask.json(GAMMA, f"/markets/{segment(name)}"), "id")]
    if name.startswith("0x"):
        for closed in ("true", "false"):
            page, reply = ask.json(GAMMA, "/markets/keyset", condition_ids=name, closed=closed)
            markets = inside(page, reply, "markets", "id")
            if found := [m for m in markets if m.get("conditionId") == name.lower()]:
                return found
        raise Missing("No market has this condition id.", "Check it.", file=name)
    try:
        return [record_of(*ask.json(GAMMA, f"/markets/slug/{segment(name)}"), "id")]
    except Missing:
        return _of_event(*ask.json(GAMMA, f"/events/slug/{segment(name)}"))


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


def _trades(ask: Asker, condition: str) -> Iterator[Page]:
    """Offsets show the reader that pages follow on, so that like trades in two both count."""
    query, offset = {"condition_id": condition, "taker_only": "false", "limit": 1000}, 0
    for page, reply in _data(ask, "/v2/trades", **query):
        yield as_page(page.name, reply | {"pagination": {"offset": offset}})
        offset += len(reply["data"])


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
        return [*pages, *_trades(ask, condition)], final
    tokens = market.get("clobTokenIds") or market.get("positionIds")
    tokens = tokens if isinstance(tokens, list) else loaded(str(tokens), list)
    # Of two outcomes, each one's price tells the other's.
    for token in tokens[:1] if len(tokens) == 2 else tokens:
        history = _data(ask, "/v2/prices-history", token_id=token, interval="max")
        pages += [as_page(page.name, reply | {"token_id": token}) for page, reply in history]
    return pages, final


def convert(pages: Iterable[Page], wanted: Wanted, log: Log) -> Frames:
    return source.read_pages(polymarket, pages, log)
