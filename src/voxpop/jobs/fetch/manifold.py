"""Manifold's markets and bets."""

from collections.abc import Iterable, Iterator
from typing import Any

from voxpop.errors import InputError
from voxpop.jobs.fetch import source
from voxpop.jobs.fetch.client import Missing
from voxpop.jobs.fetch.source import Asker, Item, Record, Wanted, is_zero, record_of, segment
from voxpop.jobs.fetch.store import Page
from voxpop.readers.layouts.platforms import manifold
from voxpop.tables.diagnostics import Log
from voxpop.tables.schema import Frames

BASE = "https://api.manifold.markets/v0"
PER_MINUTE = 450
NOUN = "market"
TAKES: tuple[str, ...] = ("search", "ids", "status", "most")
KINDS: tuple[str, ...] = ("trades", "prices", "questions", "outcomes")
PAGE = 1000


def chosen(ask: Asker) -> Iterable[Item]:
    if ask.wanted.ids:
        return [_named(ask, source.last_step(name)) for name in ask.wanted.ids]
    return source.listed(ask.wanted, lambda resolved: [_search(ask, resolved)])


def _named(ask: Asker, name: str) -> Item:
    try:
        market = record_of(*ask.json(BASE, f"/market/{segment(name)}"), "id")
    except Missing:
        market = record_of(*ask.json(BASE, f"/slug/{segment(name)}"), "id")
    return Item(market["id"], market)


def _search(ask: Asker, resolved: bool) -> Iterator[Item | None]:
    query = {"term": ask.wanted.search or "", "filter": "resolved" if resolved else "open"}
    for _, markets in _back(ask, "/search-markets", "beforeTime", sort="newest", **query):
        for market in markets:
            paying = market.get("outcomeType") in manifold.KINDS
            yield (
                Item(market["id"], market) if paying and not is_zero(market.get("volume")) else None
            )


def _back(ask: Asker, path: str, cursor: str, **query: Any) -> Iterator[tuple[Page, list[Record]]]:
    """Pages from the newest back. Each overlaps the last, whose edge may have split a moment."""
    longest, at = 0, None

    def following(_: Any) -> Any:
        return at

    for page, reply in ask.walk(BASE, path, cursor, following, limit=PAGE, **query):
        records = source.records_of(page, reply, "id")
        yield page, records
        longest, at = max(longest, len(records)), None
        if records and len(records) == longest:
            edge = records[-1].get("createdTime")
            later = [record for record in records if record.get("createdTime") != edge]
            if not later and len(records) >= PAGE:
                rule = f"Over {PAGE:,} records share one time, so some cannot be reached."
                raise InputError(rule, "Leave this market out.", file=page.name)
            at = (later or records)[-1].get("id" if cursor == "before" else "createdTime")


def download(ask: Asker, item: Item) -> tuple[list[Page], bool]:
    market = item.record
    # A list has no answers.
    if market is None or (market.get("outcomeType") != "BINARY" and "answers" not in market):
        market = record_of(*ask.json(BASE, f"/market/{segment(item.id)}"), "id")
    bets = [page for page, _ in _back(ask, "/bets", "before", contractId=item.id)]
    return [source.as_page(item.id, [market]), *bets], market.get("isResolved") is True


def convert(pages: Iterable[Page], wanted: Wanted, log: Log) -> Frames:
    return source.read_pages(manifold, pages, log)
