"""A sound way to send each form of the console. A row is a `Form`, or makes one from the world.

Where an address has several forms or buttons, what tells the row's from the others follows it: "/switch/ scope=shop".
"""

from django.utils import timezone

from approvals.admin import controls, membership
from approvals.manual import exception_desk, hand_offs
from approvals.recalls.controls import pause
from ledger.accounts import configuring
from ledger.books.counting import matching
from ledger.core.actors import WORKER
from ledger.db import history
from ledger.models import Source
from ledger.processors.contract import DisputeReport, DisputeStatus
from ledger.settlement.disputes import book_dispute
from refunds.cases import intake
from refunds.cases.inputs import NewCase
from refunds.finance.statements import uploads
from refunds.finance.statements.importing import AS_THE_FILE_SAYS
from tests.approvals.recalls import scene as recalls
from tests.refunds.access.devices import code_of, give_app
from tests.refunds.channels.scene import Channels
from tests.refunds.console import mishaps
from tests.refunds.console.conversations import handed_over, open_case
from tests.refunds.console.filling import new_shop
from tests.refunds.finance.statements.files import debit, paid_by, plain
from tests.support.processors import connection_for
from tests.support.world import SET_UP, SHOP_SYSTEM


class Form:
    """What is `typed` goes over what the form on `page` holds. That is the address itself, unless one is given.

    A value of bytes is a file. `ids` stand in for those of walk_scene.py.
    """

    def __init__(self, who, typed=None, *, page=None, query="", shop=None, is_second_step=False, **ids):
        self.who, self.typed, self.page, self.query, self.ids = who, typed or {}, page, query, ids
        self.shop, self.is_second_step = shop, is_second_step


def beforehand(make):
    """The rows are tried in a transaction, in which the desk sends no refund. This one is made before that."""
    make.is_made_beforehand = True
    return make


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


def _recall_page(world, who="supervisor", *, is_paused=False, is_approved=True):
    """Its list also has an order that it leaves out."""
    world.propose(asked := recalls.lamp_order(world))
    recall = recalls.preview(world, [recalls.lamp_order(world).number, asked.number])
    if is_approved:
        recalls.approve_twice(world, recall)
    if is_paused:
        pause(recall_id=recall.id, member=world.staff)
    return Form(who, page=f"/recalls/{recall.id}/", recall_id=recall.id)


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
    return Form("staff", proposal_id=world.propose(world.order()).id)


def _pending():
    return beforehand(lambda world: Form("staff", proposal_id=mishaps.faulty(world, "pending").id))


def _with_a_code(world):
    world.set_policy(limits={"USD": {"second_factor_minor": 5000}})
    proposal, code = world.propose(world.order()), code_of(give_app(world.staff))
    # Approve leads to the page that holds the form.
    return Form(
        "staff", {"code": code}, page=f"/proposals/{proposal.id}/", is_second_step=True, proposal_id=proposal.id
    )


def _everywhere(world):
    history.change(world.admin, actor=SET_UP, reason="Set up", runs_installation=True)
    return Form("admin", {"reason": "A drill"})


def _exception(mishap, typed=None):
    def make(world):
        return Form("supervisor", typed, exception_id=mishap(world).exceptions.get(resolved_at=None).id)

    return make


def _long_abandoned(world):
    operation = mishaps.claimed(world)
    with mishaps.later(days=-3):
        return hand_offs.abandon(operation_id=operation.id, member=world.staff).order


def _refunded_since(world):
    order = mishaps.still_owed(world)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 2500)
    mishaps.look(world, order)
    owed = order.exceptions.get(kind="still_owed")
    return Form("supervisor", {"refund": exception_desk.refunds_since(owed)[0].key}, exception_id=owed.id)


def _to_stop(world):
    proposal = world.approved(world.order(status="unshipped", delivered_at=None), reason="cancelled")
    return proposal.order


def _claimed(typed=None):
    return lambda world: Form("staff", typed, operation_id=mishaps.claimed(world).id)


def _shared(make):
    def after_another(world):
        operation = mishaps.claimed(world)
        said = {"reference": _PAID["reference"], "amount_minor": 1840, "currency": "USD"}
        hand_offs.confirm(operation_id=operation.id, member=world.staff, **said)
        return make(world)

    return after_another


