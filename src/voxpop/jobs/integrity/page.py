"""The page of flagged accounts."""

import polars as pl

from voxpop.display import charts
from voxpop.display.sections import CHARTED_ROWS, Section
from voxpop.notes import worded

TITLE = "Accounts to check"


def sections(summary: str, table: pl.DataFrame) -> list[Section]:
    if not len(table):
        return [Section(TITLE, [summary])]
    kinds = table.group_by("kind").len().sort(-pl.col("len").cast(pl.Int64), "kind")
    tally = ", ".join(f"{kind} {number:,}" for kind, number in kinds.rows())
    text = worded(
        "A score of 6 means that an honest account would show as much about once in a million, "
        "under a simple model of chance. Times are UTC. To see what changes without these "
        "accounts, save the table and give it to --exclude."
    )
    drawn = [
        charts.intervals(
            table.select("forecaster", "score").head(CHARTED_ROWS), "The strongest leads", "score"
        )
    ]
    # The reason names the kind and the partners, and needs the width on a phone.
    return [
        Section(
            TITLE,
            [summary, f"Accounts by kind: {tally}.", text],
            drawn,
            table.select("forecaster", "score", "reason"),
        )
    ]
