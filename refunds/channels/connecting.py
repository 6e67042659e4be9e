"""Adding, changing and removing a connection. Nothing is saved unless the other end accepts it."""

import json
import re
from collections.abc import Mapping
from typing import Any

from cryptography.fernet import InvalidToken
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import WAITING, Role
from approvals.policy.authority import require_of_person
from ledger.core.actors import Actor
from ledger.core.encryption import decrypt, encrypt
from ledger.db import history, locks
from ledger.db.revisions import believe, is_believed
from ledger.errors import Conflict, Invalid
from ledger.models import Shop
from ledger.processors.setup import clean_values
from refunds.cases import inbox
from refunds.cases.lookup import lock_case
from refunds.channels.contract import CONNECTORS, Chat, Connector, Down, Helpdesk
from refunds.channels.models import Connection, LogLine, Post

MAX_CONNECTIONS = 10


def connections() -> QuerySet[Connection]:
    return Connection.objects.filter(removed_at=None).select_related("shop").order_by("id")


def connector_for(connection: Connection) -> Any:
    """The secrets and their address are believed together, or not at all."""
    if not is_believed(connection):
        raise Down(_("The connection was changed outside the desk. Have “refund-desk repair” run."))
    try:
        secrets = json.loads(decrypt(connection.encrypted_secrets))
    except (InvalidToken, ValueError):
        raise Down(_("The saved secrets cannot be read on this desk. Enter them again.")) from None
    return CONNECTORS[connection.kind](connection, secrets)


def webhook_url(shop: Shop, kind: str) -> str:
    """It is known before the connection is, since a chat's app must be made with it to get its token."""
    return f"{settings.PUBLIC_URL}/webhooks/{shop.slug}/{kind}"


def connect(
    *,
    shop: Shop,
    kind: str,
    name: str,
    options: Mapping[str, str],
    secrets: Mapping[str, str],
    base_url: str = "",
    actor: Actor,
) -> tuple[Connection, str]:
    """With what the check found. Call it with no transaction open."""
    if not re.fullmatch("[a-z0-9_-]{1,50}", name):
        raise Invalid("invalid_account_name", _("A name has lower-case letters, digits and hyphens."))
    connection = Connection(shop=shop, name=name, kind=kind, base_url=base_url, options=dict(options))
    _refuse_a_second(connection)
    connector, found = _checked(connection, options, secrets)
    if isinstance(connector, Helpdesk):
        connection.cursor, connection.due_at = connector.start(), timezone.now()
    with transaction.atomic():
        require_of_person(actor, shop.id, Role.ADMIN)
        locks.lock_name(f"connections:{shop.id}")
        _refuse_a_second(connection)
        connection.encrypted_secrets = encrypt(json.dumps(connector.secrets))
        history.save(connection, actor=actor, reason="Connected")
        _carry_on_from_earlier(connection)
    return connection, found


def change(
    connection: Connection,
    *,
    options: Mapping[str, str] | None = None,
    secrets: Mapping[str, str] | None = None,
    base_url: str | None = None,
    actor: Actor,
) -> str:
    """A secret that is left out stays. Says what the check found. Call it with no transaction open."""
    believe(connection)
    given, setup = {name: value for name, value in (secrets or {}).items() if value}, CONNECTORS[connection.kind].setup
    options = connection.options if options is None else options
    for each in setup.options:
        if each.is_fixed and options.get(each.name, "") != connection.options.get(each.name, ""):
            sentence = _("“{label}” cannot change. Disconnect, and connect again with the new one.")
            raise Invalid("invalid_option", sentence, label=str(each.label), field=each.name)
    url = connection.base_url if base_url is None else base_url
    try:
        # A saved secret is never sent to a new address.
        saved = connector_for(connection).secrets if url == connection.base_url else {}
    except Down:
        saved = {}
    trial = Connection(shop=connection.shop, name=connection.name, kind=connection.kind, base_url=url)
    connector, found = _checked(
        trial, options, {**saved, **given}, is_tried=bool(given) or not _only_the_desks_own(connection, options)
    )
    with transaction.atomic():
        values = {"options": trial.options, "base_url": url, "failures_in_a_row": 0, "rests_until": None, "problem": ""}
        if connector.secrets != saved:
            values["encrypted_secrets"] = encrypt(json.dumps(connector.secrets))
        locked = _locked(connection, actor)
        history.change(locked, actor=actor, reason="Secrets replaced" if given else "Changed", **values)
        now = timezone.now()
        connections().filter(pk=locked.pk, due_at__gt=now).update(due_at=now)
        locked.tickets.filter(due_at__gt=now).update(due_at=now)
        if trial.options != connection.options:
            locked.cards.filter(
                subject_id__in=connection.shop.proposals.filter(status__in=WAITING).values("group")
            ).update(due_at=now)
    return found


