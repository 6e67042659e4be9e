"""A sound way to send the form at each address of the console. A row is a `Form`, or makes one from the world."""

from approvals.admin import controls, membership
from ledger.accounts import configuring
from ledger.books.counting import matching
from ledger.core.actors import WORKER
from ledger.models import Source
from ledger.processors.contract import DisputeReport, DisputeStatus
from ledger.settlement.disputes import book_dispute
from refunds.cases import intake
from refunds.cases.inputs import NewCase
from tests.refunds.access.devices import give_app
from tests.refunds.channels.scene import Channels
from tests.refunds.console import mishaps
from tests.refunds.console.conversations import handed_over, open_case
from tests.refunds.console.filling import new_shop
from tests.refunds.finance.statements.files import paid_by, plain
from tests.support.world import SET_UP, SHOP_SYSTEM


class Form:
    """What is `typed` goes over what the form on `page` holds. That is the address itself, unless one is given.

    A value of bytes is a file. `ids` stand in for those of walk_scene.py.
    """

    def __init__(self, who, typed=None, *, page=None, query="", shop=None, **ids):
        self.who, self.typed, self.page, self.query, self.ids = who, typed or {}, page, query, ids
        self.shop = shop


def _review_page(world):
    proposal = world.propose(world.order())
    return Form("staff", page=f"/proposals/{proposal.id}/", proposal_id=proposal.id)


def _approve_several(world):
    return Form("staff", page=f"/queue/approve/?proposal={world.propose(world.order()).id}")


def _case_page(world, typed=None):
    case = handed_over(world, open_case(world, "May I speak to someone?"))
    return Form("staff", typed, page=f"/cases/{case.id}/", case_id=case.id)


def _attach(world):
    data = NewCase(customer_email="stranger@example.com", message="It broke.", keep_unmatched=True)
    case = intake.open_case(shop=world.shop, data=data, actor=SHOP_SYSTEM)[0]
    return Form("staff", {"customer": world.order().customer_id}, case_id=case.id)


def _dispute_won(world):
    payment = world.payment(mishaps.manual_order(world))
    report = DisputeReport("dp_1", (payment.reference,), 1000, "USD", DisputeStatus.OPEN)
    book_dispute(world.manual, report, source=Source.STATEMENT, actor=WORKER, asked_at=0, on=payment)
    return Form("supervisor", {"reference": "dp_1", "evidence": "The bank says so."}, payment_id=payment.id)


def _switch_on(world):
    controls.turn_off(member=world.admin, reason="A drill")
    return Form("admin")


def _ruling(world):
    order = paid_by(world, "R1", "manual", "GW-R1", 10000, "USD", refunded_minor=2000)
    query = f"?verdict=struck_out&refund={matching.count(order).refunds[0].key}"
    return Form("finance", {"reason": "It was never paid."}, query=query, order_id=order.id)


def _link(world):
    world.sandbox.add_payment("pi_linked", 8000, "usd")
    typed = {"account": world.stripe.id, "reference": "pi_linked", "amount": "80"}
    return Form("finance", typed, payment_id=world.payment(mishaps.manual_order(world)).id)


def _merge(world):
    manual, paid = world.payment(mishaps.manual_order(world)), world.payment(world.order())
    return Form("finance", payment_id=manual.id, other_id=paid.id)


def _fetch(world):
    world.sandbox.add_payment("pi_fetched", 8000, "usd")
    return Form("staff", {"payment": "pi_fetched"})


def _probe(world):
    world.sandbox.add_payment("pi_probed", 8000, "usd")
    return Form("admin", {"payment": "pi_probed"})


def _reset_factors(world):
    give_app(world.staff2)
    return Form("admin")


def _add_channel(world):
    secrets = Channels(world, clock=None).zendesk.secrets
    return Form("admin", {"subdomain": "shop", "webhook_secret": "a-signing-secret", **secrets}, kind="zendesk")


