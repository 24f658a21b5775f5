"""The GNU Radio blocks. ``docs/blocks.md`` describes them and their messages.

Each is a class in a module of the same name, which loads when the block is first used, so that a
listener never imports the hub's libraries.
"""

import importlib
import sys
from types import ModuleType
from typing import Any

__all__ = [
    "batch_splitter",
    "burst_detector",
    "feature_extractor",
    "listener",
    "log_sink",
    "log_source",
    "mqtt_sink",
    "mqtt_source",
    "radio_source",
    "recording_source",
    "rogue_detector",
    "site_sink",
    "window_aggregator",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{name}"), name)


class _Package(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        # Python binds each submodule to its name here, which would hide the block of that name.
        if name not in __all__:
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
