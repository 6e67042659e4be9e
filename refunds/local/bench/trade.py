"""The benchmark's shop. It makes refunds through the desk's own services, and counts them in the sandbox's books."""

import secrets
from collections.abc import Sequence

from django.conf import settings
from django.db import transaction

from approvals.admin import membership
from approvals.models import Proposal, Recall, RecallOrder, RecallState, Role, SecondFactor
from approvals.proposals import proposing
from approvals.proposals.order_updates import put_order
from approvals.recalls import approving, drafting
from ledger.accounts import caps, configuring
from ledger.core.actors import Actor, ActorKind
from ledger.core.inputs import OrderData, RefundRequest
from ledger.core.states import State
from ledger.db import history
from ledger.models import Account, Event, Operation, Order
from ledger.orders.bulk_orders import create_orders
from refunds.access.callers import keys, managing
from refunds.access.callers.models import Kind
from refunds.agent.harness import call_tool
from refunds.cases.inputs import NewCase
from refunds.cases.intake import open_case
from refunds.local import stand_ins
from refunds.local.bench import sales
from refunds.local.bench.console import Console
from refunds.local.bench.plan import STRIPES_LIMIT
from refunds.local.bench.sales import COMPLAINT, JUSTIFICATION, REQUEST
from refunds.notices.receipt_sending import due_receipts
from refunds.sandbox.client import SandboxClient

BENCH = Actor(ActorKind.OPERATOR, "bench")
_ORDERS_AT_ONCE = 1000


class Trade:
    def __init__(self) -> None:
        self.sandbox = SandboxClient(settings.SANDBOX_URL, settings.SANDBOX_API_KEY)
        # The demo's shop shares the sandbox, and would spend its time on this shop's refunds.
        self.sandbox.set_webhook(None)
        Account.objects.update(due_at=None)
        self.shop = membership.open_shop(slug="bench", name="Bench", actor=BENCH)
        history.change(self.shop.policy, actor=BENCH, reason="Set up", second_factor=SecondFactor.OPTIONAL)
        self.account = self._add_account()
        self.password = secrets.token_hex(16)
        self.member, *self.approvers = (
            stand_ins.hire(self.shop, name, self.password, Role.SUPERVISOR, Role.ADMIN, actor=BENCH)
            for name in ("staff", "second", "third")
        )
        self.agent = managing.add_caller(shop=self.shop, kind=Kind.AGENT, name="Agent", actor=BENCH)
        storefront = managing.add_caller(shop=self.shop, kind=Kind.INTEGRATION, name="Storefront", actor=BENCH)
        self.agent_key = keys.issue_key(caller=self.agent, actor=BENCH).secret
        self.integration_key = keys.issue_key(caller=storefront, actor=BENCH).secret

    def sign_in(self) -> Console:
        return Console(settings.PUBLIC_URL, email=self.member.user.email, password=self.password)

    def start_a_recall(self, count: int) -> tuple[Recall, list[str]]:
        """Of the one mug in each of that many new orders. Gives their payments too."""
        orders = [sales.sell(self.sandbox, mugs=1) for _ in range(count)]
        for start in range(0, count, _ORDERS_AT_ONCE):
            some = [
                (number, OrderData.model_validate(body)) for number, body in orders[start : start + _ORDERS_AT_ONCE]
            ]
            with transaction.atomic():
                create_orders(self.shop, some, accounts={self.account.name: self.account}, actor=BENCH)
        choice = drafting.Choice("Cracked mugs", items=["Mug"])
        recall = drafting.draft(member=self.member, choice=choice, numbers=[number for number, _ in orders])
        sales.wait_for_zero(recall.orders.filter(state=RecallOrder.State.UNCHECKED).count, "orders")
        sales.wait_for_zero(Recall.objects.filter(pk=recall.pk, state=RecallState.DRAFTING).count, "previews")
        recall.refresh_from_db()
        for member in self.approvers:
            approving.approve(recall_id=recall.id, member=member, shown_digest=recall.list_digest)
        return recall, [sales.payment_of(number) for number, _ in orders]

    def propose(self) -> Proposal:
        order = self._order()
        request = RefundRequest.model_validate({"order": order.number, **REQUEST})
        return proposing.propose(order=order, request=request, actor=self.agent.actor).proposal

    def propose_in_a_case(self) -> Proposal:
        """With the conversation and the tool calls that the pages show."""
        order = self._order()
        data = NewCase(customer_id=order.customer.external_id, message=COMPLAINT)
        case = {"case_id": str(open_case(shop=self.shop, data=data, actor=BENCH)[0].id)}
        call_tool(agent=self.agent, name="list_orders", arguments=case)
        arguments = {**case, **REQUEST, "order": order.number, "justification": JUSTIFICATION}
        call_tool(agent=self.agent, name="propose_refund", arguments=arguments)
        return order.proposals.get()

    def approve(self, proposals: Sequence[Proposal]) -> None:
        for proposal in proposals:
            stand_ins.approve([proposal], self.member)

    def wait_until_paid(self, proposals: Sequence[Proposal]) -> None:
        """Until the worker is idle again."""
        paid = Operation.objects.filter(id__in=[each.operation_id for each in proposals], state=State.SUCCEEDED)
        sales.wait_for_zero(lambda: len(proposals) - paid.count(), "refunds")
        sales.wait_for_zero(
            lambda: Event.objects.filter(due_at__isnull=False).count() + due_receipts().count(), "receipts"
        )
        sales.check_books(self.sandbox, [each.payment.reference for each in proposals])

    @transaction.atomic
    def _add_account(self) -> Account:
        """A live one with its whole budget and no caps, since Stripe allows a test account a quarter of the requests.

        No form would take the sandbox's address for it, as that is not https.
        """
        key, url = settings.SANDBOX_API_KEY.replace("_test_", "_live_"), settings.SANDBOX_URL
        link = {"key": key, "base_url": url.replace("http:", "https:")}
        account = configuring.add_account(shop=self.shop, name="stripe", processor="stripe", actor=BENCH, **link)
        history.change(account, actor=BENCH, reason="Set up", base_url=url, requests_per_second=STRIPES_LIMIT)
        caps.set_caps(account, count_per_day=None, per_refund_minor={}, per_day_minor={}, actor=BENCH)
        return account

    def _order(self) -> Order:
        number, body = sales.sell(self.sandbox)
        return put_order(shop=self.shop, number=number, data=OrderData.model_validate(body), actor=BENCH)[0]
