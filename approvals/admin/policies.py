"""Changing a shop's policy. The guard reads it afresh, so a tighter one also stops what is approved but unsent."""

from copy import copy
from datetime import datetime
from math import inf
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from approvals.admin.membership import require_solo_to_raise_own
from approvals.admin.reassessing import reassess_first_pages
from approvals.models import APPROVERS, Limit, Member, Policy, Risk, Role, SecondFactor
from approvals.policy import authority, customer_rules
from ledger.core.money import MAX_MINOR, exponent
from ledger.db import history
from ledger.errors import Conflict, Invalid

MAX_APPROVAL_HOURS = 7 * 24
# The least and the most of each number that may also be left empty.
RANGES = {
    "customer_limit_days": (1, 365),
    "refunded_percent": (0, 99),
    "not_received_claims": (1, 100),
    "target_hours": (1, 30 * 24),
}


def set_policy(*, member: Member, signed_in_at: datetime | None = None, **values: Any) -> Policy:
    """`values` are fields of `Policy`."""
    with transaction.atomic():
        policy = Policy.objects.select_for_update().get(shop_id=member.shop_id)
        member, wanted = authority.require(member, Role.ADMIN), copy(policy)
        for name, value in values.items():
            setattr(wanted, name, value)
        _validate(wanted)
        if wanted.solo_mode and not policy.solo_mode:
            if not authority.is_one_person_shop(member.shop_id):
                raise Conflict("not_one_person", _("Solo mode is only for a shop with one member."))
            authority.require_fresh(signed_in_at)
        if member.has_role(*APPROVERS) and _loosens(policy, wanted, member):
            require_solo_to_raise_own(wanted, signed_in_at)
        if _weakens_sign_in(policy, wanted):
            authority.require_fresh(signed_in_at)
        history.change(policy, actor=member.actor, reason="Policy set", **values)
    # Afterwards, so that no order is locked while the policy is.
    transaction.on_commit(lambda: reassess_first_pages(member.shop, actor=member.actor))
    return policy


def _validate(policy: Policy) -> None:
    if not 1 <= policy.approval_hours <= MAX_APPROVAL_HOURS:
        raise Invalid("invalid_policy", _("An approval holds for 1 to {most} hours."), most=MAX_APPROVAL_HOURS)
    if policy.second_factor not in SecondFactor.values:
        raise Invalid("invalid_policy", _("Choose when a second factor is required."))
    for name, (least, most) in RANGES.items():
        if (value := getattr(policy, name)) is not None and not (type(value) is int and least <= value <= most):
            sentence = _("{name} must be from {least} to {most}, or empty.")
            raise Invalid("invalid_policy", sentence, name=name, least=least, most=most)
    if policy.supervised_risk not in ("", *Risk.values):
        raise Invalid("invalid_policy", _("Choose which risk of fraud needs a supervisor."))
    for currency, limits in policy.limits.items():
        exponent(currency)
        if set(limits) - set(Limit.values) or not all(
            type(each) is int and 0 <= each <= MAX_MINOR for each in limits.values()
        ):
            raise Invalid("invalid_policy", _("The limits for {currency} are not valid amounts."), currency=currency)
        if limits.get(Limit.STAFF, 0) > limits.get(Limit.SUPERVISOR, inf):
            sentence = _("In {currency}, the staff limit cannot be above the supervisors’.")
            raise Invalid("invalid_policy", sentence, currency=currency)


def _weakens_sign_in(old: Policy, new: Policy) -> bool:
    return SecondFactor.values.index(new.second_factor) > SecondFactor.values.index(old.second_factor)


def _loosens(old: Policy, new: Policy, member: Member) -> bool:
    """Whether this member could approve something under the new policy that they could not under the old."""
    is_supervisor = member.has_role(Role.SUPERVISOR)
    binding = [each for each in Limit if not (is_supervisor and each in (Limit.STAFF, Limit.BARE_AMOUNT))]

    def ceiling(policy: Policy, currency: str, limit: Limit) -> float:
        unlisted = policy.limits and currency not in policy.limits and limit == Limit.STAFF
        return 0 if unlisted else float(policy.limits.get(currency, {}).get(limit, inf))

    def window(policy: Policy) -> float:
        binds = policy.return_window_days is not None and (policy.refuse_late_requests or not is_supervisor)
        return (policy.return_window_days or 0) if binds else inf

    return (
        any(
            ceiling(new, code, each) > ceiling(old, code, each)
            for code in {*old.limits, *new.limits}
            for each in binding
        )
        or window(new) > window(old)
        or customer_rules.loosens(old, new, is_supervisor=is_supervisor)
        or old.passkeys_only > new.passkeys_only
        or _weakens_sign_in(old, new)
        or old.parcel_first > new.parcel_first
        or bool(old.allows_store_credit) < bool(new.allows_store_credit)
        or not set(old.excluded_skus) <= set(new.excluded_skus)
        or not set(old.refused_order_states) <= set(new.refused_order_states)
    )
