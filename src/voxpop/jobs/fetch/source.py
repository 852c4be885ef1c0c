"""What a platform is asked for, and the means that every platform's module has of asking."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, zip_longest
from typing import Any, NamedTuple, Protocol
from urllib.parse import quote, urlencode, urlsplit

from voxpop.errors import InputError
from voxpop.jobs.fetch.client import Client
from voxpop.jobs.fetch.store import Page, Store
from voxpop.notes import worded
from voxpop.readers.formats.json import check_depth, read_json
from voxpop.readers.layouts import Layout
from voxpop.readers.sheet import NoTableError
from voxpop.tables.assemble import assemble
from voxpop.tables.diagnostics import Log, Source
from voxpop.tables.schema import Frames

Record = dict[str, Any]
MOST = 50
# Cursors that never repeat and never end stop here. A list of markets stops much sooner.
MOST_PAGES = 20_000
MOST_LISTED = 20_000


@dataclass(frozen=True)
class Wanted:
    search: str | None = None
    ids: Sequence[str] = ()
    series: Sequence[str] = ()
    status: str | None = None
    most: int | None = None
    prices: bool = False
    leagues: Sequence[str] = ()
    seasons: Sequence[str] = ()
    fixtures: bool = False
    market: str | None = None


class Item(NamedTuple):
    """A market or a season. `record` is what a list said of it, if it was in one."""

    id: str
    record: Record | None = None


@dataclass
class Asker:
    """Gives the reply that this run already has, or else asks. Replaying them is resuming."""

    client: Client
    store: Store
    base_url: str | None
    wanted: Wanted
    asked: Callable[[], None]
    item: str = ""

    def page(self, base: str, path: str, check: Callable[[bytes], Any], **query: Any) -> Page:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        url = f"{self.base_url or base}{path}{'?' * bool(given)}{given}"
        if (body := self.store.reply(url)) is None:
            body = self.client.get(url, check)
            self.store.add_reply(url, self.item, body)
        self.asked()
        return Page(url, body)

    def json(self, base: str, path: str, **query: Any) -> tuple[Page, Any]:
        page = self.page(
            base, path, lambda body: _parsed(body, (self.base_url or base) + path), **query
        )
        return page, json.loads(page.body)

    def walk(
        self, base: str, path: str, cursor: str, following: Callable[[Any], Any], **query: Any
    ) -> Iterator[tuple[Page, Any]]:
        """Each page, with the filters sent again. `following` finds the next cursor in a reply."""
        seen: set[str] = set()
        at = None
        while len(seen) < MOST_PAGES:
            page, reply = self.json(base, path, **query, **{cursor: at})
            yield page, reply
            if not (at := following(reply)):
                return
            if str(at) in seen:
                break
            seen.add(str(at))
        raise InputError("The pages go round, or never end.", "Try again later.", file=page.name)


class Platform(Protocol):
    PER_MINUTE: int
    NOUN: str
    # The fields of `Wanted` that it takes, and the tables that it may write, in that order.
    TAKES: tuple[str, ...]
    KINDS: tuple[str, ...]

    def chosen(self, ask: Asker) -> Iterable[Item]: ...

    def download(self, ask: Asker, item: Item) -> tuple[list[Page], bool]:
        """All of an item's pages, and whether they are final."""

    def convert(self, pages: Iterable[Page], wanted: Wanted, log: Log) -> Frames: ...


def _parsed(body: bytes, name: str) -> Any:
    check_depth(body, name)
    return json.loads(body.decode())


def record_of(page: Page, value: Any, *keys: str) -> Record:
    """An object that has these keys, as plain text."""
    texts = [value.get(key) for key in keys] if isinstance(value, dict) else [None]
    if all(isinstance(text, str) and text.isprintable() and text.strip(".") for text in texts):
        return dict(value)
    raise _strange(page)


def records_of(page: Page, value: Any, *keys: str) -> list[Record]:
    if not isinstance(value, list):
        raise _strange(page)
    return [record_of(page, record, *keys) for record in value]


def inside(page: Page, reply: Any, key: str, *keys: str) -> list[Record]:
    """The records under a key. Null is none, but a reply without the key is no answer at all."""
    if key not in record_of(page, reply):
        raise _strange(page)
    return records_of(page, reply[key] or [], *keys)


def _strange(page: Page) -> InputError:
    rule = "The reply is not in the form that the platform documents."
    return InputError(rule, worded("Check --base-url."), file=page.name)


def as_page(name: str, value: Any) -> Page:
    return Page(name, json.dumps(value).encode())


def segment(name: str) -> str:
    """An id as one step of an address."""
    return quote(name, safe="")


def last_step(market: str) -> str:
    """The name of a market that may be given by its page's address.

    >>> last_step("https://example.org/ann/will-it-rain?r=1"), last_step("abc")
    ('will-it-rain', 'abc')
    """
    with suppress(ValueError):
        market = urlsplit(market).path.rstrip("/").rpartition("/")[2] if "://" in market else market
    if not market.strip("."):
        raise InputError("This names no market.", "Give its id.", value=market)
    return market


def is_zero(volume: Any) -> bool:
    return isinstance(volume, int | float | str) and not str(volume).strip("0.")


def listed(wanted: Wanted, lists: Callable[[bool], list[Iterable[Item | None]]]) -> Iterable[Item]:
    """The first of the open and of the resolved markets, in turn. None is one passed over."""
    states = {"open": [False], "resolved": [True]}.get(wanted.status or "", [False, True])
    most = wanted.most or MOST
    streams = (islice(one, MOST_LISTED + most) for resolved in states for one in lists(resolved))
    found: dict[str, Item] = {}
    for item in chain.from_iterable(zip_longest(*(filter(None, one) for one in streams))):
        if item and item.id not in found:
            found[item.id] = item
            if len(found) == most:
                break
    return found.values()


def read_pages(layout: Layout, pages: Iterable[Page], log: Log) -> Frames:
    """Pages as tables, just as if they were saved replies in a folder."""
    sheets = []
    for name, body in pages:
        with suppress(NoTableError):
            sheets.append(read_json(body, Source(name)))
            if not layout.recognises(sheets[-1]):
                raise _strange(Page(name, body))
    return assemble([layout.read(sheets, log, {})], log)
