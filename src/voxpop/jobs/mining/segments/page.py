"""What a game's segments show on a page."""

import polars as pl

from voxpop.display import charts
from voxpop.display.sections import CHARTED_ROWS, Section
from voxpop.notes import count, worded

CHARTED_SEGMENTS, CHARTED_TRAITS = 8, 6


def sections(summary: pl.DataFrame, profiles: pl.DataFrame, choice: pl.DataFrame) -> list[Section]:
    players = count(int(summary["players"].sum()), "player")
    if len(summary) == 1:
        text = worded(
            "There are no segments to find among the {players}: they form one crowd, with no gap "
            "in it beyond what chance makes. To cut it into slices anyway, use --segments.",
            players=players,
        )
        return [Section("The segments", [text])]
    text = (
        f"The {players} are divided into {len(summary)} segments, "
        "each named for what most sets it apart. Figures are medians, and shares are means."
    )
    named = summary.with_columns(label=pl.format("{}. {}", "segment", "name"))
    sizes = named.select("label", "players").head(CHARTED_ROWS)
    drawn = [
        charts.intervals(
            profiles.filter(segment=segment).select("trait", "difference").head(CHARTED_TRAITS),
            charts.short(label),
            "standard deviations from all players",
        )
        for segment, label in named.filter(pl.col("players") > 0)
        .select("segment", "label")
        .head(CHARTED_SEGMENTS)
        .rows()
    ]
    found = [
        Section("The segments", [text], [charts.intervals(sizes, "Sizes", "players")], summary),
        Section("What sets each segment apart", charts=drawn, folded=[("Every trait", profiles)]),
    ]
    if len(choice) < 2:
        return found
    how = worded(
        "The p-value is the chance that one crowd would show so clear a gap between its players. "
        "The silhouette is near 1 where segments lie far apart, and near 0 where they overlap. "
        "Stability is near 1 where two halves of the players give the same segments. If some "
        "silhouette reaches 0.5, the largest number within a tenth of the best is chosen, and "
        "else the largest that is stable. None may be under 0.5%. For another, use --segments."
    )
    return [*found, Section("Why this many segments", [how], table=choice)]
