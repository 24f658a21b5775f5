"""Judging rows by a model file alone, with the rules of the hub but no site."""

import math
import re
from collections.abc import Sequence

import msgspec

from gr_rogue.errors import InputError
from gr_rogue.judging.customs import Lore
from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.judge import Judge, JudgeMemory
from gr_rogue.judging.policy import Policy
from gr_rogue.learning.model import Model
from gr_rogue.records import FEATURES, WINDOWS, FeatureRow, Finding, Verdict

#: The ids that an aggregator makes up, and those of a table's rows. They mean nothing in another run.
_MADE_UP = re.compile(r"E\d+'*|row \d+")


def _read_lore(model: Model) -> Lore:
    """Return what a model knows of its site, under ids that no emitter of this run can have by chance."""

    def apart(emitter: str) -> str:
        return f"earlier {emitter}" if _MADE_UP.fullmatch(emitter) else emitter

    try:
        lore = msgspec.json.decode(model.customs, type=Lore)
    except msgspec.DecodeError:
        raise InputError("the model is damaged: `gr-rogue train` makes a new one") from None
    for visitor in lore.customs.visitors:
        visitor.emitter = apart(visitor.emitter)
    return Lore(lore.customs, {apart(emitter): usual for emitter, usual in lore.usuals.items()})


class Detector:
    """Gives a verdict on each row: its emitter is a rogue while a hub would have an incident open on it.

    Parameters
    ----------
    threshold : float, optional
        Go by the score alone: a row above this is a rogue's.
    """

    def __init__(self, model: Model, threshold: float | None = None) -> None:
        self._incidents, self._memory = Incidents(), JudgeMemory()
        self._window_s: float | None = None
        self._started, self._tidied = math.inf, -math.inf
        self._threshold = threshold
        self.use_model(model)

    def use_model(self, model: Model) -> None:
        """Judge by another model from now on. Incidents stay as they are."""
        model.require_compatible(FEATURES, self._window_s)
        members = set(model.emitters) - set(model.set_aside)
        families = {family.id: family for family in model.families}
        policy = Policy(learned_until=-math.inf, model=model, members=members, families=families)
        lore = _read_lore(model)
        policy.customs, policy.usuals = lore.customs, lore.usuals
        self._judge = Judge(policy, self._incidents, self._memory)
        self._model = model
        self._knows_names = not all(map(_MADE_UP.fullmatch, model.emitters))
        #: The emitters that have been compared with the model's, and those that they proved to be.
        self._met: set[str] = set()
        self._on_the_air: set[str] = set()
        self.use_threshold(self._threshold)

    def use_threshold(self, threshold: float | None) -> None:
        self._threshold = self._judge.policy.threshold = threshold

    def push(self, rows: Sequence[FeatureRow]) -> list[Verdict]:
        """Take rows in order of time, and return their verdicts."""
        for window_s in {row.window_s for row in rows}:
            self._model.require_window(window_s)
            self._window_s = window_s
        verdicts = []
        for row, finding in zip(rows, self._judge.score(rows), strict=True):
            self._pass_time(row)
            if row.emitter not in self._met and self._is_in_question(row, finding):
                self._recognise(row)
            alert = self._judge.judge(row, finding)
            alert = alert if alert and alert.kind != "notice" else None
            reason = alert.reason if alert else ""
            verdicts.append(
                Verdict(
                    emitter=row.emitter,
                    time=row.time,
                    score=finding.score or 0.0,
                    rogue=bool(alert),
                    reason=reason,
                )
            )
        self._incidents.take()
        return verdicts

    def _pass_time(self, row: FeatureRow) -> None:
        self._started = min(row.first_seen, self._started)
        if row.time >= self._tidied + row.window_s:
            self._tidied = row.time
            self._judge.pass_time(row.time)
            self._incidents.forget_closed()

    def _is_in_question(self, row: FeatureRow, finding: Finding) -> bool:
        """Tell whether a row is ordinary, and of a family in which it matters who is who."""
        family = self._judge.policy.families.get(finding.family or "")
        return not self._judge.is_odd(finding.score) and not self._model.expects_newcomers(family)

    def _recognise(self, row: FeatureRow) -> None:
        """Take an ordinary emitter for the known one that it is most like, unless that is on the air too."""
        self._met.add(row.emitter)
        members = self._judge.policy.members
        if row.emitter not in members and self._knows_names and not _MADE_UP.fullmatch(row.emitter):
            return
        known = set(self._model.nearest(row.values, 1))
        # Two known devices of one model may both be nearest to the same one of them.
        was_there_all_along = row.first_seen < self._started + WINDOWS * row.window_s
        if was_there_all_along or not known & self._on_the_air:
            members.add(row.emitter)
        if row.emitter in members:
            self._on_the_air |= known
