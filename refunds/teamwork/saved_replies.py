"""Words that a team keeps for its replies. They are only ever put into a form, for a person to read and send."""

from django.db import transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Lower
from django.db.models.lookups import Exact
from django.utils.translation import gettext as _

from approvals.models import APPROVERS, Member
from approvals.policy.authority import require
from ledger.db import history, locks
from ledger.errors import Conflict, NotFound
from ledger.models import Shop
from refunds.cases.intake import clean
from refunds.teamwork.models import SavedReply

MAX_REPLIES = 200
MAX_LENGTH = 4000


@transaction.atomic
def save_reply(*, member: Member, title: str, text: str, reply_id: int | None = None) -> SavedReply:
    shop, title = _lock(member), clean(title)
    reply = find(shop, reply_id) if reply_id else SavedReply(shop=shop)
    others = replies_of(shop).exclude(pk=reply_id or 0)
    # As the constraint compares them. `iexact` goes by upper case, in which "ß" and "ẞ" differ.
    if others.filter(Exact(Lower("title"), Lower(Value(title)))).exists():
        raise Conflict("title_taken", _("Another saved reply has this title."))
    if others.count() >= MAX_REPLIES:
        raise Conflict("too_many_replies", _("A shop keeps {limit} saved replies. Remove one."), limit=MAX_REPLIES)
    history.change(reply, actor=member.actor, reason="Changed" if reply_id else "Added", title=title, text=clean(text))
    return reply


@transaction.atomic
def remove_reply(*, member: Member, reply_id: int) -> None:
    history.delete(find(_lock(member), reply_id), actor=member.actor, reason="Removed")


def replies_of(shop: Shop) -> QuerySet[SavedReply]:
    return SavedReply.objects.filter(shop=shop)


def find(shop: Shop, reply_id: int) -> SavedReply:
    if reply := replies_of(shop).filter(pk=reply_id).first():
        return reply
    raise NotFound("saved_reply_not_found", _("There is no such saved reply here."))


def inserted(text: str, *, into: str, closing: str) -> str:
    """After what is written, but before the shop's closing words."""
    written, closing = into.strip(), closing.strip()
    if not (closing and written.endswith(closing)):
        closing = ""
    return "\n\n".join(filter(None, (written.removesuffix(closing).rstrip(), text, closing)))


def _lock(member: Member) -> Shop:
    shop = require(member, *APPROVERS).shop
    locks.lock_name(f"saved_replies:{shop.id}")
    return shop
