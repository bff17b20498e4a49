"""One OMPL query. Its state objects never leave this module."""

import itertools
from collections.abc import Callable
from typing import Any

from ompl import base, geometric, util

from ..envs.task import Task
from ..geometry import Pose
from ..geometry._se3 import Floats

LARGEST_SEED = 2_147_483_562
# These improve a path until they are stopped, so they run in rounds until they have one.
OPTIMISING, ROUND = ("RRTstar", "InformedRRTstar", "AORRTC", "BITstar"), 1000


def read_state(state: Any) -> Floats:
    q = state.rotation()
    return state.getX(), state.getY(), state.getZ(), q.w, q.x, q.y, q.z


def check_whole_motions(setup: Any, line_is_free: Callable[[Floats, Floats], bool]) -> None:
    class Validator(base.MotionValidator):
        def checkMotion(self, a: Any, b: Any) -> bool:
            return line_is_free(read_state(a), read_state(b))

    def is_valid(state: Any) -> bool:
        pose = read_state(state)
        return line_is_free(pose, pose)

    information = setup.getSpaceInformation()
    setup.setStateValidityChecker(is_valid)
    information.setMotionValidator(Validator(information))


def search(
    task: Task, start: Pose, goal: Pose, reach: float, seed: int, add_checks: Callable[[Any], None]
) -> Pose | None:
    """The corners of a simplified and smoothed path, or None if no exact one was found.

    The seed alone decides the result: every OMPL object is new, and the budget is a count.
    """
    level = util.getLogLevel()
    util.setLogLevel(util.LOG_NONE)
    try:
        util.RNG.setSeed(seed % LARGEST_SEED + 1)
        return _search(task, start, goal, reach, add_checks)
    finally:
        util.setLogLevel(level)


def _search(
    task: Task, start: Pose, goal: Pose, reach: float, add_checks: Callable[[Any], None]
) -> Pose | None:
    space, bounds = base.SE3StateSpace(), base.RealVectorBounds(3)
    for axis in range(3):
        bounds.setLow(axis, task.workspace.low[axis])
        bounds.setHigh(axis, task.workspace.high[axis])
    space.setBounds(bounds)
    space.setSubspaceWeight(1, 2 * task.rotation_scale)  # OMPL measures half angles.
    setup = geometric.SimpleSetup(space)
    add_checks(setup)
    information = setup.getSpaceInformation()
    ends = information.allocState(), information.allocState()
    for state, pose in zip(ends, (start, goal), strict=True):
        state.setXYZ(*pose.position.tolist())
        q = state.rotation()
        q.w, q.x, q.y, q.z = pose.wxyz.tolist()
    setup.setStartAndGoalStates(*ends)
    planner = getattr(geometric, task.planning.planner)(information)
    if hasattr(planner, "setRange"):
        planner.setRange(reach)
    setup.setPlanner(planner)

    budget = task.planning.iterations
    polls = min(ROUND, budget) if task.planning.planner in OPTIMISING else budget
    for _ in range(budget // polls):
        setup.solve(_stop_after(polls))
        if setup.haveExactSolutionPath():
            break
    else:
        return None
    setup.simplifySolution()  # Shortcuts, then a B-spline.
    return Pose([read_state(state) for state in setup.getSolutionPath().getStates()])


def _stop_after(polls: int) -> Any:
    count = itertools.count()
    return base.PlannerTerminationCondition(lambda: next(count) >= polls)