def _statement(world):
    content, about = plain(debit(mishaps.confirmed(world, 1840))).encode(), {"user_id": world.finance.user_id}
    upload = uploads.start(account=world.manual, name="a.csv", content=content, options=AS_THE_FILE_SAYS, **about)
    return Form("finance", upload_id=upload.id)


def _rely(world):
    world.set_policy(second_factor="optional")
    about = {"shop": world.shop, "processor": "razorpay", "base_url": "https://processor.invalid", "actor": SET_UP}
    tried = configuring.add_account(name="tried", key="rzp_test_a:b", **about)
    history.change(tried, actor=SET_UP, reason="Set up", deduplication_proven_at=timezone.now())
    return Form("admin", account_id=configuring.add_account(name="live", key="rzp_live_a:b", **about).id)


def _account_options(world):
    connection = connection_for(world.sandbox.speaking("adyen"))
    account = configuring.add_account(shop=world.shop, name="adyen", processor="adyen", actor=SET_UP, **connection)
    return Form("admin", account_id=account.id)


def _solo(world):
    owner = new_shop(currency="USD")
    membership.enrol(shop=owner.shop, user=world.admin.user, roles=["admin", "staff"], actor=SET_UP)
    membership.enrol(shop=owner.shop, user=owner.user, roles=[], actor=SET_UP)
    return Form("admin", shop=owner.shop)


def _demo_ticket(world):
    Channels(world, clock=None).connect("zendesk")
    return Form("staff", {"customer": world.order().customer_id, "message": "It broke."})


