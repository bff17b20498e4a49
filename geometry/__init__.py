"""Quaternions, dual quaternions, poses, Lie groups and symmetric spaces."""

from typing import TYPE_CHECKING

from .lazy import lazy_names

if TYPE_CHECKING:
    from .errors import PosegpError as PosegpError
    from .groups import Poses as Poses
    from .groups import SpecialEuclidean as SpecialEuclidean
    from .groups import SpecialOrthogonal as SpecialOrthogonal
    from .pose import Pose as Pose
    from .space import Space as Space
    from .space import jacobi_jacobian as jacobi_jacobian
    from .symmetric import SPD as SPD
    from .symmetric import Euclidean as Euclidean
    from .symmetric import Grassmannian as Grassmannian
    from .symmetric import Hyperbolic as Hyperbolic
    from .symmetric import Sphere as Sphere
else:
    __getattr__ = lazy_names(
        __name__,
        {
            ".errors": "PosegpError",
            ".groups": "Poses SpecialEuclidean SpecialOrthogonal",
            ".pose": "Pose",
            ".space": "Space jacobi_jacobian",
            ".symmetric": "SPD Euclidean Grassmannian Hyperbolic Sphere",
        },
    )
