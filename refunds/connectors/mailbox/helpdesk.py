"""Mail in by IMAP, and replies out by SMTP. The folder is only read, so people can go on using it."""

import re
from collections.abc import Iterator
from datetime import timedelta
from email.utils import formataddr
from typing import Any
from uuid import uuid4

from django.core.mail import EmailMessage, get_connection
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from imapclient.exceptions import IMAPClientAbortError, IMAPClientError

from refunds.channels.contract import Declined, Down, Helpdesk, Swept, Unanswered
from refunds.channels.models import Post, Ticket
from refunds.connectors.mailbox import reading, senders, servers
from refunds.connectors.mailbox.setup import SERVER, SETUP
from refunds.notices import mail
from refunds.notices.models import Problem

_REFERENCES_KEPT = 10


class Mailbox(Helpdesk):
    label = gettext_lazy("Email")
    setup = SETUP
    sweep_seconds = 30
    url_pattern = f"imaps://{SERVER}"

    def source(self) -> str:
        return f"{self.option('address')} {self.option('folder') or 'INBOX'}".lower()

    def check(self) -> str:
        self.start()
        if self.option("smtp"):
            server = self._smtp()
            try:
                server.open()
            finally:
                server.close()
        return _("The mailbox accepts the password. Mail that arrives from now on becomes cases.")

    def send_test(self, admins_address: str) -> str:
        if not admins_address:
            raise Declined(_("Give an address to send the test to."))
        words = _("This is a test. Replies to customers will come from this address.")
        self._send(admins_address, _("Test from Refund Desk"), words, {"Auto-Submitted": "auto-generated"}, uuid4().hex)
        return _("The mail server took a test for {address}.").format(address=admins_address)

    def start(self) -> str:
        with self._imap() as client:
            folder = self._open(client)
            return f"{folder[b'UIDVALIDITY']}:{_newest(client, folder)}"

    def sweep(self, cursor: str) -> Iterator[Swept]:
        """People mark mail as read, so only its number says what is new."""
        known_validity, last, *is_starting_over = cursor.split(":")
        with self._imap() as client:
            folder = self._open(client)
            validity = folder[b"UIDVALIDITY"]
            if str(validity) != known_validity:
                last, is_starting_over = "0", ["again"]
            wanted: list[Any] = ["UID", f"{int(last) + 1}:*"]
            # The server has numbered everything afresh. What was taken before is known by its content.
            if is_starting_over:
                wanted += ["SINCE", (self.connection.created_at - timedelta(days=1)).date()]
                # Before the search, so that a mail which arrives after that is not passed over.
                newest = _newest(client, folder)
            # The range always includes the last mail, however old.
            for uid in sorted(each for each in client.search(wanted) if each > int(last)):
                yield self._fetch(client, uid, ":".join([str(validity), str(uid), *is_starting_over]))
                last = str(uid)
            if is_starting_over:
                yield Swept(f"{validity}:{max(int(last), newest)}")

    def readers(self, ticket: Ticket) -> list[str]:
        """The order's own address, where there is one, whoever wrote and whatever they asked for."""
        assert ticket.case is not None
        return [each for each in [ticket.case.customer.email or ticket.case.sender] if each]

    def post_reply(self, ticket: Ticket, post: Post, version: str) -> None:
        if not (readers := self.readers(ticket)):
            raise Declined(_("There is no address to reply to."))
        thread = [each for each in ticket.mail_ids if not each.startswith("<RD-")]
        headers = (
            {"In-Reply-To": thread[-1], "References": " ".join(dict.fromkeys([thread[0], *thread[-_REFERENCES_KEPT:]]))}
            if thread
            else {}
        )
        if post.remark_id is None:
            headers |= {"Auto-Submitted": "auto-replied", "X-Auto-Response-Suppress": "All"}
        # Some mail programs name only the mail that they answer.
        ticket.mail_ids = list(dict.fromkeys([*ticket.mail_ids, self._mail_id(post.marker)]))
        ticket.save(update_fields=["mail_ids"])
        subject = ticket.subject or self.connection.shop.name
        self._send(
            readers[0],
            subject if re.match(r"(?i)(re|aw):", subject) else f"Re: {subject}",
            post.text,
            headers,
            post.marker,
        )

    def _fetch(self, client: Any, uid: int, cursor: str) -> Swept:
        about = client.fetch([uid], ["RFC822.SIZE", "INTERNALDATE"]).get(uid)
        if about is None or (
            cursor.endswith("again") and about[b"INTERNALDATE"] < self.connection.created_at.replace(microsecond=0)
        ):
            return Swept(cursor)
        size = about[b"RFC822.SIZE"]
        most = reading.MAX_HEADER_BYTES if size > reading.MAX_BYTES else reading.MAX_BYTES
        fetched = client.fetch([uid], [f"BODY.PEEK[]<0.{most}>"]).get(uid, {})
        raw = fetched.get(b"BODY[]<0>", fetched.get(b"BODY[]"))
        if raw is None:
            # If someone has just deleted it, the next sweep does not find it.
            raise Down(_("The server did not hand over mail {number}.").format(number=uid))
        headers, own = reading.headers_of(raw), self.option("address")
        if senders.is_automatic(headers) or senders.sender_of(headers).lower() == own.lower():
            sentence = _(
                "Mail {number} was passed over: it is a bounce, an automatic reply, a list’s or the shop’s own."
            )
            return Swept(cursor, passed_over=sentence.format(number=uid), bounced=reading.bounced_in(raw))
        return Swept(
            cursor, mail=reading.thread_of(raw, size=size, own_address=own, authserv_id=self.option("authserv_id"))
        )

    def _open(self, client: Any) -> Any:
        name = self.option("folder") or "INBOX"
        try:
            folder = client.select_folder(name, readonly=True)
        except IMAPClientAbortError:
            raise
        except IMAPClientError:
            raise Down(_("The mailbox has no folder named “{name}”.").format(name=name)) from None
        if b"UIDVALIDITY" not in folder:
            raise Down(_("The server gives no UIDVALIDITY, so the desk cannot tell which mail is new."))
        return folder

    def _send(self, to: str, subject: str, text: str, headers: dict[str, str], marker: str) -> None:
        sender = formataddr((mail.header_text(self.connection.shop.name), self.option("address")))
        headers = {**headers, "Message-ID": self._mail_id(marker)}
        message = EmailMessage(mail.header_text(subject), text, sender, [to], headers=headers)
        result = mail.hand_over(self._smtp(), lambda: message)
        if result.is_accepted:
            return
        why = f"{Problem(result.problem).label}{f' ({result.status})' if result.status else ''}."
        if result.problem == Problem.UNCONFIRMED:
            raise Unanswered(why)
        is_for_good = result.problem == Problem.BAD_ADDRESS or (result.status or 0) >= 550
        raise Declined(why) if is_for_good else Down(why)

    def _mail_id(self, marker: str) -> str:
        return f"<{marker}@{self.option('address').partition('@')[2]}>"

    def _imap(self) -> Any:
        own = self.connection.base_url.removeprefix("imaps://")
        return servers.imap(servers.Server.named(own or self.option("imap"), 993, is_trusted=bool(own)), self.secrets)

    def _smtp(self) -> Any:
        name = self.option("smtp")
        return servers.Smtp(servers.Server.named(name, 587), self.secrets) if name else get_connection()


def _newest(client: Any, folder: Any) -> int:
    """No mail that is there has a higher number, and all that comes will. Some servers do not say what comes next."""
    if b"UIDNEXT" in folder:
        return int(folder[b"UIDNEXT"]) - 1
    return int(max(client.search(["ALL"]), default=0))
