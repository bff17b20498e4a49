import itertools

import numpy as np
import pytest
import trimesh

from posegp import Pose, PosegpError
from posegp.envs import PegInHoleEnv, Scene, load_task

PEG = np.array([0.02, 0.02, 0.12])


def task_with(body, *obstacles, **changes):
    far = {"goal": {"position": [0, 0, 0.44], "tolerance": 1e-3}, "approach": None}
    values = load_task("open").model_dump() | far | changes
    return load_task(values | {"body": [body], "obstacles": obstacles})


def inline(mesh):
    return {"mesh": {"vertices": mesh.vertices.tolist(), "faces": mesh.faces.tolist()}}


def drops(scene, x, *heights):
    return scene.line_is_free(*(tuple(Pose.from_parts([x, 0, z]).as_array()) for z in heights))


def box_gap(pose, size, other):
    """The separating-axis gap to a box at the origin: negative exactly when they overlap."""
    turn = pose.as_rotation().as_matrix()
    axes = np.array([*np.eye(3), *turn.T, *(np.cross(a, b) for a in np.eye(3) for b in turn.T)])
    axes = axes[np.linalg.norm(axes, axis=1) > 1e-9]
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    return (
        np.abs(axes @ pose.position) - np.abs(axes @ turn) @ size / 2 - np.abs(axes) @ other / 2
    ).max()


def touching(pose, gap):
    """The pose slid along its own position vector until `gap` is zero, and that direction."""
    direction, low, high = pose.position / np.linalg.norm(pose.position), 0.0, 1.0
    for _ in range(36):
        middle = (low + high) / 2
        inside = gap(Pose.from_parts(middle * direction, pose.wxyz)) < 0
        low, high = (middle, high) if inside else (low, middle)
    return high, direction


@pytest.mark.parametrize("as_mesh", [False, True])
def test_contact_agrees_with_the_analytic_box_test_to_two_hundredths_of_a_millimetre(as_mesh, rng):
    block = np.array([0.05, 0.16, 0.08])
    shapes = [
        inline(trimesh.creation.box(s)) if as_mesh else {"box": s.tolist()} for s in (PEG, block)
    ]
    scene = Scene(task_with(*shapes))
    for pose in Pose.random(60, rng):
        for gap in (-1e-6, 2e-5):
            reach, direction = touching(pose, lambda p, gap=gap: box_gap(p, PEG, block) - gap)
            assert scene.holds(Pose.from_parts(reach * direction, pose.wxyz)) == (gap > 0)


def test_cylinders_are_round_to_the_same_tolerance(rng):
    rod = {"cylinder": {"radius": 0.01, "length": 0.3}}
    scene = Scene(task_with(rod, rod | {"yaw_pitch_roll_deg": [0, 90, 0]}))
    for angle, gap in itertools.product(rng.uniform(-1, 1, 60), (-1e-6, 2e-5)):
        tilt, spin = Pose.exp([0, angle, 0, 0, 0, 0]), Pose.exp([0, 0, 9 * angle, 0, 0, 0])
        assert scene.holds(Pose.from_parts([0, 0.02 + gap, 0]) @ tilt @ spin) == (gap > 0)


def test_whole_motions_agree_with_dense_analytic_checks(rng):
    block, outcomes = np.array([0.004, 0.004, 0.004]), set()
    step = {"translation": 0.03, "rotation_deg": 40}
    box = {"low": [-1] * 3, "high": [1] * 3}
    env = PegInHoleEnv(
        task_with({"box": PEG.tolist()}, {"box": block.tolist()}, step=step, workspace=box)
    )
    for start in Pose.random(200, rng, 0.025):
        action = rng.uniform(-1, 1, 6)
        if box_gap(start, PEG, block) < 1e-4:
            continue
        along = start @ Pose.exp(np.outer(np.linspace(0, 1, 60), action * env.action_scale))
        gaps = [box_gap(pose, PEG, block) for pose in along]
        env.reset(options={"start": start})
        hit = env.step(action)[4]["outcome"] == "collision"
        assert hit if min(gaps) < 0 else not hit or min(gaps) < 1e-3
        outcomes.add((hit, gaps[-1] > 0))
    assert outcomes == {(True, True), (True, False), (False, True)}  # Some hit in mid-step only.


