"""Where a hubverse hub keeps its files, and what its tasks.json declares."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from voxpop.errors import InputError
from voxpop.readers.formats.files import read_text


@dataclass(frozen=True)
class Output:
    """One output type of a task. `ids` are its levels, categories or samples' numbers."""

    required: bool
    ids: list[Any]
    whole: bool
    low: float | None
    high: float | None


@dataclass(frozen=True)
class Task:
    """`ids` has the values that each task id may take."""

    ids: dict[str, list[Any]]
    outputs: dict[str, Output]
    # The task ids that the rows of one sample share.
    compound: list[str]


@dataclass(frozen=True)
class Config:
    tasks: list[Task] = field(default_factory=list)
    round_id: str | None = None
    # The most days after a round's date on which a forecast may be handed in.
    days_late: int = 0


def config_of(files: Iterable[str]) -> Config:
    """That of the hub which holds these files. Files on their own have an empty one."""
    folders = {folder for file in files for folder in Path(file).absolute().parents[:3]}
    found = sorted(p for folder in folders if (p := folder / "hub-config/tasks.json").is_file())
    if not found:
        return Config()
    try:
        rounds = json.loads(read_text(found[0]))["rounds"]
        due = [one.get("submissions_due", {}) for one in rounds]
        return Config(
            [_task(task) for one in rounds for task in one["model_tasks"]],
            next((str(one["round_id"]) for one in rounds if one["round_id_from_variable"]), None),
            min(max([0, *(int(days["end"]) for days in due if "relative_to" in days)]), 366),
        )
    except (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError):
        rule = "This is not a hub's tasks.json."
        raise InputError(rule, "Download it again, or remove it.", file=str(found[0])) from None


def _task(task: dict[str, Any]) -> Task:
    outputs, compound = {}, list(task["task_ids"])
    for name, output in task["output_type"].items():
        levels, value = output.get("output_type_id") or {}, output["value"]
        # Before version 4 of the schema, a type is required if any of its ids is.
        required = bool(output.get("is_required", levels.get("required")))
        ids = _values(levels)
        if name == "sample":
            drawn = output.get("output_type_id_params", {})
            required = required or bool(drawn.get("is_required"))
            ids = list(range(1, min(int(drawn.get("min_samples_per_task", 1)), 10_000) + 1))
            compound = list(map(str, drawn.get("compound_taskid_set") or compound))
        elif name == "quantile":
            ids = sorted(map(float, ids))
        low, high = (float(value[end]) if end in value else None for end in ("minimum", "maximum"))
        outputs[name] = Output(required, ids, value.get("type") == "integer", low, high)
    return Task({name: _values(ids) for name, ids in task["task_ids"].items()}, outputs, compound)


def _values(listing: dict[str, Any]) -> list[Any]:
    return list(dict.fromkeys([*(listing.get("required") or []), *(listing.get("optional") or [])]))
