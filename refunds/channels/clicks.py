"""Deciding from a chat. Its signature proves the chat, and each click must then pass all that the console asks."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.decisions import approving, deciding
from approvals.models import Member
from approvals.proposals.review import digest_of
from approvals.snapshots import lock_proposal
from ledger.db import locks
from ledger.db.due_work import enqueue
from ledger.errors import Conflict, Forbidden, Invalid, Refusal
from refunds.access.identity.requirement import lacks_a_second_factor
from refunds.channels import linking
from refunds.channels.connecting import log
from refunds.channels.contract import Chat
from refunds.channels.models import Whisper

_TOKEN = re.compile(r"([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}):([0-9a-f]{64}):([0-9]{1,18})")
_FOR_THE_CONSOLE = ("second_factor_needed", "fresh_sign_in_needed", "console_needed")


@dataclass(frozen=True)
class Click:
    """Who clicked, and what their card showed."""

    workspace: str
    user_reference: str
    proposal_id: UUID
    digest: str
    seen_entry_id: int

    @classmethod
    def read(cls, token: str, *, workspace: str, user_reference: str) -> "Click":
        if not (found := _TOKEN.fullmatch(token)) or not re.fullmatch(r"\w{1,50}", user_reference):
            raise Invalid("invalid_event", _("That is not one of the desk’s buttons."))
        return cls(workspace, user_reference, UUID(found[1]), found[2], int(found[3]))


def approve(chat: Chat, click: Click) -> None:
    def decide(member: Member) -> str:
        approved = approving.approve(
            proposal_id=click.proposal_id,
            member=member,
            place=chat.place(),
            shown_digest=click.digest,
            seen_entry_id=click.seen_entry_id,
        )
        if approved.shortfall:
            return _("Your approval is recorded. {lacking}").format(lacking=approved.shortfall)
        if approved.shipment_to_stop:
            return _("Approved. Now stop the shipment. It stays under Exceptions until then.")
        return ""

    _answer(chat, click, decide)


def reject(chat: Chat, click: Click, *, reason: str, for_customer: str) -> None:
    @transaction.atomic
    def decide(member: Member) -> str:
        snapshot, proposal = lock_proposal(member.shop, click.proposal_id)
        if click.digest != digest_of(approving.waiting_legs(snapshot, proposal)):
            raise Conflict("stale_proposal", _("This proposal changed after you opened it. Nothing was rejected."))
        words = {"reason": reason, "for_customer": for_customer}
        deciding.reject(proposal_id=proposal.id, member=member, place=str(chat.label), **words)
        return ""

    _answer(chat, click, decide)


def may_decide(chat: Chat, click: Click) -> bool:
    """Before asking for a reason. Someone who may not is told why."""
    try:
        _member(chat, click)
    except Refusal as refusal:
        _follow_up(chat, click, _refused(chat, click, refusal))
        return False
    return True


def _answer(chat: Chat, click: Click, decide: Callable[[Member], str]) -> None:
    try:
        # The chat waits three seconds for its answer.
        with locks.waiting_briefly():
            said = decide(_member(chat, click))
    except Refusal as refusal:
        said = _refused(chat, click, refusal)
    _follow_up(chat, click, said)


def _member(chat: Chat, click: Click) -> Member:
    member = linking.member_behind(chat.connection, workspace=click.workspace, user_reference=click.user_reference)
    if not chat.place().limits_minor:
        raise Forbidden("console_needed", _("This shop decides only in the console."))
    if Member.objects.filter(lacks_a_second_factor(is_production=settings.PRODUCTION), pk=member.pk).exists():
        raise Forbidden("second_factor_needed", _("This shop requires a second factor. Add yours in the console."))
    return member


def _refused(chat: Chat, click: Click, refusal: Refusal) -> str:
    sentence = _("A click by {user} on proposal {proposal} was refused. {why}")
    log(
        chat.connection,
        sentence.format(user=click.user_reference, proposal=click.proposal_id.hex[:8], why=refusal.message),
    )
    if refusal.code in _FOR_THE_CONSOLE:
        return f"{refusal.message} {settings.PUBLIC_URL}/proposals/{click.proposal_id}/"
    return refusal.message


@transaction.atomic
def _follow_up(chat: Chat, click: Click, said: str) -> None:
    connection = chat.connection
    if said:
        Whisper.objects.create(connection=connection, user_reference=click.user_reference, text=said)
    group = connection.shop.proposals.filter(pk=click.proposal_id).values("group")
    # The card that was clicked may not be as the desk last drew it.
    connection.cards.filter(subject_id__in=group).update(due_at=timezone.now(), drawn="")
    enqueue("channels.work", connection.id)
