"""Which member an account in a chat is. The member gets a code while signed in, and types it there.

The other way round, with a link that is opened here, anyone in the chat could send a member theirs to confirm.
"""

from datetime import datetime, timedelta

from django.core.signing import BadSignature, TimestampSigner
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import APPROVERS, Member
from approvals.policy import authority
from ledger.core.actors import Actor
from ledger.db import history, locks
from ledger.db.revisions import believe
from ledger.errors import Forbidden
from refunds.channels.models import Connection, Link

CODE_LASTS = timedelta(minutes=10)


def links_of(connection: Connection) -> QuerySet[Link]:
    return connection.links.filter(removed_at=None).select_related("member__user", "member__shop")


def issue_code(connection: Connection, member: Member, *, signed_in_at: datetime | None) -> str:
    member = authority.require(member, *APPROVERS)
    authority.require_fresh(signed_in_at)
    return _signer(connection).sign(_claim_of(member))


@transaction.atomic
def link(connection: Connection, code: str, *, workspace: str, user_reference: str) -> Member:
    locks.lock_name(f"links:{connection.id}")
    try:
        claim = _signer(connection).unsign(code, max_age=CODE_LASTS)
        member = authority.require(connection.shop.members.get(pk=claim.partition(".")[0]), *APPROVERS)
        if claim != _claim_of(member):
            raise BadSignature
    except BadSignature:
        sentence = _("That code is mistyped, used, or over ten minutes old. Get another under Preferences.")
        raise Forbidden("bad_code", sentence) from None
    for earlier in links_of(connection).filter(Q(member=member) | Q(user_reference=user_reference)):
        unlink(earlier, actor=member.actor)
    account = {"workspace": workspace, "user_reference": user_reference, "sign_in_epoch": member.user.sign_in_epoch}
    history.save(Link(connection=connection, member=member, **account), actor=member.actor, reason="Linked")
    return member


def unlink(found: Link, *, actor: Actor) -> None:
    history.change(found, actor=actor, reason="Unlinked", removed_at=timezone.now())


def is_standing(found: Link) -> bool:
    return found.sign_in_epoch == found.member.user.sign_in_epoch


def member_behind(connection: Connection, *, workspace: str, user_reference: str) -> Member:
    """Never by name or address, which anyone can choose."""
    found = links_of(connection).filter(workspace=workspace, user_reference=user_reference).first()
    believe(found, found.member.user if found else None)
    if found is None or found.removed_at or not is_standing(found):
        sentence = _("This account is not linked to a member. In Refund Desk, link it under Preferences.")
        raise Forbidden("not_linked", sentence)
    return authority.require(found.member, *APPROVERS)


def _claim_of(member: Member) -> str:
    """Linking changes it, so a code works once."""
    return f"{member.id}.{member.user.sign_in_epoch}.{member.chat_links.count()}"


def _signer(connection: Connection) -> TimestampSigner:
    # A chat would make an emoji of letters between two colons.
    return TimestampSigner(salt=f"chat link:{connection.id}", sep="/")
