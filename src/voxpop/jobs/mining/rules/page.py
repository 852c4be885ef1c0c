"""What association rules show on a page."""

import polars as pl

from voxpop.display import charts
from voxpop.display.charts import Spec
from voxpop.display.sections import CHARTED_ROWS, Section

# A longer rule is worth reading if it adds this much to the confidence of every shorter one.
WORTHWHILE = 0.02
SIGNIFICANT = 0.05


def sections(rules: pl.DataFrame, itemsets: pl.DataFrame, summary: str) -> list[Section]:
    single = itemsets.filter(size=1).select("itemset", "support").head(CHARTED_ROWS)
    common = Section(
        "Frequent itemsets",
        ["Support is the share of the baskets that hold all of an itemset's items."],
        [charts.intervals(single, "The commonest items", "support")] if len(single) else [],
        itemsets.filter(pl.col("size") > 1),
    )
    if rules.is_empty():
        return [Section("Rules", [summary]), common]
    telling = rules.filter(pl.col("improvement") >= WORTHWHILE, pl.col("p_value") < SIGNIFICANT)
    text = [
        summary,
        "Confidence is the share of the baskets with the antecedent that also hold the consequent. "
        "Lift is how many times as common the consequent is there as in all baskets.",
        f"The {len(telling):,} below are stronger than chance could make them among so many, and "
        f"have a confidence at least {WORTHWHILE:g} above that of any shorter rule. The surest "
        "come first. None shows a cause.",
    ]
    surest = telling.sort("lift_low", descending=True, maintain_order=True)
    shown = surest.drop("improvement", "baskets")
    return [Section("Rules", text, [_cloud(rules)], shown, [("All rules", rules)]), common]


def _cloud(rules: pl.DataFrame) -> Spec:
    """Support and lift have different units, so the scatter's diagonal and fit mean nothing."""
    chart = charts.scatter(rules.select("support", "lift"), "Every rule", ("support", "lift"))
    return chart | {"layer": chart["layer"][1:2]}
