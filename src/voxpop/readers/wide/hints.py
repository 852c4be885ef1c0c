"""The option to try on a sheet that could hold forecasts, but was not read so."""

from collections.abc import Mapping

from voxpop.notes import some
from voxpop.readers.sheet import Sheet
from voxpop.readers.wide import words
from voxpop.readers.wide.sample import Sample, pickers_of, sample_of
from voxpop.tables.cells import Spelling


def hint(sheet: Sheet, chosen: Mapping[str, str], *, wide: bool = True) -> str:
    """Without `wide`, only for a column of probabilities under a heading that we do not know."""
    if (sample := sample_of(sheet, chosen, Spelling())) is None:
        return ""
    return (_as_wide(sample) if wide else "") or _as_long(sample)


def _as_long(sample: Sample) -> str:
    found = [heading for heading in sample.numeric if sample.block([heading]).plain_unit()]
    if len(found) != 1 or "question" not in sample.named:
        return ""
    return f'If "{found[0]}" holds forecasts, add --column probability="{found[0]}".'


def _as_wide(sample: Sample) -> str:
    if (asked := list(filter(words.asks_chance, sample.text))) and not sample.numeric:
        return f"If this is a survey, the answers under {some(asked)} must be numbers, such as 70%."
    if len(pickers := pickers_of(sample)) > len(sample.numeric):
        return f"If {some(pickers)} are people's picks, add --wide forecasters."
    if len(sample.numeric) < 2:
        return ""
    # Most tables of players have counts and amounts that no survey of chances could.
    people = "forecaster" in sample.named and "question" not in sample.named
    if people and not all(sample.block([heading]).lies_within(100) for heading in sample.numeric):
        return ""
    shapes = [s for s in ("question", "forecaster", "outcome") if s not in sample.named]
    options = " or ".join(f"--wide {shape}s" for shape in shapes)
    return options and f"If {some(sample.numeric)} are {'s or '.join(shapes)}s, add {options}."
