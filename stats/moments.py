"""Checked scale matrices, and the scale that gives a wanted covariance."""

import numpy as np
from numpy.typing import ArrayLike

from ..geometry.arrays import Array, finite
from ..geometry.errors import PosegpError
from ..geometry.space import Space, from_spectrum
from .cut import Cut, restrict
from .profiles import RadialLaw

_LEAST_PRECISION = 1e-8  # Relative to the inverse of the covariance: as good as flat.


def factorise(matrix: ArrayLike, dim: int, name: str) -> tuple[Array, Array]:
    """A copy of a symmetric positive definite matrix, and its Cholesky factor."""
    m = finite(matrix, (), name)
    if m.shape != (dim, dim):
        raise PosegpError(f"{name} must be a {dim}×{dim} matrix, not of shape {m.shape}")
    symmetric = 0.5 * (m + m.T)
    try:
        root = np.linalg.cholesky(symmetric)
    except np.linalg.LinAlgError:
        raise PosegpError(f"{name} must be positive definite") from None
    variances = m.diagonal()
    if (np.square(m - symmetric) > 1e-12 * variances * variances[:, None]).any():
        raise PosegpError(f"{name} must be symmetric")
    return symmetric, root


def require_full_rank(covariance: Array, resolution: Array) -> None:
    """Refuse a covariance that has nothing but rounding errors along some direction."""
    spread = np.sqrt(np.diagonal(covariance))
    unit = spread + 1e8 * resolution + 1e-150  # Rounding errors then have variances near 1e-16.
    rank = int((np.linalg.eigvalsh(covariance / unit / unit[:, None]) > 1e-14).sum())
    if rank < len(spread):
        raise PosegpError(
            f"the samples vary in only {rank} of {len(spread)} directions, so their covariance "
            "is singular and they have no density"
        )


def matching_scale(law: RadialLaw, space: Space, root: Array) -> Array | None:
    """The scale whose cut law has the covariance `root @ root.T`, or None if none is so wide.

    The cut changes neither the regression of the other coordinates on those that it bounds nor
    the shape of the residual. So only the bounded block is iterated, on its whitened inverse.
    """
    k, identity = space.cut_dim, np.eye(space.cut_dim)
    if not isinstance(restrict(law, space, root), Cut):
        return root @ root.T
    precision, inputs, outputs = identity, [], []
    for _ in range(300):
        stretch = np.linalg.cholesky(np.linalg.inv(precision))
        whitened = restrict(law, space, root[:k, :k] @ stretch).covariance()
        residual = identity - np.linalg.inv(stretch @ whitened[:k, :k] @ stretch.T)
        if np.abs(residual).max() < 1e-12:
            shape = np.eye(space.dim) / np.sqrt(whitened[-1, -1])
            shape[:k, :k] = stretch
            return (root @ shape) @ (root @ shape).T
        target = _floored(precision + residual)
        if np.abs(target - precision).max() < 1e-13:
            break
        # Anderson mixing: the plain iteration gains only a third per step on wide models.
        inputs, outputs = [*inputs[-6:], precision.ravel()], [*outputs[-6:], target.ravel()]
        steps = np.subtract(outputs, inputs)
        mix = np.linalg.lstsq(np.diff(steps, axis=0).T, steps[-1], rcond=1e-8)[0]
        precision = _floored(target - (mix @ np.diff(outputs, axis=0)).reshape(k, k))
    return None


def _floored(precision: Array) -> Array:
    values, vectors = np.linalg.eigh(precision)
    return from_spectrum(vectors, np.maximum(values, _LEAST_PRECISION))
