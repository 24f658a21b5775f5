"""Working a whole site out afresh from its stored reports."""

import math
from collections.abc import Callable
from pathlib import Path

from gr_rogue.errors import InputError, require_positive
from gr_rogue.formats.units import format_seconds
from gr_rogue.judging.incidents import Incidents
from gr_rogue.site.rework import Rework
from gr_rogue.site.store import Store
from gr_rogue.site.store.models import Term
from gr_rogue.site.succession import UNTRAINED
from gr_rogue.site.timekeeping import Timekeeper
from gr_rogue.tracking.timeline.revisions import Revision

_UNCHANGED = ": nothing was changed; add --force if you mean it"


def rebuild(
    site: Path | str,
    *,
    learn_s: float | None = None,
    window_s: float | None = None,
    force: bool = False,
    advance: Callable[[float], None] = lambda share: None,
) -> None:
    """Track, learn and judge again, in one transaction. Names, decisions and past alerts stay.

    Parameters
    ----------
    learn_s, window_s : float, optional
        New settings. With `learn_s`, its model takes the place of any that the operator chose.
    force : bool
        Take new settings even if their model learns under half as many emitters as the active one.
    advance : callable
        Told the share of the work that is done.
    """
    require_positive(
        **{name: it for name, it in {"learn_s": learn_s, "window_s": window_s}.items() if it is not None}
    )
    with Store(site) as store, store.held(), store.writing():
        state, terms = store.state(), store.models.choice().terms
        store.find_waiting(store.inbox.read())
        keeper = Timekeeper(store, state)
        for step in keeper.date(list(store.reports.waiting), None):
            if isinstance(step, Revision):
                keeper.note(step)
        keeper.note(keeper.flush())
        keeper.store_dated()
        # A slip such as 1s for 1d would leave a baseline beside which every neighbour is a rogue.
        is_guarded = not force and bool(learn_s or window_s)
        learned = len(store.models.members(store.models.choice().model)) if is_guarded else 0
        has_new_window = window_s not in (None, state.window_s)
        if terms and state.forgotten_before and (learn_s or has_new_window):
            # The reports that it first learned from are gone, so it learns from the latest.
            terms = [Term(state.clock, UNTRAINED, is_chosen=True)]
        elif learn_s:
            terms = []
        elif has_new_window:
            # No model can judge rows of another window. The operator's last is trained again as of its time.
            terms = [
                Term(it.since, UNTRAINED, it.is_chosen) for it in terms if not it.is_chosen or it is terms[-1]
            ]
        state.learn_s, state.window_s = learn_s or state.learn_s, window_s or state.window_s
        if learned and state.learn_s < state.window_s:
            raise InputError(
                f"--learn {format_seconds(state.learn_s)} is less than one window of"
                f" {format_seconds(state.window_s)}{_UNCHANGED}"
            )
        store.save("site", state)
        incidents = Incidents(store.alerts.all())
        rework = Rework(
            store=store,
            state=state,
            incidents=incidents,
            keeper=keeper,
            since=-math.inf,
            flushes=True,
            terms=terms,
            advance=advance,
        )
        watch = rework.run()
        model = store.models.choice().model
        if model and 2 * (kept := len(store.models.members(model))) < learned:
            raise InputError(
                f"these settings would shrink the baseline from {learned:,} emitters to {kept:,}{_UNCHANGED}"
            )
        watch.recall_timings()
        state.unused = watch.memory.unused + keeper.clocks.count_held()
        keeper.save()
        store.alerts.save(*incidents.take())
        store.save("site", state)
