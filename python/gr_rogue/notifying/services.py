"""The services that Apprise knows. Their URLs are secrets, and reach neither a log nor the site."""

import logging
import smtplib
from collections.abc import Callable
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

import apprise
import requests

from gr_rogue.errors import InputError
from gr_rogue.network.couriers import Undelivered
from gr_rogue.notifying.messages import Message
from gr_rogue.site.outbox import output_name

#: The title of the service that this thread is sending to, and the refusals that it has met.
_attempt: ContextVar[tuple[str, list[Undelivered]]] = ContextVar("attempt")


class Service:
    """One Apprise URL. `where` names it in a message, such as ``line 3 of urls.txt``.

    Attributes
    ----------
    title : str
        The service's own name, such as ``ntfy``.
    name : str
        What a site knows this URL by.
    """

    def __init__(self, url: str, where: str) -> None:
        _prepare_libraries()
        asset = apprise.AppriseAsset(app_id="gr-rogue", app_desc="gr-rogue", async_mode=False)
        plugin = apprise.Apprise.instantiate(url, asset=asset)
        if plugin is None:
            raise InputError(
                f"{where} is no URL that Apprise can use: write it like ntfys://HOST/TOPIC or"
                " discord://ID/TOKEN, or use --webhook to post JSON"
            )
        self._apprise = apprise.Apprise(plugin, asset=asset)
        # A URL may name several recipients. Apprise tells which of them it has reached to this method alone.
        self._reached = 0
        mark = getattr(plugin, "mark_delivered", None)

        def count_and_mark(*arguments: Any, **options: Any) -> None:
            # What is sent once for a whole message, such as Telegram's icon, is not its text.
            self._reached += not options.get("per_message")
            mark(*arguments, **options)  # type: ignore[misc]

        plugin.mark_delivered = count_and_mark  # type: ignore[method-assign]
        self.title = str(plugin.service_name)
        self.name = output_name("notify", url)

    def deliver(self, message: Message) -> None:
        kind = apprise.NotifyType.WARNING if message.is_urgent else apprise.NotifyType.INFO
        refusals: list[Undelivered] = []
        _attempt.set((self.title, refusals))
        self._reached = 0
        # As plain text, a name cannot become markup.
        if self._apprise.notify(message.body, message.title, kind, body_format=apprise.NotifyFormat.TEXT):
            return
        # If any recipient may yet take it, it is worth another try.
        failure = min(
            reversed(refusals),
            key=lambda it: it.is_final,
            default=Undelivered(f"{self.title} cannot be reached, or did not take the message"),
        )
        if self._reached and failure.retry_after_s is None:
            # The others would get it again every minute, for as long as one address is wrong.
            raise Undelivered(f"{self.title} reached only some of its recipients", is_final=True)
        raise failure

    def close(self) -> None:
        """Nothing stays open between messages."""


@cache
def _prepare_libraries() -> None:
    # Both write addresses into their logs.
    logging.getLogger("apprise").disabled = True
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)

    # Apprise says only that it failed. Whether and when to try again is in the answer, which nothing
    # but its libraries for HTTP and mail see.
    for owner, method in ((requests.Session, "send"), (smtplib.SMTP, "login"), (smtplib.SMTP, "sendmail")):
        setattr(owner, method, _noting_refusals(getattr(owner, method)))


def _noting_refusals(call: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(call)
    def call_and_note(*arguments: Any, **options: Any) -> Any:
        title, refusals = _attempt.get(("", []))
        try:
            answer = call(*arguments, **options)
        except smtplib.SMTPResponseException as error:
            refusals.append(_mail_refusal(title, error.smtp_code))
            raise
        except smtplib.SMTPRecipientsRefused as error:
            refusals.append(_mail_refusal(title, min(code for code, _ in error.recipients.values())))
            raise
        if isinstance(answer, requests.Response) and not answer.ok:
            retry_after = answer.headers.get("Retry-After")
            refusals.append(Undelivered.from_answer(title, answer.status_code, retry_after))
        return answer

    return call_and_note


def _mail_refusal(title: str, code: int) -> Undelivered:
    # The reverse of HTTP: 4xx passes, and 5xx is for good (RFC 5321, 4.2.1).
    return Undelivered(f"{title} answered {code}", is_final=code >= 500)
