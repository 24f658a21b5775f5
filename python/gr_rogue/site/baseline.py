"""The feature rows that a site learns from, and the models trained on them."""

import dataclasses
import hashlib
import logging
import math
from collections.abc import Collection
from itertools import accumulate, compress, pairwise
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from msgspec import Struct, json
from msgspec.structs import replace
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.judging.customs import Customs, Lore, Usual, find_faintest, find_usual
from gr_rogue.judging.policy import Band
from gr_rogue.learning.families.lineage import Lineage
from gr_rogue.learning.model import Model
from gr_rogue.learning.training import train_model
from gr_rogue.records import APPROVED, FEATURES, WINDOWS, Alert
from gr_rogue.site.attendance import Attendance
from gr_rogue.site.changes import tell_changes
from gr_rogue.site.policy import changing_policy, read_policy
from gr_rogue.site.store import Store, reading
from gr_rogue.site.store.decisions import Decision
from gr_rogue.site.store.models import ModelEntry, Term
from gr_rogue.site.store.state import SiteState

# Rows of one emitter overlap in time, so a few of them say as much as all. This bounds training's
# time and memory however long the site learned.
_MOST_ROWS = 20_000
# Beside one for each window, a young emitter has rows from its reviews, and any from a hub's stops.
_EXTRA_ROWS = 64
# A pause of so many times an emitter's usual time between rows is a silence.
_SILENT_GAPS = 4
_CARRIER = FEATURES.index("carrier_hz")
_ONCE_REJECTED = "it stood rejected at a training"

_log = logging.getLogger(__name__)


class Baseline(Struct, kw_only=True):
    """Feature rows to learn from, with the emitter of each, oldest first within an emitter."""

    values: NDArray[np.float64]
    emitters: list[str]
    #: Emitters that the operator has approved, alone or with their family.
    trusted: list[str]
    lineage: Lineage
    window_s: float
    #: No row is later than this.
    time: float
    customs: Customs
    usuals: dict[str, Usual]

    def without_held(self) -> "Baseline":
        """Return it without the held families, for a learner that cannot keep them apart."""
        lineage, trusted = self.lineage, set(self.trusted)
        keep = [it in trusted or lineage.family_of.get(it) not in lineage.held for it in self.emitters]
        return replace(self, values=self.values[keep], emitters=list(compress(self.emitters, keep)))

    def latest_rows(self) -> dict[str, NDArray[np.float64]]:
        return dict(zip(self.emitters, self.values, strict=True))


def read_baseline(site: Path | str) -> Baseline:
    """Return what retraining the site would learn from."""
    with reading(site) as store:
        state = store.state()
        baseline = gather_baseline(
            store, state, state.clock, store.models.choice().model, find_suspects(store)
        )
        has_channels = bool(store.emitters.swept())
    if not (baseline.emitters or has_channels):
        raise InputError(f"{site} has no emitter to learn from yet")
    return baseline


def find_suspects(store: Store) -> dict[str, float]:
    """Return the time of each emitter's first alert, but for closed ones on emitters that the model knows."""
    members = store.models.members(store.models.choice().model)
    return {
        alert.emitter: alert.time
        for alert in reversed(store.alerts.all())
        if alert.emitter
        and alert.kind != "notice"
        and not (alert.state == "closed" and alert.emitter in members)
    }


