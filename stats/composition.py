"""The moments of a product of independent random group elements."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..geometry.arrays import Array
from ..geometry.groups import LieGroup
from . import means

if TYPE_CHECKING:
    from .wrapped import Wrapped

# The total rotation variance, in rad², up to which the series is as good as the samples.
_SERIES_LIMIT = 0.5
_SAMPLES = 2**16


def product_moments(group: LieGroup, first: "Wrapped", second: "Wrapped") -> tuple[Any, Array]:
    """The mean and covariance of first.mean · exp(a) exp(b), for the two models' tangents a, b."""
    a, b, k = first.covariance, second.covariance, group.cut_dim
    if np.trace(a[:k, :k] + b[:k, :k]) <= _SERIES_LIMIT:
        shift, covariance = _series(group, a, b)
        return group.exp(shift, first.mean), covariance
    rng = np.random.default_rng(0)  # A fixed rule: the same models give the same product.
    u, v = first._sample(_SAMPLES // 4, rng), second._sample(_SAMPLES // 4, rng)
    u, v = _matched(u, a), _matched(v, b)
    products = group.exp(np.vstack([u, u, -u, -u])) @ group.exp(np.vstack([v, -v, v, -v]))
    found = means.centre(group, products, np.full(_SAMPLES, 1 / _SAMPLES))
    return first.mean @ found.point, found.covariance


def _series(group: LieGroup, a: Array, b: Array) -> tuple[Array, Array]:
    """The moments of the Baker-Campbell-Hausdorff series, to fourth order in the spreads."""
    roots_a, roots_b = means.square_root(a), means.square_root(b)
    ad_a, ad_b = group.ad(roots_a), group.ad(roots_b)
    twice_a, twice_b = (ad_a @ ad_a).sum(axis=0), (ad_b @ ad_b).sum(axis=0)
    cross = (twice_a @ b + twice_b @ a) / 12
    covariance = a + b + cross + cross.T + (ad_a @ b @ ad_a.mT).sum(axis=0) / 4
    return -np.einsum("nij,nj->i", ad_b @ twice_a, roots_b) / 24, covariance


def _matched(u: Array, covariance: Array) -> Array:
    """`u` nudged to have exactly this second moment, which removes most of the sampling error."""
    whitened = np.linalg.qr(u).Q * np.sqrt(len(u))
    whitened *= np.sign(np.diagonal(whitened.T @ u))
    return whitened @ np.linalg.cholesky(covariance).T
