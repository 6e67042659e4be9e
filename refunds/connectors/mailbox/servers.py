"""Connections to a mailbox's servers: over TLS, to an address that was checked, and bounded in time."""

import imaplib
import smtplib
import socket
import ssl
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from django.core.mail import EmailMessage
from django.core.mail.backends.base import BaseEmailBackend
from django.utils.translation import gettext as _
from imapclient import IMAPClient
from imapclient.exceptions import LoginError

from ledger.errors import Invalid
from ledger.processors.http import cut_at
from refunds.channels.contract import TIMEOUT_SECONDS, Down
from refunds.common.outbound import destinations

IMPLICIT_TLS_PORT = 465
# Enough for the largest mail on a slow line.
_SESSION_SECONDS = 120


@dataclass(frozen=True)
class Server:
    host: str
    port: int
    # The operator's own choice needs no check.
    is_trusted: bool = False

    @classmethod
    def named(cls, name: str, usual_port: int, *, is_trusted: bool = False) -> "Server":
        host, _colon, port = name.lower().partition(":")
        return cls(host, int(port or usual_port), is_trusted)

    def address(self) -> str:
        """An admin typed the name, so it must not lead into the desk's own network."""
        if self.is_trusted:
            return self.host
        try:
            target = destinations.Target(True, self.host, self.port, "")
            found = destinations.addresses_of(target, destinations.operator_allows(), destinations.look_up)
        except Invalid as refusal:
            raise Down(refusal.message) from None
        except (OSError, UnicodeError, OverflowError):
            raise Down(_("The host name {host} was not found.").format(host=self.host)) from None
        return str(min(found, key=lambda each: each.version))


class _TlsTo(ssl.SSLContext):
    """Checks the certificate against the server's name, though the connection was made to its address."""

    host: str
    stack: ExitStack

    def wrap_socket(self, sock: socket.socket, *args: Any, **options: Any) -> ssl.SSLSocket:
        self.stack.enter_context(cut_at(time.monotonic() + _SESSION_SECONDS, sock))
        return super().wrap_socket(sock, server_hostname=self.host)


def _tls(server: Server, stack: ExitStack) -> ssl.SSLContext:
    context = _TlsTo(ssl.PROTOCOL_TLS_CLIENT)
    context.host, context.stack = server.host, stack
    context.load_default_certs()
    return context


@contextmanager
def imap(server: Server, secrets: Mapping[str, str]) -> Iterator[Any]:
    try:
        with ExitStack() as stack:
            client = IMAPClient(server.address(), server.port, ssl_context=_tls(server, stack), timeout=TIMEOUT_SECONDS)
            stack.enter_context(client)
            client.normalise_times = False
            client.login(secrets["username"], secrets["password"])
            yield client
    except LoginError:
        raise Down(_refused_password(server)) from None
    except (OSError, imaplib.IMAP4.error) as error:
        raise Down(_why_not_reached(server, error)) from None


class Smtp(BaseEmailBackend):
    def __init__(self, server: Server, secrets: Mapping[str, str]) -> None:
        super().__init__()
        self._server, self._secrets, self._stack = server, secrets, ExitStack()

    def open(self) -> bool:
        """Raises `Down`, since nothing has been handed over yet."""
        address, port, context = self._server.address(), self._server.port, _tls(self._server, self._stack)
        try:
            if port == IMPLICIT_TLS_PORT:
                self._client: smtplib.SMTP = smtplib.SMTP_SSL(address, port, timeout=TIMEOUT_SECONDS, context=context)
            else:
                self._client = smtplib.SMTP(address, port, timeout=TIMEOUT_SECONDS)
            self._stack.enter_context(self._client)
            if port != IMPLICIT_TLS_PORT:
                self._client.starttls(context=context)
            self._client.login(self._secrets["username"], self._secrets["password"])
        except smtplib.SMTPAuthenticationError:
            raise Down(_refused_password(self._server)) from None
        except smtplib.SMTPNotSupportedError:
            sentence = _("{host} offers no STARTTLS or no sign-in on port {port}.")
            raise Down(sentence.format(host=self._server.host, port=port)) from None
        except OSError as error:
            raise Down(_why_not_reached(self._server, error)) from None
        return True

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        for each in email_messages:
            self._client.send_message(each.message(), to_addrs=each.recipients())
        return len(email_messages)

    def close(self) -> None:
        with suppress(OSError):
            self._stack.close()


def _refused_password(server: Server) -> str:
    sentence = _("{host} does not accept the user name and password. An app password may have been revoked.")
    return sentence.format(host=server.host)


def _why_not_reached(server: Server, error: Exception) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        sentence = _("This server does not trust the certificate of {host}.")
    elif isinstance(error, ssl.SSLError):
        sentence = _("{host} does not speak TLS on port {port}.")
    else:
        sentence = _("{host} could not be reached on port {port}, or broke off.")
    return sentence.format(host=server.host, port=server.port)
