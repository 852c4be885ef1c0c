"""The option to try on a sheet that could hold forecasts, but was not read so."""

from collections.abc import Mapping

from voxpop.notes import Note, some, worded
from voxpop.readers.sheet import Sheet
from voxpop.readers.wide import words
from voxpop.readers.wide.sample import Sample, pickers_of, sample_of


def hint(sheet: Sheet, chosen: Mapping[str, str], *, wide: bool = True) -> Note | None:
    """Without `wide`, only for a column of probabilities under a heading that we do not know."""
    if (sample := sample_of(sheet, chosen, {})) is None:
        return None
    return (_as_wide(sample) if wide else None) or _as_long(sample)


def _as_long(sample: Sample) -> Note | None:
    found = [heading for heading in sample.numeric if sample.block([heading]).plain_unit()]
    if len(found) != 1 or "question" not in sample.named:
        return None
    return Note(
        "advice",
        'If "{heading}" holds forecasts, add `--column probability="{heading}"`.',
        heading=found[0],
    )


def _as_wide(sample: Sample) -> Note | None:
    if (asked := list(filter(words.asks_chance, sample.text))) and not sample.numeric:
        return Note(
            "advice",
            "If this is a survey, the answers under {headings} must be numbers, such as 70%.",
            headings=some(asked),
        )
    if len(pickers := pickers_of(sample)) > len(sample.numeric):
        return Note(
            "may be wide",
            "If {headings} are people's picks, add `--wide forecasters`.",
            headings=some(pickers),
        )
    if len(sample.numeric) < 2:
        return None
    # Most tables of players have counts and amounts that no survey of chances could.
    people = "forecaster" in sample.named and "question" not in sample.named
    if people and not all(sample.block([heading]).lies_within(100) for heading in sample.numeric):
        return None
    shapes = [f"{s}s" for s in ("question", "forecaster", "outcome") if s not in sample.named]
    options = " or ".join(worded("`--wide {shape}`", shape=shape) for shape in shapes)
    facts = {"headings": some(sample.numeric), "shapes": " or ".join(shapes), "options": options}
    return (
        Note("may be wide", "If {headings} are {shapes}, add {options}.", **facts)
        if shapes
        else None
    )
