"""Which model is in force as a site's time passes: the one that learning ends in, then the operator's."""

from collections.abc import Collection, Sequence

from gr_rogue.judging.incidents import Incidents
from gr_rogue.judging.policy import Policy
from gr_rogue.site.baseline import find_suspects, fit_baseline, gather_baseline, keep_model
from gr_rogue.site.policy import load_model, read_policy
from gr_rogue.site.reviews import review_families
from gr_rogue.site.store import Store
from gr_rogue.site.store.models import Term
from gr_rogue.site.store.state import SiteState

#: The model of a term that is to be trained when the term comes.
UNTRAINED = 0


class Succession:
    """Trains and loads models as their terms come, and keeps the store's record of the terms in step.

    Parameters
    ----------
    served, coming : sequence of Term
        The terms so far, of which the last is in force, and those ahead when the past is reworked.
    learns : bool
        No term comes until the site has learned for long enough, and has trained a model on that.
    cleared : collection of str
        Emitters whose alerts are no reason to keep them out of a baseline.
    """

    def __init__(
        self,
        store: Store,
        state: SiteState,
        served: Sequence[Term],
        coming: Sequence[Term] = (),
        *,
        learns: bool,
        cleared: Collection[str] = (),
    ) -> None:
        self._store, self._state = store, state
        self._served, self._coming, self.learns = [*served], [*coming], learns
        self._suspects = {it: time for it, time in find_suspects(store).items() if it not in cleared}
        self._active = store.models.choice().model
        self._load()

    def policy(self) -> Policy:
        """Return the policy in force, as the store now has it."""
        policy = read_policy(self._store, self._number, self._model)
        policy.customs, policy.usuals = self._store.models.customs(self._number)
        return policy

    def is_due(self, time: float) -> bool:
        """Tell whether a coming term has begun before `time`."""
        return bool(self._coming) and not self.learns and self._coming[0].since < time

    def end_learning(self, time: float, incidents: Incidents) -> None:
        """Begin the first term with a model of all that was heard until `time`."""
        self.learns = False
        self._coming = [term for term in self._coming if term.since > time]
        self._begin(Term(time, UNTRAINED, is_chosen=False), incidents)

    def begin_next(self, incidents: Incidents) -> None:
        self._begin(self._coming.pop(0), incidents)

    def finish(self, incidents: Incidents) -> None:
        """Begin whatever terms are left, now that the stretch has been worked out to its end."""
        while self._coming:
            self.begin_next(incidents)
        self._store.models.revise(self._served)
        review_families(self._store, self.policy(), incidents, self._state.clock)

    def _begin(self, term: Term, incidents: Incidents) -> None:
        if term.model == UNTRAINED:
            suspects = [emitter for emitter, time in self._suspects.items() if time < term.since]
            basis = self._active if term.is_chosen else None
            baseline = gather_baseline(self._store, self._state, term.since, basis, set(suspects))
            term.model = keep_model(self._store, baseline, fit_baseline(baseline))
        self._served.append(term)
        self._store.models.revise(self._served + self._coming)
        self._load()
        review_families(self._store, self.policy(), incidents, term.since)

    def _load(self) -> None:
        self._number = self._served[-1].model if self._served else None
        self._model = load_model(self._store, self._number, self._state.window_s)
