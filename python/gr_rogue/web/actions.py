"""The page's actions, each of which does what the command of its name does."""

import threading
import time
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from gr_rogue.errors import InputError, RogueError
from gr_rogue.formats.causes import cause_of
from gr_rogue.site import decisions
from gr_rogue.site.baseline import retrain
from gr_rogue.site.store import Store

_Number = Annotated[int, Meta(ge=1, le=2**62)]
_Typed = Annotated[str, Meta(max_length=100)]


class _Action(Struct, tag_field="action", tag=str.lower, forbid_unknown_fields=True):
    pass


class Approve(_Action):
    #: Here and in the three actions below, an emitter may be a family.
    emitters: list[str]


class Reject(_Action):
    emitters: list[str]


class Undo(_Action):
    emitters: list[str]


class Reopen(_Action):
    alerts: list[_Number]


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


_DECODER = msgspec.json.Decoder(
    Approve | Reject | Undo | Reopen | Acknowledge | Name | Ignore | Watch | Restore | Retrain
)


class Retrained(Struct):
    """How a retraining ended, by the machine's time."""

    time: float
    error: str | None = None
    model: int | None = None
    undo: Restore | None = None


class Actions:
    """Carries out the actions on one site.

    Attributes
    ----------
    is_retraining : bool
    retrained : Retrained or None
        The outcome of the latest retraining.
    """

    def __init__(self, site: Path) -> None:
        self._site = site
        self._retraining = threading.Lock()
        self.retrained: Retrained | None = None

    @property
    def is_retraining(self) -> bool:
        return self._retraining.locked()

    def perform(self, message: bytes) -> _Action | None:
        """Do what a JSON message asks, and return the action that would undo it.

        Retraining goes on after this returns.
        """
        try:
            action = _DECODER.decode(message)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"this is not an action: {cause_of(error)}") from None
        match action:
            case Approve(emitters) | Reject(emitters):
                (decisions.approve if isinstance(action, Approve) else decisions.reject)(self._site, emitters)
                return Undo(emitters)
            case Undo(emitters):
                decisions.undo(self._site, emitters)
            case Acknowledge(alerts):
                changed = decisions.acknowledge(self._site, alerts)
                return Reopen(changed) if changed else None
            case Reopen(alerts):
                decisions.reopen(self._site, alerts)
            case Name(emitter, name):
                return Name(*decisions.give_name(self._site, emitter, name))
            case Ignore(low, high):
                return self._ignore(low, high)
            case Watch(low_hz, high_hz):
                decisions.watch_range(self._site, low_hz, high_hz)
                return Ignore(f"{low_hz} Hz", f"{high_hz} Hz")
            case Restore(model):
                undo = self._restoring()
                decisions.restore_model(self._site, model)
                return undo
            case Retrain():
                if not self._retraining.acquire(blocking=False):
                    raise InputError("the site is being retrained already")
                threading.Thread(target=self._retrain, daemon=True).start()
        return None

    def _ignore(self, low: str, high: str) -> Watch | None:
        with Store(self._site) as store:
            range_hz, before = decisions.read_range(store, low, high), store.decisions.ignored_ranges()
        decisions.ignore_range(self._site, *range_hz)
        return None if range_hz in before else Watch(*range_hz)

    def _restoring(self) -> Restore | None:
        """Return the action that makes the active model active again."""
        with Store(self._site) as store:
            model = store.models.choice().model
        return Restore(model) if model else None

    def _retrain(self) -> None:
        # In a process of its own, training cannot keep the interpreter from answering the page.
        try:
            undo = self._restoring()
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(retrain, self._site).result()
            active = self._restoring()
            self.retrained = Retrained(time.time(), model=active.model if active else None, undo=undo)
        except (RogueError, OSError, BrokenProcessPool) as error:
            self.retrained = Retrained(time.time(), error=str(error))
        finally:
            self._retraining.release()
