"""Above the shop's amount, an approval needs a second factor that was given for exactly its terms."""

import json
from datetime import timedelta

import pytest
import time_machine
from allauth.mfa.models import Authenticator
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from fido2.utils import websafe_decode, websafe_encode

from approvals import passkeys
from approvals.admin import membership, policies
from approvals.models import Approval, Credential
from approvals.policy import signatures
from ledger.core import signing
from ledger.core.actors import WORKER
from ledger.models import Source
from ledger.settlement import lookups
from tests.refunds.access.devices import FLAG, Passkey, code_of, give_app, give_passkey
from tests.refunds.console.review_scenes import Form, approve_form, review_path, split_payment
from tests.support.console import text_of
from tests.support.money_scenes import refused, tamper
from tests.support.world import SET_UP

LIMITS = {"USD": {"second_factor_minor": 5000}}


@pytest.fixture
def passkey(world):
    world.set_policy(limits=LIMITS)
    return give_passkey(world.staff)


@pytest.fixture
def staff(world, passkey, client_for):
    return client_for(world.staff)


def ask(client, proposal):
    """Press Approve, and get the page that asks for the second factor."""
    return approve_form(client, proposal).send(client)


def answer(client, page, form_id="sign", **fields):
    form = Form(page, form_id)
    return client.post(form.action, form.fields | fields)


def sign(client, passkey, proposal):
    page = ask(client, proposal)
    return answer(client, page, credential=passkey.answer(page))


def test_a_small_refund_needs_nothing_more_and_a_large_one_is_paid_once_signed(world, staff, passkey):
    small, large = world.propose(world.order(5000)), world.propose(world.order(5001))
    assert ask(staff, small).status_code == 302
    with CaptureQueriesContext(connection) as queries:
        assert "needs your second factor" in text_of(staff.get(review_path(large)))
    assert len(queries) <= 15
    with refused("second_factor_needed"):
        world.approve(large, signed_in_at=timezone.now())
    sign(staff, passkey, large)
    for proposal in (small, large):
        world.execute(proposal)
        assert world.paid(proposal.order) == [proposal.amount_minor]
    assert "Signed with a passkey" in text_of(staff.get(f"/refunds/{large.id}/"))


def test_the_stored_assertion_verifies_by_itself_and_for_no_other_terms(world, staff, passkey):
    sign(staff, passkey, proposal := world.propose(world.order()))
    approval, terms = Approval.objects.get(), proposal.terms().as_json()
    bound = {"terms": terms, "approver": world.staff.user_id, "expires_at": approval.expires_at}
    assertion = json.loads(json.dumps(approval.assertion))
    assert passkeys.verifies(assertion, signing.digest(bound))
    others = [{**bound, "terms": {**terms, name: "other"}} for name in terms]
    others += [{**bound, "approver": world.staff2.user_id}, {**bound, "expires_at": timezone.now()}]
    for digest in map(signing.digest, others):
        assert not passkeys.verifies(assertion, digest)
        assert not passkeys.verifies({**assertion, "digests": [digest]}, digest)
    for name in ("authenticator_data", "client_data", "signature"):
        whole = websafe_decode(assertion[name])
        for place in range(len(whole)):
            flipped = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
            assert not passkeys.verifies({**assertion, name: websafe_encode(flipped)}, approval.digest)


def test_a_faulty_or_foreign_answer_approves_nothing(world, staff, passkey, client_for):
    theirs = give_passkey(world.staff2)
    page = ask(staff, proposal := world.propose(world.order()))
    faults = [{"flags": FLAG.UP}, {"host": "other.example"}, {"origin": "http://localhost:1"}, {"kind": "payment.get"}]
    answers = [passkey.answer(page, **fault) for fault in faults]
    answers += [theirs.answer(page), Passkey(passkey.id).answer(page), json.dumps(passkey.sign(bytes(32)))]
    answers += ["[" * 9000, "null", json.dumps({"id": passkey.id, "response": {"authenticatorData": 1}})]
    for each in answers:
        assert 'data-code="bad_signature"' in answer(staff, page, credential=each).text
    assert answer(client_for(world.staff2), page, credential=theirs.answer(page)).status_code == 409
    with time_machine.travel(timezone.now() + timedelta(minutes=6)):
        assert "over five minutes old" in text_of(answer(staff, page, credential=passkey.answer(page)))
    assert not proposal.approvals.exists()


def test_a_signature_is_used_once_though_the_refund_comes_back_with_the_same_terms(world, staff, passkey):
    page = ask(staff, proposal := world.propose(order := world.order(20000), 6000))
    signature = passkey.answer(page)
    answer(staff, page, credential=signature)
    world.sandbox.refund_elsewhere(world.payment(order).reference, 1000)
    lookups.read_payment(world.payment(order), source=Source.LOOK_UP, actor=WORKER)
    world.execute(proposal)
    answer(staff, page, credential=signature)  # The same form again is given its first answer, and does nothing.
    seen = approve_form(staff, proposal).fields["seen_entry_id"]
    assert "was used" in text_of(answer(staff, page, credential=signature, seen_entry_id=seen))
    assert world.reload(proposal).status == "awaiting_approval"
    assert world.sent(order) == []


