"""Means, fits and the propagation of uncertainty."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytransform3d.uncertainty import estimate_gaussian_transform_from_samples

from posegp import Pose, PosegpError
from posegp.geometry import SPD, Grassmannian, Hyperbolic, Poses, SpecialEuclidean, Sphere
from posegp.stats import EPANECHNIKOV, GAUSSIAN, Wrapped, WrappedNormal, mean, mean_and_covariance


def random_model(space, turn, rng, shift=1.0, profile=GAUSSIAN):
    spreads = np.where(np.arange(space.dim) < (space.cut_dim or space.dim), turn, shift)
    root = (np.eye(space.dim) + 0.3 * np.tril(rng.normal(size=(space.dim,) * 2), -1)).T
    root *= spreads * np.linspace(1, 0.6, space.dim) / np.linalg.norm(root, axis=0)
    return Wrapped(
        space.exp(rng.normal(size=space.dim)), root.T @ root, profile=profile, space=space
    )


def assert_same(a, b, tolerance):
    """Equal means and scales, measured in standard deviations."""
    whiten = np.linalg.inv(np.linalg.cholesky(b.scale))
    assert_allclose(whiten @ b.space.log(a.mean, b.mean), 0, atol=tolerance)
    assert_allclose(whiten @ a.scale @ whiten.T, np.eye(b.space.dim), atol=tolerance)


def yaws(degrees):
    return Pose.exp(np.outer(np.radians(degrees), [0, 0, 1, 0, 0, 0]))


@pytest.mark.parametrize(
    "group, turn, method",
    [(Poses(), turn, "moments") for turn in (0.01, 0.5, 1.4)]
    + [(SpecialEuclidean(n), turn, "moments") for n in (2, 3, 4) for turn in (0.2, 0.7)]
    + [(Poses(), 0.3, "likelihood"), (SpecialEuclidean(2), 0.8, "likelihood")],
    ids=repr,
)
def test_fitting_commutes_with_moving_and_inverting(group, turn, method, rng):
    x, weights = random_model(group, turn, rng).rvs(300, rng=rng), rng.random(300)
    g = group.exp(rng.normal(size=group.dim))

    def fit(samples):
        return WrappedNormal.fit(samples, weights, method=method, space=group)

    model = fit(x)
    for samples, expected in [
        (g @ x, g @ model),
        (x @ g, model @ g),
        (group.inverse(x), model.inverse()),
    ]:
        moved = fit(samples)
        assert_same(moved, expected, 1e-9)
        assert_allclose(moved.logpdf(samples), model.logpdf(x), atol=1e-8)


@pytest.mark.parametrize("method", ["moments", "likelihood"])
def test_units_and_distance_from_the_origin_do_not_matter(method, rng):
    x = random_model(Poses(), 0.1, rng, shift=1e-3).rvs(200, rng=rng)
    logs = WrappedNormal.fit(x, method=method).logpdf(x)
    micrometres = Pose.from_parts(1e6 * x.position, x.wxyz)
    scaled = WrappedNormal.fit(micrometres, method=method).logpdf(micrometres)
    assert_allclose(scaled, logs - 3 * np.log(1e6), atol=1e-6)
    far = Pose.from_parts([5e5, 6e6, 100]) @ x  # Map coordinates.
    model = WrappedNormal.fit(far, method=method)
    assert_allclose(model.logpdf(far), logs, atol=1e-3)
    assert_allclose(model.inverse().logpdf(far.inverse()), logs, atol=1e-3)
    assert_allclose(
        WrappedNormal.fit(far.inverse()).logpdf(far.inverse()),
        logs,
        atol=0.1 if method == "likelihood" else 1e-3,
    )


def test_moments_agree_with_pytransform3d(rng):
    x = random_model(Poses(), 0.3, rng).rvs(500, rng=rng)
    centre, covariance = mean_and_covariance(x)
    their_centre, their_covariance = estimate_gaussian_transform_from_samples(x.as_matrix())
    assert_allclose(centre.as_matrix(), their_centre, atol=1e-9)
    to_world = Poses().adjoint(centre)  # Their noise multiplies on the left.
    assert_allclose(to_world @ covariance @ to_world.T * 500 / 499, their_covariance, atol=1e-9)


def test_weights_are_repeats(rng):
    x, counts = random_model(Poses(), 0.5, rng).rvs(40, rng=rng), rng.integers(0, 4, 40)
    repeated = x[np.repeat(np.arange(40), counts)]
    assert_same(WrappedNormal.fit(x, counts), WrappedNormal.fit(repeated), 1e-10)
    assert_allclose(mean(x[:2], [3, 1]).as_matrix(), x[0].interpolate(x[1], 0.25).as_matrix())


def test_the_best_of_several_solutions_is_the_mean():
    for angles in ([0, 100, 170], [170, 0, 100], [175, -175], [0, 179], [0, 0, 0, 0, 140, -150]):
        grid = np.radians(np.arange(0, 360, 1 / 60))
        costs = (np.angle(np.exp(1j * (np.radians(angles)[:, None] - grid))) ** 2).sum(axis=0)
        assert mean(yaws(angles)).between(yaws(np.degrees(grid[costs.argmin()]))).angle() < 1e-3


@pytest.mark.parametrize("profile", [GAUSSIAN, EPANECHNIKOV], ids=repr)
@pytest.mark.parametrize(
    "space, turn",
    [(Poses(), 0.05), (Poses(), 1.4), (SpecialEuclidean(2), 1.5), (Sphere(2), 1.1)]
    + [(Hyperbolic(2), 2.5), (SPD(2), 2), (Grassmannian(2, 4), 0.4)],
    ids=repr,
)
def test_moment_matching_recovers_the_scale(space, turn, profile, rng):
    truth = random_model(space, turn, rng, profile=profile)
    options = {"profile": profile, "space": space}
    tolerance = 1e-9 if space.cut_dim <= 3 else 1e-3  # Above that, the rule is quasi-random.
    assert_same(Wrapped.from_moments(truth.mean, truth.covariance, **options), truth, tolerance)
    x = truth.rvs(4000, rng=rng)
    model = Wrapped.fit(x, **options)
    u = space.log(x, model.mean)
    assert_allclose(u.mean(axis=0), 0, atol=1e-9)
    assert_allclose(model.covariance, u.T @ u / len(u), atol=tolerance)
    assert_allclose(np.linalg.eigvalsh(model.scale), np.linalg.eigvalsh(truth.scale), rtol=0.15)


@pytest.mark.parametrize(
    "space, turn, profile",
    [(Poses(), 0.4, GAUSSIAN), (SpecialEuclidean(2), 0.9, EPANECHNIKOV), (SPD(2), 1, GAUSSIAN)],
    ids=repr,
)
def test_maximum_likelihood_is_a_maximum(space, turn, profile, rng):
    truth, options = (
        random_model(space, turn, rng, profile=profile),
        {"profile": profile, "space": space},
    )
    x = truth.rvs(150, rng=rng)
    best = Wrapped.fit(x, method="likelihood", **options)
    rivals, root = [truth, Wrapped.fit(x, **options)], np.linalg.cholesky(best.scale)
    for _ in range(20):
        nudged = root @ (np.eye(space.dim) + 1e-3 * rng.normal(size=root.shape))
        shift = 1e-3 * root @ rng.normal(size=space.dim)
        rivals.append(Wrapped(space.exp(shift, best.mean), nudged @ nudged.T, **options))
    assert best.logpdf(x).mean() > max(rival.logpdf(x).mean() for rival in rivals)


@pytest.mark.parametrize(
    "samples, space",
    [
        (yaws([0, 180]), Poses()),
        (yaws([10, 130, 250]), Poses()),
        (yaws([0, 0, 0, 180]), Poses()),
        (yaws([0] * 50 + [179, -179]), Poses()),
        (yaws(np.arange(0, 360, 5)), Poses()),
        (Pose.random(2000, rng=0), Poses()),
        ([[0, 0, 1], [0, 0, -1]], Sphere(2)),
        (np.vstack([np.eye(3), -np.eye(3)]), Sphere(2)),
        ([[[1], [0]], [[0], [1]]], Grassmannian(1, 2)),
    ],
)
def test_no_unique_mean(samples, space):
    with pytest.raises(PosegpError, match="no unique mean"):
        mean(samples, space=space)


def test_samples_without_a_covariance(rng):
    x, tilt = random_model(Poses(), 0.1, rng).rvs(50, rng=rng), Pose.random(rng=rng, spread=1e4)
    planar = tilt @ Pose.exp(rng.normal(size=(50, 6)) * [0, 0, 0.3, 1, 1, 0]) @ tilt
    for arguments, message in [
        ((x[:6],), "too few samples.*at least 7, not 6"),
        ((x, np.arange(50) < 3), "too few samples"),
        ((x[:0],), "no samples"),
        ((x[[0] * 50],), "only 0 of 6 directions"),
        ((planar,), "only 3 of 6 directions"),
        ((x, -np.ones(50)), "negative"),
        ((x, np.ones(3)), "shape"),
    ]:
        with pytest.raises(PosegpError, match=message):
            WrappedNormal.fit(*arguments)
    assert WrappedNormal.fit(x[:7]).scale.shape == (6, 6)
    with pytest.raises(PosegpError, match="no scale gives so wide"):
        WrappedNormal.from_moments(x[0], 2.5 * np.eye(6))


@pytest.mark.parametrize("turn", [0.05, 2])
def test_inverses_and_fixed_moves_are_exact(turn, rng):
    model, g = random_model(Poses(), turn, rng), Pose.random(rng=rng)
    x = model.rvs(100, rng=rng)
    for moved, points in [(model.inverse(), x.inverse()), (g @ model, g @ x), (model @ g, x @ g)]:
        assert_allclose(moved.logpdf(points), model.logpdf(x), atol=1e-9)


@pytest.mark.parametrize(
    "group, turn",
    [(Poses(), 0.02), (Poses(), 0.3), (Poses(), 0.7), (SpecialEuclidean(2), 0.49)],
    ids=repr,
)
def test_products_agree_with_sampling(group, turn, rng):
    a, b = (random_model(group, turn, rng, shift=0.05) for _ in range(2))
    sampled = WrappedNormal.fit(a.rvs(150_000, rng=rng) @ b.rvs(150_000, rng=rng), space=group)
    assert_same(a @ b, sampled, 0.03)


@pytest.mark.parametrize("turn", [1.5, 4])
def test_a_tiny_second_factor_leaves_a_wide_model_as_it_is(turn, rng):
    model, g = random_model(Poses(), turn, rng), Pose.random(rng=rng)
    assert_same(model @ WrappedNormal(g, 1e-12 * np.eye(6)), model @ g, 0.01)


def test_products_far_from_the_origin(rng):
    a, b = (random_model(Poses(), 0.1, rng, shift=1e-3) for _ in range(2))
    far = Pose.from_parts([5e5, 6e6, 100])
    assert_same((far @ a).inverse() @ (far @ b), a.inverse() @ b, 1e-4)
