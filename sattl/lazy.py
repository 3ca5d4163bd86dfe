"""Public names that load on first use, so that a command pays only for what it runs."""

from collections.abc import Callable
from importlib import import_module
from typing import Any


def exports(package: str, modules: dict[str, list[str]]) -> Callable[[str], Any]:
    """A module-level `__getattr__` that finds each name in its submodule of `package`."""
    homes = {name: module for module, names in modules.items() for name in names}

    def load(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        value = getattr(import_module(f"{package}.{homes[name]}"), name)
        setattr(import_module(package), name, value)
        return value

    return load
