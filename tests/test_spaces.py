import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import eigvalsh, expm, subspace_angles
from scipy.stats import special_ortho_group

from posegp import Pose, PosegpError
from posegp.geometry import (
    SPD,
    Euclidean,
    Grassmannian,
    Hyperbolic,
    Poses,
    SpecialEuclidean,
    SpecialOrthogonal,
    Sphere,
    jacobi_jacobian,
)

GROUPS = [kind(n) for kind in (SpecialOrthogonal, SpecialEuclidean) for n in range(2, 7)]
RIEMANNIAN = [Euclidean(3), Sphere(1), Sphere(2), Sphere(4), Hyperbolic(1), Hyperbolic(3)]
RIEMANNIAN += [SPD(1), SPD(3), Grassmannian(1, 3), Grassmannian(2, 4), Grassmannian(3, 5)]
SPACES = [*GROUPS, Poses(), *RIEMANNIAN]


def within_cut(space, rng, shape=(20,), reach=0.95):
    u = rng.normal(size=(*shape, space.dim))
    return u / np.maximum(1, space.cut_fraction(u) / reach)[..., None]


def with_angles(group, angles, rng):
    """Coordinates of a turn by these angles in random planes, with a random translation."""
    n, m = group.n, group.hat(rng.normal(size=group.dim))
    blocks = np.zeros((n, n))
    for i, angle in enumerate(angles):
        blocks[2 * i + 1, 2 * i] = angle
    q = special_ortho_group.rvs(n, random_state=rng)
    m[:n, :n] = q @ (blocks - blocks.T) @ q.T
    return group.vee(m)


@pytest.mark.parametrize(
    "n, angles, expected",
    [
        (2, [1], 0.919395388264),
        (3, [1], 0.845287879961),
        (4, [1, 0.5], 0.728374774754),
        (5, [1, 0.5], 0.655828810584),
        (6, [1, 0.5, 2], 0.099829474219),
    ],
)
def test_checked_jacobians_of_se_n(n, angles, expected, rng):
    group = SpecialEuclidean(n)
    assert group.exp_jacobian(with_angles(group, angles, rng)) == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(
    "space, u, expected",
    [
        (Sphere(3), [0.8, 0.4, -0.8], 0.603261706785),
        (Hyperbolic(3), [0.8, 0.4, -0.8], 1.582273321863),
        (SPD(3), [1, -0.5, 0.3, 0, 0, 0], 1.149023264447),
        (Grassmannian(2, 5), [0.7, 0, 0, 0.3, 0, 0], 0.742670356093),
    ],
)
def test_checked_jacobians_of_other_spaces(space, u, expected):
    assert space.exp_jacobian(u) == pytest.approx(expected, abs=1e-11)


def test_the_printed_plus_cosines_are_minus_cosines(rng):
    group, (a, b) = SpecialEuclidean(4), (1.0, 0.5)
    true = np.linalg.det(group.dexp(with_angles(group, (a, b), rng)))

    def printed(sign):
        single = 2 * (1 - math.cos(a)) / a**2 * 2 * (1 - math.cos(b)) / b**2
        pair = (1 + sign * math.cos(a + b)) * (1 + sign * math.cos(a - b))
        return single * 4 * pair / (a + b) ** 2 / (a - b) ** 2

    assert printed(-1) == pytest.approx(true, abs=1e-12)
    assert printed(+1) > 10


@pytest.mark.parametrize("group", GROUPS, ids=repr)
def test_the_jacobian_is_the_determinant_of_the_series(group, rng):
    u = rng.normal(size=(20, group.dim)) * np.geomspace(1e-9, 1.5, 20)[:, None]
    ad = group.ad(u)
    series = sum(np.linalg.matrix_power(-ad, k) / float(math.factorial(k + 1)) for k in range(70))
    assert_allclose(group.dexp(u), series, atol=1e-10)
    assert_allclose(group.exp_jacobian(u), np.linalg.det(series), atol=1e-10, rtol=0)


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_the_jacobi_equation_gives_each_closed_form(space, rng):
    u, d = within_cut(space, rng), space.dim
    curvature, closed = space.curvature(u), space.exp_jacobian(u)
    assert_allclose(jacobi_jacobian(curvature), closed, atol=1e-10, rtol=1e-10)
    assert_allclose(space.log_exp_jacobian(u), np.log(closed), atol=1e-12)
    flow = expm(np.block([[np.zeros((d, d)), np.eye(d)], [-curvature[0], np.zeros((d, d))]]))
    assert np.linalg.det(flow[:d, d:]) == pytest.approx(closed[0])  # From A(0) = 0, A′(0) = I.


@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_the_jacobian_is_the_change_of_volume(space, rng):
    u, base = within_cut(space, rng, (), 0.7), space.exp(within_cut(space, rng, ()))
    end, h = space.exp(u, base), 1e-5 * np.eye(space.dim)
    ahead, behind = (space.log(space.exp(u + step, base), end) for step in (h, -h))
    volume = abs(np.linalg.det((ahead - behind) / 2e-5))
    assert volume == pytest.approx(space.exp_jacobian(u), rel=1e-6)


@pytest.mark.parametrize("shape", [(), (0,), (1,), (3, 4)])
@pytest.mark.parametrize("space", SPACES, ids=repr)
def test_log_undoes_exp_for_any_batch(space, shape, rng):
    base = space.exp(within_cut(space, rng, shape[1:]))
    for size in (0, 1e-9, 1):
        u = size * within_cut(space, rng, shape)
        assert_allclose(space.log(space.exp(u, base), base), u, atol=1e-11)
        assert space.exp_jacobian(u).shape == space.log_exp_jacobian(u).shape == shape


