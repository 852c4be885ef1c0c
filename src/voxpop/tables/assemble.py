"""Parsed rows from any number of sources, joined into tables that agree with each other."""

import polars as pl

from voxpop.tables import forecasts, labels, outcomes
from voxpop.tables.diagnostics import PLACE, Log
from voxpop.tables.frames import as_text
from voxpop.tables.questions import check_options, merge_questions, with_fields
from voxpop.tables.repeats import first_rows
from voxpop.tables.schema import COLUMNS, FIELD, OPINIONS, Frames, complete
from voxpop.tables.unknown_columns import check_dates


def assemble(
    parts: list[Frames], log: Log, decimal: str | None = None, *, alone: bool = False
) -> Frames:
    """Canonical tables. A table built `alone` may have its winners declared elsewhere."""
    tables = _stack(parts)
    kinds = [kind for kind in OPINIONS if kind in tables]
    for kind in kinds:
        tables[kind] = forecasts.drop_blanks(tables[kind], kind, log)
    tables["questions"] = with_fields(merge_questions(tables["questions"], log))
    tables["outcomes"] = tables["outcomes"].drop(FIELD, strict=False)
    check_dates(parts, tables, log)
    used = {kind: labels.used(tables[kind], kind) for kind in kinds}
    tables, field = labels.spell_sides(tables, labels.field(tables["questions"], used.values()))
    tables["questions"] = check_options(tables["questions"], log)
    for kind in kinds:
        tables[kind] = forecasts.check_rows(tables[kind], kind, log)
    # A survey with no times may sit beside a trade log.
    forecasts.check_timing({kind: tables[kind] for kind in kinds if kind != "trades"}, log)
    forecasts.check_timing({kind: tables[kind] for kind in kinds if kind == "trades"}, log)

    asked = {kind: used[kind]["question"].unique() for kind in kinds}
    priced = _union(asked, "forecasts", "odds", "ballots", "trades")
    _refuse_mixed(tables, priced, log)
    results = labels.spell_results(tables["outcomes"], field, log)
    if "estimates" in tables:
        results = outcomes.as_values(results, asked["estimates"], log, decimal)
    tables["outcomes"] = results = outcomes.check_rows(results, log)
    labels.check_labels(tables, field, log)
    if "forecasts" in tables:
        tables["forecasts"] = forecasts.check_sums(
            tables["forecasts"], tables["questions"], field, log
        )
    if results.height and not alone:
        scored = _union(asked, "forecasts", "odds")
        outcomes.check_winners(results, tables["questions"], field, scored, log)
    if len(everything := _union(asked, *kinds)):
        if results.height:
            outcomes.check_match(results, everything, field, priced, _union(asked, "trades"), log)
        labels.note_alike(everything, log)
        names = pl.concat(first_rows(tables[kind], ["forecaster"]) for kind in kinds)
        labels.note_alike(names["forecaster"].unique().drop_nulls(), log)
    return {kind: log.unspoiled(frame).drop(PLACE) for kind, frame in tables.items()}


def _stack(parts: list[Frames]) -> Frames:
    empty = pl.DataFrame(schema={"question": pl.String, PLACE: pl.Int64})
    tables = {kind: complete(empty, kind) for kind in ("questions", "outcomes")}
    for kind in COLUMNS:
        if frames := [part[kind] for part in parts if kind in part]:
            types = {pair for frame in frames for pair in frame.schema.items()}
            # A further column whose type differs between sources becomes text.
            mixed = {name for name, dtype in types if dict(types)[name] != dtype}
            if mixed:
                frames = [f.with_columns(as_text(f[n]) for n in mixed if n in f) for f in frames]
            tables[kind] = pl.concat(frames, how="diagonal")
    return tables


def _union(asked: dict[str, pl.Series], *kinds: str) -> pl.Series:
    none = pl.Series("question", [], pl.String)
    return pl.concat([none, *(asked[kind] for kind in kinds if kind in asked)]).unique()


def _refuse_mixed(tables: Frames, priced: pl.Series, log: Log) -> None:
    if "estimates" in tables and len(priced):
        log.refuse(
            tables["estimates"].filter(labels.among(priced)),
            'Question "{question}" is forecast both with numbers and by outcome',
            "Give the two kinds of question different ids.",
            "value",
        )
