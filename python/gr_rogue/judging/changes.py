"""Telling the operator of a listener that has changed or is noisy, both of which the tracker makes up for."""

from collections.abc import Mapping

from gr_rogue.judging.incidents import Incidents
from gr_rogue.records import Change


def tell_of_change(incidents: Incidents, listener: str, change: Change | None, time: float) -> None:
    """Keep an incident open while a change is news, and add to it what else proves to have changed."""
    alert = incidents.by_fault.get((listener, "changed"))
    if change is None:
        incidents.close(alert, time, "the change is allowed for")
    elif alert is None:
        incidents.fault(listener, "changed", time, describe(change))
    elif not alert.reason.startswith(reason := f"{listener} {describe(change)}"):
        incidents.update(alert, time, reason=reason)


def tell_of_junk(incidents: Incidents, listener: str, junk_per_s: float | None, time: float) -> None:
    """Keep an incident open while a listener is noisy."""
    if junk_per_s is None:
        incidents.close(incidents.by_fault.get((listener, "noisy")), time)
    else:
        reason = f"is noisy: about {_round(junk_per_s)} bursts a second belong to no emitter"
        incidents.fault(listener, "noisy", time, reason)


def tell_of_powers(incidents: Incidents, counts: Mapping[str, int], time: float) -> None:
    """Keep an incident open on each listener that is blamed for the powers of so many known emitters."""
    for (listener, fault), alert in list(incidents.by_fault.items()):
        if fault == "powers" and listener not in counts:
            incidents.close(alert, time, "it hears them as it used to")
    for listener, count in counts.items():
        reason = f"hears {count} known emitters at other powers: if it has not moved, they have"
        incidents.fault(listener, "powers", time, reason)


def describe(change: Change) -> str:
    """Say what has changed, as it goes on after the listener's name."""
    causes = []
    if change.mistuned_ppm:
        causes.append(f"is mistuned by {change.mistuned_ppm:+,.0f} ppm against the other listeners")
    if change.tuning_ppm:
        causes.append(f"has changed its tuning by {change.tuning_ppm:+,.0f} ppm")
    if change.gain_db:
        causes.append(f"has changed its gain by {change.gain_db:+.0f} dB")
    if change.moved_m:
        causes.append(f"has moved by {_round(change.moved_m)} m")
    elif change.has_moved:
        causes.append("hears most emitters at other powers, as if it or its antenna had moved")
    return f"{' and '.join(causes)}; this is allowed for"


def _round(value: float) -> str:
    return f"{float(f'{value:.2g}'):,.8g}"