def gather_baseline(
    store: Store,
    state: SiteState,
    time: float,
    basis: int | None,
    suspects: Collection[str],
    withdrawn: Collection[str] = (),
) -> Baseline:
    """Take each emitter's rows from its last `learn_s` of activity up to `time`, while not flagged.

    A retraining learns only whom the model numbered `basis` trusted, and whom the operator has approved.
    Its held families stay held. A first training, with no basis, takes all that stayed but the `suspects`.
    Those whose approval has been `withdrawn` stand as they did before any approval.
    """
    policy = read_policy(store, basis)
    family_of = store.families.last_kinship() | policy.family_of
    verdicts = store.families.decisions()
    # A rejection can be undone, so the reason that the model keeps must be true without it.
    held = {id: _ONCE_REJECTED for id, approved in verdicts.items() if not approved}
    trained = store.families.of(basis).items()
    held |= {id: it.reason for id, it in trained if not (it.trusted or policy.families[id].trusted)}
    approved = set(store.decisions.approved())
    trusted = approved | {emitter for emitter, id in family_of.items() if verdicts.get(id)}

    present, attendance = set(store.emitters.ids().values()), Attendance(store, state, time)
    if basis is None:
        wanted = set(filter(attendance.is_resident, present - set(suspects))) | approved
    else:
        wanted = policy.members | policy.held.keys() | approved
    if doubted := policy.members.intersection(withdrawn) - trusted:
        origin = read_policy(store, _first_model(store))
        for emitter in doubted - origin.members:
            if id := origin.held.get(emitter):
                family_of[emitter] = id
                held.setdefault(id, origin.families[id].reason)
            else:
                wanted.discard(emitter)
    flagged = _flagged_stretches(store, state.window_s)
    spans = [
        ids
        for emitter in sorted(wanted & present - policy.rejected)
        if (ids := _clean_rows(store, state, emitter, time, flagged.get(emitter)))
    ]
    most = max(WINDOWS, _MOST_ROWS // max(1, len(spans)))
    rows, kept = [], {}
    for ids in spans:
        places = np.linspace(0, len(ids) - 1, min(most, len(ids))).round().astype(int)
        own = [row for row, _ in store.rows.get([ids[place] for place in places])]
        if 2 * sum(row.is_vague for row in own) < len(own):
            # While it went unheard, its track may have picked up strays.
            own = [row for row in own if not row.is_vague]
        if not policy.ignores(own[-1].values[_CARRIER]):
            rows += own
            kept[own[-1].emitter] = own
    gaps_s = attendance.gaps_s(kept)
    usuals = {emitter: find_usual(own, gaps_s[emitter]) for emitter, own in kept.items()}
    visitors = attendance.visitors({*wanted, *suspects, *withdrawn, *policy.rejected})
    visitors += attendance.lingerers(usuals)
    return Baseline(
        values=np.array([row.values for row in rows]).reshape(-1, len(FEATURES)),
        emitters=[row.emitter for row in rows],
        trusted=sorted(trusted),
        lineage=Lineage(family_of=family_of, held=held, next_number=store.families.next_number()),
        window_s=state.window_s,
        time=time,
        customs=Customs(
            visitors,
            find_faintest(usuals),
            {row.model for row in rows if row.model},
            attendance.journeys.ground(),
            # A learning may have been spread over days, with the listener off in between.
            min(attendance.age_s, state.learn_s if basis is None else math.inf),
        ),
        usuals=usuals,
    )


def _first_model(store: Store) -> int:
    """Return the model that later ones have added to only by approval."""
    numbers = [term.model for term in store.models.choice().terms]
    # The retrainings of release 0.1.0, whose models have no usuals, took in newcomers unasked.
    return next((it for it in reversed(numbers) if not store.models.customs(it)[1]), numbers[0])


def _approved_until(decision: Decision | None, alert: Alert, models: list[ModelEntry]) -> float:
    """Return the time up to which the operator has accepted what an alert is about."""
    if decision is None or not decision.approved:
        return -math.inf
    if decision.time is not None:
        return decision.time
    # It came before the next model. It closed the alert that it found, so an open one is newer.
    latest = math.inf if alert.state == "closed" else -math.inf
    return min((it.time for it in models if it.number > decision.newest_model), default=latest)


def _flagged_stretches(store: Store, window_s: float) -> dict[str, tuple[float, float]]:
    """Return for each emitter a stretch that holds all its time as a rogue, but for what was approved.

    It begins twelve windows before the alert, since that is how long a change may take to show.
    """
    decisions, models = store.decisions.all(), store.models.all()
    stretches: dict[str, tuple[float, float]] = {}
    for alert in store.alerts.all():
        if alert.kind != "rogue" or not alert.emitter:
            continue
        start, end = alert.time - WINDOWS * window_s, alert.updated if alert.state == "closed" else math.inf
        start = max(start, _approved_until(decisions.get(alert.emitter), alert, models))
        if start < end:
            earlier = stretches.get(alert.emitter, (start, end))
            stretches[alert.emitter] = min(start, earlier[0]), max(end, earlier[1])
    return stretches


def _clean_rows(
    store: Store, state: SiteState, emitter: str, time: float, flagged: tuple[float, float] | None
) -> list[int]:
    if flagged is None or flagged[0] >= time:
        return _active_rows(store, state, emitter, end=time)
    later = _active_rows(store, state, emitter, start=flagged[1], end=time)
    if later and flagged[1] < time - max(state.learn_s, state.window_s):
        return later
    return _active_rows(store, state, emitter, end=flagged[0]) + later


def _active_rows(
    store: Store, state: SiteState, emitter: str, *, start: float = -math.inf, end: float
) -> list[int]:
    """Return an emitter's rows from its last `learn_s` of activity, oldest first.

    Its long silences do not count, or an outage or a rest would leave little to learn it from.
    """
    span_s = max(state.learn_s, state.window_s)
    rows = store.rows.latest_of(emitter, int(span_s / state.window_s) + _EXTRA_ROWS, start=start, end=end)
    gaps_s = [later - earlier for (_, later), (_, earlier) in pairwise(rows)]
    longest_s = _SILENT_GAPS * max(median(gaps_s or [0.0]), state.window_s)
    ages_s = accumulate((min(gap_s, longest_s) for gap_s in gaps_s), initial=0.0)
    return [id for (id, _), age_s in zip(rows, ages_s, strict=False) if age_s <= span_s][::-1]


def fit_baseline(baseline: Baseline, *, seed: int | None = None, **options: Any) -> Model | None:
    """Train a model on a baseline, or return ``None`` if it is empty."""
    if options.get("profile") == "paper":
        baseline = baseline.without_held()
    if not baseline.emitters:
        return None
    if seed is None:
        # Nobody without the site's exact measurements can predict this, and yet a replay repeats it.
        seed = int.from_bytes(hashlib.sha256(baseline.values.tobytes()).digest()[:16], "big")
    model = train_model(
        baseline.values,
        emitters=baseline.emitters,
        trusted=baseline.trusted,
        lineage=baseline.lineage,
        features=FEATURES,
        window_s=baseline.window_s,
        seed=seed,
        **options,
    )
    return dataclasses.replace(model, customs=json.encode(Lore(baseline.customs, baseline.usuals)).decode())


def keep_model(store: Store, baseline: Baseline, model: Model | None) -> int:
    """Keep a model as the site's newest, and return its number."""
    number, bands = store.models.next_number(), _covered_bands(store, baseline)
    # The paper's model keeps no names.
    members = (
        set(model.emitters or baseline.without_held().emitters) - set(model.set_aside) if model else set()
    )
    if model is not None:
        store.models.path(number).parent.mkdir(exist_ok=True)
        model.save(store.models.path(number))
        store.families.add(number, model.families, model.family_of)
    store.models.add(
        ModelEntry(number, baseline.time, model.threshold if model else None, bands, len(members)), members
    )
    store.models.add_customs(number, baseline.customs, baseline.usuals)
    if swept := store.emitters.swept():
        _log.info("sweeps have found %d channels in use", len(swept))
    if model or bands or not swept:
        _describe(number, len(members), model, bands)
    return number


def retrain(site: Path | str, baseline: Baseline | None = None, **options: Any) -> int:
    """Train a new model on the site's recent past and make it active. Return its number.

    Give the `baseline` if it has been read already. `options` go to `train_model`.
    """
    baseline = baseline or read_baseline(site)
    model = fit_baseline(baseline, **options)
    with changing_policy(site) as (store, _, now):
        number = keep_model(store, baseline, model)
        for change in tell_changes(store, model) if model else ():
            _log.info("model %d: %s", number, change)
        asked = {name: value for name, value in options.items() if name != "seed" and value is not None}
        store.models.revise([*store.models.choice().terms, Term(now, number, is_chosen=True, options=asked)])
    return number


def unlearn(store: Store, withdrawn: Collection[str]) -> None:
    """Replace the active model with what it would have been without some emitters' approvals."""
    state, choice = store.state(), store.models.choice()
    policy = read_policy(store, choice.model)
    if policy.members.isdisjoint(withdrawn) or choice.model == _first_model(store):
        return
    # It learns nothing newer than the model that it replaces, unless retention has deleted those rows.
    time = min(max(policy.learned_until, state.forgotten_before + state.learn_s), state.clock)
    baseline = gather_baseline(store, state, time, choice.model, find_suspects(store), withdrawn)
    options = next(term.options for term in choice.terms if term.model == choice.model)
    number = keep_model(store, baseline, fit_baseline(baseline, **options))
    store.models.revise([*choice.terms, Term(state.clock, number, is_chosen=True, options=options)])
    _log.info("model %d replaces model %d, which had learned from that approval", number, choice.model)


def _covered_bands(store: Store, baseline: Baseline) -> list[Band]:
    carriers = np.array([values[_CARRIER] for values in baseline.latest_rows().values()])
    return [
        Band(low, high, int(np.sum((low <= carriers) & (carriers <= high))))
        for low, high in store.reports.covered_bands(baseline.time)
    ]


def _describe(number: int, learned: int, model: Model | None, bands: list[Band]) -> None:
    if model is None:
        _log.warning("no emitter was heard while learning, so any that comes will be flagged")
        return
    held = [family.id for family in model.families if not family.trusted]
    _log.info(
        "model %d: learned %d emitters in %d families, and holds %d in %d for review",
        *(number, learned, len(model.families) - len(held), len(model.set_aside), len(held)),
    )
    if any(it.trusted and not it.is_crowd and it.reason != APPROVED for it in model.families):
        _log.warning(
            "the baseline needs a look: among small families a rogue that was there already cannot stand out."
            " List them with `serve` or `export SITE families`, and `reject` any that does not belong"
        )
    for band in bands:
        if not band.emitters:
            _log.warning("nothing was learned from %s to %s", format_hz(band.low_hz), format_hz(band.high_hz))
