"""A set of demonstrated paths, and their arc length."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from ..geometry import _se3
from ..geometry.arrays import Array, map_pairs
from ..geometry.errors import PosegpError
from ..geometry.pose import Pose, as_pose
from .archive import load_archive, save_archive

FORMAT, VERSION = "posegp demonstrations", 1


class Demonstrations:
    """Paths stored end to end: `poses` holds them all, and `lengths` counts the poses of each.

    Indexing and iteration give one path, as a batch of poses.
    """

    def __init__(self, poses: Pose | ArrayLike, lengths: ArrayLike) -> None:
        self.poses = as_pose(poses)
        self.lengths = np.array(lengths, ndmin=1)
        if self.lengths.dtype.kind not in "iu" or self.lengths.ndim != 1 or not self.lengths.size:
            raise PosegpError("lengths must list the number of poses in each demonstration")
        self.lengths = self.lengths.astype(np.int64)
        if self.lengths.min() < 2:
            raise PosegpError(f"demonstration {self.lengths.argmin()} has fewer than two poses")
        if self.poses.shape != (self.lengths.sum(),):
            raise PosegpError(
                f"lengths add up to {self.lengths.sum()}, but poses has shape {self.poses.shape}"
            )
        self.ends = np.cumsum(self.lengths)
        self.starts = self.ends - self.lengths

    @classmethod
    def from_paths(cls, paths: Iterable[Pose | ArrayLike]) -> Demonstrations:
        poses = [as_pose(path).reshape(-1) for path in paths]
        if not poses:
            raise PosegpError("there are no demonstrations")
        return cls(Pose.concatenate(poses), [len(path) for path in poses])

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Demonstrations:
        arrays = load_archive(path, FORMAT, VERSION, ("poses", "lengths"))
        return cls(arrays["poses"], arrays["lengths"])

    def save(self, path: str | os.PathLike[str]) -> None:
        save_archive(path, FORMAT, VERSION, poses=self.poses.xyz_wxyz, lengths=self.lengths)

    def digest(self) -> str:
        return hashlib.sha256(self.poses.xyz_wxyz.tobytes() + self.lengths.tobytes()).hexdigest()

    def transformed(self, frame: Pose) -> Demonstrations:
        return Demonstrations(frame @ self.poses, self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> Pose:
        return self.poses[self.starts[index] : self.ends[index]]

    def __iter__(self) -> Iterator[Pose]:
        return (self[i] for i in range(len(self)))


def separation(a: Pose, b: Pose, rotation_scale: float) -> Array:
    """√(distance² + (rotation_scale · angle)²) between poses."""

    def loop(left: Array, right: Array, out: Array) -> None:
        _se3.separation_rows(left, right, out, float(rotation_scale))

    return map_pairs(loop, a.xyz_wxyz, b.xyz_wxyz, 1)[..., 0]


def arc_lengths(path: Pose, rotation_scale: float) -> Array:
    """The length of the path up to each of its poses."""
    return np.concatenate([[0.0], np.cumsum(separation(path[:-1], path[1:], rotation_scale))])


def poses_along(path: Pose, marks: Array, wanted: Array) -> Pose:
    """Interpolate a path whose poses lie at the non-decreasing `marks` (times or arc lengths)."""
    index = np.searchsorted(marks[1:-1], wanted, side="right")
    width = marks[index + 1] - marks[index]
    fraction = ((wanted - marks[index]) / np.where(width > 0, width, np.inf)).clip(0, 1)
    out = np.empty((*np.shape(wanted), 7))
    _se3.blend_rows(path.xyz_wxyz, np.ravel(index), np.ravel(fraction), out.reshape(-1, 7))
    return Pose.unchecked(out)


def resample(path: Pose, spacing: float, rotation_scale: float) -> Pose:
    """Poses evenly along the path and at most `spacing` apart, from its start to its end."""
    if len(path) < 2:
        return path
    marks = arc_lengths(path, rotation_scale)
    count = max(int(np.ceil(marks[-1] / spacing - 1e-9)), 1) + 1
    return poses_along(path, marks, np.linspace(0, marks[-1], count))