def _trial(world):
    owner = new_shop(currency="USD")
    configuring.add_account(shop=owner.shop, name="till", processor="manual", actor=SET_UP)
    membership.enrol(shop=owner.shop, user=world.admin.user, roles=["admin"], actor=SET_UP)
    return Form("admin", shop=owner.shop)


def _watch(world):
    return Form("staff", {"action": "approve"}, proposal_id=world.propose(world.order()).id)


def _demo_ticket(world):
    Channels(world, clock=None).connect("zendesk")
    return Form("staff", {"customer": world.order().customer_id, "message": "It broke."})


_LOG = b'{"time": "2026-03-02T10:00:00Z", "run_id": "r1", "tool": "issue_refund", "order": "1001"}\n'
_ORDERS = b"order,placed_at,currency,item,quantity,line_total\nP1,2026-05-01 10:00,USD,Lamp,1,80.00\n"
_BY_AMOUNT = {"basis": "amount", "amount": "5", "reason": "damaged", "note": "Scratched."}
_SUBJECTS = ("/proposals/<proposal_id>/", "/cases/<case_id>/")
_AS_IT_IS = [
    *("shop/", "policy/", "retention/", "wording/", "alerts/", "alerts/test/", "members/<member_id>/remove/"),
    *("invitations/<invitation_id>/revoke/", "accounts/<account_id>/check/", "agents/<caller_id>/pause/"),
    *("agents/<caller_id>/resume/", "keys/<key_id>/replace/", "keys/<key_id>/revoke/"),
    *(f"webhooks/<endpoint_id>/{each}" for each in ("", "on/", "off/", "test/", "secret/", "remove/")),
    "webhooks/<endpoint_id>/deliveries/<delivery_id>/",
    *(f"channels/<connection_id>/{each}" for each in ("test/", "disconnect/", "links/<link_id>/")),
]

