"""What people are told: alerts that have opened, and a digest of what needs no action."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import urlencode

from gr_rogue.formats.sentences import sentence
from gr_rogue.formats.units import format_hz, format_seconds
from gr_rogue.records import Alert
from gr_rogue.site.export import alert_names, resident_ids
from gr_rogue.site.hinting import read_hinting
from gr_rogue.site.store import Store

_MOST_LINES = 5
#: The most urgent first, each in the singular and the plural.
_KINDS = {
    "rogue": ("rogue", "rogues"),
    "listener": ("listener fault", "listener faults"),
    "review": ("to review", "to review"),
    "notice": ("notice", "notices"),
}
#: What begins a mention or a disguised link in a chat. Discord reads these even in plain text.
_MARKUP = re.compile(r"@|<(?=[!#])|\](?=\()")


class Message(NamedTuple):
    title: str
    body: str
    is_urgent: bool = False


def about_alerts(store: Store, alerts: Sequence[Alert], page_url: str) -> Message:
    """One message for any number of alerts, with a link to where they can be decided on."""
    first = alerts[0]
    if len(alerts) > 1:
        place = "alerts"
    elif first.emitter:
        place = f"emitter?{urlencode({'id': first.emitter})}"
    else:
        place = "families" if first.family else "listeners"
    title = f"{store.name}: {_count(Counter(alert.kind for alert in alerts))}"
    is_urgent = any(alert.kind != "review" for alert in alerts)
    return _message(title, _lines(store, alerts), f"{page_url}#/{place}", is_urgent=is_urgent)


def digest(store: Store, notices: Sequence[Alert], since: float, page_url: str) -> Message | None:
    """The notices, the visitors that were heard after `since`, and the faults that are still open."""
    catalogue = read_hinting(store).catalogue
    visitors = store.emitters.latest(after=since, but=resident_ids(store))
    # A fault that has come and gone is not told each time, so its last return may not have been.
    faults = [it for it in store.alerts.unresolved() if it.kind == "listener" and it.state == "open"]
    alerts = [*faults, *notices]
    if not alerts and not visitors:
        return None
    counts = [_count(Counter(alert.kind for alert in alerts))] if alerts else []
    lines = _lines(store, alerts)
    if visitors:
        counts.append(f"{len(visitors):,} visitor{'s' * (len(visitors) > 1)}")
        kinds = Counter(catalogue.looks_like(it) or "unknown" for it in visitors).most_common()
        listed = [f"{count:,} {kind}" for kind, count in kinds[:_MOST_LINES]]
        if others := sum(count for _, count in kinds[_MOST_LINES:]):
            listed.append(f"{others:,} of other kinds")
        lines.append(f"Visitors in {format_seconds(store.state().clock - since)}: {', '.join(listed)}.")
    waiting = Counter(store.alerts.count_open())
    del waiting["notice"]
    lines.append(f"Still open: {_count(waiting)}." if waiting else "No alert needs attention.")
    return _message(f"{store.name}, daily digest: {', '.join(counts)}", lines, page_url)


def trial(page_url: str) -> Message:
    return Message("gr-rogue: a test", f"This is how an alert will reach you.\n{page_url}")


def _message(title: str, lines: Sequence[str], link: str, *, is_urgent: bool = False) -> Message:
    """Ids and models may have come over the air. A space of no width keeps them from calling everybody."""
    title, *texts = (_MARKUP.sub("\\g<0>\u200b", " ".join(text.split())) for text in (title, *lines))
    return Message(title, "\n".join([*texts, link]), is_urgent)


def _count(kinds: Counter[str]) -> str:
    return ", ".join(
        f"{kinds[kind]:,} {words[kinds[kind] > 1]}" for kind, words in _KINDS.items() if kinds[kind]
    )


def _lines(store: Store, alerts: Sequence[Alert]) -> list[str]:
    ranked = sorted(alerts, key=lambda it: (it.state == "closed", list(_KINDS).index(it.kind)))
    name_of, catalogue, lines = alert_names(store), read_hinting(store).catalogue, []
    for alert in ranked[:_MOST_LINES]:
        subject = name_of(alert) or alert.emitter or alert.family
        for emitter in store.emitters.some([alert.emitter] if alert.emitter else []):
            hint = catalogue.looks_like(emitter)
            subject = f"{subject} at {format_hz(emitter.carrier_hz)}" + (
                f", looks like {hint}" if hint else ""
            )
        lines.append(sentence(alert, subject))
    return lines + [f"And {len(ranked) - _MOST_LINES:,} more."] * (len(ranked) > _MOST_LINES)
