"""Demonstrations made ready to learn from: pauses removed, evenly sampled, and measured."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np

from ..geometry import Pose, PosegpError
from ..geometry.arrays import Array
from ..trajectories.demonstrations import Demonstrations, arc_lengths, resample
from . import _laws

SEGMENTS = 64  # Sizes are measured over this many pieces of each path, which hides sensor noise.
MEASURED = 200  # Of a larger set, about this many paths are.


@dataclass(frozen=True)
class Paths:
    even: Demonstrations
    rotation_scale: float  # Length per radian: the ratio of the demonstrations' top speeds.
    length: float  # Of a typical path.
    spacing: float

    @property
    def ends(self) -> Array:
        """For each pose, the number of the last pose of its path."""
        return np.repeat(self.even.ends - 1, self.even.lengths)


_prepared: WeakKeyDictionary[Demonstrations, Paths] = WeakKeyDictionary()


def prepare(demonstrations: Demonstrations) -> Paths:
    if demonstrations not in _prepared:
        _prepared[demonstrations] = _prepare(demonstrations)
    return _prepared[demonstrations]


def _prepare(demonstrations: Demonstrations) -> Paths:
    sample = list(demonstrations)[:: max(len(demonstrations) // MEASURED, 1)]
    marks = [np.unique(np.linspace(0, len(p) - 1, SEGMENTS + 1).astype(int)) for p in sample]
    coarse = [path[at] for path, at in zip(sample, marks, strict=True)]
    steps = Pose.concatenate(path[:-1].between(path[1:]) for path in coarse)
    counts = np.concatenate([np.diff(at) for at in marks])
    moved, turned = np.linalg.norm(steps.position, axis=1), steps.angle()
    # Demonstrations that hardly turn must not have their rotation noise magnified.
    rho = moved.sum() / len(sample) or 1.0
    if moved.any() and turned.any():
        rho = min(
            rho, _quantile(moved / counts, moved, 0.8) / _quantile(turned / counts, turned, 0.8)
        )
    length = float(np.median([arc_lengths(path, rho)[-1] for path in coarse]))
    if length == 0:
        raise PosegpError("the demonstrations do not move")
    arcs = np.hypot(moved, rho * turned)
    spacing = float(np.clip(_quantile(arcs / counts, arcs, 0.5), length / 500, length / 100))
    moving = (path[_laws.moving(path.xyz_wxyz, rho, length / 400)] for path in demonstrations)
    even = Demonstrations.from_paths(resample(path, spacing, rho) for path in moving)
    quaternions = even.poses.xyz_wxyz[:, 3:]
    signs = np.copysign(1.0, np.vecdot(quaternions[:-1], quaternions[1:]))
    quaternions[1:] *= np.cumprod(signs)[:, None]
    return Paths(even, float(rho), length, spacing)


def _quantile(values: Array, weights: Array, level: float) -> float:
    """Weighted by the motion itself, so that pauses do not count."""
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