@pytest.mark.parametrize(("gap", "outcome"), [(-1e-6, "collision"), (2e-5, "running")])
def test_a_corner_that_grazes_in_mid_step(gap, outcome):
    floor = {"box": [1, 1, 0.02], "position": [0, 0, -0.01]}
    env = PegInHoleEnv(
        task_with({"box": PEG.tolist()}, floor, step={"rotation_deg": 8}, planning={})
    )
    turn = Pose.exp([0, np.arctan2(0.01, 0.06) - np.radians(3), 0, 0, 0, 0])
    env.reset(options={"start": Pose.from_parts([0, 0, np.hypot(0.01, 0.06) + gap]) @ turn})
    assert env.step([0, 1, 0, 0, 0, 0])[4]["outcome"] == outcome


def test_more_than_sixteen_obstacles_all_count():
    posts = [{"box": [0.002] * 3, "position": [0.05 * i, 0, 0]} for i in range(40)]
    scene = Scene(task_with({"box": PEG.tolist()}, *posts))
    assert not any(scene.holds(Pose.from_parts(post["position"])) for post in posts)
    assert scene.holds(Pose.from_parts([0.025, 0, 0]))


def test_a_hollow_mesh_slides_over_another_and_catches_on_it():
    inner, outer = (
        trimesh.creation.annulus(r, r + 0.005, 0.04, sections=24) for r in (0.01, 0.016)
    )
    scene, slack = Scene(task_with(inline(inner), inline(outer))), 0.001
    for shift, free in ((0, True), (slack - 1e-4, True), (slack + 2e-6, False)):
        assert drops(scene, shift, 0.1, -0.1) == free


def test_a_body_wholly_inside_a_mesh_collides_and_the_other_way_round():
    ring = inline(trimesh.creation.annulus(0.1, 0.3, 0.3, sections=12))
    for shapes in itertools.permutations([{"box": [0.01] * 3}, ring]):
        scene = Scene(task_with(*shapes))
        assert scene.holds(Pose.identity())
        assert not scene.holds(Pose.from_parts([0.2, 0, 0]))


def test_an_open_mesh_is_a_surface():
    cup = trimesh.creation.box([0.2] * 3)
    cup.update_faces(cup.face_normals[:, 2] < 0.5)
    scene = Scene(task_with({"box": [0.01] * 3}, inline(cup)))
    assert drops(scene, 0, 0.3, 0)
    assert not drops(scene, 0, 0, -0.3)


@pytest.mark.parametrize("kind", ["stl", "stl_ascii", "obj", "ply"])
def test_mesh_files_in_millimetres(kind, tmp_path):
    name = f"Peg.{kind[:3].upper()}"
    trimesh.creation.box(1000 * PEG).export(tmp_path / name, file_type=kind)
    if kind == "obj":
        lines = (tmp_path / name).read_text().replace(" ", "\t").partition("\n")[2]
        (tmp_path / name).write_text(lines, encoding="utf-8-sig")
    text = f'extends = "tight"\r\nbody = [{{ mesh = "{name}", scale = 0.001 }}]\r\n'
    (tmp_path / "task.toml").write_text(text, encoding="utf-8-sig")
    scene = Scene(load_task(tmp_path / "task.toml"))
    assert scene.holds(Pose.from_parts([0.00047, 0, 0]))
    assert not scene.holds(Pose.from_parts([0.000501, 0, 0]))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("body = [{ box = [1, 1] }]", "body.0.box"),
        ("body = [{ box = [1, 1, nan] }]", "finite"),
        ("body = [{ mesh = 'gone.stl' }]", "no mesh file"),
        ("body = [{ mesh = 'junk.stl' }]", "junk.stl"),
        ("body = [{ position = [0, 0, 0] }]", "exactly one of"),
        ("[goal]\ntolerence = 1", "goal.tolerence: unknown setting"),
        ("[goal]\nposition = [0, 0, 9]", "goal lies outside"),
        ("[goal]\nposition = [0.05, 0, 0]", "goal is unreachable"),
        ("[start]\nlow = [0, 0, 0]\nhigh = [0, 0, 0]", "start region is in collision"),
        ("[start]\nlow = [0, 0]", "start.uniform.low"),
        ("[planning]\nplanner = 'PRM'", "RRTConnect"),
        ("[goal", "not TOML"),
    ],
)
def test_a_bad_task_file_names_its_fault(text, cause, tmp_path):
    (tmp_path / "junk.stl").write_text("not a mesh")
    (tmp_path / "task.toml").write_text(f'extends = "open"\n{text}')
    with pytest.raises(PosegpError, match=cause):
        PegInHoleEnv(tmp_path / "task.toml").reset()