FORMS = {
    "/shop/": Form("staff", {"shop": "shop"}),
    "/queue/approve/": _approve_several,
    "/proposals/<proposal_id>/pulse/": Form("staff"),
    "/proposals/<proposal_id>/approve/": _review_page,
    "/proposals/<proposal_id>/reject/": Form("staff", {"words": "Too late."}),
    "/proposals/<proposal_id>/ask/": Form("staff", {"words": "Is this fair?"}),
    "/proposals/<proposal_id>/withdraw/": Form("staff"),
    "/proposals/<proposal_id>/parcel/": Form("staff"),
    "/proposals/<proposal_id>/edit/": Form("staff", _BY_AMOUNT),
    "/orders/<order_id>/refund/": Form("staff", _BY_AMOUNT),
    "/refunds/<proposal_id>/check/": Form("staff"),
    "/refunds/<proposal_id>/receipt/": Form("staff"),
    "/refunds/<proposal_id>/report/<problem>/": Form("staff"),
    "/customers/<customer_id>/erase/": lambda world: Form(
        "admin", customer_id=world.order(customer={"id": "c9", "name": "Olu Bello"}).customer_id
    ),
    "/cases/<case_id>/reply/": lambda world: _case_page(world, {"text": "We are on it."}),
    "/cases/<case_id>/attach/": _attach,
    "/cases/<case_id>/language/": Form("staff", {"language": "de"}),
    "/cases/<case_id>/dealt-with/": _case_page,
    "/proposals/<proposal_id>/snooze/": _review_page,
    "/cases/<case_id>/snooze/": _case_page,
    **{f"{each}assign/": lambda world: Form("staff", {"assign-owner": world.staff2.id}) for each in _SUBJECTS},
    **{f"{each}note/": Form("staff", {"note-text": "She called."}) for each in _SUBJECTS},
    "/inbox/replies/": Form("staff", {"title": "Sorry", "text": "We are sorry."}),
    "/inbox/replies/<saved_reply_id>/": Form("staff", {"title": "A photo"}),
    "/inbox/replies/<saved_reply_id>/remove/": Form("staff"),
    "/exceptions/<exception_id>/": Form("supervisor", {"action": "acknowledge"}),
    "/payments/<payment_id>/dispute-won/": _dispute_won,
    "/hand-offs/<operation_id>/": Form("staff", {"action": "claim"}),
    "/switch/": Form("supervisor", {"reason": "A drill"}),
    "/switch/on/": _switch_on,
    "/books/close/sign-off/": Form(
        "finance", {"note": "Checked."}, page="/books/close/?period=2020-01", query="?period=2020-01"
    ),
    "/books/sync/fetch/": _fetch,
    "/books/sync/<account_id>/": Form("finance", {"confirm": "1"}),
    "/books/sync/<account_id>/stop/": Form("finance"),
    "/books/import/": Form("finance", {"file": _ORDERS}),
    "/books/import/<import_id>/": Form("finance", {"action": "discard"}),
    "/books/statements/<statement_id>/reverse/": Form("finance"),
    "/books/statements/new/": lambda world: Form("finance", {"account": world.manual.id, "file": plain().encode()}),
    "/books/statements/new/<upload_id>/": Form("finance", {"action": "discard"}),
    "/books/duplicates/logs/": Form("finance", {"file": _LOG}),
    "/books/duplicates/logs/<log_id>/remove/": Form("finance"),
    "/orders/<order_id>/ruling/": _ruling,
    "/payments/<payment_id>/merge/<other_id>/": _merge,
    "/payments/<payment_id>/link/": _link,
    "/audit/verify/": Form("finance"),
    "/preferences/": Form("staff", {"name": "Sam"}),
    "/preferences/chats/<connection_id>/link/": Form("supervisor"),
    "/preferences/chats/<connection_id>/unlink/": Form("staff"),
    **{f"/settings/{each}": Form("admin") for each in _AS_IT_IS},
    "/settings/members/invite/": Form("admin", {"email": "kim@example.com", "roles": "staff"}),
    "/settings/members/<member_id>/": Form("admin", {"roles": "finance"}),
    "/settings/members/<member_id>/reset/": _reset_factors,
    "/settings/limits/<currency>/": Form("admin", {"staff_minor": "50"}),
    "/settings/trial/": _trial,
    "/settings/solo/": Form("admin", {"solo_mode": "off"}),
    "/settings/accounts/<processor>/": lambda world: Form("admin", {"name": "second", "key": world.sandbox.api_key}),
    "/settings/accounts/manual/": Form("admin", {"name": "till"}),
    "/settings/accounts/<account_id>/": Form("admin", {"form": "drop"}),
    "/settings/accounts/<account_id>/probe/": _probe,
    "/settings/accounts/<account_id>/caps/": Form("admin", {"form": "pilot"}),
    "/settings/agents/new/": Form("admin", {"name": "Returns bot"}),
    "/settings/agents/<caller_id>/": Form("admin", {"form": "key"}),
    "/settings/webhooks/new/": Form("admin", {"url": "https://second.invalid/hook"}),
    "/settings/channels/<kind>/": _add_channel,
    "/settings/channels/<connection_id>/": Form("admin", {"form": "options"}),
    "/demo/": Form("staff"),
    "/demo/refunds/<proposal_id>/": _watch,
    "/demo/dashboard/": Form("staff", {"amount": "5"}),
    "/demo/channels/": _demo_ticket,
    "/demo/channels/click/": Form("staff"),
    "/demo/customer/": Form("staff", {"message": "It broke."}),
    "/demo/customer/<case_id>/": Form("staff", {"message": "Any news?"}),
}

# Each press makes its file afresh.
DOWNLOADS = {"/customers/<customer_id>/export/", "/audit/head/", "/audit/evidence/", "/audit/evidence/<proposal_id>/"}
# Whoever accepts an invitation is not yet a member, and its link works once.
BEFORE_SIGNING_IN = {"/invitations/<token>/"}
# They change nothing. The first only draws a form again with more words in it, and the second only leads on.
ONLY_SHOW = {"/cases/<case_id>/saved-reply/", "/team/<subject_id>/"}
