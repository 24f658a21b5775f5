"""A site's state in the text format of Prometheus."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4

from gr_rogue.site.export import standings
from gr_rogue.site.store import Store
from gr_rogue.web import views

MEDIA_TYPE = CONTENT_TYPE_PLAIN_0_0_4

#: Each metric of a listener: its name, the field of the listener or of its latest status, and its help.
_OF_LISTENERS = (
    ("last_heard_timestamp_seconds", "last_heard", "The time of its latest report."),
    ("observations_total", "observations", "Observations that it has made."),
    ("faults", "faults", "Its unresolved alerts."),
    ("clock_error_seconds", "clock_error_s", "How far its clock is from the others'."),
    ("frequency_error_ppm", "frequency_error_ppm", "How far its tuning is from the others'."),
    ("noise_dbfs", "noise_db", "The noise over its whole band."),
    ("clipped_ratio", "clipped_share", "The share of its samples that clip."),
    ("spool_bytes", "spool_bytes", "Reports that wait on its disk for the hub."),
)


class _Collector(NamedTuple):
    store: Store

    def collect(self) -> Iterator[Metric]:
        return _families(self.store)


def render_metrics(store: Store) -> bytes:
    """Return every metric of the site."""
    return generate_latest(_Collector(store))


def _families(store: Store) -> Iterator[Metric]:
    site = views.site(store)
    model = site["model"]["number"] if site["model"] else 0
    for name, value, help in (
        (
            "clock_timestamp_seconds",
            site["clock"],
            "The time of the latest event that the hub has processed.",
        ),
        (
            "learned_ratio",
            1 if model else site["learned_s"] / site["learn_s"],
            "How much of learning is done.",
        ),
        ("model", model, "The number of the active model, or 0 while learning."),
        ("observations_total", site["observations"], "Observations ever stored."),
        ("unused_observations_total", site["unused"], "Observations that wait to be dated or judged."),
    ):
        yield _family(name, help, None, {"": value})
    yield _family("alerts", "Unresolved alerts.", "kind", site["alerts"])
    counts = Counter(standings(store, store.emitters.carriers()).values())
    yield _family("emitters", "Confirmed emitters.", "standing", counts)
    listeners = [
        (row["status"] or {}) | row | {"faults": len(row["faults"])} for row in views.listeners(store)["rows"]
    ]
    for name, field, help in _OF_LISTENERS:
        values = {row["listener"]: row[field] for row in listeners if row.get(field) is not None}
        yield _family(f"listener_{name}", help, "listener", values)


def _family(name: str, help: str, label: str | None, values: Mapping[str, float]) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"gr_rogue_{name}", help, labels=[label] if label else [])
    for text, value in values.items():
        family.add_metric([text] if label else [], value)
    return family
