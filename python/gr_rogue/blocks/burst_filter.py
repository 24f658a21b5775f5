"""The Burst Filter block."""

import re
from typing import Any

import pmt

from gr_rogue.blocks import messages
from gr_rogue.blocks.controls import refusing
from gr_rogue.blocks.messages import REPORTS, VERDICTS, Batch
from gr_rogue.blocks.publishers import MessageBlock
from gr_rogue.errors import InputError
from gr_rogue.pipelines.bursts.routing import FlaggedBursts, Released
from gr_rogue.quantities import MODULATIONS
from gr_rogue.radio.measurement.measuring import measure
from gr_rogue.records import Observation

_MODULATION, _EMITTER = pmt.intern("modulation"), pmt.intern("emitter")


class burst_filter(MessageBlock):
    """Passes the burst PDUs of some modulations, or of flagged emitters, or those that are both.

    Parameters
    ----------
    modulations : str
        Such as ``fsk`` or ``ook, psk``; empty for all. A PDU that does not give its own is measured.
    flagged : bool
        Hold each PDU until it proves to be a flagged emitter's. Connect ``flags`` to Site Sink's ``flagged``,
        or to both Window Aggregator's ``owners`` and Rogue Detector.
    """

    def __init__(self, *, modulations: str = "", flagged: bool = False) -> None:
        self._modulations = _parse(modulations)
        self._flagged = FlaggedBursts() if flagged else None
        super().__init__("burst_filter", kinds=(REPORTS, VERDICTS), inputs=("in", "flags"))

    @refusing
    def set_modulations(self, modulations: str) -> None:
        """Pass other modulations from now on."""
        self._modulations = _parse(modulations)

    def to_basic_block(self) -> Any:
        self.converters.enlarge()
        return super().to_basic_block()

    def start(self) -> bool:
        super().start()
        self.attempt(self._require_flags)
        return True

    def unpack(self, message: Any) -> Any:
        return (
            (messages.unpack_burst(message), message)
            if messages.is_burst(message)
            else super().unpack(message)
        )

    def handle(self, content: Any) -> None:
        if not isinstance(content, Batch):
            self._pass(self._flagged.hold(content[0], content[1]) if self._flagged else [(content[1], "")])
        elif self._flagged and content.kind == VERDICTS:
            self._pass(self._flagged.judge(content.records))
        elif self._flagged:
            self._pass(self._flagged.attribute([it for it in content.records if isinstance(it, Observation)]))

    def finish(self) -> None:
        if self._flagged:
            self._flagged.give_up()

    def _pass(self, released: list[Released]) -> None:
        for message, emitter in released:
            if not self._modulations or _modulation_of(message) in self._modulations:
                fields = (
                    pmt.dict_add(pmt.car(message), _EMITTER, pmt.intern(emitter))
                    if emitter
                    else pmt.car(message)
                )
                self.publish_burst(pmt.cons(fields, pmt.cdr(message)))

    def _require_flags(self) -> None:
        ports = {connection.target_port for connection in self.wiring.into(self.alias())}
        if self._flagged and ports == {"in"}:
            raise InputError(
                "Burst Filter can pass no flagged burst, since nothing is connected to its flags"
            )


def _parse(modulations: str) -> set[str]:
    if not isinstance(modulations, str):
        raise InputError(f"modulations must be text, such as 'fsk, ook', got {modulations!r:.40}")
    names = set(re.findall(r"[^\s,]+", modulations.lower()))
    if unknown := names - {*MODULATIONS, "unknown"}:
        raise InputError(
            f"{min(unknown)!r} is no modulation: choose from {', '.join(MODULATIONS)} and unknown"
        )
    return names


def _modulation_of(message: Any) -> str:
    if pmt.dict_has_key(pmt.car(message), _MODULATION):
        return str(pmt.dict_ref(pmt.car(message), _MODULATION, pmt.PMT_NIL))
    observation = measure(messages.unpack_burst(message), listener="listener")
    return (observation and observation.modulation) or "unknown"
