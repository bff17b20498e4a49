"""The small linear systems of a local GP, compiled."""

import math

import numpy as np

from ..geometry._se3 import Array
from ..geometry.jit import jit, jit_sums


@jit
def gather(rows: Array, nearest: Array, queries: Array) -> Array:
    """Blocks (B, k + 1, C): each query's neighbours, then the query."""
    k = nearest.shape[1]
    out = np.empty((len(queries), k + 1, rows.shape[1]))
    for i in range(len(queries)):
        for j in range(k):
            for c in range(rows.shape[1]):
                out[i, j, c] = rows[nearest[i, j], c]
        for c in range(rows.shape[1]):
            out[i, k, c] = queries[i, c]
    return out


@jit_sums
def _factor(gram: Array, noise: float, low: Array) -> bool:
    """Cholesky of the neighbours' matrix plus noise. The query's row becomes L⁻¹k.

    The diagonal holds reciprocals. Four rows go together, which hides the latency of each sum;
    `low` has three spare rows for that.
    """
    k = len(gram) - 1
    for j in range(k):
        total = 0.0
        for p in range(j):
            total += low[j, p] * low[j, p]
        pivot = gram[j, j] + noise - total
        if not pivot > 0.5 * noise:
            return False
        low[j, j] = scale = 1.0 / math.sqrt(pivot)
        for i in range(j + 1, k + 1, 4):
            a = b = c = d = 0.0
            for p in range(j):
                value = low[j, p]
                a += low[i, p] * value
                b += low[i + 1, p] * value
                c += low[i + 2, p] * value
                d += low[i + 3, p] * value
            low[i, j] = (gram[j, i] - a) * scale
            low[i + 1, j] = (gram[j, min(i + 1, k)] - b) * scale
            low[i + 2, j] = (gram[j, min(i + 2, k)] - c) * scale
            low[i + 3, j] = (gram[j, min(i + 3, k)] - d) * scale
    return True


@jit_sums
def solve(grams: Array, noise: float, out: Array) -> int:
    """Fill `out` (B, k + 1) with the neighbours' weights w, then the variance.

    Under a valid kernel each pivot is at least the noise variance, and the posterior variance at
    least noise · ‖w‖², which bounds the weights. Where half of either fails, the noise variance is
    raised fourfold until both hold. Returns how many queries needed that, or -1 for a matrix that
    no noise mends.
    """
    k = grams.shape[1] - 1
    low = np.empty((k + 4, k))
    repairs = 0
    for i in range(len(grams)):
        gram, w = grams[i], out[i]
        level = max(noise, 1e-12 * gram[k, k], 1e-300)
        for attempt in range(64):
            if _factor(gram, level, low):
                variance, size = gram[k, k], 0.0
                for j in range(k):
                    w[j] = low[k, j]
                    variance -= w[j] * w[j]
                for j in range(k - 1, -1, -1):
                    w[j] = value = w[j] * low[j, j]
                    size += value * value
                    for p in range(j):
                        w[p] -= value * low[j, p]
                if variance >= 0.5 * level * size:
                    w[k] = variance
                    repairs += attempt > 0
                    break
            level *= 4.0
        else:
            return -1
    return repairs


@jit
def combine(weights: Array, nearest: Array, y: Array, mean: Array, std: Array) -> None:
    k = nearest.shape[1]
    for i in range(len(nearest)):
        for c in range(y.shape[1]):
            total = 0.0
            for j in range(k):
                total += weights[i, j] * y[nearest[i, j], c]
            mean[i, c], std[i, c] = total, math.sqrt(weights[i, k])
