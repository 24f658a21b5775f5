"""The feature rows that a site learns from, and the models trained on them."""

import hashlib
import logging
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from gr_rogue.errors import InputError
from gr_rogue.formats.units import format_hz
from gr_rogue.learning.model import Model
from gr_rogue.learning.training import train_model
from gr_rogue.records import FEATURES, WINDOWS
from gr_rogue.site.alerts import AlertBook
from gr_rogue.site.emitters import read_rows
from gr_rogue.site.policy import Band, Policy, model_path, read_choice, revise
from gr_rogue.site.state import SiteState
from gr_rogue.site.store import Store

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
    with Store(site) as store, store.transaction(writing=False):
        baseline = gather_baseline(store, SiteState.of(store), SiteState.of(store).clock)
    if not baseline.emitters:
        raise InputError(f"{site} has no emitter to learn from yet")
    return baseline


def gather_baseline(store: Store, state: SiteState, time: float) -> Baseline:
    """Take each emitter's rows from its last `learn_s` of activity up to `time`.

    An emitter under suspicion stays out until the operator approves it, or retraining would absorb it.
    """
    policy = Policy(store)
    trusted = store.column("SELECT emitter FROM decisions WHERE approved ORDER BY emitter")
    suspects = policy.rejected | {
        emitter
        for emitter, closed in store.execute("SELECT emitter, state = 'closed' FROM alerts")
        if not (closed and emitter in policy.members)
    }
    candidates = sorted(set(store.column("SELECT emitter FROM emitters")) - (suspects - set(trusted)))
    spans = {
        emitter: ids
        for emitter in candidates
        if (ids := _row_ids(store, emitter, time, max(state.learn_s, state.window_s)))
    }
    most = max(WINDOWS, _MOST_ROWS // max(1, len(spans)))
    rows = []
    for ids in spans.values():
        chosen = [
            ids[index] for index in np.linspace(0, len(ids) - 1, min(most, len(ids))).round().astype(int)
        ]
        where = "id IN (SELECT value FROM json_each(?))"
        own = list(read_rows(store, where, msgspec.json.encode(chosen).decode(), order="time, id"))
        if not policy.ignores(own[-1].values[_CARRIER]):
            rows += own
    return Baseline(
        values=np.array([row.values for row in rows]).reshape(-1, len(FEATURES)),
        emitters=[row.emitter for row in rows],
        trusted=trusted,
        window_s=state.window_s,
        time=time,
    )


def _row_ids(store: Store, emitter: str, time: float, span_s: float) -> list[int]:
    query = """SELECT id FROM feature_rows WHERE emitter = ?1 AND time <= ?2
        AND time >= (SELECT max(time) FROM feature_rows WHERE emitter = ?1 AND time <= ?2) - ?3
        ORDER BY time, id"""
    return store.column(query, emitter, time, span_s)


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


def adopt_model(store: Store, baseline: Baseline, model: Model | None) -> int:
    """Keep a model as the site's newest, make it active, and put what it set aside up for review."""
    number = store.scalar("SELECT ifnull(max(number), 0) + 1 FROM models")
    members = baseline.latest_rows()
    if model is not None:
        model_path(store, number).parent.mkdir(exist_ok=True)
        model.save(model_path(store, number))
        alerts = AlertBook(store)
        for emitter in model.set_aside:
            values = members.pop(emitter)
            score = round(float(model.score(values[None])[0]), 3)
            reason = f"left out of the baseline as unusual: {model.explain(values)}"
            alerts.flag(emitter, "review", baseline.time, score, reason)
    bands = _covered_bands(store, baseline)
    small_site, threshold = (model.small_site, model.threshold) if model else (True, None)
    store.execute(
        "INSERT INTO models VALUES (?, ?, ?, ?, ?)",
        (number, baseline.time, bool(small_site), threshold, msgspec.json.encode(bands).decode()),
    )
    store.executemany("INSERT INTO members VALUES (?, ?)", [(emitter, number) for emitter in members])
    revise(store, model=number)
    _describe(number, len(members), model, bands)
    return number


def retrain(site: Path | str, **options: Any) -> int:
    """Train a new model on the site's recent past and make it active. Return its number.

    `options` go to `gr_rogue.learning.training.train_model`.
    """
    baseline = read_baseline(site)
    model = fit_baseline(baseline, **options)
    with Store(site) as store, store.transaction():
        return adopt_model(store, baseline, model)


def load_active_model(store: Store) -> Model | None:
    """Return the model in force, or ``None`` while learning or if nothing was heard."""
    number = read_choice(store).model
    if store.scalar("SELECT threshold FROM models WHERE number = ?", number) is None or number is None:
        return None
    model = Model.load(model_path(store, number))
    model.require_compatible(FEATURES, SiteState.of(store).window_s)
    return model


def _covered_bands(store: Store, baseline: Baseline) -> list[Band]:
    carriers = np.array([values[_CARRIER] for values in baseline.latest_rows().values()])
    query = """SELECT DISTINCT center_hz - samp_rate / 2, center_hz + samp_rate / 2 FROM statuses
        WHERE time <= ? AND duration_s > 0 ORDER BY 1, 2"""
    return [
        Band(low, high, int(np.sum((low <= carriers) & (carriers <= high))))
        for low, high in store.execute(query, (baseline.time,))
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
