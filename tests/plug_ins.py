"""Users' policies and kernels, good and bad."""

import ctypes
import os
from dataclasses import dataclass

import numpy as np

from posegp import Pose
from posegp.gp import Kernel, kernels


class Good:
    search_space = {"gain": (0.5, 1.0)}

    def __init__(self, gain=1e-9):
        self.gain = gain

    def fit(self, demonstrations):
        self.via = [demonstrations[0][-65], demonstrations[0][-1]]

    def reset(self, rng):
        self.target, self.bad = 0, rng.random() < 0.3

    def act(self, pose):
        if self.bad:
            self.misbehave()
        twist = pose.between(self.via[self.target]).log()
        self.target = max(self.target, int(np.abs(twist).max() < 1e-4))
        return self.gain * twist

    def misbehave(self):
        pass


class Steady(Good):
    search_space = {}

    def __init__(self):
        super().__init__(1.0)


class Raises(Steady):
    def misbehave(self):
        raise RuntimeError("=1+1 <script>alert(1)</script> [bold]")


class Nan(Steady):
    def act(self, pose):
        return np.full(6, np.nan) if self.bad else super().act(pose)


class Hangs(Steady):
    def misbehave(self):
        ctypes.PyDLL(None).sleep(1000)  # In C, holding the GIL.


class Crashes(Steady):
    def misbehave(self):
        os._exit(3)


class CannotFit(Steady):
    def fit(self, demonstrations):
        Pose([0] * 7)


@dataclass(frozen=True)
class Cauchy(Kernel):
    length_scale: float = 1.0
    rotation_scale: float = 1.0

    def gram(self, a, b):
        return 1 / (
            1
            + kernels.Chordal(1, self.rotation_scale).squared_distance(a, b) / self.length_scale**2
        )
