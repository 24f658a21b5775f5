"""A site's state on the broker, with the discovery by which Home Assistant shows it as a device."""

import logging
import re
import threading
import zlib
from pathlib import Path
from typing import Any

import msgspec

from gr_rogue import __version__
from gr_rogue.errors import RogueError
from gr_rogue.formats.sentences import sentence
from gr_rogue.network.broker import Broker
from gr_rogue.network.connection import Connection
from gr_rogue.site.store import Store

_POLL_S = 1.0
#: Home Assistant's limit for the state of a sensor.
_LONGEST_STATE = 255
_COUNT = {"state_class": "measurement"}
#: By its key in the state: each entity's platform, its name, and the rest of its configuration.
_ENTITIES: dict[str, tuple[str, str, dict[str, str]]] = {
    "rogue": ("binary_sensor", "Rogue transmitter", {"device_class": "safety"}),
    "fault": ("binary_sensor", "Listener fault", {"device_class": "problem"}),
    "learning": ("binary_sensor", "Learning", {"entity_category": "diagnostic"}),
    "rogues": ("sensor", "Rogues", _COUNT),
    "reviews": ("sensor", "For review", _COUNT),
    "notices": ("sensor", "Notices", _COUNT),
    "latest": ("sensor", "Latest alert", {}),
}
_log = logging.getLogger(__name__)


def read_state(store: Store) -> dict[str, Any]:
    """Sum up the alerts that are open. One that has been acknowledged needs no attention."""
    counts = store.alerts.count_open()
    urgent = [it for it in store.alerts.unresolved() if it.state == "open" and it.kind != "notice"]
    switches = {
        "rogue": "rogue" in counts,
        "fault": "listener" in counts,
        "learning": store.models.choice().model is None,
    }
    return (
        {key: "ON" if is_on else "OFF" for key, is_on in switches.items()}
        | {f"{kind}s": counts.get(kind, 0) for kind in ("rogue", "review", "notice")}
        | {
            "latest": sentence(max(urgent, key=lambda it: it.updated))[:_LONGEST_STATE]
            if urgent
            else "No alert"
        }
    )


def discovery(broker: Broker, site_name: str) -> dict[str, dict[str, Any]]:
    """Return the configuration of each entity, by its topic."""
    # A node's id may hold only these characters.
    readable = re.sub(r"[^A-Za-z0-9_-]", "_", broker.hub)
    node = f"gr-rogue-{readable}" + f"-{zlib.crc32(broker.hub.encode()):x}" * (readable != broker.hub)
    shared = {
        "state_topic": broker.state_topic,
        "availability_topic": broker.availability_topic,
        "device": {"identifiers": [node], "name": f"gr-rogue {site_name}", "sw_version": __version__},
        "origin": {"name": "gr-rogue", "sw_version": __version__},
    }
    return {
        f"homeassistant/{platform}/{node}/{key}/config": shared
        | {"name": name, "unique_id": f"{node}-{key}", "value_template": f"{{{{ value_json.{key} }}}}"}
        | rest
        for key, (platform, name, rest) in _ENTITIES.items()
    }


class StatePublisher:
    """A thread that keeps the site's state on the broker. Once it is gone, the broker says ``offline``."""

    def __init__(self, site: Path, broker: Broker) -> None:
        self._site, self._broker = site, broker
        self._is_fresh, self._closing = threading.Event(), threading.Event()
        self._published: dict[str, Any] | None = None
        self._connection = Connection(
            broker,
            account="hub",
            persist=True,
            will=(broker.availability_topic, b"offline"),
            on_connect=self._is_fresh.set,
        )
        self._connection.open()
        self._thread = threading.Thread(target=self._work, name="state", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join(_POLL_S)
        self._connection.publish(self._broker.availability_topic, b"offline", retained=True)
        self._connection.close()

    def _work(self) -> None:
        is_failing = False
        while True:
            is_last = self._closing.wait(_POLL_S)
            try:
                with Store(self._site) as store, store.reading():
                    self._publish(store)
                is_failing = False
            except (RogueError, OSError) as error:
                if not is_failing:
                    _log.warning("the site's state is not published: %s", error)
                is_failing = True
            if is_last:
                return

    def _publish(self, store: Store) -> None:
        broker, state, payloads = self._broker, read_state(store), {}
        # A broker that has restarted may have kept nothing.
        if is_fresh := self._is_fresh.is_set():
            self._is_fresh.clear()
            payloads = {topic: msgspec.json.encode(it) for topic, it in discovery(broker, store.name).items()}
        if is_fresh or state != self._published:
            payloads |= {broker.state_topic: msgspec.json.encode(state), broker.availability_topic: b"online"}
        for topic, payload in payloads.items():
            self._connection.publish(topic, payload, retained=True)
        self._published = state
