"""The templates, and the ways in which they write numbers and lay out charts."""

import jinja2

from voxpop.evaluation import picks
from voxpop.game import inputs, rules, views
from voxpop.notes import count

MOST_LINES = 6


def percent(chance: float) -> str:
    """Never rounded to a certainty.

    >>> percent(0.625), percent(0.9999), percent(1e-9), percent(0)
    ('62.5%', '>99.9%', '<0.1%', '0%')
    """
    if 0 < chance < 0.001 or 0.999 < chance < 1:
        return "<0.1%" if chance < 0.5 else ">99.9%"
    return f"{round(chance * 100, 1):g}%"


def rough(units: int) -> str:
    """An amount cut to two places, so that it is never more than one has or gets.

    >>> rough(961_059), rough(-2)
    ('961.05', '0')
    """
    return rules.points(int(units / 10) * 10)


def label(option: str) -> str:
    return option.title() if option in ("yes", "no", rules.VOID) else option


def likeliest(chances: list[float], most: int) -> list[int]:
    return sorted(sorted(range(len(chances)), key=lambda place: -chances[place])[:most])


def price_chart(question: views.View) -> list[tuple[str, str]]:
    """The likeliest outcomes' labels, and their prices as SVG paths in a square of side 100."""
    options, prices, history = question["options"], question["prices"], question["history"]
    start, end = question["posed_at"], min(question["closes_at"], rules.moment(rules.now()))
    span = max((end - start).total_seconds(), 1e-6)
    across = [(trade["time"] - start).total_seconds() / span * 100 for trade in history]
    lines = []
    for place in [0] if len(options) == 2 else likeliest(prices, MOST_LINES):
        steps = "".join(
            f"H{x:.2f}V{100 - 100 * trade['prices'][place]:.2f}"
            for x, trade in zip(across, history, strict=True)
        )
        lines.append((options[place], f"M0 {100 - 100 / len(options):.2f}{steps}H100"))
    return lines


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("voxpop.game.web"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.filters |= {
    "points": rough,
    "plain": lambda units: rules.points(units).replace(",", ""),
    "percent": percent,
    "label": label,
    "counted": count,
    "likeliest": likeliest,
    "price_chart": price_chart,
}
TEMPLATES.globals |= {"rules": rules, "inputs": inputs, "picks": picks, "PAGE": views.PAGE}