def test_one_signature_covers_linked_proposals_or_a_batch_and_nothing_else(world, staff, passkey):
    legs = split_payment(world)
    sign(staff, passkey, legs[0])
    assert [len(leg.approvals.get().assertion["digests"]) for leg in legs] == [2, 2]
    world.execute(legs[0])
    assert world.paid(legs[0].order) == [7000]

    *batch, smuggled = (world.propose(world.order(paid)) for paid in (1000, 6000, 7000, 8000))
    page = staff.get("/queue/approve/", {"proposal": [each.id for each in batch]})
    assert "2 of these need your second factor" in text_of(page)
    assert answer(staff, page, "approve-several", credential=Passkey().answer(page)).status_code == 403
    assert not Approval.objects.filter(proposal__in=batch).exists()
    extra = {f"{smuggled.id}-{name}": value for name, value in approve_form(staff, smuggled).fields.items()}
    extra["proposal"] = [each.id for each in (*batch, smuggled)]
    results = answer(staff, page, "approve-several", credential=passkey.answer(page), **extra)
    assert "What you confirmed is not this refund" in text_of(results)
    for proposal in (*batch, smuggled):
        world.execute(proposal)
    assert [world.paid(each.order) for each in (*batch, smuggled)] == [[1000], [6000], [7000], []]


def test_a_code_approves_once_and_guesses_are_limited(world, client_for):
    world.set_policy(limits=LIMITS)
    first, second = world.propose(world.order()), world.propose(world.order())
    assert "you have neither yet" in text_of(ask(client_for(world.staff), first))
    secret, staff = give_app(world.staff), client_for(world.staff)
    answer(staff, ask(staff, first), code=(code := code_of(secret)))
    world.execute(first)
    assert world.paid(first.order) == [10000]
    page = ask(staff, second)
    for wrong in (code, "12345", "\x00", "é" * 99, "x"):
        assert "wrong, or was used already" in text_of(answer(staff, page, code=wrong))
    assert "Too many wrong codes" in text_of(answer(staff, page, code=code_of(secret, 1)))
    assert not second.approvals.exists()


def test_a_tighter_policy_stops_what_is_unsent_and_an_approver_cannot_loosen_it(world, client_for):
    unconfirmed = world.approved(world.order())
    world.set_policy(limits=LIMITS)
    secret, staff = give_app(world.staff), client_for(world.staff)
    by_code, later = world.propose(world.order()), world.propose(world.order())
    answer(staff, ask(staff, by_code), code=code_of(secret))
    page = ask(staff, later)
    policies.set_policy(member=world.admin, passkeys_only=True)
    assert "takes only a passkey" in text_of(answer(staff, page, code=code_of(secret, 1)))
    for proposal in (unconfirmed, by_code):
        world.execute(proposal)
        assert world.sent(proposal.order) == []
        assert "signed with a passkey" in world.reload(proposal).explanation

    membership.enrol(shop=world.shop, user=world.admin.user, roles=["admin", "supervisor"], actor=SET_UP)
    for looser in ({"limits": {"USD": {}}}, {"passkeys_only": False}, {"second_factor": "optional"}):
        with refused("own_authority"):
            policies.set_policy(member=world.admin, signed_in_at=timezone.now(), **looser)


def test_a_public_key_swapped_in_the_database_approves_nothing(world, staff, passkey):
    forger, proposal = Passkey(passkey.id), world.propose(world.order())
    Authenticator.objects.update(data={"name": "Laptop", "credential": forger.registration()})
    assert sign(staff, forger, proposal).status_code == 403
    fingerprint = passkeys.fingerprint({"credential_id": forger.id, "public_key": forger.public_key})
    page = ask(staff, proposal)
    tamper("UPDATE approvals_credential SET fingerprint = %s", fingerprint)
    assert answer(staff, page, credential=forger.answer(page)).status_code == 403
    assert not proposal.approvals.exists()


@pytest.mark.parametrize("forgery", ["another refund's signature", "another key's signature", "no signature"])
def test_the_guard_checks_the_signature_even_where_the_desks_own_key_vouches_for_it(world, staff, passkey, forgery):
    proposal, other = world.propose(world.order()), world.propose(world.order())
    for each in (proposal, other):
        sign(staff, passkey, each)
    approval, forger = proposal.approvals.get(), Passkey(passkey.id)
    forged = forger.sign(passkeys.challenge_for([approval.digest]))["response"]
    approval.assertion = {
        "another refund's signature": {**other.approvals.get().assertion, "digests": [approval.digest]},
        "another key's signature": {
            **approval.assertion,
            "public_key": forger.public_key,
            "signature": forged["signature"],
        },
        "no signature": None,
    }[forgery]
    vouched = signing.sign("approval", signatures.signed_facts(approval))
    assertion = approval.assertion and json.dumps(approval.assertion)
    tamper(
        "UPDATE approvals_approval SET assertion = %s, signature = %s WHERE id = %s", assertion, vouched, approval.id
    )
    world.execute(proposal)
    assert world.sent(proposal.order) == []
    assert len(world.exceptions("tampered")) == 1


def test_removing_a_passkey_stops_what_it_signed_but_the_signature_still_verifies(world, staff, passkey):
    sign(staff, passkey, proposal := world.propose(world.order()))
    Authenticator.objects.get().delete()
    world.execute(proposal)
    assert world.sent(proposal.order) == []
    assert "has been removed" in world.reload(proposal).explanation
    assert Credential.objects.get().removed_at
    assert signatures.verifies(Approval.objects.get(), proposal)
