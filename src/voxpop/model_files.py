"""The JSON files in which models are saved, and the checks on opening one."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from polars.exceptions import PolarsError

from voxpop.errors import InputError
from voxpop.notes import worded

Model = TypeVar("Model")
_DAMAGE = AttributeError, LookupError, OverflowError, TypeError, ValueError, PolarsError


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    what: str  # As in "This is not a voxpop model."

    def text(self, model: dict[str, Any]) -> str:
        saved = {"format": self.name, "format_version": self.version} | model
        return json.dumps(saved, allow_nan=False, separators=(",", ":"))

    def load(self, path: Path, build: Callable[[dict[str, Any]], Model]) -> Model:
        """`build` raises whatever a damaged model makes it raise."""
        file, unusable = str(path), list[str]()
        try:
            saved = json.loads(path.read_bytes(), parse_constant=unusable.append)
        except OSError as error:
            raise InputError(f"Cannot read the model ({error.strerror}).", file=file) from None
        except (ValueError, RecursionError):
            saved = None
        if not isinstance(saved, dict) or saved.get("format") != self.name:
            rule = f"This is not {self.what}."
            raise InputError(rule, worded("Make one with --save-model."), file=file)
        if (version := saved.get("format_version")) != self.version:
            reads = f"this voxpop reads version {self.version}"
            rule = f"The model has format version {version}, and {reads}."
            raise InputError(rule, "Upgrade voxpop.", file=file)
        try:
            if unusable:
                raise ValueError("a number is missing or infinite")
            return build(saved)
        except _DAMAGE as error:
            reason = str(error).partition("\n")[0]
            rule = f"The model is damaged ({reason})."
            raise InputError(rule, "Fit and save it again.", file=file) from None
