"""A shop with at least one record of each kind that has history."""

from datetime import date

from approvals.admin import controls
from ledger.core.actors import WORKER
from ledger.models import Source
from ledger.settlement import lookups
from refunds.access.callers import keys, managing
from refunds.access.invitations import inviting
from refunds.agent.harness import call_tool
from refunds.cases.inputs import NewCase
from refunds.cases.intake import open_case
from refunds.compliance.privacy.retention import set_retention
from refunds.notices import alert_settings, endpoints
from refunds.notices.receipts import resend_receipt
from refunds.orders.syncing.running import start_backfill
from refunds.teamwork import handling, saved_replies
from tests.approvals.recalls.scene import preview
from tests.refunds.access.devices import give_app
from tests.support.money_scenes import two_returns
from tests.support.world import SHOP_SYSTEM

KEYS = [
    *("shop", "member", "invitation", "policy", "switch", "account", "caps", "caller", "key", "endpoint", "alerts"),
    *("proposal", "approval", "refund", "exception", "receipt", "order", "line", "payment", "return", "claim"),
    *("outside_refund", "dispute", "customer", "feed", "case", "run", "retention", "credential"),
    *("handling", "internal_note", "saved_reply", "recall"),
]


def make_every_record(world):
    """Returns the keys of the kinds that it made."""
    admin, order = world.admin, two_returns(world)
    resend_receipt(operation=world.operation(world.refunded(order, return_ref="RT-1")), actor=world.staff.actor)
    for _ in range(4):
        world.refunded(world.order(1840, "EUR"))
    payment = world.payment(order)
    world.sandbox.refund_elsewhere(payment.reference, 1000)
    world.sandbox.open_dispute(payment.reference, 1000, "usd")
    lookups.read_payment(payment, source=Source.LOOK_UP, actor=WORKER)

    agent = managing.add_caller(shop=world.shop, kind="agent", name="Returns bot", actor=admin.actor)
    keys.issue_key(caller=agent, actor=admin.actor)
    case, _ = open_case(shop=world.shop, data=NewCase(customer_id="c1", message="It broke."), actor=SHOP_SYSTEM)
    call_tool(agent=agent, name="list_orders", arguments={"case_id": str(case.id)})
    handling.assign(subject=case, member=world.staff, owner_id=world.staff2.id, seen_owner_id=None)
    handling.add_note(subject=case, member=world.staff, text="She rang.")
    saved_replies.save_reply(member=world.staff, title="Photo", text="Could you send a photo?")
    preview(world)

    give_app(world.staff2)
    inviting.invite(by=admin, email="noor@example.com", roles=["staff"])
    endpoints.add_endpoint(member=admin, url="https://helpdesk.invalid/hook", name="Helpdesk")
    alert_settings.set_alerts(member=admin, topics=["switch"], email_supervisors=True)
    set_retention(member=admin, message_days=90, books_years=7)
    controls.set_caps(
        member=admin, account=world.stripe, count_per_day=50, per_refund_minor={"USD": 20000}, per_day_minor={}
    )
    start_backfill(account=world.stripe, since=date(2020, 1, 1), keep_up=False, actor=admin.actor)
    return KEYS
