"""A download's folder: the hidden store of its pages, and the tables written from them."""

import hashlib
import io
import json
import sqlite3
import time
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from voxpop.errors import InputError
from voxpop.tables.schema import Frames
from voxpop.tables.writing import write_csv, write_whole

NAME = ".voxpop-fetch.sqlite"
VERSION = 1
# After this many seconds, an unfinished run's loose pages are too old to build on.
FRESH = 86400

_SCHEMA = f"""
BEGIN;
CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE replies (url TEXT PRIMARY KEY, item TEXT NOT NULL, body BLOB NOT NULL);
CREATE TABLE items (item TEXT PRIMARY KEY, final INTEGER NOT NULL, run REAL NOT NULL);
CREATE TABLE pages (item TEXT, number INTEGER, name TEXT, body BLOB, PRIMARY KEY (item, number));
CREATE INDEX replies_by_item ON replies (item);
PRAGMA user_version = {VERSION};
COMMIT;
"""


class Page(NamedTuple):
    name: str
    body: bytes


class Store:
    """`replies` are those of the run under way; `pages` are those of whole items."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._db = database
        self.run = 0.0  # When the run under way first began.

    def setting(self, name: str) -> Any:
        row = self._db.execute("SELECT value FROM settings WHERE name = ?", [name]).fetchone()
        return row and json.loads(row[0])

    def set(self, name: str, value: Any) -> None:
        with self._db:
            self._db.execute("REPLACE INTO settings VALUES (?, ?)", [name, json.dumps(value)])

    def begin(self) -> bool:
        """Start a run, or say that an unfinished one goes on."""
        began, now = self.setting("run"), time.time()
        resumed = began is not None and 0 <= now - began < FRESH
        if not resumed:
            self.end()
        self.run = began if resumed else now
        self.set("run", self.run)
        return resumed

    def end(self) -> None:
        with self._db:
            self._db.execute("DELETE FROM replies")
            self._db.execute("DELETE FROM settings WHERE name = 'run'")

    def reply(self, url: str) -> bytes | None:
        row = self._db.execute("SELECT body FROM replies WHERE url = ?", [url]).fetchone()
        return zlib.decompress(row[0]) if row else None

    def add_reply(self, url: str, item: str, body: bytes) -> None:
        with self._db:
            self._db.execute("REPLACE INTO replies VALUES (?,?,?)", [url, item, _packed(body)])

    def drop_replies(self, item: str) -> None:
        with self._db:
            self._db.execute("DELETE FROM replies WHERE item = ?", [item])

    def items(self) -> dict[str, bool]:
        """Each whole item, and whether it needs no fetching in this run."""
        rows = self._db.execute("SELECT item, final OR run = ? FROM items", [self.run])
        return {item: bool(done) for item, done in rows}

    def keep(self, item: str, pages: list[Page], final: bool) -> None:
        """Put these in the place of the item's earlier pages, all at once."""
        rows = [(item, number, name, _packed(body)) for number, (name, body) in enumerate(pages)]
        with self._db:
            self._db.execute("DELETE FROM pages WHERE item = ?", [item])
            self._db.executemany("INSERT INTO pages VALUES (?,?,?,?)", rows)
            self._db.execute("REPLACE INTO items VALUES (?,?,?)", [item, final, self.run])
            self._db.execute("DELETE FROM replies WHERE item = ?", [item])

    def pages(self) -> Iterator[Page]:
        for name, body in self._db.execute("SELECT name, body FROM pages ORDER BY item, number"):
            yield Page(name, zlib.decompress(body))


def _packed(body: bytes) -> bytes:
    return zlib.compress(body, 1)


@contextmanager
def opened(folder: Path) -> Iterator[Store]:
    path = folder / NAME
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=0)) as database:
            database.executescript("PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; COMMIT;")
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                rule = "A later release of voxpop made this download."
                raise InputError(rule, "Upgrade voxpop.", file=str(folder))
            if not version:
                database.executescript(_SCHEMA)
            yield Store(database)
    except OSError as error:
        rule = f"Cannot write in this folder ({error.strerror or error})."
        raise InputError(rule, "Choose another with -o.", file=str(folder)) from None
    except (sqlite3.Error, zlib.error) as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY:
            rule = "Another download is running in this folder."
            raise InputError(rule, "Wait for it to end.", file=str(folder)) from None
        rule = f"The record of this download cannot be used ({error})."
        raise InputError(
            rule, "Check the disk, or choose another folder.", file=str(path)
        ) from None


def check(folder: Path, store: Store, kinds: tuple[str, ...]) -> None:
    for kind in kinds:
        path = folder / f"{kind}.csv"
        if (path.exists() or path.is_symlink()) and _digest(path) not in _ours(store, kind):
            raise InputError(
                "This file is not as voxpop fetch wrote it, so it will not be replaced.",
                "Move it, or choose another folder with -o.",
                file=str(path),
            )


def write(folder: Path, store: Store, kinds: tuple[str, ...], tables: Frames) -> dict[Path, int]:
    """Gives the rows of each file. Results go last, so they are never ahead of their trades."""
    check(folder, store, kinds)
    sizes = {}
    for kind in kinds:
        path = folder / f"{kind}.csv"
        for draft in folder.glob(f".{path.name}.[0-9]*.tmp"):  # Left by a run that was killed.
            draft.unlink()
        if kind not in tables or tables[kind].is_empty():
            path.unlink(missing_ok=True)
            continue
        _replace(path, _csv(tables[kind]), store, kind)
        sizes[path] = tables[kind].height
    return sizes


def _replace(path: Path, text: bytes, store: Store, kind: str) -> None:
    old, new = _digest(path), hashlib.sha256(text).hexdigest()
    if old != new:
        # Whenever the run is killed, the file is one of these two.
        store.set(kind, [new, *filter(None, [old])])
        write_whole(path, lambda stream: stream.write(text))


def _csv(table: pl.DataFrame) -> bytes:
    used = table.select(column for column in table if column.count())
    write_csv(used.with_columns(pl.col(pl.List(pl.String)).list.join("|")), text := io.BytesIO())
    return text.getvalue()


def _ours(store: Store, kind: str) -> list[str]:
    return store.setting(kind) or []


def _digest(path: Path) -> str | None:
    if path.is_symlink() or not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
