"""The JSON files in which mining's models are saved."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from voxpop.errors import InputError

Model = TypeVar("Model")


@dataclass(frozen=True)
class Format:
    name: str
    version: int
    what: str

    def text(self, model: dict[str, Any]) -> str:
        saved = {"format": self.name, "format_version": self.version} | model
        return json.dumps(saved, allow_nan=False, separators=(",", ":"))

    def load(self, path: Path, build: Callable[[dict[str, Any]], Model]) -> Model:
        """`build` raises whatever a damaged model makes it raise."""
        file = str(path)
        try:
            saved = json.loads(path.read_bytes(), parse_constant=_refuse)
        except OSError as error:
            raise InputError(f"Cannot read the model ({error.strerror}).", file=file) from None
        except (ValueError, RecursionError):
            saved = None
        if not isinstance(saved, dict) or saved.get("format") != self.name:
            rule = f"This is not a model of {self.what}."
            raise InputError(rule, "Make one with --save-model.", file=file)
        if (version := saved.get("format_version")) != self.version:
            rule = f"The model has format version {version}, and this voxpop reads {self.version}."
            raise InputError(rule, "Upgrade voxpop.", file=file)
        try:
            return build(saved)
        except (AttributeError, LookupError, OverflowError, TypeError, ValueError) as error:
            rule = f"The model is damaged ({error})."
            raise InputError(rule, "Fit and save it again.", file=file) from None


def _refuse(word: str) -> None:
    raise ValueError(word)
