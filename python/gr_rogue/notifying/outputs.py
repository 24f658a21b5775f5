"""All the places to which a hub sends its alerts, beside standard output."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from gr_rogue.network.broker import Broker
from gr_rogue.network.couriers import Courier, Destination
from gr_rogue.notifying.postbag import Postbag, digest_cursor
from gr_rogue.site.outbox import Outbox, enrol_outputs, output_name

if TYPE_CHECKING:
    from gr_rogue.network.destinations import Webhook
    from gr_rogue.notifying.services import Service

#: How long the last alerts may take, when a hub has been told to stop and when its input has ended.
_STOPPING_S, _FINISHING_S = 1.5, 20.0


@dataclass(frozen=True, kw_only=True)
class Outputs:
    broker: Broker | None = None
    webhook: "Webhook | None" = None
    services: Sequence["Service"] = ()
    #: What the messages link to, if not to where `serve` last served the site.
    page_url: str | None = None

    @contextmanager
    def delivering(self, site: Path, is_stopped: Callable[[], bool] = lambda: True) -> Iterator[None]:
        """Meanwhile, carry the site's news to each output."""
        titles = {service.name: service.title for service in self.services}
        digests = list(map(digest_cursor, titles))
        webhooks = {output_name("webhook", self.webhook.url): self.webhook} if self.webhook else {}
        titles |= dict.fromkeys(webhooks, "Webhook")
        titles |= {"mqtt": "MQTT"} if self.broker else {}
        enrol_outputs(site, titles, [*titles, *digests])
        with ExitStack() as stack:
            destinations: dict[str, Destination] = {**webhooks}
            if self.broker:
                from gr_rogue.network.destinations import AlertTopic
                from gr_rogue.notifying.home_assistant import StatePublisher

                destinations["mqtt"] = AlertTopic(self.broker)
                stack.enter_context(closing(StatePublisher(site, self.broker)))
            couriers = [Courier(partial(Outbox, site, name), it) for name, it in destinations.items()]
            couriers += [Courier(partial(Postbag, site, it.name, self.page_url), it) for it in self.services]
            stack.callback(lambda: _close_together(couriers, _STOPPING_S if is_stopped() else _FINISHING_S))
            yield


def _close_together(couriers: Sequence[Courier], timeout_s: float) -> None:
    deadline = time.monotonic() + timeout_s
    for courier in couriers:
        courier.hurry()
    for courier in couriers:
        courier.close(timeout_s=max(0.0, deadline - time.monotonic()))
