"""OMPL, and the demonstrations that it plans."""

from .planner import Planner, actions_along, replay

__all__ = ["Planner", "actions_along", "replay"]
