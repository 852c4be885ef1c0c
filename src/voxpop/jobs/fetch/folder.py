"""The tables in a download's folder. A file is replaced only if it is as voxpop wrote it."""

import hashlib
import io
from pathlib import Path

import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.fetch.store import Store
from voxpop.tables.schema import Frames
from voxpop.tables.writing import write_csv, write_whole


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
