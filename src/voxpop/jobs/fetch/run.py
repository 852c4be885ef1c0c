"""One download, from choosing the items to writing the tables."""

from collections.abc import Iterable
from contextlib import closing
from dataclasses import asdict, replace
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from voxpop.errors import InputError
from voxpop.jobs.fetch import football, kalshi, manifold, polymarket, store
from voxpop.jobs.fetch.client import Client, Missing, Unavailable
from voxpop.jobs.fetch.source import Asker, Item, Platform, Wanted
from voxpop.notes import Note, Notes, count
from voxpop.tables.diagnostics import Log
from voxpop.tables.schema import OPINIONS, Frames

PLATFORMS: dict[str, Platform] = {
    "manifold": manifold,
    "polymarket": polymarket,
    "kalshi": kalshi,
    "football-data": football,
}
# Reading so many pages takes little longer than reading one.
CHECKED_TOGETHER = 100

# Items that have come: each one's id, its pages, and whether they are final.
Batch = list[tuple[str, list[store.Page], bool]]


def download(
    name: str, place: Path, wanted: Wanted, base_url: str | None, rate: float | None, shown: bool
) -> tuple[dict[Path, int], list[Note]]:
    """Bring a folder up to date. Gives the rows of each file, and notes."""
    platform, notes = PLATFORMS[name], Notes()
    with store.opened(place) as state, _bar(shown) as bar:
        store.check(place, state, platform.KINDS)
        wanted = _remembered(name, wanted, state, place)
        if state.begin():
            notes.add("method", "Went on with the download that was interrupted.")
        task, pages = bar.add_task("Looking", total=None, remark=""), [0]

        def asked() -> None:
            pages[0] += 1
            bar.update(task, remark=count(pages[0], "page"))

        def waiting(why: str) -> None:
            bar.update(task, remark="".join(filter(str.isprintable, why))[:60])

        with closing(Client(rate or platform.PER_MINUTE, waiting)) as client:
            ask = Asker(client, state, base_url, wanted, asked)
            items = _items(platform, ask)
            state.set("asked", {"platform": name, **asdict(wanted)})
            bar.update(task, description=f"{platform.NOUN.title()}s", total=len(items))
            faults = _fetch(platform, ask, bar.track(items, task_id=task))
        bar.update(task, description="Writing", remark="")
        sizes, tables, log = {}, Frames(), Log()
        if state.items():
            tables = platform.convert(state.pages(), wanted, log)
            sizes = store.write(place, state, platform.KINDS, tables)
        if not any(isinstance(fault, Unavailable) for fault in faults):
            state.end()
    said = {q for kind in tables.keys() & OPINIONS for q in tables[kind]["question"].unique()}
    # Markets that were asked for by name are worth having for their results alone.
    _raise_any(faults, bool(said or (sizes and (wanted.ids or faults))), platform.NOUN)
    idle = {*tables["questions"]["question"]} - said if tables else ()
    notes.tally("finding", "Found no trade or price for {n:question}.", len(idle))
    notes += [
        Note("caution", "Found nothing at {file}, and went on.", file=fault.file)
        for fault in faults
    ]
    # Pages are made to overlap, so repeats are no news.
    return sizes, [*notes, *(note for note in log.notes if note.kind != "overlapping pages")]


def _bar(shown: bool) -> Progress:
    console = Console(stderr=True)
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[remark]}", markup=False),
        console=console,
        transient=True,
        disable=not (shown and (console.is_terminal or console.is_jupyter)),
    )


def _remembered(name: str, wanted: Wanted, state: store.Store, place: Path) -> Wanted:
    """With nothing asked for, what was asked last time. A folder holds one kind of download."""
    before = state.setting("asked") or {"platform": name}
    platform = before.pop("platform")
    earlier = Wanted(**before)
    if platform == name and wanted == Wanted():
        return earlier
    if not state.items():
        return wanted
    same_market = wanted.market in (None, earlier.market or "result")
    if platform != name or wanted.prices > earlier.prices or not same_market:
        rule = f"This folder holds another kind of download, from {platform}."
        raise InputError(rule, "Choose another folder with -o.", file=str(place))
    return replace(wanted, prices=earlier.prices, market=earlier.market)


def _items(platform: Platform, ask: Asker) -> list[Item]:
    """What was asked for, and whatever else in the folder can still change."""
    try:
        chosen = {item.id: item for item in platform.chosen(ask)}
    except InputError as error:
        if not isinstance(error, Unavailable):
            ask.store.drop_replies("")
        raise
    done = ask.store.items()
    return [chosen.get(name, Item(name)) for name in chosen | done if not done.get(name)]


def _fetch(platform: Platform, ask: Asker, items: Iterable[Item]) -> list[InputError]:
    """Keep each item that comes whole and reads well. One that does not spoils no other."""
    faults: list[InputError] = []
    batch: Batch = []
    for item in items:
        try:
            batch.append((item.id, *platform.download(replace(ask, item=item.id), item)))
        except Unavailable as fault:
            faults.insert(0, fault)
            break
        except InputError as fault:
            ask.store.drop_replies(item.id)
            faults.append(fault)
        if sum(len(pages) for _, pages, _ in batch) >= CHECKED_TOGETHER:
            faults += _keep(platform, ask, batch)
            batch = []
    return faults + _keep(platform, ask, batch)


def _keep(platform: Platform, ask: Asker, batch: Batch) -> list[InputError]:
    try:
        if batch:
            platform.convert([page for _, pages, _ in batch for page in pages], ask.wanted, Log())
    except InputError as fault:
        if len(batch) > 1:
            return [found for one in batch for found in _keep(platform, ask, [one])]
        ask.store.drop_replies(batch[0][0])
        return [fault]
    for item in batch:
        ask.store.keep(*item)
    return []


def _raise_any(faults: list[InputError], saved: bool, noun: str) -> None:
    """What is merely missing is a note, unless there is nothing else."""
    grave = [fault for fault in faults if not (saved and isinstance(fault, Missing))]
    if grave:
        more = f" {count(len(grave) - 1, f'more {noun}')} failed too." * (len(grave) > 1)
        grave[0].remedy += more + f" The {noun}s that came whole are saved." * saved
        raise grave[0]
    if not saved:
        raise InputError(f"No {noun} with any data was found.", "Ask for something wider.")
