"""The views by the names under which the page asks for them."""

from collections.abc import Callable
from functools import partial

from gr_rogue.site.store import Store
from gr_rogue.web import bursts, views
from gr_rogue.web.evidence import Evidence
from gr_rogue.web.views import View


def whole_site_views(evidence: Evidence) -> dict[str, Callable[[Store], View]]:
    """Every view but that of one emitter, which is named ``emitter:ID``."""
    return {
        "site": views.site,
        "alerts": views.alerts,
        "emitters": views.emitters,
        "families": views.families,
        "listeners": views.listeners,
        "noise": views.noise,
        "models": views.models,
        "suspects": evidence.suspects,
        **{f"bursts:{span}": partial(bursts.picture, span=span) for span in bursts.SPANS_S},
    }