@transaction.atomic
def disconnect(connection: Connection, *, actor: Actor) -> None:
    """Its cases stay. One whose reply had not gone out comes to the inbox."""
    gone = {"removed_at": timezone.now(), "encrypted_secrets": "", "due_at": None}
    history.change(_locked(connection, actor), actor=actor, reason="Disconnected", **gone)
    unsent = Post.objects.filter(ticket__connection=connection, state__in=[Post.State.WAITING, Post.State.TRIED])
    for post in unsent.filter(is_public=True).select_related("ticket__case").order_by("ticket__case_id"):
        assert post.ticket.case is not None
        inbox.put_in(lock_case(post.ticket.case), actor=actor, reason="A reply may not have arrived")
        # Each post has its own copy of the ticket, and a ticket may have several.
        post.ticket.refresh_from_db(fields=["told"])
        post.ticket.told |= post.tells
        post.ticket.save(update_fields=["told"])
    for before, after in ((Post.State.WAITING, Post.State.FAILED), (Post.State.TRIED, Post.State.UNKNOWN)):
        unsent.filter(state=before).update(state=after, problem=_("The channel was disconnected."))


def log(connection: Connection, text: str) -> None:
    LogLine.objects.create(connection=connection, text=text)


def _checked(
    connection: Connection, options: Mapping[str, str], secrets: Mapping[str, str], *, is_tried: bool = True
) -> tuple[Connector, str]:
    kind = CONNECTORS[connection.kind]
    if connection.base_url and not re.fullmatch(kind.url_pattern, connection.base_url[:201], re.ASCII):
        raise Invalid("invalid_url", _("The address must be a secure one, with no login or query."))
    connection.options = clean_values(kind.setup.options, options, code="invalid_option")
    connector = kind(connection, clean_values(kind.setup.secrets, secrets, code="invalid_key"))
    if isinstance(connector, Chat):
        connector.place()
    return connector, connector.check() if is_tried else ""


def _only_the_desks_own(connection: Connection, options: Mapping[str, str]) -> bool:
    """An admin can stop replies or decisions while the other end is down."""
    changed = {
        name for name in {*options, *connection.options} if options.get(name, "") != connection.options.get(name, "")
    }
    return bool(changed) and changed <= {"replies", "drafter", "limits"}


def _refuse_a_second(new: Connection) -> None:
    others = list(connections().filter(shop=new.shop))
    if any(each.name == new.name for each in others):
        raise Conflict("account_exists", _("There is already a connection named {name}."), name=new.name)
    if len(others) >= MAX_CONNECTIONS:
        raise Conflict("too_many_connections", _("A shop can have {limit} connections."), limit=MAX_CONNECTIONS)
    for other in others:
        if _source(other) == _source(new):
            raise Conflict("already_connected", _("That is connected already, as {name}."), name=other.name)


def _source(connection: Connection) -> tuple[str, str]:
    return connection.kind, CONNECTORS[connection.kind](connection, {}).source()


def _carry_on_from_earlier(new: Connection) -> None:
    """Or each open ticket would be taken and answered afresh, and what was erased would come back."""
    for earlier in Connection.objects.filter(shop=new.shop, kind=new.kind, base_url=new.base_url).exclude(pk=new.pk):
        if _source(earlier) == _source(new):
            earlier.tickets.update(connection=new, due_at=None, attempt_count=0)
            earlier.arrivals.update(connection=new)


def _locked(connection: Connection, actor: Actor) -> Connection:
    require_of_person(actor, connection.shop_id, Role.ADMIN)
    return Connection.objects.select_for_update(no_key=True).get(pk=connection.pk)
