"""What connecting a mailbox asks for."""

from django.utils.translation import gettext_lazy as _

from ledger.processors.setup import Field
from refunds.channels.contract import Replies, Setup, helpdesk_options

SERVER = r"[A-Za-z0-9][A-Za-z0-9.-]{0,200}(:[1-9][0-9]{0,4})?"
_SERVER_PROBLEM = _("Enter a host name, with a port after a colon if it is not the usual one.")

SETUP = Setup(
    steps=(
        _("Choose a mailbox, or a folder in one, that gets only refund requests. The desk changes nothing in it."),
        _("At Gmail, make an app password for it. Microsoft 365 takes no password, and cannot be connected."),
    ),
    secrets=(
        Field("username", _("User name"), _("Often the address."), r"[!-~]{1,254}", _("Enter the user name.")),
        Field(
            "password",
            _("Password"),
            _("Or an app password."),
            r"[ -~]{1,200}",
            _("Enter the password, in plain ASCII."),
        ),
    ),
    options=(
        Field(
            "address",
            _("Address"),
            _("Customers write to it, and replies come from it. It cannot change."),
            r"(?a)[\w.+-]{1,64}@[\w-]+(\.[\w-]+)+",
            _("Enter an address such as refunds@example.com."),
            is_secret=False,
            is_fixed=True,
        ),
        Field(
            "imap",
            _("IMAP server"),
            _("With TLS, on port 993 unless you give another."),
            SERVER,
            _SERVER_PROBLEM,
            is_secret=False,
            is_fixed=True,
        ),
        Field(
            "smtp",
            _("SMTP server"),
            _("TLS on port 465, and STARTTLS on 587 or any other. If empty, replies leave as receipts do."),
            SERVER,
            _SERVER_PROBLEM,
            is_required=False,
            is_secret=False,
            is_fixed=True,
        ),
        Field(
            "folder",
            _("Folder"),
            _("INBOX, if empty."),
            r"[^\x00-\x1f\x7f]{1,200}",
            _("Enter the folder’s name on one line."),
            is_required=False,
            is_secret=False,
            is_fixed=True,
        ),
        Field(
            "authserv_id",
            _("Whose check of senders to trust"),
            _(
                "The first word of the Authentication-Results header that your server adds, such as mx.google.com. "
                "If empty, no sender is confirmed, and no reply is automatic."
            ),
            r"[A-Za-z0-9._-]{1,200}",
            _("Enter the server’s name alone."),
            is_required=False,
            is_secret=False,
        ),
        *helpdesk_options(Replies.STAFF, Replies.AUTOMATIC),
    ),
)
