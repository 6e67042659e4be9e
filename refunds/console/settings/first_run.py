"""The steps from a new shop to its first refund. Each is read from the records, so none is ever ticked by hand."""

import json
import shlex
from collections.abc import Mapping
from dataclasses import dataclass

from django.conf import settings
from django.db.models import Exists, QuerySet
from django.utils.translation import gettext as _

from approvals.models import APPROVERS
from ledger.core.money import exponent
from ledger.models import Account, Mode, Shop
from ledger.processors.registry import paying_accounts
from refunds.access.callers.models import Key, Kind
from refunds.console.settings.pages import url_of

TRIAL_ORDER = "first-order"
TRIAL_REQUEST = {"order": TRIAL_ORDER, "reason": "damaged", "lines": [{"id": "1", "quantity": 1}]}


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    sentence: str
    is_done: bool
    url: str = ""
    action: str = ""


@dataclass(frozen=True)
class Checklist:
    steps: list[Step]
    # The account and commands for a trial order, once the shop has an account and until it has a proposal.
    account: Account | None
    amount_minor: int
    commands: str

    @property
    def done_count(self) -> int:
        return sum(step.is_done for step in self.steps)

    @property
    def next_step(self) -> Step | None:
        return next((step for step in self.steps if not step.is_done), None)


def checklist(shop: Shop) -> Checklist | None:
    """None once the shop has refunded someone."""
    facts = _facts(shop)
    has = dict(zip(facts, Shop.objects.values_list(*map(Exists, facts.values())).get(pk=shop.pk), strict=True))
    if has["refund"]:
        return None
    account = None if has["proposal"] else min(paying_accounts(shop).order_by("id"), key=_risk, default=None)
    return Checklist(_steps(shop, has), account, _trial_minor(shop), commands(shop, account) if account else "")


def trial_order(shop: Shop, account: Account, reference: str) -> dict[str, object]:
    amount_minor = _trial_minor(shop)
    return {
        "customer": {"id": "first-customer", "name": "Trial customer"},
        "currency": shop.currency,
        "placed_at": shop.created_at.strftime("%Y-%m-%dT%H:%M:%SZ"),
        "lines": [{"id": "1", "name": "Trial item", "quantity": 1, "total_minor": amount_minor}],
        "payments": [{"account": account.name, "reference": reference, "captured_minor": amount_minor}],
    }


def commands(shop: Shop, account: Account) -> str:
    """For a POSIX shell. Running them twice makes nothing twice."""
    order = trial_order(shop, account, TRIAL_ORDER if account.is_manual else "$PAYMENT")
    case = {"customer_id": "first-customer", "external_id": "first-case", "message": "It arrived broken."}
    proposal = {**TRIAL_REQUEST, "justification": "A trial refund."}
    read_id = """python3 -c 'import json, sys; print(json.load(sys.stdin)["id"])'"""
    return "\n\n".join(
        [
            f"API={shlex.quote(settings.PUBLIC_URL + '/api/v1')}",
            _curl("PUT", f"orders/{TRIAL_ORDER}", "SHOP_KEY", order).replace("$PAYMENT", "'\"$PAYMENT\"'"),
            f"CASE=$({_curl('POST', 'cases', 'SHOP_KEY', case)} \\\n  | {read_id})",
            _curl("POST", "cases/$CASE/proposals", "AGENT_KEY", proposal),
        ]
    )


def _curl(method: str, path: str, key: str, body: Mapping[str, object]) -> str:
    members = ",\n".join(f"    {json.dumps(name)}: {json.dumps(value)}" for name, value in body.items())
    data = shlex.quote(f"{{\n{members}\n  }}")
    return (
        f'curl -sS -X {method} "$API/{path}" \\\n'
        f'  -H "Authorization: Bearer ${key}" -H "Content-Type: application/json" \\\n'
        f"  -d {data}"
    )


def _trial_minor(shop: Shop) -> int:
    return int(10 ** max(exponent(shop.currency) + 1, 3))  # 10.00, or 1000 where there are no decimals.


def _risk(account: Account) -> int:
    """A trial goes through a test account if there is one, and through a live one only if there is nothing else."""
    return 0 if account.mode == Mode.TEST else 1 if account.is_manual else 2


def _facts(shop: Shop) -> dict[str, QuerySet]:
    keys = Key.objects.filter(caller__shop=shop, revoked_at=None)
    return {
        "account": paying_accounts(shop),
        "approver": shop.members.filter(roles__overlap=list(APPROVERS), user__is_active=True),
        "shop_key": keys.filter(caller__kind=Kind.INTEGRATION),
        "agent_key": keys.filter(caller__kind=Kind.AGENT),
        "proposal": shop.proposals.all(),
        "refund": shop.operations.filter(succeeded_at__isnull=False),
    }


def _steps(shop: Shop, has: dict[str, bool]) -> list[Step]:
    def step(name: str, title: str, sentence: str, url: str = "", action: str = "") -> Step:
        return Step(name, title, sentence, has[name], url, action)

    has = {**has, "details": bool(shop.support_email), "limits": bool(shop.policy.limits)}
    new_key = url_of("settings_add_caller")
    return [
        step(
            "details",
            _("Describe your shop"),
            _("Add a support email for receipts, and check the time zone and currency."),
            url_of("settings_shop"),
            _("Edit the shop"),
        ),
        step(
            "account",
            _("Connect a processor account"),
            _("Start with a test key, or with a manual account for refunds that you pay by hand."),
            url_of("settings_accounts"),
            _("Add an account"),
        ),
        step(
            "approver",
            _("Have someone who can approve"),
            _("Invite a colleague as staff or supervisor. If you work alone, use solo mode."),
            url_of("settings_invite"),
            _("Invite someone"),
        ),
        step(
            "limits",
            _("Set approval limits"),
            _("Until you do, staff can approve any amount."),
            url_of("settings_limit", shop.currency),
            _("Set limits"),
        ),
        step(
            "shop_key",
            _("Make a key for your shop’s system"),
            _("It sends orders and opens cases."),
            f"{new_key}?kind={Kind.INTEGRATION}",
            _("Make a shop key"),
        ),
        step(
            "agent_key",
            _("Make a key for your agent"),
            _("It can draft refunds, and never approve or pay one."),
            f"{new_key}?kind={Kind.AGENT}",
            _("Make an agent key"),
        ),
        step(
            "proposal",
            _("Put a first refund in the queue"),
            _("Make a trial order here, which needs no key. Or send one as your shop and your agent will.")
            if has["account"]
            else _("Once there is an account, you can make a trial order here."),
            url_of("settings_trial") if has["account"] else "",
            _("Make a trial order"),
        ),
        step(
            "refund",
            _("Approve the first refund"),
            _(
                "Someone approves it in the queue and, on a manual account, records it under Hand-offs. "
                "This list goes away once the refund is confirmed as paid."
            ),
            url_of("refunds") if has["proposal"] else "",
            _("See where it stands"),
        ),
    ]
