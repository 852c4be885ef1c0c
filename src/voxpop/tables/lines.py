"""Betting lines. Over 2.5 goals and over 3 are two markets, though they are on one match."""

import re

import polars as pl

from voxpop.options import ReadOptions
from voxpop.tables.diagnostics import PLACE, Log, Source
from voxpop.tables.frames import as_text
from voxpop.tables.headings import find, kind_of, plain
from voxpop.tables.labels import among
from voxpop.tables.numbers import read_numbers
from voxpop.tables.qualifiers import qualifier
from voxpop.tables.schema import OPINIONS, Frames

# While files are read, this column holds a question's id without its line.
EVENT = "__event__"
# Each of these could as well be a score, a volume or the gap between bid and ask.
_VAGUE = re.compile("(totals?|points|goals?|runs?|spread)+")
_LINE, _OUTCOME, _EVENT = pl.col("line"), pl.col("outcome"), pl.col(EVENT)


def by_line(
    rows: pl.DataFrame, named: dict[str, str], source: Source, log: Log, reading: ReadOptions
) -> tuple[pl.DataFrame, dict[str, str]]:
    """With each betting line as a question of its own, such as "m / 2.5" or "m / away +1.5"."""
    heading = qualifier("line", (h for h in rows.columns if h not in named.values()))
    if heading is None or kind_of(named) not in ("odds", "prices", "forecasts", "outcomes"):
        return rows, named
    read = read_numbers(rows[heading], reading.get("decimal"))
    book = [name for name in ("question", "forecaster", "time", "stage") if name in named]
    said = pl.DataFrame({name: as_text(rows[named[name]]) for name in book})
    others = {"outcomes": named.get("resolution"), "odds": find("name", rows.columns)}
    label = named.get("outcome") or others.get(kind_of(named) or "")
    # A line that is no number, such as the split line 2.5/3, is told by its text.
    text = as_text(read["number"]).fill_null(as_text(rows[heading])).set(read["blank"], None)
    said = said.with_columns(
        outcome=as_text(rows[label]) if label else pl.lit("yes"), line=read["number"], text=text
    )
    total = _OUTCOME.str.contains(r"(?i)^(over|under|o|u)\b")
    side = ~total & ~_OUTCOME.str.contains("(?i)^(draw|tie|x|yes|no)$") & _LINE.is_not_null()
    first = _OUTCOME.filter(side).min().over("question")
    turned = pl.when(first == _OUTCOME).then(_LINE).otherwise(-_LINE)
    said = said.with_columns(first=first, turned=pl.when(side).then(turned))
    paired, opposed = (
        pl.col(name).is_not_null() & (_OUTCOME.n_unique().over(*book, name) > 1)
        for name in ("text", "turned")
    )
    said = said.with_columns(paired=paired, opposed=opposed)
    # The two sides of a handicap carry opposite signs, or else both carry that of the home side.
    signed = side & (pl.sum("opposed") >= (side & pl.col("paired")).sum()) & pl.col("opposed").any()
    said = said.with_columns(signed=signed.over("question"))
    sure = total | (pl.col("signed") & (_LINE != 0))
    if not _VAGUE.fullmatch(plain(heading)):
        pair = pl.col("paired") & (_OUTCOME.n_unique().over(*book, "text") <= 3)
        sure |= pair | (pl.col("text").n_unique().over(*book, "outcome") > 1)
    sure = sure.filter(pl.col("text").is_not_null())
    if not said.select(2 * sure.sum() > sure.len()).item():
        return rows, named
    source.use(heading, "betting line")
    # A draw goes with the handicap of its size.
    turned = pl.when("signed").then("turned")
    drawn = pl.when(~total).then(turned.max().over(*book, _LINE.abs()))
    handicap = turned.fill_null(drawn)
    sign = pl.when(handicap > 0).then(pl.lit(" +")).otherwise(pl.lit(" "))
    name = pl.concat_str(
        "first", sign, handicap.cast(pl.String).str.strip_suffix(".0").replace("-0", "0")
    )
    market = pl.concat_str("question", name.fill_null(pl.col("text")), separator=" / ")
    ids = said.select(market.fill_null(pl.col("question")).alias(named["question"]))
    rows = rows.with_columns(*ids, said["question"].alias(EVENT))
    return rows.select(pl.exclude(PLACE), PLACE), named


def join_lines(tables: Frames, log: Log) -> Frames:
    """An event with one line keeps its id. Several share its description, and form a group."""
    marked = [frame for frame in tables.values() if EVENT in frame]
    if not marked:
        return tables
    markets = pl.concat(frame[["question", EVENT]] for frame in marked).drop_nulls().unique()
    described = tables["questions"]
    declared = described.filter(_EVENT.is_null()) if EVENT in described else described
    tables = {kind: frame.drop(EVENT, strict=False) for kind, frame in tables.items()}
    asked = [tables[kind]["question"].unique() for kind in OPINIONS if kind in tables]
    spoken = pl.concat([markets["question"].clear(), *asked])
    # A market with no line, such as that on the winner, has the id of its event.
    unlined = markets.select(question=EVENT).with_columns(pl.col("question").alias(EVENT))
    markets = pl.concat([markets, unlined.filter(among(spoken))]).unique()
    lone = (pl.len() == 1) & ~among(declared["question"]) | ~among(spoken).any()
    single = markets.filter(lone.over(EVENT))
    several = markets.join(single, on=EVENT, how="anti")
    ids = pl.col("question").replace(single["question"], single[EVENT])
    tables = {kind: frame.with_columns(ids) for kind, frame in tables.items()}
    if several.is_empty():
        return tables
    said = 'Took each betting line as a question of its own, such as "{name}".'
    log.note("assumed", said, name=several["question"].max())
    lines = several.rename({"question": "__line__", EVENT: "question"})
    bare = tables["outcomes"].filter(~among(spoken)).join(lines, on="question")
    void = _OUTCOME.str.to_lowercase().eq_missing("void")
    settled = (_OUTCOME.is_not_null() | pl.col("value").is_not_null()) & ~void
    log.refuse(
        bare.filter(settled).sort("__line__").unique(PLACE, keep="first"),
        'Question "{question}" has several betting lines, and this result is not for one of them',
        'Give each line its own result, under an id such as "{__line__}".',
        "question",
    )
    ended = bare.filter(void).with_columns(question="__line__").drop("__line__")
    kept = tables["outcomes"].filter(among(spoken) | ~among(lines["question"]))
    place = pl.concat(frame[PLACE].head(1) for frame in marked).min()
    shared = lines.join(tables["questions"], on="question", how="left").with_columns(
        pl.col(PLACE).fill_null(place),
        question="__line__",
        group=pl.coalesce("group", "question"),
        options=pl.when(pl.col("question") == pl.col("__line__")).then("options"),
    )
    grouped = among(tables["questions"].drop_nulls("group")["question"])
    shared = shared.drop("__line__").with_columns(pl.when(~grouped).then("group"))
    return tables | {
        "outcomes": pl.concat([kept, ended]),
        "questions": pl.concat([tables["questions"], shared], how="diagonal"),
    }
