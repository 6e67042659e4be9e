"""What holds however a case came: unmatched senders, events about cases, languages and the shop's own wording."""

import re
from uuid import uuid4

import pytest
from babel.messages.extract import extract
from django.db import IntegrityError, transaction

from approvals.decisions import deciding
from approvals.language.speaking import LANGUAGES, catalogue, locale_for
from approvals.proposals import wording
from refunds.agent.drafters.drafting import draft_case
from refunds.cases import inbox
from refunds.cases.models import Case
from refunds.channels import replying
from refunds.notices import customer_wording, endpoints, receipts
from tests.refunds.channels.scene import BROKEN, TARA
from tests.refunds.compliance.audit.scenes import command, problems
from tests.refunds.compliance.privacy.test_erasure import tables_holding
from tests.support.api import refusal
from tests.support.money_scenes import gift_card, refused
from tests.support.paths import CHECKOUT


def unmatched(api, **fields):
    return api.shop.post(
        "/cases", {"customer_email": "zq@else.example", "message": BROKEN, "external_id": "t1", **fields}
    )


def test_a_sender_with_no_order_gets_a_case_that_staff_attach_once(world, api):
    order, other = world.order(), world.order(customer={"id": "c2"})
    assert refusal(unmatched(api)) == (404, "customer_not_found")
    case = unmatched(api, keep_unmatched=True, draft=True).json()
    world.run_due_work()
    assert (case["is_unmatched"], api.agent.get(f"/cases/{case['id']}/orders").json()["orders"]) == (True, [])
    assert refusal(unmatched(api, external_id="t2")) == (404, "customer_not_found")
    assert refusal(unmatched(api, keep_unmatched=True, customer_email="b@else.example")) == (409, "external_id_taken")
    api.agent.post(f"/cases/{case['id']}/hand-over", {"reason": "Zq gives order 1001."})
    for _twice in range(2):
        inbox.attach(case_id=case["id"], member=world.staff, customer_id=order.customer_id)
    assert (unmatched(api, keep_unmatched=True).status_code, api.propose(case["id"], order).status_code) == (200, 201)
    assert (api.case(case["id"])["outcome"], api.case(case["id"])["reply"]) == ("proposed", None)
    with refused("already_attached"):
        inbox.attach(case_id=case["id"], member=world.staff, customer_id=other.customer_id)
    for forged in ({"customer": other.customer_id}, {"is_unmatched": True}):
        with pytest.raises(IntegrityError, match="keeps_its_customer"), transaction.atomic():
            Case.objects.update(**forged)
    deciding.withdraw(shop=world.shop, proposal_id=order.proposals.get().id, actor=world.staff.actor)
    command("erase_customer", "--customer-id", "c1")
    assert (tables_holding("zq@"), tables_holding("zq gives"), problems()) == (set(), set(), set())


@pytest.mark.parametrize("named", [("--email", "ZQ@else.example"), ("--order", "1001")])
def test_a_case_that_was_never_attached_is_erased_with_whoever_has_its_address(world, api, named):
    unmatched(api, keep_unmatched=True)
    if "--order" in named:
        world.order(customer={"email": "zq@else.example"})
    assert command("erase_customer", *named)["ok"]
    assert tables_holding("zq@") == tables_holding("arrived broken") == set()


def test_a_helpdesk_hears_of_a_case_from_its_opening_to_the_staffs_reply(world, api, receiver):
    endpoints.add_endpoint(member=world.admin, url=receiver.url, topics=["case", "proposal"])
    order = world.order()
    case_id = api.open_case(external_id="t1")
    world.run_due_work()
    proposal = api.row(api.propose(case_id, order))
    deciding.reject(proposal_id=proposal.id, member=world.staff, reason="Smells.", for_customer="It is too late.")
    seen = Case.objects.get().messages.get().id
    inbox.write_reply(case_id=case_id, member=world.staff, reply_id=uuid4(), text="Sorry!", seen_message_id=seen)
    world.run_due_work()
    assert [each for each in receiver.names() if each.startswith("case.")] == [
        "case.opened",
        "case.proposed",
        "case.replied",
    ]
    opened, replied, rejected = (
        receiver.events(each)[0]["data"] for each in ("case.opened", "case.replied", "proposal.rejected")
    )
    assert (opened["case"]["id"], opened["external_id"], opened["is_current"]) == (case_id, "t1", True)
    assert (replied["staff_reply"], rejected["proposal"]["rejection_reason"]) == ("Sorry!", "It is too late.")
    assert "Smells" not in str(receiver.events())


