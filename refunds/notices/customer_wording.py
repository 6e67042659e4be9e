"""What a shop may choose about messages to its customers: the words around the facts, and whether receipts go."""

from collections.abc import Mapping
from dataclasses import dataclass

from django.db import transaction

from approvals.language.speaking import language, say
from approvals.models import Member, Role
from approvals.policy.authority import require
from ledger.db import history
from ledger.models import Shop
from refunds.notices.mail import one_line
from refunds.notices.models import CustomerWording

MAX_LENGTH = 1000


@dataclass(frozen=True)
class Frame:
    opening: str
    closing: str

    def around(self, facts: str) -> str:
        return f"{self.opening}\n\n{facts}\n\n{self.closing}"


def wording_of(shop: Shop) -> CustomerWording:
    return CustomerWording.objects.filter(shop=shop).first() or CustomerWording(shop=shop)


def frame_of(shop: Shop) -> Frame:
    """In the language that is being spoken."""
    own = wording_of(shop)
    return Frame(own.openings.get(language()) or say("Hello,"), own.closings.get(language()) or one_line(shop.name))


@transaction.atomic
def set_wording(
    *, member: Member, sends_receipts: bool, openings: Mapping[str, str], closings: Mapping[str, str]
) -> None:
    """Both are by language. One that is empty keeps the desk's own."""
    shop = require(member, Role.ADMIN).shop
    texts = {"openings": openings, "closings": closings}
    kept = {name: {code: text for code, text in each.items() if text} for name, each in texts.items()}
    history.change(wording_of(shop), actor=member.actor, reason="Wording set", sends_receipts=sends_receipts, **kept)
