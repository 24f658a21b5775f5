"""A dongle behind an ``rtl_tcp`` server: a header, then 8-bit samples, and commands that get no answer.

osmosdr's client knows no gains for the R828D, loses a negative ppm on ARM, and spins when the server goes.
"""

import select
import socket
import struct
import time
from collections import deque
from enum import IntEnum
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray

from gr_rogue.errors import InputError, RogueError
from gr_rogue.radio.devices.device_strings import arguments_of
from gr_rogue.radio.devices.driver import Abilities, Opened, Setting, Tuned
from gr_rogue.radio.devices.gains import OVERALL
from gr_rogue.radio.devices.kinds import DIRECT_SAMPLING_BANDS_HZ, TUNERS
from gr_rogue.radio.devices.settings import Settings

CONNECT_S = 3.0
_DEFAULT_PORT = 1234
_HEADER = struct.Struct(">4sII")
_READ_BYTES = 1 << 20
#: The level of no signal, as osmosdr takes it.
_MIDDLE = np.float32(127.4)


class _Command(IntEnum):
    FREQUENCY = 1
    RATE = 2
    MANUAL_GAIN = 3
    GAIN = 4
    PPM = 5
    AGC = 8
    DIRECT_SAMPLING = 9
    OFFSET_TUNING = 10
    BIAS_TEE = 14


_SWITCHES = {
    "direct_samp": _Command.DIRECT_SAMPLING,
    "offset_tune": _Command.OFFSET_TUNING,
    "bias": _Command.BIAS_TEE,
}


class RtlTcp:
    """A `Driver` that speaks to the server itself."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        address, self._switches = _read_device(settings.device)
        try:
            self._socket = socket.create_connection(address, CONNECT_S)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise RogueError(f"{cause}: is rtl_tcp running there, and started with -a ADDRESS?") from None
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._header_by: float | None = time.monotonic() + CONNECT_S
        self._unread = b""
        self._answers: deque[Tuned] = deque()
        self._setting: Setting | None = None

    def set(self, setting: Setting) -> None:
        before, self._setting = self._setting, setting
        if not before or before.center_hz != setting.center_hz:
            self._send({_Command.FREQUENCY: round(setting.center_hz)})
        if setting.gain and (not before or before.gain != setting.gain):
            self._send({_Command.GAIN: round(10 * setting.gain[OVERALL])})
        self._answers.append(Tuned(round(setting.center_hz)))

    def poll(self, timeout_s: float) -> Opened | Tuned | NDArray[np.complex64] | None:
        if self._answers:
            return self._answers.popleft()
        if select.select([self._socket], [], [], timeout_s)[0]:
            self._unread += self._receive()
        if self._header_by is None:
            return self._take_samples()
        if len(self._unread) >= _HEADER.size:
            return self._open()
        if time.monotonic() > self._header_by:
            raise RogueError("it does not answer: rtl_tcp serves one client at a time, and may have another")
        return None

    def close(self) -> None:
        self._socket.close()

    def _open(self) -> Opened:
        magic, tuner_number, _ = _HEADER.unpack_from(self._unread)
        if magic != b"RTL0" or tuner_number not in TUNERS:
            raise InputError(f"it is no rtl_tcp server: it began with {self._unread[: _HEADER.size]!r}")
        self._unread, self._header_by = self._unread[_HEADER.size :], None
        settings, kind, tuner = self._settings, self._settings.kind, TUNERS[tuner_number]
        commands = {_Command.RATE: round(settings.samp_rate), _Command.MANUAL_GAIN: 1, _Command.AGC: 0}
        # With no error given, one that the server was started with stays.
        self._send(self._switches | commands | ({_Command.PPM: settings.ppm} if settings.ppm else {}))
        gains = [tenths / 10 for tenths in tuner.gains_tenths_db]
        is_direct = self._switches[_Command.DIRECT_SAMPLING]
        abilities = Abilities(
            name=f"rtl_tcp server with the {tuner.name} tuner",
            kind=kind,
            samp_rate=round(settings.samp_rate),
            rates=kind.rates,
            bands_hz=DIRECT_SAMPLING_BANDS_HZ if is_direct else tuner.bands_hz,
            usable_hz=kind.usable_share * settings.samp_rate,
            stages={OVERALL: gains, "LNA": gains} if gains else {},
            buffer_samples=kind.buffer_samples,
            stale_samples=kind.stale_buffers * kind.buffer_samples,
        )
        return Opened(abilities)

    def _take_samples(self) -> NDArray[np.complex64] | None:
        size = len(self._unread) // 2 * 2
        if not size:
            return None
        parts = np.frombuffer(self._unread, np.uint8, size) - _MIDDLE
        self._unread = self._unread[size:]
        parts *= 1 / 128
        return parts.view(np.complex64)

    def _receive(self) -> bytes:
        try:
            if data := self._socket.recv(_READ_BYTES):
                return data
        except OSError:
            pass
        raise RogueError("the server closed the connection")

    def _send(self, commands: dict[_Command, int]) -> None:
        try:
            self._socket.sendall(
                b"".join(struct.pack(">BI", code, n % 2**32) for code, n in commands.items())
            )
        except OSError:
            raise RogueError("the server closed the connection") from None


def _read_device(device: str) -> tuple[tuple[str, int], dict[_Command, int]]:
    given = arguments_of(device)
    try:
        place = urlsplit(f"//{given['rtl_tcp']}")
        if place.path:
            raise ValueError
        address = place.hostname or "127.0.0.1", place.port or _DEFAULT_PORT
        return address, {command: int(given.get(name, 0)) for name, command in _SWITCHES.items()}
    except ValueError:
        raise InputError("write it like rtl_tcp=HOST:1234, or rtl_tcp=HOST:1234,bias=1") from None
