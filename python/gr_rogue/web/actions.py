"""The page's actions, each of which does what the command of its name does."""

import threading
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.units import parse_hz
from gr_rogue.site import decisions
from gr_rogue.site.baseline import retrain

_Number = Annotated[int, Meta(ge=1, le=2**62)]
_Typed = Annotated[str, Meta(max_length=100)]


class _Action(Struct, tag_field="action", tag=str.lower, forbid_unknown_fields=True):
    pass


class Approve(_Action):
    #: Here and in the two actions below, an emitter may be a family.
    emitters: list[str]


class Reject(_Action):
    emitters: list[str]


class Acknowledge(_Action):
    alerts: list[_Number]


class Name(_Action):
    emitter: str
    name: str


class Ignore(_Action):
    #: As the operator typed them, such as ``433.05M``.
    low: _Typed
    high: _Typed


class Watch(_Action):
    low_hz: float
    high_hz: float


class Restore(_Action):
    model: _Number


class Retrain(_Action):
    pass


_DECODER = msgspec.json.Decoder(Approve | Reject | Acknowledge | Name | Ignore | Watch | Restore | Retrain)


class Actions:
    """Carries out the actions on one site.

    Attributes
    ----------
    is_retraining : bool
    retraining_error : str or None
        Why the latest retraining failed, if it did.
    """

    def __init__(self, site: Path) -> None:
        self._site = site
        self._retraining = threading.Lock()
        self.retraining_error: str | None = None

    @property
    def is_retraining(self) -> bool:
        return self._retraining.locked()

    def perform(self, message: bytes) -> None:
        """Do what a JSON message asks. Retraining goes on after this returns."""
        try:
            action = _DECODER.decode(message)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"this is not an action: {error}") from None
        match action:
            case Approve(emitters):
                decisions.approve(self._site, emitters)
            case Reject(emitters):
                decisions.reject(self._site, emitters)
            case Acknowledge(alerts):
                decisions.acknowledge(self._site, alerts)
            case Name(emitter, name):
                decisions.give_name(self._site, emitter, name)
            case Ignore(low, high):
                decisions.ignore_range(self._site, parse_hz(low), parse_hz(high))
            case Watch(low_hz, high_hz):
                decisions.watch_range(self._site, low_hz, high_hz)
            case Restore(model):
                decisions.restore_model(self._site, model)
            case Retrain():
                if not self._retraining.acquire(blocking=False):
                    raise InputError("the site is being retrained already")
                self.retraining_error = None
                threading.Thread(target=self._retrain, daemon=True).start()

    def _retrain(self) -> None:
        # In a process of its own, training cannot keep the interpreter from answering the page.
        try:
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(retrain, self._site).result()
        except (RogueError, OSError, BrokenProcessPool) as error:
            self.retraining_error = str(error)
        finally:
            self._retraining.release()
