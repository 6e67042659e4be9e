"""What a person may do at this moment."""

from datetime import datetime, timedelta

from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.models import Member, Policy, Role
from ledger.core.actors import Actor, ActorKind
from ledger.db.revisions import AllOf, believe
from ledger.db.unique import one_or_none
from ledger.errors import Forbidden

FRESH_SIGN_IN = timedelta(minutes=5)


def require(member: Member, *roles: Role) -> Member:
    """Returns the member as they are now: the caller's copy may date from before they lost the role."""
    return _with_role(one_or_none(Member.objects.filter(pk=member.pk).select_related("user", "shop")), roles)


def require_of_person(actor: Actor, shop_id: int, *roles: Role) -> Member | None:
    """For actions open to agents and people alike. None for an agent, whose scope its case has already set."""
    if actor.kind != ActorKind.PERSON:
        return None
    return _with_role(
        Member.objects.filter(shop_id=shop_id, user_id=int(actor.id)).select_related("user").first(), roles
    )


def is_fresh(signed_in_at: datetime | None) -> bool:
    return signed_in_at is not None and timezone.now() - signed_in_at <= FRESH_SIGN_IN


def is_solo(policy: Policy) -> bool:
    """Solo mode lapses by itself when a second person joins."""
    return policy.solo_mode and is_one_person_shop(policy.shop_id, policy)


def seems_solo(policy: Policy) -> bool:
    """`is_solo` on the database's word. It may choose what a page says, and must allow nothing."""
    active = Member.objects.filter(shop_id=policy.shop_id, user__is_active=True).exclude(roles=[])
    return policy.solo_mode and active.count() == 1


def is_one_person_shop(shop_id: int, *also: Policy) -> bool:
    """`also` is believed in the same query as the members."""
    members = list(Member.objects.filter(shop_id=shop_id).select_related("user"))
    believe(AllOf(Member, shop_id, members), *(each.user for each in members), *also)
    return sum(each.has_role(*Role) for each in members) == 1


def require_fresh(signed_in_at: datetime | None) -> None:
    if not is_fresh(signed_in_at):
        raise Forbidden("fresh_sign_in_needed", _("Confirm your password first."))


def _with_role(member: Member | None, roles: tuple[Role, ...]) -> Member:
    if member:
        believe(member, member.user)
    if member is None or not member.has_role(*roles):
        names = _(" or ").join(str(role.label).lower() for role in roles)
        raise Forbidden("role_needed", _("Only someone with the {roles} role can do this."), roles=names)
    return member
