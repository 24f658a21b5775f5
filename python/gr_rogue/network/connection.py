"""One connection to a broker, which comes back by itself whenever it is lost."""

import logging
import socket
import ssl
import sys
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from gr_rogue.errors import InputError, RogueError
from gr_rogue.network.batches import BATCHES_IN_FLIGHT, MAX_MESSAGE_BYTES
from gr_rogue.network.broker import PASSWORD_VARIABLE, Broker

#: The longest pause between two attempts to connect.
RECONNECT_S = 2
_FIRST_RECONNECT_S = 1

_KEEPALIVE_S = 30
_TOPIC_ALLOWANCE_BYTES = 8192
_log = logging.getLogger(__name__)


class Connection:
    """An MQTT 5 client with a thread of its own, in which the callbacks run.

    Version 5 lets the broker say that it refused a message, and spares us those that are too large.

    Parameters
    ----------
    account : str
        The user name that goes with a password, unless the broker's URL has one.
    persist : bool
        Keep trying even if the broker turns us away, and so never set `refusal`.
    is_quiet : bool
        Log no trouble, since another connection to the same broker does.
    will : (str, bytes), optional
        A topic, and what the broker is to retain there if we vanish.
    on_connect : callable
        Called after each connection. The broker remembers nothing, so subscribe here.
    on_message : callable
        Called with the topic and the payload.
    on_published : callable
        Called with the number of a confirmed `publish`, and whether the broker accepted it.

    Attributes
    ----------
    refusal : RogueError or None
        A fault in the set-up, which only the operator can mend.
    """

    def __init__(
        self,
        broker: Broker,
        *,
        account: str,
        persist: bool = False,
        is_quiet: bool = False,
        will: tuple[str, bytes] | None = None,
        on_connect: Callable[[], None] = lambda: None,
        on_message: Callable[[str, bytes], None] = lambda topic, payload: None,
        on_published: Callable[[int, bool], None] = lambda number, accepted: None,
    ) -> None:
        self.refusal: RogueError | None = None
        self._broker = broker
        self._account = broker.user or account
        self._persist, self._is_quiet = persist, is_quiet
        self._on_connect = on_connect
        self._on_published = on_published
        self._has_connected = False
        self._sending: mqtt.MQTTMessageInfo | None = None
        self._trouble = ""
        self._closing = False
        self._closed = threading.Event()
        self._client = client = mqtt.Client(CallbackAPIVersion.VERSION2, protocol=mqtt.MQTTv5)
        client.reconnect_delay_set(_FIRST_RECONNECT_S, RECONNECT_S)
        client.max_queued_messages_set(2 * BATCHES_IN_FLIGHT)
        if will:
            client.will_set(*will, retain=True)
        if broker.user or broker.password:
            client.username_pw_set(self._account, broker.password)
        if broker.tls:
            client.tls_set_context(_verifying_context(broker))
        elif broker.password and not (broker.is_local or is_quiet):
            _log.warning("the password goes to %s unencrypted: use mqtts:// to protect it", broker)
        client.on_connect = self._connected
        client.on_connect_fail = self._unreachable
        client.on_disconnect = self._disconnected
        client.on_publish = self._published
        client.on_message = lambda client, userdata, message: on_message(
            message.topic, bytes(message.payload)
        )

    @property
    def is_up(self) -> bool:
        """Whether the broker has accepted us, and has not been seen to go since."""
        return self._client.is_connected()

    @property
    def is_sending(self) -> bool:
        """Whether the last message has yet to reach the broker."""
        # paho raises for a message that was lost with its connection.
        with suppress(RuntimeError):
            return self._sending is not None and not self._sending.is_published()
        return False

    def open(self) -> None:
        """Start to connect, without waiting."""
        limits = Properties(PacketTypes.CONNECT)
        limits.MaximumPacketSize = MAX_MESSAGE_BYTES + _TOPIC_ALLOWANCE_BYTES
        self._client.connect_async(self._broker.host, self._broker.port, _KEEPALIVE_S, properties=limits)
        self._client.loop_start()

    def close(self) -> None:
        """Send what is queued and leave. A dead link delays this by half a second at most."""
        self._closing = True
        if self._client.disconnect() == mqtt.MQTT_ERR_SUCCESS:
            self._closed.wait(0.5)

    def subscribe(self, topics: Iterable[str]) -> None:
        """Ask for what others publish from now on. Messages that the broker has retained are stale."""
        options = SubscribeOptions(noLocal=True, retainHandling=SubscribeOptions.RETAIN_DO_NOT_SEND)
        for topic in topics:
            self._client.subscribe(topic, options=options)

    def unsubscribe(self, topics: Iterable[str]) -> None:
        """Undo `subscribe`."""
        for topic in topics:
            self._client.unsubscribe(topic)

    def publish(
        self, topic: str, payload: bytes, *, confirmed: bool = False, retained: bool = False
    ) -> int | None:
        """Queue a message and return its number, or ``None`` if the link is down or clogged."""
        if not self.is_up:
            return None
        sending = self._client.publish(topic, payload, qos=int(confirmed), retain=retained)
        if sending.rc != mqtt.MQTT_ERR_SUCCESS:
            return None
        self._sending = sending
        return sending.mid

    def _connected(self, client: mqtt.Client, userdata: Any, flags: Any, reason: ReasonCode, _: Any) -> None:
        if reason.is_failure:
            remedy = f"check the account {self._account!r}, and --password-file or ${PASSWORD_VARIABLE}"
            denied = reason in ("Not authorized", "Bad user name or password")
            cause = f"the broker at {self._broker} refused the connection ({reason})"
            self._report(
                f"{cause}: {remedy}" if denied else cause, lasting=denied and not self._has_connected
            )
            return
        # Nagle's algorithm would hold each receipt back for 40 ms.
        if isinstance(link := client.socket(), socket.socket):
            link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if self._trouble and not self._is_quiet:
            _log.info("connected to the broker at %s", self._broker)
        self._has_connected, self._trouble, self.refusal = True, "", None
        self._on_connect()

    def _unreachable(self, client: mqtt.Client, userdata: Any) -> None:
        # paho passes no cause, but calls this while it handles the exception.
        error = sys.exc_info()[1]
        if isinstance(error, ssl.SSLCertVerificationError):
            cause = f"the broker at {self._broker} is not trusted ({error.verify_message}): check --ca-file"
            self._report(cause, lasting=not self._has_connected)
        else:
            cause = getattr(error, "strerror", None) or str(error)
            self._report(f"cannot reach the broker at {self._broker} ({cause})")

    def _disconnected(self, *_: Any) -> None:
        if self._closing:
            self._closed.set()
        elif not self._trouble:
            hint = "" if self._has_connected else " (does it expect mqtts://, and speak MQTT 5?)"
            self._report(f"lost the connection to the broker at {self._broker}{hint}")

    def _published(self, client: mqtt.Client, userdata: Any, number: int, reason: ReasonCode, _: Any) -> None:
        if reason.is_failure:
            cause = f"the broker at {self._broker} refuses our messages ({reason})"
            self._report(f"{cause}: check its ACL for the account {self._account!r}", lasting=True)
        self._on_published(number, not reason.is_failure)

    def _report(self, trouble: str, *, lasting: bool = False) -> None:
        if lasting and not self._persist:
            self.refusal = RogueError(trouble)
        elif trouble != self._trouble and not (self._closing or self._is_quiet):
            _log.warning("%s", trouble)
        self._trouble = trouble


def _verifying_context(broker: Broker) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=broker.ca_file)
    except ssl.SSLError:
        raise InputError(f"{broker.ca_file} holds no certificate in PEM form") from None
    except OSError as error:
        raise InputError(f"{broker.ca_file}: {error.strerror}") from None