_LOG = b'{"time": "2026-03-02T10:00:00Z", "run_id": "r1", "tool": "issue_refund", "order": "1001"}\n'
_ORDERS = b"order,placed_at,currency,item,quantity,line_total\nP1,2026-05-01 10:00,USD,Lamp,1,80.00\n"
_BY_AMOUNT = {"basis": "amount", "amount": "5", "reason": "damaged", "note": "Scratched."}
_PAID = {"reference": "GW-R-7", "amount": "18.40", "currency": "USD"}
_DIFFERS = _PAID | {"amount": "18.00", "as_it_happened": "1800 USD"}
_SHARED = _PAID | {"shared_reference": _PAID["reference"]}
_EXCEPTION, _HAND_OFF = "/exceptions/<exception_id>/", "/hand-offs/<operation_id>/"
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
    "/recalls/new/": Form(
        "supervisor", {"title": "Lamps", "items": "Desk lamp", "extent": "items", "reason": "damaged"}
    ),
    "/recalls/<recall_id>/approve/": lambda world: _recall_page(world, "staff", is_approved=False),
    "/recalls/<recall_id>/pause/": _recall_page,
    "/recalls/<recall_id>/resume/": lambda world: _recall_page(world, is_paused=True),
    "/recalls/<recall_id>/withdraw/": Form("supervisor"),
    "/recalls/<recall_id>/rest/": _recall_page,
    "/shop/ shop": Form("staff", {"shop": "shop"}),
    "/queue/approve/": _approve_several,
    "/proposals/<proposal_id>/pulse/": Form("staff"),
    "/proposals/<proposal_id>/approve/": _review_page,
    "/proposals/<proposal_id>/approve/ offer": _with_a_code,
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
    "/cases/<case_id>/attach/ customer": _attach,
    "/cases/<case_id>/language/": Form("staff", {"language": "de"}),
    "/cases/<case_id>/dealt-with/": _case_page,
    "/proposals/<proposal_id>/snooze/": _review_page,
    "/cases/<case_id>/snooze/": _case_page,
    **{f"{each}snooze/ wake=1": Form("staff") for each in _SUBJECTS},
    **{f"{each}assign/": lambda world: Form("staff", {"assign-owner": world.staff2.id}) for each in _SUBJECTS},
    **{f"{each}note/": Form("staff", {"note-text": "She called."}) for each in _SUBJECTS},
    "/inbox/replies/": Form("staff", {"title": "Sorry", "text": "We are sorry."}),
    "/inbox/replies/<saved_reply_id>/": Form("staff", {"title": "A photo"}),
    "/inbox/replies/<saved_reply_id>/remove/": Form("staff"),
    f"{_EXCEPTION} action=acknowledge": Form("supervisor"),
    f"{_EXCEPTION} action=check_now": beforehand(_exception(mishaps.still_owed)),
    f"{_EXCEPTION} action=draft_replacement": beforehand(_exception(mishaps.still_owed)),
    f"{_EXCEPTION} action=use_refund": beforehand(_refunded_since),
    f"{_EXCEPTION} action=record_remedy": Form("supervisor", {"remedy": "written_off", "note": "Too small."}),
    f"{_EXCEPTION} action=record_trace": _exception(mishaps.abandoned, {"reference": "T-1"}),
    f"{_EXCEPTION} action=settle_as_paid": _exception(mishaps.abandoned, _PAID),
    f"{_EXCEPTION} action=settle_as_not_paid": _exception(_long_abandoned, {"evidence": "Not in the console."}),
    f"{_EXCEPTION} action=mark_stopped": _exception(_to_stop),
    f"{_EXCEPTION} action=mark_shipped": _exception(_to_stop),
    f"{_EXCEPTION} as_it_happened": _exception(mishaps.abandoned, {"action": "settle_as_paid", **_DIFFERS}),
    f"{_EXCEPTION} shared_reference": _shared(_exception(mishaps.abandoned, {"action": "settle_as_paid", **_SHARED})),
    "/payments/<payment_id>/dispute-won/": _dispute_won,
    f"{_HAND_OFF} action=claim": Form("staff"),
    f"{_HAND_OFF} action=claim_for_robot": Form("staff"),
    f"{_HAND_OFF} action=look": Form("staff"),
    f"{_HAND_OFF} action=abandon": _claimed(),
    f"{_HAND_OFF} action=confirm": _claimed(_PAID),
    f"{_HAND_OFF} as_it_happened": _claimed({"action": "confirm", **_DIFFERS}),
    f"{_HAND_OFF} shared_reference": _shared(_claimed({"action": "confirm", **_SHARED})),
    "/switch/ scope=shop": Form("supervisor", {"reason": "A drill"}),
    "/switch/ scope=installation": _everywhere,
    "/switch/on/": _switch_on,
    "/books/close/sign-off/": Form(
        "finance", {"note": "Checked."}, page="/books/close/?period=2020-01", query="?period=2020-01"
    ),
    "/books/sync/fetch/": _fetch,
    "/books/sync/<account_id>/ confirm": Form("finance", {"confirm": "1"}),
    "/books/sync/<account_id>/stop/": Form("finance"),
    "/books/import/": Form("finance", {"file": _ORDERS}),
    **{f"/books/import/<import_id>/ action={each}": Form("finance") for each in ("check", "confirm", "discard")},
    "/books/statements/<statement_id>/reverse/": Form("finance"),
    "/books/statements/new/": lambda world: Form("finance", {"account": world.manual.id, "file": plain().encode()}),
    **{f"/books/statements/new/<upload_id>/ action={each}": _statement for each in ("check", "confirm", "discard")},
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
    "/settings/limits/<currency>/ form=remove": Form("admin"),
    "/settings/solo/ solo_mode=on": _solo,
    "/settings/solo/ solo_mode=off": Form("admin"),
    "/settings/alerts/ form=slack": Form("admin", {"url": "https://slack.invalid/services/T0/B0/x"}),
    "/settings/alerts/ form=disconnect": Form("admin"),
    "/settings/accounts/<processor>/": lambda world: Form("admin", {"name": "second", "key": world.sandbox.api_key}),
    "/settings/accounts/manual/": Form("admin", {"name": "till"}),
    "/settings/accounts/<account_id>/ form=key": lambda world: Form("admin", {"key": world.sandbox.api_key}),
    "/settings/accounts/<account_id>/ form=options": _account_options,
    "/settings/accounts/<account_id>/ form=secret": Form("admin", {"webhook_secret": "whsec_another"}),
    "/settings/accounts/<account_id>/ form=drop": Form("admin"),
    "/settings/accounts/<account_id>/ form=rely": _rely,
    "/settings/accounts/<account_id>/probe/": _probe,
    "/settings/accounts/<account_id>/caps/": Form("admin", {"count_per_day": "5"}),
    "/settings/accounts/<account_id>/caps/ form=pilot": Form("admin"),
    "/settings/agents/new/": Form("admin", {"name": "Returns bot"}),
    "/settings/agents/<caller_id>/": Form("admin", {"name": "Renamed"}),
    "/settings/agents/<caller_id>/ form=key": Form("admin"),
    "/settings/webhooks/new/": Form("admin", {"url": "https://second.invalid/hook"}),
    "/settings/channels/<kind>/": _add_channel,
    **{f"/settings/channels/<connection_id>/ form={each}": Form("admin") for each in ("options", "secrets")},
    "/demo/": Form("staff"),
    "/demo/refunds/<proposal_id>/ action=approve": _watch,
    **{f"/demo/refunds/<proposal_id>/ action={each}": _pending() for each in ("succeeded", "failed")},
    **{f"/demo/dashboard/ action={each}": Form("staff", {"amount": "5"}) for each in ("refund", "dispute")},
    "/demo/channels/": _demo_ticket,
    "/demo/channels/click/": Form("staff"),
    "/demo/channels/click/ close": Form("staff", {"close": ""}),
    "/demo/channels/click/ action": Form("staff", {"action": "approve", "value": "of no card"}),
    "/demo/customer/": Form("staff", {"message": "It broke."}),
    "/demo/customer/<case_id>/": Form("staff", {"message": "Any news?"}),
    **{f"/demo/customer/{each} example": Form("staff", {"example": "It broke."}) for each in ("", "<case_id>/")},
}

