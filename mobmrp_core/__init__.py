"""Correct one phone operator's mobility figures to the whole population."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `mobmrp --help` loads neither pandas nor JAX.
_PUBLIC = {
    "FitError": "errors",
    "InputError": "errors",
    "estimate": "mrp.estimate",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_PUBLIC[name]}"), name)


def __dir__() -> list[str]:
    return __all__
