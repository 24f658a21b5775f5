"""The services that Apprise knows. Their URLs are secrets, and reach neither a log nor the site."""

import hashlib
import logging
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

import apprise
import requests

from gr_rogue.errors import InputError
from gr_rogue.network.couriers import Undelivered
from gr_rogue.notifying.messages import Message

_answers: ContextVar[list[requests.Response]] = ContextVar("answers")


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
        self.name = f"notify {hashlib.sha256(url.encode(errors='replace')).hexdigest()[:12]}"

    def deliver(self, message: Message) -> None:
        kind = apprise.NotifyType.WARNING if message.is_urgent else apprise.NotifyType.INFO
        answers: list[requests.Response] = []
        _answers.set(answers)
        self._reached = 0
        # As plain text, a name cannot become markup.
        if self._apprise.notify(message.body, message.title, kind, body_format=apprise.NotifyFormat.TEXT):
            return
        failure = self._failure(answers)
        if self._reached and failure.retry_after_s is None:
            # The others would get it again every minute, for as long as one address is wrong.
            raise Undelivered(f"{self.title} reached only some of its recipients", is_final=True)
        raise failure

    def _failure(self, answers: list[requests.Response]) -> Undelivered:
        for answer in reversed(answers):
            if not answer.ok:
                return Undelivered.from_answer(
                    self.title, answer.status_code, answer.headers.get("Retry-After")
                )
        return Undelivered(f"{self.title} cannot be reached, or did not take the message")

    def close(self) -> None:
        """Nothing stays open between messages."""


@cache
def _prepare_libraries() -> None:
    # Both write addresses into their logs.
    logging.getLogger("apprise").disabled = True
    logging.getLogger("urllib3").setLevel(logging.CRITICAL)

    # Apprise says only that it failed. Whether and when to try again is in the answer, which nothing
    # but its HTTP library sees.
    send = requests.Session.send

    @wraps(send)
    def send_and_note(*arguments: Any, **options: Any) -> requests.Response:
        answer = send(*arguments, **options)
        _answers.get([]).append(answer)
        return answer

    requests.Session.send = send_and_note  # type: ignore[method-assign]