# Each press makes its file afresh.
DOWNLOADS = {"/customers/<customer_id>/export/", "/audit/head/", "/audit/evidence/", "/audit/evidence/<proposal_id>/"}
# With the other forms that replace the session, in signing_in/test_sending_twice.py.
BEFORE_SIGNING_IN = {"/invitations/<token>/"}
# They change nothing. The first only draws a form again with more words in it, and the second only leads on.
ONLY_SHOW = {"/cases/<case_id>/saved-reply/", "/team/<subject_id>/"}


# These buttons only draw their form again.
REDRAWING = {"preview=1", "correct=1"}

# The addresses to which the named buttons and named forms of each template, or of each settings view, are sent.
SENT_TO = {
    "base.html": ["/shop/"],
    "console/books/sync_preview.html": ["/books/sync/<account_id>/"],
    "console/exceptions/actions.html": [_EXCEPTION],
    "console/hand_offs/hand_off.html": [_HAND_OFF],
    **{f"console/hand_offs/{each}.html": [_HAND_OFF, _EXCEPTION] for each in ("differs", "repeated")},
    **{f"console/importing/{each}.html": ["/books/import/<import_id>/"] for each in ("import", "figures")},
    "console/inbox/attach.html": ["/cases/<case_id>/attach/"],
    "console/settings/solo.html": ["/settings/solo/"],
    "console/statements/upload.html": ["/books/statements/new/<upload_id>/"],
    "console/switch/switch.html": ["/switch/"],
    "console/teamwork/panel.html": [f"{each}snooze/" for each in _SUBJECTS],
    "demo/channels.html": ["/demo/channels/click/"],
    "demo/customer.html": ["/demo/customer/", "/demo/customer/<case_id>/"],
    "demo/dashboard.html": ["/demo/dashboard/"],
    "demo/watch.html": ["/demo/refunds/<proposal_id>/"],
    **{each: ["/settings/accounts/<account_id>/"] for each in ("accounts.py", "console/settings/account.html")},
    **{each: ["/settings/alerts/"] for each in ("alerts.py", "console/settings/alerts.html")},
    **{each: ["/settings/accounts/<account_id>/caps/"] for each in ("caps.py", "console/settings/caps.html")},
    "callers.py": ["/settings/agents/<caller_id>/"],
    "channels.py": ["/settings/channels/<connection_id>/"],
    "policy.py": ["/settings/limits/<currency>/"],
}
