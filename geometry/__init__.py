"""Quaternions, dual quaternions, poses, Lie groups and symmetric spaces."""

from typing import TYPE_CHECKING

from .lazy import lazy_names

if TYPE_CHECKING:
    from .errors import PosegpError as PosegpError
    from .pose import Pose as Pose
else:
    __getattr__ = lazy_names(__name__, {".errors": "PosegpError", ".pose": "Pose"})
