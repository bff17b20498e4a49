"""Which of the samples behind a fit are outliers."""

import math

from scipy.special import betaincinv, chdtri

from .wrapped import Wrapped


def outlier_radius(model: Wrapped, count: int, probability: float = 0.999) -> float:
    """The `mahalanobis` distance that this share of the `count` fitted samples stays within.

    A sample pulls its own fit along: among 20, none can reach the model's 99.9% radius. In flat
    space r² / (count - 1) follows a beta law instead of χ², so the radius shrinks by that ratio.
    """
    radius, dim = model.confidence_radius(probability), model.space.dim
    if count <= dim + 1:  # All are equally far.
        return math.inf
    fitted = (count - 1) * betaincinv(dim / 2, (count - dim - 1) / 2, probability)
    return radius * math.sqrt(fitted / chdtri(dim, 1 - probability))
