"""A shop on the sandbox, with people and short ways to say what they do. Amounts are minor units."""

from datetime import timedelta
from functools import cache
from itertools import count

import pytest
from celery import current_app
from django.utils import timezone

from approvals import execution
from approvals.admin import membership
from approvals.decisions import approving
from approvals.models import Proposal, User
from approvals.proposals import proposing
from approvals.proposals.order_updates import put_order
from approvals.proposals.review import digest_of, last_entry_id
from approvals.snapshots import load_snapshot
from ledger.accounts import configuring
from ledger.core.actors import Actor, ActorKind
from ledger.core.inputs import OrderData, RefundRequest
from ledger.core.money import plain_amount
from ledger.db import history
from ledger.models import Operation, Order, Payment
from refunds.operating import tasks
from tests.support.shop_copy import ShopCopy

SET_UP = Actor(ActorKind.OPERATOR, "tests")
AGENT = Actor(ActorKind.AGENT, "A")
SHOP_SYSTEM = Actor(ActorKind.INTEGRATION, "shop")
PROPOSE_OPTIONS = ("supersedes", "payment_id", "deliberate_repeat", "request_id")
PASSWORD = "correct horse battery"
WEBHOOK_SECRET = "whsec_tests"
ROLES = {"staff": "staff", "staff2": "staff", "supervisor": "supervisor", "supervisor2": "supervisor"}
ROLES |= {"finance": "finance", "admin": "admin"}
FIRST_SHOP = ShopCopy()