@pytest.mark.parametrize("group", GROUPS, ids=repr)
def test_group_laws(group, rng):
    u, v = rng.normal(size=(2, 5, group.dim))
    x = group.exp(u)
    assert_allclose(x, expm(group.hat(u)), atol=1e-12)
    assert_allclose(group.inverse(x), np.linalg.inv(x), atol=1e-12)
    moved = np.einsum("nij,nj->ni", group.adjoint(x), v)
    assert_allclose(group.hat(moved), x @ group.hat(v) @ np.linalg.inv(x), atol=1e-12)
    nudged = group.exp(1e-7 * np.einsum("nij,nj->ni", group.dexp(u), v), x)
    assert_allclose(group.exp(u + 1e-7 * v), nudged, atol=1e-12)


@pytest.mark.parametrize("gap", [0, 1e-15, 1e-12, 1e-8, 1e-4, 0.19, 0.21])
@pytest.mark.parametrize("group", GROUPS, ids=repr)
def test_log_near_a_half_turn(group, gap, rng):
    for others in (0.0, 1.0, np.pi - gap, np.pi - 2 * gap):
        u = with_angles(group, [np.pi - gap] + [others] * (group.n // 2 - 1), rng)
        x = expm(group.hat(u))
        back = group.log(x)
        assert_allclose(expm(group.hat(back)), x, atol=1e-12)
        assert group.cut_fraction(back) == pytest.approx(1 - gap / np.pi, abs=1e-12)
        if gap >= 1e-4:
            assert_allclose(back, u, atol=1e-9)


def test_logs_exactly_on_the_cut():
    for space, x in [
        (SpecialOrthogonal(4), -np.eye(4)),
        (SpecialOrthogonal(5), np.diag([-1.0, 1, -1, 1, 1])),
        (Sphere(2), [-1.0, 0, 0]),
    ]:
        assert_allclose(space.exp(space.log(x)), x, atol=1e-14)
    space, plane = Grassmannian(2, 4), np.eye(4)[:, 2:]
    assert_allclose(subspace_angles(space.exp(space.log(plane)), plane), 0, atol=1e-14)


def test_se3_agrees_with_pose(rng):
    u, group = rng.normal(size=(10, 6)), SpecialEuclidean(3)
    assert_allclose(group.exp(u), Pose.exp(u).as_matrix(), atol=1e-15)
    assert_allclose(group.log(Pose.exp(u)), Poses().log(group.exp(u)), atol=1e-13)
    assert_allclose(Poses().adjoint(Pose.exp(u)), group.adjoint(group.exp(u)), atol=1e-13)
    half_turn = np.pi * np.eye(6)[0]
    assert Poses().log_exp_jacobian(half_turn) == pytest.approx(4 * np.log(2 / np.pi), abs=1e-14)
    assert_allclose(group.hat(u[0])[:3, :3] @ u[1, :3], np.cross(u[0, :3], u[1, :3]))


def test_distances_are_the_usual_ones(rng):
    def pair(space):
        a, b = (space.exp(rng.normal(size=space.dim)) for _ in range(2))
        return a, b, np.linalg.norm(space.log(a, b))

    a, b, distance = pair(Sphere(3))
    assert distance == pytest.approx(np.arccos(a @ b))
    a, b, distance = pair(Hyperbolic(3))
    assert distance == pytest.approx(np.arccosh(a[0] * b[0] - a[1:] @ b[1:]))
    a, b, distance = pair(SPD(3))
    assert distance == pytest.approx(np.linalg.norm(np.log(eigvalsh(a, b))))
    a, b, distance = pair(Grassmannian(2, 5))
    assert distance == pytest.approx(np.linalg.norm(subspace_angles(a, b)))


def test_rounded_matrices_are_accepted(rng):
    group = SpecialEuclidean(4)
    u = within_cut(group, rng, reach=0.5)
    assert_allclose(group.log(group.exp(u).round(4)), u, atol=1e-3)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: SpecialEuclidean(1), "at least 2"),
        (lambda: SpecialEuclidean(10**6), "limit is 250"),
        (lambda: Grassmannian(3, 3), "from 1 to 2"),
        (lambda: SpecialEuclidean(4).exp(np.zeros(6)), r"shape \(..., 10\)"),
        (lambda: SpecialOrthogonal(3).log(np.diag([1.0, 1, -1])), "reflection"),
        (lambda: SpecialOrthogonal(3).log(2 * np.eye(3)), "orthonormal"),
        (lambda: SpecialEuclidean(2).log(np.eye(3) + np.eye(3, k=-2)), "must end in"),
        (lambda: Sphere(2).log([1, 1, 0]), "unit vector"),
        (lambda: Sphere(2).exp([np.nan, 0]), "finite"),
        (lambda: Sphere(2).exp(np.zeros((2, 2)), np.eye(3)), "do not broadcast"),
        (lambda: Hyperbolic(2).log([-1, 0, 0]), "hyperboloid"),
        (lambda: SPD(2).log([[1, 2], [2, 1]]), "positive definite"),
        (lambda: SPD(2).log([[1, 0.5], [0, 1]]), "symmetric"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(PosegpError, match=message):
        call()
