"""What every stage of the tracker shares: the parameters, and what has been learned of the site."""

from collections.abc import Mapping

import numba
import numpy as np
from numba.extending import typeof_impl

from gr_rogue.tracking.identity.association import TALLY
from gr_rogue.tracking.identity.duplication import EVIDENCE
from gr_rogue.tracking.identity.noise import NAMINGS, NOISES
from gr_rogue.tracking.identity.repertoire import REPERTOIRE
from gr_rogue.tracking.identity.schedule import SCHEDULE
from gr_rogue.tracking.layout import LINKS, LISTENER, TRANSMISSION
from gr_rogue.tracking.listeners.coverage import COVERAGE
from gr_rogue.tracking.listeners.junk import JUNK
from gr_rogue.tracking.listeners.matching import SCATTER
from gr_rogue.tracking.listeners.place import PLACE
from gr_rogue.tracking.parameters import PARAMETERS, tune
from gr_rogue.tracking.tables import Record, Table, blank, fill, load, record_type, save
from gr_rogue.tracking.timeline.ordering import MOST_LISTENERS

#: The one context of compiled code. Python hands a loop `context`, a table of one such row, since Numba
#: would examine every field of a bare record at each call. Within, its row `site` is passed on as a mere
#: pointer, where a tuple of arrays would be copied and its references counted.
SITE = record_type(
    tuned=PARAMETERS,
    scatter=SCATTER,
    noise=NOISES,
    namings=NAMINGS,
    tally=TALLY,
    repertoire=REPERTOIRE,
    # Room to work in: a track's typical transmission, several tracks' trains, a pair's evidence, and values
    # to be sorted.
    typical=TRANSMISSION,
    union=SCHEDULE,
    evidence=EVIDENCE,
    values=("f8", LINKS),
    # The system gives memory only to those that are used.
    coverages=(COVERAGE, MOST_LISTENERS),
    places=(PLACE, MOST_LISTENERS),
    junk=(JUNK, MOST_LISTENERS),
)
_LEARNED = ["scatter", "noise", "namings", "tally", "repertoire"]
_OF_LISTENERS = ("coverages", "places", "junk")


class _SiteTable(np.ndarray):
    """Numba would work out the type of a plain table anew for each loop, which slows the start."""


_SITE_TABLE_TYPE = numba.from_dtype(SITE)[::1]
typeof_impl.register(_SiteTable, lambda *_: _SITE_TABLE_TYPE)


class Context:
    """Holds the `SITE` record and the listeners, and saves what they have learned."""

    def __init__(self, parameters: Mapping[str, float]) -> None:
        self._row = blank(SITE, 1)
        #: The `context` of compiled code.
        self.table = self._row.view(_SiteTable)
        self.site: Record = self._row[0]
        #: The same as ``site.tuned``, for Python.
        self.tuned = tune(self._row["tuned"], parameters)
        self.listeners = blank(LISTENER, 0)
        self.site["noise"]["sigma"] = self.site["tuned"]["quantities"]["noise"]["first"]
        self.site["scatter"]["time_s"] = self.tuned.matching.first_scatter_s
        self.site["scatter"]["carrier_units"] = self.tuned.matching.first_scatter_units

    @property
    def places(self) -> Table:
        """Where each listener stands."""
        return self.site["places"][: len(self.listeners)]

    @property
    def junk(self) -> Table:
        """Each listener's strays."""
        return self.site["junk"][: len(self.listeners)]

    def snapshot(self) -> dict[str, Table]:
        """Return the whole state as arrays."""
        tables = {name: self.site[name][: len(self.listeners)] for name in _OF_LISTENERS}
        return save(site=self._row[_LEARNED], listeners=self.listeners, **tables)

    def restore(self, snapshot: Mapping[str, Table]) -> None:
        """Take on the state that `snapshot` returned."""
        self.listeners = load(snapshot, "listeners", LISTENER)
        fill(self._row[_LEARNED], snapshot, "site")
        for name in _OF_LISTENERS:
            fill(self.site[name][: len(self.listeners)], snapshot, name)
