"""The views by the names under which the page asks for them."""

from collections.abc import Callable
from functools import partial
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from gr_rogue.errors import InputError
from gr_rogue.formats.causes import cause_of
from gr_rogue.site.store import Store
from gr_rogue.web import alerts, bursts, population, ranges, views
from gr_rogue.web.evidence import Evidence
from gr_rogue.web.views import View

_Typed = Annotated[str, Meta(max_length=200)]
_Most = Annotated[int, Meta(ge=1, le=5000)]


class _Visitors(Struct):
    most: _Most
    words: Annotated[list[_Typed], Meta(max_length=20)] = []
    carrier_hz: tuple[float, float] | None = None


class _Clips(Struct):
    emitter: _Typed
    most: _Most


class _Range(Struct):
    low: _Typed
    high: _Typed


def whole_site_views(evidence: Evidence) -> dict[str, Callable[[Store], View]]:
    """The views that take no question, all of which a report carries."""
    return {
        "site": views.site,
        "alerts": alerts.alerts,
        "emitters": population.emitters,
        "families": population.families,
        "activity": evidence.activity,
        "listeners": views.listeners,
        "noise": views.noise,
        "models": views.models,
        "spectrum": ranges.spectrum,
        "hunt": views.hunt,
        "suspects": evidence.suspects,
        **{f"bursts:{span}": partial(bursts.picture, span=span) for span in bursts.SPANS_S},
    }


def find_view(evidence: Evidence, name: str) -> Callable[[Store], View] | None:
    """Return the reader of any view. ``emitter:ID`` is one emitter's, and some take JSON after the colon."""
    kind, _, question = name.partition(":")
    if kind == "emitter":
        return partial(evidence.emitter, spelled=question)
    asking: dict[str, tuple[type[Struct], Callable[..., View]]] = {
        "visitors": (_Visitors, population.visitors),
        "clips": (_Clips, evidence.clips),
        "range": (_Range, views.range_as_read),
    }
    if kind not in asking:
        return whole_site_views(evidence).get(name)
    form, read = asking[kind]
    try:
        return partial(read, **msgspec.structs.asdict(msgspec.json.decode(question, type=form)))
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"this is no question about {kind}: {cause_of(error)}") from None
