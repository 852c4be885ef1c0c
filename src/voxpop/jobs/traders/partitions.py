"""A trade log followed through its markets: whole, or a share of its questions at a time."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial

import numpy as np
import polars as pl

from voxpop.errors import InputError
from voxpop.jobs.traders import measures, summaries
from voxpop.notes import Note, Notes, added_up
from voxpop.options import Options, ReadOptions, Source, for_reading
from voxpop.parallel import Cluster, executor_for
from voxpop.parallel.local import Executor, Split, height
from voxpop.pipeline.selection import Selection
from voxpop.pipeline.study import Study
from voxpop.readers.choices import Choices
from voxpop.readers.reader import Reader
from voxpop.readers.reading import read_for
from voxpop.readers.scans import ORDER, Scan
from voxpop.tables import Data, Questions
from voxpop.tables.diagnostics import TOLERATED, Log, faulty_questions
from voxpop.tables.headings import find
from voxpop.timeline.panel import Panel
from voxpop.tradelog import dust
from voxpop.tradelog.arrays import UNIT, Dealings, Tape
from voxpop.tradelog.markets import Markets
from voxpop.tradelog.price_path import Path, follow

PART_ROWS = 1_000_000


Load = Callable[[pl.DataFrame], tuple[pl.DataFrame, tuple[Note, ...]]]

_CODED = ("traders", "sequence", "question", "claim", "who")
_CARRIED = [field.name for field in fields(Dealings) if field.name not in _CODED]
_HANDOVER = pl.Schema(
    {"forecaster": pl.String(), "question": pl.String(), "order": pl.Int64(), "time": pl.Int64()}
    | dict.fromkeys(("shares", "price", "paid", "fee"), pl.Float64())
    | dict.fromkeys(("sale", "ordinary", "timely"), pl.Boolean())
    | {"grade": pl.Int8(), "claim": pl.Int64()}
    | dict.fromkeys(("information", "closing"), pl.Float64())
)


@dataclass(frozen=True)
class Followed:
    """What ranking the traders needs of a log."""

    study: Study  # Its rows may be only a sample, with every question and every value of `by`.
    panel: Panel
    markets: pl.DataFrame  # A row for each question of the panel.
    sized: bool
    records: Callable[[pl.DataFrame], pl.DataFrame]  # See `measures.records`.
    positions: Callable[[], pl.DataFrame]


def follow_whole(study: Study) -> Followed:
    selection = study.selection
    rows = selection.apply(trades_of(study.data), after_close=True)
    if not len(rows):
        raise selection.nothing_left()
    tape = tape_of(rows, selection)
    path = follow(tape)
    return Followed(
        replace(study, rows=rows),
        tape.markets.panel,
        summaries.by_question(tape, path).hstack(summaries.further_facts(tape)),
        tape.sized,
        partial(measures.records, tape, path.information, path.closing),
        partial(summaries.positions, rows, tape, path),
    )


def trades_of(data: Data) -> pl.DataFrame:
    if data.trades is None:
        raise InputError(
            "The input holds no trades.",
            "Give a table of question, forecaster, time, outcome, shares and price.",
        )
    return data.trades.table


def tape_of(rows: pl.DataFrame, selection: Selection) -> Tape:
    return Tape.of(rows, selection.record, selection.outcomes, selection.lead, selection.notes)


def follow_source(
    source: Source, options: Options, by: str | None, executor: Executor, cluster: Cluster
) -> Followed:
    scan = Scan.of(source, for_reading(options))
    large = scan is not None and (cluster is not None or height(scan.rows) > PART_ROWS)
    if scan and large and (found := _on_disk(scan, source, options, by, executor, cluster)):
        return found
    study = Study.read(source, options)
    if cluster is None:
        return follow_whole(study)
    rows = trades_of(study.data).with_row_index(ORDER).lazy()
    return _in_parts(study, rows, pl.col("question"), _as_they_are, by, executor, cluster)


def _on_disk(
    scan: Scan,
    source: Source,
    options: Options,
    by: str | None,
    executor: Executor,
    cluster: Cluster,
) -> Followed | None:
    """None if only the ordinary reading can give the right answer."""
    outline = scan.sheets(scan.outline())
    data = read_for([*outline, *scan.rest], options)
    # Trades in other files would be missed, and so would a test of the raw columns.
    if data.tested or not set(data.files.filter(table="trades")["file"]) <= set(scan.files):
        return None
    study = Study.read([source, *scan.files], options, data)
    columns, first = (options.get("columns") or {}).items(), outline[0]
    reading = for_reading(options) | ReadOptions(
        outcomes=None,
        questions=Questions.trusted(data.questions.table),
        columns={ours: theirs for ours, theirs in columns if find(theirs, first.headings)},
        ignore=[heading for heading in first.source.ignored if heading != ORDER],
    )
    used = {sheet.source.name: sheet.source.used for sheet in outline}
    asked = study.selection.record["question"]
    load = partial(_checked, replace(scan, rest=[], used=used), asked, reading)
    followed = _in_parts(study, scan.rows, scan.key, load, by, executor, cluster)

    notes = study.notes
    faults = [note for note in notes if note.kind == "faulty questions"]
    if spoiled := {name for note in faults for name in note.facts.get("questions", ())}:
        if options.get("where") or "exclude" in options:  # Either may leave the faults out.
            return None
        spoiled.update(data.left_out["question"])
        errors = [error for note in faults for error in note.facts["errors"]]
        if options.get("strict") or len(spoiled) > TOLERATED * len({*asked, *spoiled}):
            raise errors[0]
        notes[:] = [note for note in notes if note not in faults]
        notes.append(faulty_questions(len(spoiled), errors))
    return followed


def _as_they_are(rows: pl.DataFrame) -> tuple[pl.DataFrame, tuple[Note, ...]]:
    return rows.sort(ORDER), ()


def _checked(
    scan: Scan, asked: pl.Series, reading: ReadOptions, rows: pl.DataFrame
) -> tuple[pl.DataFrame, tuple[Note, ...]]:
    """Some rows of the log, read by the same rules as any file. Faults are weighed over all."""
    log = Log(reading.get("strict", False), go_on=True)
    part = Reader(Choices(reading, log)).read(scan.sheets(rows))
    if part is None or (log.errors and not log.spoiled):
        raise log.errors[0]
    notes = [note for note in part.notes if note.kind != "unused columns"]
    if log.errors:
        facts = {"questions": sorted(log.spoiled), "errors": log.errors}
        notes.append(Note("faulty questions", "{first}", first=str(log.errors[0]), **facts))
    return trades_of(part).filter(pl.col("question").is_in(asked.implode())), tuple(notes)


@dataclass(frozen=True)
class _Share:
    """What was found in some of the questions."""

    markets: pl.DataFrame
    sample: pl.DataFrame
    first: (
        pl.DataFrame
    )  # The earliest trades: their order, `time`, `size` and whether they are `dust`.
    sized: bool
    notes: Notes


@dataclass(frozen=True, eq=False)
class _Follower:
    """Follows any share of the questions. `units` holds the first trades', then all the others'."""

    selection: Selection
    load: Load
    by: str | None
    units: pl.DataFrame | None = None

    def share(self, part: pl.DataFrame) -> tuple[_Share | list[Note], pl.DataFrame]:
        rows, selection = self._rows(part)
        if rows.is_empty():
            return selection.notes, _HANDOVER.to_frame()
        tape = tape_of(rows, selection)
        path = follow(tape)
        order = rows[ORDER, "time"].sort("time", maintain_order=True)[tape.sequence]
        traded = order.with_columns(size=np.abs(tape.shares * tape.ordinary), dust=tape.grade > 0)
        by = [name for name in [find(self.by or "", rows.columns)] if name]
        telling = (
            pl.col("time").eq_missing(pl.max("time").over("question"))
            & pl.struct("question", "time").is_first_distinct(),
            *(
                pl.struct(list({key, name})).is_first_distinct()
                for name in by
                for key in ("question", "forecaster")
            ),
        )
        tables = (
            summaries.by_question(tape, path).hstack(summaries.further_facts(tape)),
            rows.filter(pl.any_horizontal(telling)),
            _earliest(traded.filter(pl.col("size") > 0)),
        )
        # These are copied, as a few of a part's rows would keep all of it in memory.
        markets, sample, first = (pl.read_ipc(table.write_ipc(None).getvalue()) for table in tables)
        share = _Share(markets, sample, first, tape.sized, selection.notes)
        return share, _handed_over(tape, path, order[ORDER])

    def positions(self, part: pl.DataFrame) -> pl.DataFrame | None:
        rows, selection = self._rows(part)
        if rows.is_empty():
            return None
        tape = tape_of(rows, selection)
        return summaries.positions(rows, tape, follow(tape))

    def _rows(self, part: pl.DataFrame) -> tuple[pl.DataFrame, Selection]:
        if part.is_empty():
            return part, replace(self.selection, notes=Notes())
        rows, notes = self.load(part)
        selection = replace(self.selection, notes=Notes(notes))
        rows = selection.apply(rows, after_close=True)
        if self.units is None:
            return rows.with_columns(pl.lit(1.0).alias(UNIT)), selection
        order, unit = self.units.get_columns()
        known = pl.col(ORDER).replace_strict(order, unit, default=unit[-1])
        return rows.with_columns(known.alias(UNIT)), selection


def _earliest(trades: pl.DataFrame) -> pl.DataFrame:
    return trades.sort("time", ORDER).head(dust.FIRST_TRADES)


def _in_parts(
    study: Study,
    rows: pl.LazyFrame,
    key: pl.Expr,
    load: Load,
    by: str | None,
    executor: Executor,
    cluster: Cluster,
) -> Followed:
    selection = study.selection
    by_question, by_trader = Split(key, PART_ROWS), Split(pl.col("forecaster"), PART_ROWS)
    follower = _Follower(selection, load, by)
    found, relay = executor.relay(follower.share, rows, by_question, by_trader)
    shares = [share for share in found if isinstance(share, _Share)]
    if shares:
        first = _earliest(pl.concat(share.first for share in shares))
        units = first.select(ORDER, unit=dust.units(first["size"].to_numpy()))
        # Nearly every log is in whole shares, as was assumed. If not, it is followed again.
        small = units["unit"] < 1
        if (small & first["dust"]).any() or small.tail(1).any():
            follower = replace(follower, units=units)
            found, relay = executor.relay(follower.share, rows, by_question, by_trader)
            shares = [share for share in found if isinstance(share, _Share)]
    said = [share.notes if isinstance(share, _Share) else share for share in found]
    # A note on the outline that the parts repeat is theirs to count.
    selection.notes[:] = added_up(said, replacing=selection.notes)
    if not shares:
        raise selection.nothing_left()
    if len({share.sized for share in shares}) > 1:
        raise InputError("Only some markets' trades have sizes.", "Take the two kinds apart.")
    sample = pl.concat((share.sample for share in shares), how="diagonal_relaxed")
    panel = Markets.of(sample, selection.record, selection.outcomes, selection.lead).panel
    questions = panel.questions["question"]
    markets = pl.concat(share.markets for share in shares)

    def positions() -> pl.DataFrame:
        with executor_for(cluster) as again:
            tables = again.each(follower.positions, rows, by_question)
        return pl.concat(t for t in tables if t is not None).sort(
            "forecaster", "question", "outcome"
        )

    return Followed(
        replace(study, rows=sample),
        panel,
        questions.to_frame().join(markets, "question", maintain_order="left"),
        shares[0].sized,
        lambda about: pl.concat(relay(partial(_records, questions, about))),
        positions,
    )


def _handed_over(tape: Tape, path: Path, order: pl.Series) -> pl.DataFrame:
    """The named traders' rows. `order` is the place in the whole log of each row of the tape."""
    panel = tape.markets.panel
    table = pl.DataFrame(
        {name: getattr(tape, name) for name in _CARRIED}
        | {
            "forecaster": tape.traders.gather(pl.Series(tape.who).replace(-1, None)),
            "question": panel.questions["question"].gather(tape.question),
            "order": order,
            "claim": tape.claim - panel.slots[tape.question],
            "information": path.information,
            "closing": path.closing[tape.claim],
        }
    )
    return table.select(_HANDOVER.names()).cast(_HANDOVER).drop_nulls("forecaster")


def _records(questions: pl.Series, about: pl.DataFrame, table: pl.DataFrame) -> pl.DataFrame:
    """`measures.records` for some traders' rows. `about` has a row for each of the `questions`."""
    table = table.sort("time", "order")
    traders = table["forecaster"].unique().sort()

    def codes(column: pl.Series, names: pl.Series) -> np.ndarray:
        return column.cast(pl.Enum(names)).to_physical().cast(pl.Int32).to_numpy(writable=True)

    question = codes(table["question"], questions)
    pairs = question.astype(np.int64) << 32 | table["claim"].to_numpy()
    _, first, claim = np.unique(pairs, return_index=True, return_inverse=True)
    dealings = Dealings(
        traders=traders,
        sequence=np.arange(len(table), dtype=np.int32),
        question=question,
        claim=claim.astype(np.int32),
        who=codes(table["forecaster"], traders),
        **{name: table[name].to_numpy() for name in _CARRIED},
    )
    information, closing = table["information"].to_numpy(), table["closing"].to_numpy()[first]
    return measures.records(dealings, information, closing, about)