@pytest.mark.parametrize(
    ("locale", "subject", "question"),
    [
        (
            "de-AT",
            "Ihre Erstattung von €\xa01.234,50 zur Bestellung 1001",
            "Sollen wir eine Erstattung für 1 × Desk lamp aus",
        ),
        ("fr", "Votre remboursement de 1\u202f234,50\xa0€ pour la commande 1001", "Souhaitez-vous que nous"),
        ("es", "Su reembolso de 1.234,50\xa0€ del pedido 1001", "¿Desea que solicitemos"),
        ("ja", "Your refund of €1,234.50 for order 1001", "Would you like us"),
    ],
)
def test_questions_and_receipts_are_in_the_customers_language(world, api, mailoutbox, locale, subject, question):
    order = world.order(123450, "EUR", customer={"id": "c1", "locale": locale, **TARA})
    case_id = api.open_case("The desk lamp is broken.", draft=True)
    draft_case(case_id)
    assert api.case(case_id)["reply"].startswith(question)
    world.refunded(order)
    world.run_due_work()
    (receipt,) = mailoutbox
    assert (receipt.subject, ("Amount:" in receipt.body) == (locale == "ja")) == (subject, True)


@pytest.mark.parametrize(
    ("customers", "shops", "used"),
    [
        ("", "de_CH", "de_CH"),
        ("de", "de_CH", "de_CH"),
        ("en-GB", "de", "en_GB"),
        ("pl", "fr", "fr"),
        ("DE", "en", "de"),
    ],
)
def test_the_shops_locale_fills_in_what_the_customers_lacks(customers, shops, used):
    assert locale_for(customers, shops) == used


@pytest.mark.parametrize("language", [each for each in LANGUAGES if each != "en"])
def test_each_catalogue_has_every_sentence_with_the_same_facts_and_no_other(language):
    sources = [each for package in ("approvals", "refunds") for each in (CHECKOUT / package).rglob("*.py")]
    said = set()
    for path in (each for each in sources if "approvals.language" in each.read_text()):
        with path.open("rb") as file:
            said |= {each[1] for each in extract("python", file, keywords={"say": None, "phrase": None})}
    assert set(catalogue(language)) == said
    for english, theirs in catalogue(language).items():
        assert sorted(re.findall("{.*?}", english)) == sorted(re.findall("{.*?}", theirs)), english


def test_a_shops_own_words_frame_replies_and_receipts_and_it_can_leave_receipts_to_its_own_system(
    channels, world, mailoutbox
):
    words = {"openings": {"de": "Servus {amount} <b>"}, "closings": {"de": "Dein Team"}}
    customer_wording.set_wording(member=world.admin, sends_receipts=False, **words)
    order = world.order()
    channels.connect("zendesk")
    number = channels.ticket(author=TARA | {"locale": "de"})
    world.approve(proposal := order.proposals.get())
    operation = world.execute(proposal)
    channels.settle()
    assert re.match(r"Servus {amount} <b>\n\nWir haben 100,00\xa0\$ .*\n\nDein Team", channels.replies(number)[0])
    assert (mailoutbox, receipts.receipt_status(operation).state) == ([], "not_needed")
    receipts.resend_receipt(operation=operation, actor=world.staff.actor)
    world.run_due_work()
    assert (mailoutbox[0].body[:19], "&lt;b&gt;" in mailoutbox[0].alternatives[0][0]) == ("Servus {amount} <b>", True)


def test_what_staff_have_just_sent_is_not_offered_again(world, api, receiver):
    endpoints.add_endpoint(member=world.admin, url=receiver.url, topics=["case"])
    order, case_id = world.order(), api.open_case(BROKEN)
    api.propose(case_id, order)
    case = Case.objects.get(pk=case_id)
    facts = replying.way_to_reply(case).facts
    assert "is waiting for our team" in facts
    written = {"reply_id": uuid4(), "text": f"Hello,\n\n{facts}", "seen_message_id": case.messages.get().id}
    inbox.write_reply(case_id=case.id, member=world.staff, **written)
    assert replying.way_to_reply(case).facts == ""


def test_a_refunds_parts_are_named_in_the_customers_language_and_not_once_it_is_rejected(world):
    card = {"account": "stripe", "reference": "pi_1", "captured_minor": 6000, "label": "Card ending 4242"}
    payments = [card, gift_card(4000) | {"label": "Gift card"}]
    order = world.order(customer={"id": "c1", "locale": "de", **TARA}, payments=payments)
    legs = world.try_proposing(order).legs
    said = wording.customer_message(legs)
    assert all(each in said for each in ("auf Ihre Karte mit der Endung 4242", "auf Ihre Geschenkkarte"))
    rejected = deciding.reject(proposal_id=legs[0].id, member=world.staff, reason="No.")
    said = wording.customer_message(rejected)
    assert ("100,00" in said, "Karte" in said) == (True, False)
