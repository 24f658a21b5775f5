"""An alert in one short sentence, for a phone or a chat."""

from textwrap import shorten

from gr_rogue.records import Alert

_KINDS = {"rogue": "Rogue", "review": "For review", "notice": "Notice", "listener": "Listener fault"}
_LONGEST = 400


def sentence(alert: Alert, subject: str | None = None) -> str:
    """``Rogue E251: bursts last 310 ms.`` A `subject` stands in place of the id."""
    subject = subject or alert.emitter or alert.family
    heading = f"{_KINDS[alert.kind]} {subject}" if subject else _KINDS[alert.kind]
    state = "" if alert.state == "open" else f" ({alert.state})"
    # What follows a semicolon is context, which the page gives.
    finding = alert.reason.partition("; ")[0] if subject else alert.reason
    return shorten(f"{heading}{state}: {finding.rstrip('.')}.", _LONGEST, placeholder="…")
