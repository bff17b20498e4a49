"""Public names that load on first use, so that the command line starts without NumPy or Numba."""

import importlib
import sys
from collections.abc import Callable
from typing import Any


def lazy_names(package: str, modules: dict[str, str]) -> Callable[[str], Any]:
    """A `__getattr__` for `package`, from each relative module to its space-separated names."""
    homes = {name: module for module, names in modules.items() for name in names.split()}
    namespace = vars(sys.modules[package])
    namespace["__all__"] = sorted(homes)
    namespace["__dir__"] = lambda: sorted({*namespace, *homes})

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        namespace[name] = getattr(importlib.import_module(homes[name], package), name)
        return namespace[name]

    return load
