"""Phrases that notes, errors and options share."""

import re
from collections.abc import Iterable, Sequence


def count(number: int, noun: str) -> str:
    """A number with its noun.

    >>> count(1, "question"), count(1200, "question"), count(2, "match")
    ('1 question', '1,200 questions', '2 matches')
    """
    ending = "" if number == 1 else "es" if noun.endswith(("ch", "s")) else "s"
    return f"{number:,} {noun}{ending}"


def some(names: Sequence[object], most: int = 3) -> str:
    """The first few names, quoted.

    >>> some(["a", "b", "c", "d", "e"])
    '"a", "b", "c" and 2 more'
    """
    shown = ", ".join(f'"{name}"' for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def listed_names(given: str | Sequence[str] | None) -> list[str]:
    """One name or several, in a list or between commas.

    >>> listed_names("a, b"), listed_names(["a,b", "c"]), listed_names(None)
    (['a', 'b'], ['a', 'b', 'c'], [])
    """
    texts = [given] if isinstance(given, str) else given or []
    return [part.strip() for text in texts for part in text.split(",")]


def added_up(parts: Iterable[Iterable[str]], replacing: Iterable[str] = ()) -> list[str]:
    """The notes on several parts as notes on the whole: those alike but for a count become one.

    >>> added_up([["Took 1 row for dust."], ["Took 1,200 rows for dust.", "Done."], ["Done."]])
    ['Took 1,201 rows for dust.', 'Done.']
    """
    counting = re.compile(r"(?s)([A-Za-z ]+ )([\d,]+) (row|trade|sale)s?\b(.*)")
    merged: dict[object, tuple[str, int]] = {}
    for notes, weight in ((replacing, 0), *((notes, 1) for notes in parts)):
        for note in notes:
            if not (found := counting.fullmatch(note)):
                merged[note] = note, 0
                continue
            start, number, noun, end = found.groups()
            kind = start, noun, re.sub(r"\(.*\)|\d[\d,]* \w+ \w+", "", end)
            total = merged.get(kind, ("", 0))[1] + weight * int(number.replace(",", ""))
            merged[kind] = f"{start}{count(total, noun)}{end}" if weight else note, total
    return [note for note, _ in merged.values()]
