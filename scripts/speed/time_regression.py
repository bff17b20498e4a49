"""Local and exact GP regression."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from peers import ScipyGP, features
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from timing import Job

from posegp import Pose
from posegp.gp import GaussianProcess, LocalGP, kernels


def jobs(scratch: Path) -> Iterator[Job]:
    for name in ("chordal", "mag"):
        for count in (20_000, 200_000):
            yield from local(name, count)
        for count in (200, 2000):
            yield exact(name, count)


def local(name: str, count: int) -> Iterator[Job]:
    """Uniform poses and unrelated queries: the hardest case for the search."""
    poses, queries = Pose.random(count, 0, 0.2), Pose.random(2000, 1, 0.2)
    y = np.random.default_rng(2).normal(size=(count, 6))
    ours = LocalGP(kernels.KERNELS[name](0.05, 0.06)).fit(poses, y, optimize=False)
    theirs = ScipyGP(name, poses.as_array(), y, 0.05, 0.06, 0.1)
    singles, rows, size = list(queries), queries.as_array(), f"32 of {count:,}"
    assert np.corrcoef(ours.predict(queries).ravel(), theirs.batch(rows)[0].ravel())[0, 1] > 0.95
    yield Job(
        f"Local GP query, {name}",
        size,
        lambda: [ours.predict(query, return_std=True) for query in singles],
        {"cKDTree and cho_solve": lambda: [theirs.query(row) for row in rows]},
        target=6,
        per=len(rows),
    )
    peers = {"batched NumPy": lambda: theirs.batch(rows)}
    yield Job(
        f"Local GP batch, {name}",
        size,
        lambda: ours.predict(queries, True),
        peers,
        3,
        per=len(rows),
    )


def exact(name: str, count: int) -> Job:
    """scikit-learn gets the kernel's embedding at the true rotation scale; posegp must learn it."""
    rng, truth = np.random.default_rng(3), kernels.Chordal(0.15, 0.06)
    poses = Pose.random(count, rng, 0.2)
    x = features(poses.as_array(), 0.06)
    if name == "mag":  # While all quaternions face each other, they are its embedding.
        poses = Pose.from_parts(poses.position, Pose.exp(rng.uniform(-0.9, 0.9, (count, 6))).wxyz)
        x = poses.as_array() * np.repeat([1, 0.12], (3, 4))
    y = np.linalg.cholesky(truth(poses) + 0.01 * np.eye(count)) @ rng.normal(size=(count, 6))
    reached = {}

    def ours() -> None:
        model = GaussianProcess(kernels.KERNELS[name](0.1, 0.06), noise=0.2).fit(poses, y)
        reached["ours"] = model.log_marginal_likelihood

    def theirs() -> None:
        model = GaussianProcessRegressor(ConstantKernel() * RBF(0.1) + WhiteKernel(0.04)).fit(x, y)
        assert reached["ours"] >= model.log_marginal_likelihood_value_ - 0.01

    label = f"Exact fit, {name}, to at least the peer's likelihood"
    return Job(label, f"{count:,} × 6", ours, {"scikit-learn": theirs}, 3, rounds=2)
