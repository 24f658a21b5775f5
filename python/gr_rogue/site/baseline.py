"""The feature rows that a site learns from, and the models trained on them."""

import hashlib
import logging
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Band, Policy
from gr_rogue.learning.model import Model
from gr_rogue.learning.training import train_model
from gr_rogue.records import FEATURES, WINDOWS
from gr_rogue.site.policy import changing_policy
from gr_rogue.site.store import Store, reading
from gr_rogue.site.store.models import ModelEntry, Term
from gr_rogue.site.store.state import SiteState

# Rows of one emitter overlap in time, so a few of them say as much as all. This bounds training's
# time and memory however long the site learned.
_MOST_ROWS = 20_000
_CARRIER = FEATURES.index("carrier_hz")

_log = logging.getLogger(__name__)


class Baseline(Struct, kw_only=True):
    """Feature rows to learn from, with the emitter of each, oldest first within an emitter."""

    values: NDArray[np.float64]
    emitters: list[str]
    #: Emitters that the operator has approved.
    trusted: list[str]
    window_s: float
    #: No row is later than this.
    time: float

    def latest_rows(self) -> dict[str, NDArray[np.float64]]:
        return dict(zip(self.emitters, self.values, strict=True))


def read_baseline(site: Path | str) -> Baseline:
    """Return what retraining the site would learn from."""
    with reading(site) as store:
        state = store.state()
        baseline = gather_baseline(store, state, state.clock, find_suspects(store))
    if not baseline.emitters:
        raise InputError(f"{site} has no emitter to learn from yet")
    return baseline


def find_suspects(store: Store) -> dict[str, float]:
    """Return the time of each emitter's first alert, but for closed ones on emitters that the model knows."""
    members = store.models.members(store.models.choice().model)
    return {
        alert.emitter: alert.time
        for alert in reversed(store.alerts.all())
        if alert.emitter and not (alert.state == "closed" and alert.emitter in members)
    }


def gather_baseline(store: Store, state: SiteState, time: float, suspects: Collection[str]) -> Baseline:
    """Take each emitter's rows from its last `learn_s` of activity up to `time`.

    The rejected stay out, and so do `suspects` until they are approved, or training would absorb them.
    """
    decisions, policy = store.decisions.all(), Policy(ignored=store.decisions.ignored_ranges())
    spans = [
        ids
        for emitter in sorted(store.emitters.ids().values())
        if (decisions[emitter].approved if emitter in decisions else emitter not in suspects)
        and (ids := store.rows.ids_of(emitter, end=time, span_s=max(state.learn_s, state.window_s)))
    ]
    most = max(WINDOWS, _MOST_ROWS // max(1, len(spans)))
    rows = []
    for ids in spans:
        places = np.linspace(0, len(ids) - 1, min(most, len(ids))).round().astype(int)
        own = [row for row, _ in store.rows.get([ids[place] for place in places])]
        if not policy.ignores(own[-1].values[_CARRIER]):
            rows += own
    return Baseline(
        values=np.array([row.values for row in rows]).reshape(-1, len(FEATURES)),
        emitters=[row.emitter for row in rows],
        trusted=store.decisions.approved(),
        window_s=state.window_s,
        time=time,
    )


def fit_baseline(baseline: Baseline, *, seed: int | None = None, **options: Any) -> Model | None:
    """Train a model on a baseline, or return ``None`` if it is empty."""
    if not baseline.emitters:
        return None
    if seed is None:
        # Nobody without the site's exact measurements can predict this, and yet a replay repeats it.
        seed = int.from_bytes(hashlib.sha256(baseline.values.tobytes()).digest()[:16], "big")
    return train_model(
        baseline.values,
        emitters=baseline.emitters,
        trusted=baseline.trusted,
        features=FEATURES,
        window_s=baseline.window_s,
        seed=seed,
        **options,
    )


def keep_model(store: Store, baseline: Baseline, model: Model | None, incidents: Incidents) -> int:
    """Keep a model as the site's newest, put what it set aside up for review, and return its number."""
    number = store.models.next_number()
    members = baseline.latest_rows()
    bands = _covered_bands(store, baseline)
    if model is not None:
        store.models.path(number).parent.mkdir(exist_ok=True)
        model.save(store.models.path(number))
        for emitter in model.set_aside:
            values = members.pop(emitter)
            score = round(float(model.score(values[None])[0]), 3)
            reason = f"left out of the baseline as unusual: {model.explain(values)}"
            incidents.flag(emitter, "review", baseline.time, score, reason)
    small_site, threshold = (bool(model.small_site), model.threshold) if model else (True, None)
    store.models.add(ModelEntry(number, baseline.time, small_site, threshold, bands, len(members)), members)
    _describe(number, len(members), model, bands)
    return number


def retrain(site: Path | str, baseline: Baseline | None = None, **options: Any) -> int:
    """Train a new model on the site's recent past and make it active. Return its number.

    Give the `baseline` if it has been read already. `options` go to `train_model`.
    """
    baseline = baseline or read_baseline(site)
    model = fit_baseline(baseline, **options)
    with changing_policy(site) as (store, incidents, now):
        number = keep_model(store, baseline, model, incidents)
        store.models.revise([*store.models.choice().terms, Term(now, number, is_chosen=True)])
    return number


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
    _log.info(
        "model %d: learned %d emitters, and set %d aside for review", number, learned, len(model.set_aside)
    )
    if model.small_site:
        _log.warning(
            "the baseline needs a look: among so few emitters a rogue that was there already cannot"
            " stand out. List them with `serve` or `export`, and `reject` any that does not belong"
        )
    for band in bands:
        if not band.emitters:
            _log.warning("nothing was learned from %s to %s", format_hz(band.low_hz), format_hz(band.high_hz))
