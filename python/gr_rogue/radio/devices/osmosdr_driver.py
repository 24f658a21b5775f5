"""One opening of a radio through osmosdr, in a process of its own."""

import fcntl
import os
import re
import select
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.units import format_hz
from gr_rogue.radio.devices import diagnosis, osmosdr_process
from gr_rogue.radio.devices.driver import Abilities, Opened, Setting, Tuned
from gr_rogue.radio.devices.kinds import BLOG_V4_BANDS_HZ
from gr_rogue.radio.devices.osmosdr_process import Answer, Failed, Loaded, Order
from gr_rogue.radio.devices.settings import Settings
from gr_rogue.radio.devices.usb import Placement

_PIPE_BYTES = 1 << 20
_SAMPLE_BYTES = np.dtype(np.complex64).itemsize
# Some radios load firmware when they open.
_OPEN_S = 60.0
_STOP_PATIENCE_S = 0.5
_REMARKS_LENGTH = 4000


class OsmosdrDriver:
    """A `Driver` that runs `osmosdr_process`. The process dies with the thread that made this object."""

    def __init__(self, settings: Settings, placement: Placement | None) -> None:
        self._settings = settings
        self._control, control = socket.socketpair()
        self._samples, samples = os.pipe()
        self._chatter, chatter = os.pipe()
        os.set_blocking(self._chatter, False)
        # The default pipe holds 3 ms of samples. It can be widened only up to a quota.
        with suppress(OSError):
            fcntl.fcntl(samples, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        # The child must find this very package, also where only our own sys.path leads to it.
        search_path = os.pathsep.join(filter(None, [str(Path(__file__).parents[3]), os.getenv("PYTHONPATH")]))
        descriptors = (control.fileno(), samples)
        self._process = subprocess.Popen(
            [sys.executable, "-m", osmosdr_process.__name__, *map(str, (os.getpid(), *descriptors))],
            stdin=subprocess.DEVNULL,
            stdout=chatter,
            stderr=chatter,
            pass_fds=descriptors,
            env=os.environ | {"PYTHONPATH": search_path, "PYTHONSAFEPATH": "1"},
            # Ctrl-C is for the parent, which then ends the child in good order.
            start_new_session=True,
        )
        control.close()
        os.close(samples)
        os.close(chatter)
        self._partial_sample = self._partial_answer = b""
        # What the driver has printed since its last answer.
        self._remarks = ""
        self._loaded: Loaded | None = None
        self._open_by: float | None = time.monotonic() + _OPEN_S
        self._send(Order(settings, placement))

    def set(self, setting: Setting) -> None:
        self._send(setting)

    def poll(self, timeout_s: float) -> Opened | Tuned | NDArray[np.complex64] | None:
        if b"\n" not in self._partial_answer:
            control = self._control.fileno()
            ready = select.select([control, self._samples, self._chatter], [], [], timeout_s)[0]
            if self._chatter in ready:
                self._read_remarks()
            if self._open_by and time.monotonic() > self._open_by:
                raise self._failure(
                    RogueError("it does not answer" if self._loaded else "GNU Radio does not load")
                )
            if control not in ready:
                return self._read_samples() if self._samples in ready else None
            self._partial_answer += self._read(control)
        line, complete, rest = self._partial_answer.partition(b"\n")
        if not complete:
            return None
        self._partial_answer = rest
        return self._understand(msgspec.json.decode(line, type=Answer))

    def close(self) -> None:
        """End the process, by force if it does not go at once."""
        self._control.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_PATIENCE_S)
        self._process.kill()
        # A process that is stuck in a USB call may outlast even that.
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_STOP_PATIENCE_S)
        os.close(self._chatter)
        os.close(self._samples)

    def _understand(self, answer: Answer) -> Opened | Tuned | None:
        if isinstance(answer, Failed):
            raise self._failure((InputError if answer.lasting else RogueError)(answer.cause))
        if isinstance(answer, Loaded):
            self._loaded, self._open_by = answer, time.monotonic() + _OPEN_S
            return None
        self._read_remarks()
        remarks, self._remarks = self._remarks, ""
        if isinstance(answer, Opened):
            self._open_by = None
            return replace(answer, abilities=self._with_remarks(answer.abilities, remarks))
        # librtlsdr calls this a success. It says the same while it opens, but then to no harm.
        if "PLL not locked" in remarks:
            raise InputError(f"its tuner does not lock at {format_hz(answer.center_hz)}: give another --freq")
        return answer

    def _with_remarks(self, abilities: Abilities, remarks: str) -> Abilities:
        if diagnosis.BLOG_V4 in remarks:
            is_known = self._loaded and self._loaded.knows_blog_v4
            if not is_known and f"{diagnosis.BLOG_V4} Detected" not in remarks:
                raise InputError(f"{diagnosis.BLOG_V4_FAULT}: {diagnosis.BLOG_V4_REMEDY}")
            return replace(abilities, name=f"RTL-SDR {diagnosis.BLOG_V4}", bands_hz=BLOG_V4_BANDS_HZ)
        tuner = re.search(r"Found .*?(\w+) tuner", remarks)
        return replace(abilities, name=f"{abilities.name} with the {tuner[1]} tuner") if tuner else abilities

    def _failure(self, failure: RogueError) -> RogueError:
        self._read_remarks()
        return diagnosis.diagnose(self._remarks, failure)

    def _read_remarks(self) -> None:
        with suppress(BlockingIOError):
            fresh = os.read(self._chatter, _PIPE_BYTES).decode(errors="replace")
            self._remarks = self._remarks[-_REMARKS_LENGTH:] + fresh
            diagnosis.require_driver(self._settings.driver, self._remarks)

    def _send(self, request: Order | Setting) -> None:
        # If the process has gone, the next poll says so.
        with suppress(ConnectionError):
            self._control.sendall(msgspec.json.encode(request) + b"\n")

    def _read_samples(self) -> NDArray[np.complex64] | None:
        data = self._partial_sample + self._read(self._samples)
        count = len(data) // _SAMPLE_BYTES
        self._partial_sample = data[count * _SAMPLE_BYTES :]
        return np.frombuffer(data, np.complex64, count) if count else None

    def _read(self, descriptor: int) -> bytes:
        with suppress(ConnectionError):
            if data := os.read(descriptor, _PIPE_BYTES):
                return data
        raise self._failure(RogueError("its stream ended"))
