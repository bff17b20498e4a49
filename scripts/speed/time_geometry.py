"""Pose exp, log and compose."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from pytransform3d import trajectories, transformations
from scipy.spatial.transform import RigidTransform
from timing import Job

from posegp import Pose


def repeated(call: Callable[[], object], times: int) -> Callable[[], object]:
    return lambda: [call() for _ in range(times)]


def jobs(scratch: Path) -> Iterator[Job]:
    for count in (1, 100_000, 1_000_000):
        yield from sized(count)


def sized(count: int) -> Iterator[Job]:
    one = count == 1
    twists = np.random.default_rng(0).normal(size=6 if one else (count, 6))
    ours, scipy = Pose.exp(twists), RigidTransform.from_exp_coords(twists)
    matrices, library = ours.as_matrix(), transformations if one else trajectories
    plural = "" if one else "s"
    exp = getattr(library, f"transform{plural}_from_exponential_coordinates")
    log = getattr(library, f"exponential_coordinates_from_transform{plural}")
    compose = transformations.concat if one else trajectories.concat_many_to_many
    for name, *calls in (
        (
            "exp",
            lambda: Pose.exp(twists),
            lambda: RigidTransform.from_exp_coords(twists),
            lambda: exp(twists),
        ),
        ("log", ours.log, scipy.as_exp_coords, lambda: log(matrices)),
        (
            "compose",
            lambda: ours @ ours,
            lambda: scipy * scipy,
            lambda: compose(matrices, matrices),
        ),
    ):
        times = 1000 if one else 1
        mine, *theirs = (repeated(call, times) for call in calls)
        peers = dict(zip(("SciPy", "pytransform3d"), theirs, strict=True))
        yield Job(f"Pose {name}", f"{count:,}", mine, peers, 2 if one else 3, rounds=3, per=times)
