"""Learn to trace the left ventricle's endocardium from about ten traced echo sequences.

A research tool, not a medical device. The names below are imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from endotrace.api import (
        InputError,
        load_model,
        load_sequence,
        load_tracing,
        measure,
        read_clip,
        read_sheet,
        save_model,
        segment,
        sequence_from_array,
        train,
    )

__all__ = [
    "InputError",
    "load_model",
    "load_sequence",
    "load_tracing",
    "measure",
    "read_clip",
    "read_sheet",
    "save_model",
    "segment",
    "sequence_from_array",
    "train",
]


def __getattr__(name: str) -> Any:
    if name in __all__:
        return getattr(import_module("endotrace.api"), name)
    raise AttributeError(f"module 'endotrace' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
