"""Exact nearest neighbours under a compiled distance, through a tree with 32 children a node.

The tree holds single-precision embeddings, laid out so that vector instructions test a node's
children together. They only rule points out; the rest are ranked by the true distance.
"""

import math

import numpy as np

from ..geometry._se3 import Array, Floats, pose_at
from ..geometry.jit import jit, jit_sums
from ._distances import TUPLE, WIDTH, embed, embed_rows, features, metric_of, squared

FAN = 32
SLAB = WIDTH * FAN


def build(metric: Array, rows: Array) -> tuple[Array, Array, Array, Array]:
    """Return (slabs, order, features, header): the first arguments of `search`.

    Leaf i is slab i, and `order` names the row in each of its lanes. A node is two slabs, its
    children's lower and upper corners. The header is the metric, the centre of the embedding, its
    extent, and the first slab of each level.
    """
    found, points = embed_rows(metric, rows)
    if metric[0] == TUPLE:
        points = np.concatenate([points, -points])
    centre = points.mean(axis=0)
    depth = max(math.ceil(math.log2(len(points) / FAN)), 0)
    size = math.ceil(len(points) / 2**depth)
    order = np.arange(size << depth) % len(points)  # Repeats fill the leaves evenly.
    points = (points - centre).astype(np.float32)
    for level in range(depth):
        order = order.reshape(2**level, -1)
        sample = points[order[:, :: max(order.shape[1] // 64, 1)]]
        keys = points[order, sample.var(axis=1).argmax(axis=1)[:, None]]
        order = np.take_along_axis(order, keys.argpartition(keys.shape[1] // 2, axis=1), axis=1)
    order = order.reshape(-1, size)

    def slabs(corners: Array) -> Array:
        """(nodes, children, WIDTH) to (nodes, WIDTH, FAN). Spare lanes hold NaN: never near."""
        out = np.full((len(corners), WIDTH, FAN), np.nan, np.float32)
        out[:, :, : corners.shape[1]] = corners.mT
        return out

    low = high = points[order]
    levels = [slabs(low)]
    while len(low) > 1:
        shape = (-1, min(len(low), FAN), WIDTH)
        low, high = low.min(axis=1).reshape(shape), high.max(axis=1).reshape(shape)
        levels.append(np.stack([slabs(low), slabs(high)], axis=1).reshape(-1, WIDTH, FAN))
    offsets = np.cumsum([0] + [len(level) for level in levels[:-1]])
    header = np.concatenate([metric, centre, [np.abs(points).max()], offsets])
    lanes = np.zeros((len(order), FAN), np.int64)
    lanes[:, :size] = order % len(rows)
    return np.concatenate(levels).ravel(), lanes.ravel(), found, header


@jit_sums
def _to_points(slabs: Array, start: int, query: Array, out: Array) -> None:
    slab = slabs[start:]
    for lane in range(FAN):
        total = np.float32(0.0)
        for d in range(WIDTH):
            gap = slab[d * FAN + lane] - query[d]
            total += gap * gap
        out[lane] = total


@jit_sums
def _to_boxes(slabs: Array, start: int, query: Array, out: Array) -> None:
    slab, half = slabs[start:], np.float32(0.5)
    for lane in range(FAN):
        total = np.float32(0.0)
        for d in range(WIDTH):
            below, above = slab[d * FAN + lane] - query[d], query[d] - slab[SLAB + d * FAN + lane]
            gap = below if below > above else above
            gap = half * (gap + abs(gap))
            total += gap * gap
        out[lane] = total


@jit
def _reach(radius: float, slack: float) -> float:
    """The squared radius in the embedding, widened by what single precision can lose."""
    return (1.00001 * math.sqrt(radius) + slack) ** 2


@jit
def _hint_radius(metric: Floats, query: Floats, found: Array, hint: Array) -> float:
    radius = 0.0
    for row in hint:
        radius = max(radius, squared(metric, query, pose_at(found, row))[0])
    return radius * (1.0 + 1e-12)


@jit
def search(
    slabs: Array, order: Array, found: Array, header: Array, queries: Array, hint: Array
) -> Array:
    """The len(hint) nearest rows for each query, nearest first, and ties by row number.

    `hint` is any distinct rows; those of a nearby query make the search quick.
    """
    metric, k, top = metric_of(header), len(hint), len(header) - WIDTH - 8
    asked = features(metric, queries)
    nearest = np.empty((len(queries), k), np.int64)
    work = np.empty(k + FAN * (top + 1))
    best, stack_bound = work[:k], work[k:]
    stack = np.empty(len(stack_bound), np.int64)
    single = np.empty(WIDTH + FAN, np.float32)
    point, bounds = single[:WIDTH], single[WIDTH:]
    for i in range(len(queries)):
        query, rows = pose_at(asked, i), nearest[i]
        embedded, extent = embed(metric, query), header[6 + WIDTH]
        for d in range(WIDTH):
            point[d] = embedded[d] - header[6 + d]
            extent = max(extent, abs(point[d]))
        radius = _hint_radius(metric, query, found, nearest[i - 1] if i else hint)
        reach = _reach(radius, 1e-6 * extent)
        count, height = 0, 1
        stack[0], stack_bound[0] = top, 0.0  # An entry is 8 · node + level.
        while height:
            height -= 1
            if stack_bound[height] > reach:
                continue
            node, level = stack[height] >> 3, stack[height] & 7
            if level:
                _to_boxes(slabs, (int(header[7 + WIDTH + level]) + 2 * node) * SLAB, point, bounds)
                base = height
                for lane in range(FAN):
                    if bounds[lane] <= reach:  # Push, keeping the nearest child on top.
                        j = height
                        while j > base and stack_bound[j - 1] < bounds[lane]:
                            stack[j], stack_bound[j] = stack[j - 1], stack_bound[j - 1]
                            j -= 1
                        stack[j], stack_bound[j] = 8 * (node * FAN + lane) + level - 1, bounds[lane]
                        height += 1
                continue
            _to_points(slabs, node * SLAB, point, bounds)
            for lane in range(FAN):
                if not bounds[lane] <= reach:
                    continue
                row = order[node * FAN + lane]
                distance = squared(metric, query, pose_at(found, row))[0]
                if distance > radius:
                    continue
                slot = count
                while slot and (
                    best[slot - 1] > distance
                    or (best[slot - 1] == distance and rows[slot - 1] > row)
                ):
                    slot -= 1
                if slot == k or (slot and rows[slot - 1] == row):
                    continue
                count = min(count + 1, k)
                for j in range(count - 1, slot, -1):
                    best[j], rows[j] = best[j - 1], rows[j - 1]
                best[slot], rows[slot] = distance, row
                if count == k:
                    radius = best[k - 1]
                    reach = _reach(radius, 1e-6 * extent)
        if count < k:  # Only when distances overflow.
            for j in range(k):
                rows[j] = hint[j]
    return nearest
