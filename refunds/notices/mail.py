"""Handing one message to the mail server, and saying what came of it without repeating anyone's address."""

import re
import smtplib
import ssl
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from email.errors import MessageError
from email.utils import formataddr, parseaddr
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core.mail import EmailMessage, EmailMultiAlternatives, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.template.loader import render_to_string
from django.utils import translation

from ledger.models import Shop
from refunds.notices.models import Problem
from refunds.notices.trying import SendResult

# Control characters, line separators and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")


@dataclass(frozen=True)
class Letter:
    subject: str
    text: str
    html: str


def write(template: str, *, shop: Shop, subject: str, **words: Any) -> Letter:
    """From a pair of templates in notices/, in the language that is active."""
    context = {"language": translation.get_language(), "shop": one_line(shop.name), "subject": subject, **words}
    return Letter(subject, *(render_to_string(f"notices/{template}.{kind}", context) for kind in ("txt", "html")))


def send(
    letter: Letter, *, shop: Shop, to: list[str], key: str, on_connect: Callable[[], bool] = lambda: True
) -> SendResult:
    """Tries with the same `key` share a Message-ID, by which most mailboxes drop a repeat."""
    return hand_over(get_connection(), lambda: _message(letter, shop, to, key), on_connect)


def hand_over(
    server: BaseEmailBackend, compose: Callable[[], EmailMessage], on_connect: Callable[[], bool] = lambda: True
) -> SendResult:
    """`on_connect` runs at the last moment when the server surely has nothing, and can call the message off."""
    may_have_left = False
    try:
        message = compose()
        server.open()
        may_have_left = on_connect()
        return SendResult() if may_have_left and server.send_messages([message]) else SendResult(Problem.UNREACHABLE)
    except smtplib.SMTPRecipientsRefused as error:
        return SendResult(Problem.RECIPIENT_REFUSED, min(status for status, _ in error.recipients.values()))
    except smtplib.SMTPResponseException as error:
        return SendResult(Problem.REFUSED, error.smtp_code if error.smtp_code > 0 else None)
    except smtplib.SMTPNotSupportedError:
        return SendResult(Problem.REFUSED)
    except OSError as error:
        if may_have_left:
            return SendResult(Problem.UNCONFIRMED)
        return SendResult(Problem.TLS if isinstance(error, ssl.SSLError) else Problem.UNREACHABLE)
    except (ValueError, MessageError):
        return SendResult(Problem.BAD_ADDRESS)
    finally:
        # A server that accepts the message and then fails to say goodbye has still accepted it.
        with suppress(OSError):
            server.close()


def each_once(emails: Iterable[str]) -> list[str]:
    return sorted({email.lower(): email for email in emails}.values())


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text).strip()


def _message(letter: Letter, shop: Shop, to: list[str], key: str) -> EmailMultiAlternatives:
    sender = parseaddr(settings.DEFAULT_FROM_EMAIL)[1]
    message = EmailMultiAlternatives(
        subject=header_text(letter.subject),
        body=letter.text,
        from_email=formataddr((header_text(shop.name), sender)),
        to=to,
        reply_to=[shop.support_email] if shop.support_email else [],
        headers={
            "Message-ID": f"<{key}@{sender.partition('@')[2] or urlsplit(settings.PUBLIC_URL).hostname}>",
            # So that an out-of-office reply does not open a ticket (RFC 3834).
            "Auto-Submitted": "auto-generated",
        },
    )
    message.attach_alternative(letter.html, "text/html")
    return message


def header_text(text: str) -> str:
    # "=?" opens an encoded word, which a mail reader would decode into anything at all.
    return one_line(text).replace("=?", "= ?")
