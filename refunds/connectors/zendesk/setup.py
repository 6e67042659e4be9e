"""What connecting Zendesk asks for. Its API tokens are ending, so the desk signs in by OAuth alone."""

from django.utils.translation import gettext_lazy as _

from ledger.processors.setup import Field
from refunds.channels.contract import Replies, Setup, helpdesk_options

DEFAULT_TAG = "refund"
TRIGGER_BODY = '{"ticket_id": "{{ticket.id}}"}'

SETUP = Setup(
    steps=(
        _(
            "Sign in to Zendesk as an admin whose account exists only for the desk, since the desk acts as that person "
            "and stops when they leave."
        ),
        _("In Admin Center, under Apps and integrations → APIs → OAuth clients, add a confidential client."),
        _(
            "So that tickets come in at once, add a webhook with the address below, and a trigger that sends it the "
            "body below when a ticket is created or updated. Without them, tickets take two minutes."
        ),
    ),
    secrets=(
        Field(
            "client_id",
            _("Client identifier"),
            _("From the OAuth client."),
            r"[\w.-]{1,100}",
            _("Enter the client’s identifier."),
        ),
        Field(
            "client_secret",
            _("Client secret"),
            _("Zendesk shows it once."),
            r"[!-~]{8,200}",
            _("Enter the client’s whole secret."),
        ),
        Field(
            "webhook_secret",
            _("Webhook’s signing secret"),
            _("Optional. On the webhook’s page, choose Reveal secret."),
            r"[!-~]{16,200}",
            _("Enter the whole signing secret."),
            is_required=False,
        ),
    ),
    options=(
        Field(
            "subdomain",
            _("Subdomain"),
            _("The name before .zendesk.com. It cannot change."),
            r"[a-z0-9][a-z0-9-]{0,62}",
            _("Enter only the name before .zendesk.com, in lower case."),
            is_secret=False,
            is_fixed=True,
        ),
        Field(
            "tag",
            _("Take tickets with this tag"),
            _("With neither a tag nor a group, the tag is “refund”."),
            r"[\w:/-]{1,80}",
            _("Enter one tag, with no spaces."),
            is_required=False,
            is_secret=False,
        ),
        Field(
            "group",
            _("And those in this group"),
            _("Optional. Its id is the number in the address of the group’s page."),
            r"[0-9]{1,19}",
            _("Enter the group’s id, which is a number."),
            is_required=False,
            is_secret=False,
        ),
        *helpdesk_options(Replies.OFF, Replies.STAFF, Replies.AUTOMATIC),
    ),
)
