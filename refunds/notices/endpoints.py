"""What an admin can do with a shop's webhook endpoints."""

import secrets
from base64 import b64encode
from collections.abc import Iterable
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Member, Role
from approvals.policy.authority import require
from ledger.core.actors import Actor
from ledger.core.encryption import encrypt
from ledger.db import history, locks
from ledger.db.due_work import enqueue
from ledger.db.rate_limits import take_slot
from ledger.errors import Conflict, Invalid, NotFound
from ledger.models import Shop
from refunds.common.outbound.destinations import check_url
from refunds.notices.mail import one_line
from refunds.notices.models import Delivery, DeliveryState, Endpoint, Problem, Topic

MAX_ENDPOINTS = 10
MAX_NAME_LENGTH = 100
OLD_SECRET_LASTS = timedelta(hours=24)
PING = "ping"


def endpoints_of(shop: Shop) -> QuerySet[Endpoint]:
    return Endpoint.objects.filter(shop=shop, removed_at=None).order_by("created_at")


def delivery_log(endpoint: Endpoint) -> QuerySet[Delivery]:
    """Newest first. Page it by id."""
    return endpoint.deliveries.prefetch_related("attempts").order_by("-id")


@transaction.atomic
def add_endpoint(*, member: Member, url: str, name: str = "", topics: Iterable[str] = Topic) -> tuple[Endpoint, str]:
    """Returns the endpoint and its signing secret, which is never shown again."""
    shop = require(member, Role.ADMIN).shop
    values, secret = _checked(url.strip(), name, topics), _new_secret()
    locks.lock_name(f"endpoints:{shop.id}")
    if endpoints_of(shop).count() >= MAX_ENDPOINTS:
        raise Conflict("too_many_endpoints", _("A shop can have {limit} endpoints. Remove one."), limit=MAX_ENDPOINTS)
    endpoint = Endpoint(shop=shop, encrypted_url=encrypt(url.strip()), encrypted_secret=encrypt(secret), **values)
    return history.save(endpoint, actor=member.actor, reason="Added"), secret


@transaction.atomic
def change_endpoint(*, member: Member, endpoint_id: UUID, url: str, name: str, topics: Iterable[str]) -> Endpoint:
    endpoint, url = _locked(member, endpoint_id), url.strip()
    values, reason = _checked(url, name, topics), "Changed"
    if url != endpoint.url:
        values |= {"encrypted_url": encrypt(url), "failures_in_a_row": 0, "rests_until": None}
        reason = "Address changed"
    history.change(endpoint, actor=member.actor, reason=reason, **values)
    return endpoint


@transaction.atomic
def set_endpoint_on(*, member: Member, endpoint_id: UUID, is_on: bool) -> Endpoint:
    """What happens while it is off is never delivered to it."""
    endpoint = _locked(member, endpoint_id)
    if is_on:
        history.change(endpoint, actor=member.actor, reason="Turned on", is_on=True, rests_until=None)
    else:
        turn_off(endpoint, actor=member.actor, reason="Turned off")
    return endpoint


@transaction.atomic
def remove_endpoint(*, member: Member, endpoint_id: UUID) -> None:
    forgotten = dict.fromkeys(("encrypted_url", "encrypted_secret", "encrypted_old_secret"), "")
    turn_off(_locked(member, endpoint_id), actor=member.actor, reason="Removed", removed_at=timezone.now(), **forgotten)


@transaction.atomic
def rotate_secret(*, member: Member, endpoint_id: UUID) -> str:
    """Returns the new secret. For a day, deliveries are signed with the one before it too."""
    endpoint, secret = _locked(member, endpoint_id), _new_secret()
    old = {"encrypted_old_secret": endpoint.encrypted_secret, "old_secret_ends_at": timezone.now() + OLD_SECRET_LASTS}
    history.change(endpoint, actor=member.actor, reason="Secret rotated", encrypted_secret=encrypt(secret), **old)
    return secret


@transaction.atomic
def send_ping(*, member: Member, endpoint_id: UUID) -> Delivery:
    """Queue a test event, which is tried once. Its result appears in the delivery log."""
    endpoint = _locked(member, endpoint_id)
    _wake(endpoint, member.actor, "Test sent")
    return Delivery.objects.create(endpoint=endpoint, name=PING, due_at=timezone.now())


@transaction.atomic
def redeliver(*, member: Member, delivery_id: int) -> Delivery:
    """Send it now, under the same `webhook-id`, whatever came of it before."""
    found = Delivery.objects.filter(pk=delivery_id, endpoint__shop=require(member, Role.ADMIN).shop)
    if (delivery := found.first()) is None:
        raise NotFound("delivery_not_found", _("There is no such delivery here."))
    _wake(_locked(member, delivery.endpoint_id), member.actor, f"Delivery {delivery.message_id} sent again")
    found.update(state=DeliveryState.WAITING, queued_at=timezone.now(), due_at=timezone.now())
    return found.get()


def turn_off(endpoint: Endpoint, *, actor: Actor, reason: str, **values: Any) -> None:
    """The caller holds the endpoint's lock. What was waiting stays in the log, to be sent again by hand."""
    history.change(endpoint, actor=actor, reason=reason, is_on=False, **values)
    waiting = endpoint.deliveries.filter(due_at__isnull=False)
    waiting.update(state=DeliveryState.FAILED, problem=Problem.TURNED_OFF, status=None, due_at=None)


def _locked(member: Member, endpoint_id: UUID) -> Endpoint:
    endpoints = endpoints_of(require(member, Role.ADMIN).shop).select_for_update(no_key=True)
    if (endpoint := endpoints.filter(pk=endpoint_id).first()) is None:
        raise NotFound("endpoint_not_found", _("There is no such endpoint here."))
    return endpoint


def _wake(endpoint: Endpoint, actor: Actor, reason: str) -> None:
    if not endpoint.is_on:
        raise Conflict("endpoint_off", _("This endpoint is turned off. Turn it on first."))
    if take_slot(f"endpoint:{endpoint.id}", interval=timedelta(seconds=2), depth=30) is None:
        raise Conflict("too_many_tries", _("That is a lot of sending by hand. Wait a minute, then try again."))
    endpoint.rests_until = None
    history.save(endpoint, actor=actor, reason=reason)
    enqueue("notices.deliver_webhooks", str(endpoint.id))


def _checked(url: str, name: str, topics: Iterable[str]) -> dict[str, Any]:
    host, name, chosen = check_url(url).host, one_line(name), set(topics)
    if len(name) > MAX_NAME_LENGTH:
        raise Invalid("too_long", _("Keep the name under {limit} characters."), limit=MAX_NAME_LENGTH)
    if not chosen or not chosen <= set(Topic.values):
        raise Invalid("invalid_topics", _("Choose at least one of proposals, refunds, exceptions and cases."))
    in_order = [topic for topic in Topic.values if topic in chosen]
    return {"host": host, "name": name or host[:MAX_NAME_LENGTH], "topics": in_order}


def _new_secret() -> str:
    return "whsec_" + b64encode(secrets.token_bytes(32)).decode()
