"""The GNU Radio blocks. ``docs/blocks.md`` describes them and their messages.

Each is a class in a module of the same name, which loads when the block is first used, so that a
listener never imports the hub's libraries.
"""

import importlib
import sys
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from gr_rogue.blocks.alert_panel import alert_panel
    from gr_rogue.blocks.batch_splitter import batch_splitter
    from gr_rogue.blocks.burst_detector import burst_detector
    from gr_rogue.blocks.burst_filter import burst_filter
    from gr_rogue.blocks.burst_tagger import burst_tagger
    from gr_rogue.blocks.feature_extractor import feature_extractor
    from gr_rogue.blocks.listener import listener
    from gr_rogue.blocks.log_sink import log_sink
    from gr_rogue.blocks.log_source import log_source
    from gr_rogue.blocks.mqtt_sink import mqtt_sink
    from gr_rogue.blocks.mqtt_source import mqtt_source
    from gr_rogue.blocks.radio_source import radio_source
    from gr_rogue.blocks.recording_source import recording_source
    from gr_rogue.blocks.rogue_detector import rogue_detector
    from gr_rogue.blocks.site_sink import site_sink
    from gr_rogue.blocks.window_aggregator import window_aggregator

__all__ = [
    "alert_panel",
    "batch_splitter",
    "burst_detector",
    "burst_filter",
    "burst_tagger",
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
