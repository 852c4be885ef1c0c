"""The error that bad input raises."""

from collections.abc import Mapping
from typing import Any


class InputError(ValueError):
    """Input that cannot be used: where it is, the rule that it breaks, and the remedy.

    >>> print(InputError("-150 is not decimal odds.", "Add --odds-format american.",
    ...                  file="odds.csv", line=4, column="home", value=-150))
    odds.csv, line 4, column "home": -150 is not decimal odds. Add --odds-format american.
    """

    def __init__(
        self,
        rule: str,
        remedy: str = "",
        *,
        file: str | None = None,
        line: int | None = None,
        column: str | None = None,
        value: object = None,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(rule)
        self.rule = rule
        self.remedy = remedy
        self.file = file
        self.line = line
        self.column = column
        self.value = value
        self.options = options or {}  # Those that would most likely settle it, for `check` to try.

    def __str__(self) -> str:
        parts = (
            self.file,
            self.line and f"line {self.line}",
            self.column and f'column "{self.column}"',
        )
        place = ", ".join(part for part in parts if part)
        message = f"{self.rule} {self.remedy}".strip()
        return f"{place}: {message}" if place else message


class NothingLeft(InputError):
    """The options for selecting left no forecast to use."""
