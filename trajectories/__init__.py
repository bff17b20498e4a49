"""Pose sequences, demonstration sets, file formats and public data sets."""

from .demonstrations import Demonstrations

__all__ = ["Demonstrations"]
