"""Numba compilation with a disk cache that notices edits to callees in other files."""

import contextlib
import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import numba
from numba.core.caching import FunctionCache

from .files import cache_dir

_digests: dict[str, str] = {}


def _digest(name: str) -> str:
    """Hash a module's source together with that of the compiled modules it has imported."""
    if name not in _digests:
        module = sys.modules[name]
        used = {
            value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
            for value in vars(module).values()
        }
        callees = "".join(_digests[other] for other in sorted(used & _digests.keys()))
        source = Path(str(module.__file__)).read_bytes()
        _digests[name] = hashlib.sha256(source + callees.encode()).hexdigest()[:16]
    return _digests[name]


class _Cache(FunctionCache):
    """Survives a damaged file, a full disk, and processes that compile at the same time."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        from filelock import FileLock

        # Without the lock, two signatures can be given the same file.
        with contextlib.suppress(OSError), FileLock(Path(self.cache_path) / "lock"):
            super().save_overload(signature, compiled)


def jit(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first call. Serial, with IEEE semantics: a division by zero does not raise."""
    compiled: Any = numba.njit(error_model="numpy", **options)(function)
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = str(cache_dir() / "compiled" / _digest(function.__module__))
    with contextlib.suppress(RuntimeError):  # No writable folder: compile in every process.
        compiled._cache = _Cache(function)
    config.CACHE_DIR = users_folder
    return compiled


# Sums may be reordered, so that they use vector instructions. NaN and infinity keep their meaning.
jit_sums = functools.partial(jit, fastmath={"reassoc", "contract", "nsz"}, forceinline=True)
jit_inline = functools.partial(jit, forceinline=True)
