"""What a listener remembers of its radio from one start to the next: its gain, and which dongle it is."""

import hashlib
import logging
import re

import msgspec

from gr_rogue.errors import InputError
from gr_rogue.files import state_folder, write_atomically
from gr_rogue.formats.causes import cause_of
from gr_rogue.radio.devices.gains import Gain
from gr_rogue.radio.devices.usb import Placement

_log = logging.getLogger(__name__)


class _Remembered(msgspec.Struct, omit_defaults=True):
    gain: Gain | None = None
    placement: Placement | None = None


class Memory:
    """The file of one listener and device string. With no listener's name, nothing outlasts the object."""

    def __init__(self, listener: str | None, device: str) -> None:
        self._device = device
        self._remembered = _Remembered()
        #: A gain that holds until the listener stops, but is chosen afresh at its next start.
        self._passing_gain: Gain | None = None
        self.path = None
        if listener is None:
            return
        key = f"{listener}@{device}"
        readable = re.sub(r"[^\w@=.-]", "_", key, flags=re.ASCII)[:80]
        digest = hashlib.sha256(key.encode(errors="replace")).hexdigest()[:8]
        self.path = state_folder() / "radios" / f"{readable}-{digest}.json"
        try:
            self._remembered = msgspec.json.decode(self.path.read_bytes(), type=_Remembered)
        except (FileNotFoundError, NotADirectoryError):
            pass
        except (OSError, msgspec.DecodeError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else cause_of(error)
            raise InputError(f"{self.path} cannot be read ({cause}): delete it to start afresh") from None

    @property
    def gain(self) -> Gain | None:
        return self._passing_gain or self._remembered.gain

    @property
    def placement(self) -> Placement | None:
        return self._remembered.placement

    def keep_gain(self, gain: Gain, *, for_good: bool) -> None:
        """Remember a gain that was chosen."""
        self._passing_gain = gain
        if for_good:
            self._remembered.gain = gain
            self._save()

    def keep_placement(self, placement: Placement) -> None:
        """Remember which dongle was opened, and tell if it is another than before."""
        before, self._remembered.placement = self.placement, placement
        if before and before.own != placement.own:
            _log.warning(
                "%s is now the dongle with %s, and was the one with %s: check that its antenna is the same",
                *(self._device, placement.own, before.own),
            )
        if before != placement:
            self._save()

    def _save(self) -> None:
        if not self.path:
            return
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with write_atomically(self.path, "wb") as file:
                file.write(msgspec.json.encode(self._remembered) + b"\n")
        except OSError as error:
            _log.warning(
                "cannot write %s (%s), so the next start may choose another gain or dongle: give --gain",
                *(self.path, error.strerror),
            )