class World:
    """Has the accounts `stripe` and `manual`, a member under each name in ROLES, and no limits or caps."""

    def __init__(self, sandbox, slug="shop", **details):
        load_tasks()
        self.sandbox, self.slug, self._numbers = sandbox, slug, count(1001)
        if slug == "shop" and not details:
            vars(self).update(FIRST_SHOP.of(self._open, sandbox.url, sandbox.api_key))
        else:
            self._open(**details)

    def _open(self, **details):
        """Returns the attributes that it sets."""
        details.setdefault("unknown_burst_limit", None)
        self.shop = membership.open_shop(slug=self.slug, name=self.slug.title(), actor=SET_UP, **details)
        connection = {"key": self.sandbox.api_key, "base_url": self.sandbox.url, "webhook_secrets": [WEBHOOK_SECRET]}
        self.stripe = configuring.add_account(
            shop=self.shop, name="stripe", processor="stripe", actor=SET_UP, **connection
        )
        # The account-wide pass runs only where a test asks for it.
        history.change(self.stripe, actor=SET_UP, reason="Set up", requests_per_second=None, due_at=None)
        self.manual = configuring.add_account(shop=self.shop, name="manual", processor="manual", actor=SET_UP)
        for name, role in ROLES.items():
            setattr(self, name, self.add_member(name, role))
        return {name: getattr(self, name) for name in ("shop", "stripe", "manual", *ROLES)}

    def add_member(self, name, *roles):
        user = User(email=f"{name}@{self.slug}.example", name=name.title())
        user.set_password(PASSWORD)
        user.save()
        return membership.enrol(shop=self.shop, user=user, roles=roles, actor=SET_UP)

    def set_policy(self, **values):
        self.shop.policy.refresh_from_db()
        history.change(self.shop.policy, actor=SET_UP, reason="Set up", **values)

    def order_data(self, number, paid=10000, currency="USD", **fields):
        """One line `a`, paid by card, unless the fields say otherwise."""
        now = timezone.now()
        payment = {"account": "stripe", "reference": f"pi_{self.slug}_{number}", "captured_minor": paid}
        return {
            "customer": {"id": "c1", "email": "tara@example.com", "name": "Tara Singh"},
            "currency": currency,
            "placed_at": (now - timedelta(days=6)).isoformat(),
            "delivered_at": (now - timedelta(days=3)).isoformat(),
            "lines": [{"id": "a", "name": "Desk lamp", "quantity": 1, "total_minor": paid}],
            "payments": [{**payment, "label": "Visa ···4242"}],
            **fields,
        }

    def order(self, paid=10000, currency="USD", number=None, **fields):
        """Store an order. With the number of an earlier one, update it."""
        number = number or str(next(self._numbers))
        data = OrderData.model_validate(self.order_data(number, paid, currency, **fields))
        return put_order(shop=self.shop, number=number, data=data, actor=SHOP_SYSTEM)[0]

    def request(self, order, amount=None, lines=None, reason="damaged", **fields):
        """For a bare amount, or for `lines` as {id: quantity}. By default, one of line `a`."""
        if amount is None:
            fields["lines"] = [{"id": ref, "quantity": n} for ref, n in ({"a": 1} if lines is None else lines).items()]
        else:
            fields = {"amount": plain_amount(amount, order.currency), "currency": order.currency, **fields}
        return RefundRequest.model_validate({"order": order.number, "reason": reason, **fields})

    def try_proposing(self, order, amount=None, *, by=None, **fields):
        """The whole answer, with its `legs` and `replayed`."""
        options = {key: fields.pop(key) for key in PROPOSE_OPTIONS if key in fields}
        request = self.request(order, amount, **fields)
        actor = by.actor if by else AGENT
        return proposing.propose(order=order, request=request, actor=actor, justification="As asked.", **options)

    def propose(self, order, amount=None, **fields):
        return self.try_proposing(order, amount, **fields).proposal

    def digest(self, proposal):
        snapshot = load_snapshot(Order.objects.get(pk=proposal.order_id))
        return digest_of([leg for leg in snapshot.legs(proposal.group) if leg.status.startswith("awaiting")])

    def approve(self, proposal, by=None, **options):
        options.setdefault("shown_digest", self.digest(proposal))
        options.setdefault("seen_entry_id", last_entry_id(proposal.order))
        return approving.approve(proposal_id=proposal.id, member=by or self.staff, **options)

    def approved(self, order, amount=None, **fields):
        proposal = self.propose(order, amount, **fields)
        self.approve(proposal)
        return self.reload(proposal)

    def execute(self, proposal):
        """Run the task's work here and now. Returns the operation, if there is one."""
        execution.execute(proposal_id=proposal.id)
        return self.operation(proposal)

    def refunded(self, order, amount=None, **fields):
        proposal = self.approved(order, amount, **fields)
        self.execute(proposal)
        return self.reload(proposal)

    def run_due_work(self):
        """Do in this thread what the sweep would queue, until nothing more is due."""
        for _ in range(20):
            if not (due := list(tasks.due())):
                return
            for task, argument in due:
                current_app.tasks[task].run(argument)
        raise AssertionError("Work keeps falling due at once.")

    def reload(self, proposal):
        return Proposal.objects.get(pk=proposal.pk)

    def operation(self, proposal):
        return Operation.objects.filter(pk=proposal.operation_id).first()

    def payment(self, order, index=0):
        return Payment.objects.filter(order=order)[index]

    def paid(self, order, index=0):
        """What the processor's own books say went back."""
        return self.sandbox.paid(self.payment(order, index).reference)

    def sent(self, order, index=0):
        """Every request to refund that reached the processor."""
        return self.sandbox.requests(self.payment(order, index).reference)

    def arm(self, order, fault, **options):
        self.sandbox.arm(self.payment(order).reference, fault, **options)

    def exceptions(self, kind=None):
        """The open ones, oldest first."""
        found = self.shop.exceptions.filter(resolved_at=None).order_by("created_at")
        return list(found.filter(kind=kind) if kind else found)


@cache
def load_tasks():
    """Once, and before a test's own steps, since it sets logging up again."""
    current_app.loader.import_default_modules()


@pytest.fixture
def world(database, sandbox):
    return World(sandbox)
