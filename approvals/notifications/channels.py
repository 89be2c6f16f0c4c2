"""Sends one notice, by each channel."""

import base64
import hmac
import html
import ssl
import time
from collections.abc import Awaitable, Callable
from email.message import EmailMessage
from email.utils import format_datetime
from http import HTTPStatus
from pathlib import Path
from urllib.parse import unquote

import aiosmtplib
import httpx
from django.conf import settings

from approvals.models import Channel, Notice
from approvals.notifications import wording
from approvals.notifications.outbox import Failure
from sayso import exactjson
from sayso.models.http_model import tls
from sayso.retry_after import retry_after_seconds

Send = Callable[[Notice], Awaitable[None]]


class Undelivered(Exception):
    """The receiver did not take it."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.text)
        self.failure = failure


async def send(notice: Notice, by_slack_app: Send | None = None) -> None:
    """Raises if it was not taken. The Slack app is in a higher layer, so its own sender is handed in."""
    if notice.destination.channel == Channel.SLACK_APP:
        if by_slack_app is None:
            raise Undelivered(Failure("SAYSO_SLACK_BOT_TOKEN is not set."))
        await by_slack_app(notice)
        return
    pause = notice.data.get("interruptionId")
    link = f"{settings.SAYSO.address}/{f'interruptions/{pause}' if pause else ''}"
    senders = {Channel.EMAIL: _email, Channel.SLACK: _slack, Channel.WEBHOOK: _webhook}
    await senders[Channel(notice.destination.channel)](notice, link)


async def _email(notice: Notice, link: str) -> None:
    if (url := settings.SAYSO.smtp_url) is None:
        raise Undelivered(Failure("SAYSO_SMTP_URL is not set."))
    message = EmailMessage()
    message["From"], message["To"] = settings.SAYSO.mail_from, notice.destination.address
    # A header decodes whatever looks like an encoded word, which could put a line break in it.
    message["Subject"] = wording.subject(notice).replace("=?", "= ?")
    message["Date"], message["Message-ID"] = format_datetime(notice.created_at), f"<{notice.uid}@sayso.invalid>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(f"Open it in Sayso:\n{link}\n\n{wording.text(notice)}\n")
    try:
        await aiosmtplib.send(
            message,
            hostname=url.host,
            port=url.port,
            username=url.username and unquote(url.username),
            password=url.password and unquote(url.password),
            use_tls=url.scheme == "smtps",
            # A password is never sent in the clear. Without one, TLS is used where it is offered.
            start_tls=True if url.password and url.scheme == "smtp" else None,
            tls_context=_trusting(settings.SAYSO.smtp_ca_file),
        )
    except (ssl.SSLCertVerificationError, aiosmtplib.SMTPConnectError) as error:
        cause = error if isinstance(error, ssl.SSLError) else error.__cause__
        if not isinstance(cause, ssl.SSLCertVerificationError):
            raise
        said = f"The mail server's certificate was refused: {cause.verify_message.rstrip('.')}."
        raise Undelivered(Failure(f"{said} If it has its own CA, name that in SAYSO_SMTP_CA_FILE.")) from None


def _trusting(ca_file: Path | None) -> ssl.SSLContext | None:
    """`None` stands for the system's CAs."""
    if ca_file is None:
        return None
    context = ssl.create_default_context(cafile=ca_file)
    # The file may hold the server's own certificate, without the CA that signed it.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


async def _slack(notice: Notice, link: str) -> None:
    def plain(text: str) -> dict[str, object]:
        return {"type": "section", "text": {"type": "plain_text", "text": _for_slack(text)[:3000], "emoji": False}}

    opening = {"type": "section", "text": {"type": "mrkdwn", "text": f"<{link}|Open it in Sayso>"}}
    body = {
        "text": _for_slack(wording.subject(notice)),
        "mrkdwn": False,
        "unfurl_links": False,
        "unfurl_media": False,
        "blocks": [plain(wording.subject(notice)), plain(wording.text(notice)), opening],
    }
    await _post(notice.destination.address, exactjson.dumps(body), {})


def _for_slack(text: str) -> str:
    """With these three escaped, a text can make no mention and no link."""
    return html.escape(text, quote=False)


async def _webhook(notice: Notice, link: str) -> None:
    """As Standard Webhooks has it."""
    body = exactjson.dumps({"type": notice.topic, "timestamp": notice.created_at, "data": {**notice.data, "url": link}})
    name, now = f"msg_{notice.uid.hex}", str(int(time.time()))
    key = base64.b64decode(notice.destination.secret.removeprefix("whsec_"))
    signature = base64.b64encode(hmac.digest(key, f"{name}.{now}.{body}".encode(), "sha256")).decode()
    headers = {"webhook-id": name, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}
    await _post(notice.destination.address, body, headers)


async def _post(url: str, body: str, headers: dict[str, str]) -> None:
    headers = {"Content-Type": "application/json", **headers}
    # The answer's body is never read, so its size does not matter.
    async with (
        httpx.AsyncClient(verify=tls(), follow_redirects=False, timeout=None) as http,  # noqa: S113  The sender's holds.
        http.stream("POST", url, content=body, headers=headers) as answer,
    ):
        if not answer.is_success:
            raise Undelivered(_failure(answer))


def _failure(answer: httpx.Response) -> Failure:
    if answer.status_code == HTTPStatus.GONE:
        return Failure("It answered 410, so the destination was stopped.", is_gone=True)
    if answer.is_redirect:
        return Failure(f"It answered {answer.status_code}. Redirects are not followed.")
    return Failure(f"It answered {answer.status_code}.", retry_after_seconds=retry_after_seconds(answer))
