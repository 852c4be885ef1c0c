"""Saved segments, which mean the same on next week's players."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from voxpop.jobs.mining.features import Plan
from voxpop.jobs.mining.segments.clusters import Axis
from voxpop.jobs.mining.traits import COLUMN, FLAG
from voxpop.kernels.arrays import FloatArray
from voxpop.model_files import Format

FORMAT = Format("voxpop-segments", 1, "a model of segments")


@dataclass(frozen=True)
class Segments:
    """`plan` is None if they were found in a table of players alone."""

    plan: Plan | None
    axes: list[Axis]
    centres: FloatArray
    names: list[str]

    @property
    def own(self) -> list[str]:
        """The traits that come from the table of players."""
        return [axis.name for axis in self.axes if axis.name.startswith((COLUMN, FLAG))]

    def to_text(self) -> str:
        saved = {
            "names": self.names,
            "plan": self.plan and self.plan.to_json(),
            "axes": [asdict(axis) for axis in self.axes],
            "centres": self.centres.tolist(),
        }
        return FORMAT.text(saved)

    @classmethod
    def load(cls, path: Path) -> Self:
        return FORMAT.load(path, cls._from_json)

    @classmethod
    def _from_json(cls, saved: dict[str, Any]) -> Self:
        model = cls(
            None if saved["plan"] is None else Plan(**saved["plan"]),
            [Axis(**axis) for axis in saved["axes"]],
            np.array(saved["centres"], float),
            list(map(str, saved["names"])),
        )
        if not model._whole():
            raise ValueError("its centres and scales do not fit together")
        return model

    def _whole(self) -> bool:
        known = {*self.own, *(self.plan.names if self.plan else [])}
        numbers = [[a.unit, a.low, a.high, a.middle, a.weight] for a in self.axes]
        return bool(
            self.centres.shape == (len(self.names), len(self.axes))
            and self.centres.size
            and np.isfinite(np.append(self.centres, numbers)).all()
            and all(axis.name in known and axis.unit > 0 for axis in self.axes)
        )
