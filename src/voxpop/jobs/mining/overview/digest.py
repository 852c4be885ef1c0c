"""A log boiled down, in one pass, to the small tables that an overview is made from."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import polars as pl

from voxpop.jobs.mining import parts
from voxpop.jobs.mining.overview.activity import player_days, steps
from voxpop.tables.headings import find

_WORDS = {
    "level": "level level_name level_id level_number stage step mission quest chapter",
    "country": "country country_code geo_country",
    "party": "party party_id team team_id squad match match_id room lobby guild clan group",
    "content": "item item_id item_name asset content weapon map mode game_mode screen page "
    "firebase_screen topic question",
}

LEAVES = "(session ends)"


@dataclass(frozen=True)
class Roles:
    level: str | None
    country: str | None
    party: str | None
    content: tuple[str, ...]

    @classmethod
    def of(cls, columns: Sequence[str]) -> Self:
        found = {
            role: [column for word in words.split() if (column := find(word, columns))]
            for role, words in _WORDS.items()
        }
        level, country, party = (next(iter(found[r]), None) for r in ("level", "country", "party"))
        return cls(level, country, party, tuple(dict.fromkeys(found["content"])))


@dataclass(frozen=True)
class Digest:
    days: pl.DataFrame  # A row for each player and day.
    players: pl.DataFrame
    kinds: pl.DataFrame
    moves: pl.DataFrame
    levels: pl.DataFrame
    content: pl.DataFrame
    meetings: pl.DataFrame

    @classmethod
    def of(cls, events: pl.LazyFrame, roles: Roles, by: str | None, pays: Sequence[str]) -> Self:
        """`by` is a column of the events, and `pays` are the events that are payments."""
        named = {"level": roles.level, "country": roles.country, "party": roles.party, "by": by}
        blank = pl.lit(None, pl.String)
        events = events.select(
            *("player", "time", "event", "value"),
            *((pl.col(c) if c else blank).alias(role) for role, c in named.items()),
            *(pl.col(c).cast(pl.String).alias(f"content {c}") for c in roles.content),
        )
        found = parts.each(lambda part: _of_part(part, pays), events)
        days, players, kinds, moves, levels, content, meetings = map(
            pl.concat, zip(*found, strict=True)
        )
        # No player is in two parts, so counts of players add up too.
        totals = pl.exclude("last_used").sum()
        return cls(
            days,
            players.sort("player"),
            kinds.group_by("event").sum(),
            moves.group_by("event", "next").sum(),
            levels.group_by("level").sum(),
            content.group_by("column", "name").agg(totals, pl.max("last_used")),
            meetings,
        )


def _of_part(part: pl.DataFrame, pays: Sequence[str]) -> list[pl.DataFrame]:
    rows = steps(part.lazy()).collect().lazy()
    time, paid = pl.col("time"), pl.col("event").is_in(pays)
    use = {"players": pl.n_unique("player").cast(pl.Int64), "events": pl.len().cast(pl.Int64)}
    players = rows.group_by("player").agg(
        first=time.min(),
        last=time.max(),
        last_event=pl.last("event"),
        first_paid=time.filter(paid).min(),
        spend=pl.col("value").filter(paid).sum(),
    )
    for name, role, end in (("level", "level", -1), ("country", "country", 0), ("by", "by", 0)):
        said = rows.select("player", "time", role).drop_nulls()
        moment = time.max() if end else time.min()
        # Of several at one moment, the greatest is taken, whatever their order.
        said = (
            said.filter(time == moment.over("player"))
            .group_by("player")
            .agg(pl.max(role).alias(name))
        )
        players = players.join(said, "player", "left")
    switched = rows.drop_nulls("by").group_by("player").agg(switched=pl.n_unique("by") > 1)
    columns = {"event": "event"} | {c.removeprefix("content "): c for c in part.columns[8:]}
    content = (
        rows.drop_nulls(column)
        .group_by(name=column)
        .agg(**use, last_used=time.max())
        .with_columns(column=pl.lit(label))
        for label, column in columns.items()
    )
    return pl.collect_all(
        [
            player_days(rows),
            players.join(switched, "player", "left"),
            rows.group_by("event").agg(**use, minutes=pl.sum("minutes")),
            rows.group_by("event", pl.col("next").fill_null(LEAVES)).agg(times=use["events"]),
            rows.drop_nulls("level").group_by("level").agg(**use, minutes=pl.sum("minutes")),
            pl.concat(content),
            rows.select("player", "party", day=time.dt.date()).drop_nulls().unique(),
        ]
    )
