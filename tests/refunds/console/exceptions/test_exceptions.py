import re

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.manual import exception_desk
from approvals.models import Member, Status
from ledger.db import history
from ledger.models import ExceptionKind as Kind
from refunds.console.exceptions.explaining.kinds import EXPLAINERS
from tests.refunds.console import mishaps
from tests.refunds.console.mishaps import MISHAPS, bring_about, later
from tests.support.console import text_of
from tests.support.world import PASSWORD, SET_UP, World

# What the page says is known, where the money is, and part of what it offers to tell the customer.
SAYS = {
    Kind.UNKNOWN_OUTCOME: ("repeats the same error", "$60.00 may or may not have left", "It is not confirmed yet"),
    Kind.STILL_PENDING: ("took unusually long", "$50.00 is with the processor", "is not complete yet"),
    Kind.IN_REPAIR: ("may repair and pay it", "$18.40 is with the processor", "delayed at the bank"),
    Kind.CANNOT_SEND: ("could not be reached", "has sent nothing", "No money has been sent yet"),
    Kind.STILL_OWED: ("expired or canceled card", "€25.00 came back to the shop", "did not go through"),
    Kind.NOT_ARRIVED: ("The customer wrote again today", "$25.00 was refunded", "It should arrive between"),
    Kind.MADE_ELSEWHERE: ("that the desk did not make", "$30.00 has left", "We have issued a refund of $30.00"),
    Kind.DISPUTE: ("disputed €80.00", "The bank holds €80.00", "We cannot refund it while that is open"),
    Kind.OVERPAID: ("€160.00 left against a payment of €80.00", "€80.00 more going back", "than you paid"),
    Kind.DUPLICATE: ("made a second refund", "was sent $25.00 too much", "paid twice by mistake"),
    Kind.AFTER_RELEASE: ("paid it after all", "$25.00 has left", "has since been paid"),
    Kind.MISMATCH: ("$18.40 was approved", "$165.60 more than was approved", "We are checking the amount"),
    Kind.WRONG_REFUND: ("should not have been paid", "$25.00 was refunded", "order 1001 by mistake"),
    Kind.TAMPERED: ("do not match what was approved", "has sent nothing", "No money was sent"),
    Kind.SEVERAL_REFUNDS: ("found 2 refunds", "$25.00 had gone back of the $100.00", "$25.00 in all"),
    Kind.SHOP_DIFFERS: ("more than once", "$25.00 was refunded", "That recalls no money"),
    Kind.STOP_SHIPMENT: ("Nothing on this order may ship", "$100.00 was refunded", "We have refunded $100.00"),
    Kind.SHIPPED_ANYWAY: ("It has shipped since", "$100.00 was refunded", "had already left"),
}


def url(exception):
    return f"/exceptions/{exception.id}/"


def offered(response):
    return set(re.findall(r'name="action" value="(\w+)"', response.content.decode()))


@pytest.fixture
def act(world, client_for):
    def post(exception, action, by=None, **typed):
        return client_for(by or world.supervisor).post(url(exception), {"action": action, **typed}, follow=True)

    return post


@pytest.fixture
def read(world, client_for):
    return lambda exception, by=None: text_of(client_for(by or world.supervisor).get(url(exception)))


def test_no_kind_lacks_its_wording():
    assert set(EXPLAINERS) == set(MISHAPS) == set(SAYS) == set(Kind)


@pytest.mark.parametrize("kind", Kind)
def test_each_kind_explains_itself_and_offers_only_the_desks_actions(world, client_for, kind):
    exception = bring_about(world, kind)
    response = client_for(world.supervisor).get(url(exception))
    text = text_of(response)
    for phrase in (*SAYS[kind], "What happens next"):
        assert phrase in text
    assert "{" not in text
    assert offered(response) == set(exception_desk.actions_for(exception)) != set()
    assert not re.search(r"<button[^>]*>[^<]*(again|retry|resend)", response.content.decode(), re.IGNORECASE)

    for_finance = client_for(world.finance).get(url(exception))
    assert SAYS[kind][1] in text_of(for_finance)
    assert offered(for_finance) == set()


def test_variants_of_a_kind_get_their_own_words(world, read):
    for order, phrase in [
        (mishaps.abandoned(world), "gave it up with no confirmation"),
        (mishaps.confirmed(world, 1000).order, "Start a new refund of $8.40"),
        (mishaps.confirmed(world, 1840, "EUR").order, "€18.40 has left. The desk converts nothing"),
        (mishaps.faulty(world, "declined").order, "Nothing left the shop"),
        (mishaps.forgotten_claim(world), "nobody had confirmed it"),
    ]:
        assert phrase in read(order.exceptions.get())


def test_a_revoked_key_names_who_fixes_it_and_how_to_withdraw(world, read):
    proposal = world.approved(world.order(), 2500)
    mishaps.revoke_key(world)
    with later(hours=2):
        world.execute(proposal)
    text = read(proposal.order.exceptions.get())
    assert "An admin makes a new key" in text
    assert "withdraw it on the refund’s page" in text


def test_the_list_puts_the_most_urgent_first_and_closed_ones_apart(world, client_for, act):
    client = client_for(world.finance)
    assert "Nothing needs a supervisor" in text_of(client.get("/exceptions/"))
    kinds = [Kind.MADE_ELSEWHERE, Kind.STILL_OWED, Kind.MISMATCH]
    elsewhere, owed, mismatch = (bring_about(world, kind) for kind in kinds)
    with CaptureQueriesContext(connection) as with_three:
        assert client.get("/exceptions/").context["page"].rows == [mismatch, owed, elsewhere]

    act(elsewhere, "acknowledge")
    act(owed, "draft_replacement")
    with CaptureQueriesContext(connection) as with_one:
        assert client.get("/exceptions/").context["page"].rows == [mismatch]
    assert len(with_one) == len(with_three)
    assert client.get("/exceptions/?show=closed").context["page"].rows == [owed, elsewhere]


def test_only_this_shops_supervisors_act(world, sandbox, client_for, act):
    exception = bring_about(world, Kind.MADE_ELSEWHERE)
    for member in (world.staff, world.finance, world.admin):
        assert {act(exception, action, by=member).status_code for action in ("acknowledge", "check_now")} == {403}
    stranger = World(sandbox, "other").supervisor
    assert client_for(stranger).get(url(exception)).status_code == 404
    assert act(exception, "acknowledge", by=stranger).status_code == 404
    assert act(exception, "pay_again").status_code == 422
    assert act(exception, "draft_replacement").status_code == 409
    assert act(exception, "record_remedy", remedy="recovered", note="x").status_code == 422
    assert world.exceptions() == [exception]


def test_check_now_says_whether_there_was_news(world, act):
    exception = bring_about(world, Kind.STILL_PENDING)
    assert "Nothing has changed" in text_of(act(exception, "check_now"))
    world.arm(exception.order, "outage")
    assert "The processor did not answer" in text_of(act(exception, "check_now"))

    world.sandbox.clear()
    world.sandbox.set_status(exception.order.operations.get().reference, "succeeded")
    text = text_of(act(exception, "check_now"))
    assert "The processor had news" in text
    assert "Settled by evidence" in text
    assert "$50.00 was refunded" in text
    assert len(world.sent(exception.order)) == 1


def test_settling_as_paid_takes_a_reference_that_the_processor_knows(world, act):
    exception = bring_about(world, Kind.UNKNOWN_OUTCOME)
    refused = act(exception, "settle_as_paid", reference="re_typo", note="Seen at <b>noon</b>")
    assert refused.status_code == 422
    assert "no refund with that reference" in refused.context["posted"].errors["reference"][0]
    assert "Seen at &lt;b&gt;noon&lt;/b&gt;</textarea>" in refused.content.decode()

    made = world.sandbox.refund_elsewhere(world.payment(exception.order).reference, 6000)
    assert "Settled as paid." in text_of(act(exception, "settle_as_paid", reference=made.id))
    assert world.paid(exception.order) == [6000]
    assert world.payment(exception.order).refunded_minor == 6000


def test_settling_a_manual_refund_as_paid_warns_of_another_amount(world, act):
    exception = mishaps.abandoned(world).exceptions.get()
    typed = {"reference": "GW-1", "amount": "184", "currency": "USD"}
    assert "This is not what was approved" in text_of(act(exception, "settle_as_paid", **typed))
    assert world.exceptions() == [exception]
    booked = act(exception, "settle_as_paid", as_it_happened="18400 USD", **typed)
    assert booked.context["exception"].kind == Kind.MISMATCH


def test_not_paid_waits_for_the_quiet_period_and_two_people(world, client_for, act, read):
    exception = bring_about(world, Kind.UNKNOWN_OUTCOME)
    assert "This refund could still go through until" in read(exception)
    assert "Your evidence" not in read(exception)
    assert act(exception, "settle_as_not_paid", evidence="Too early.").status_code == 409

    with later(hours=25):
        assert act(exception, "settle_as_not_paid", evidence=" ").status_code == 422
        signed = text_of(act(exception, "settle_as_not_paid", evidence="Not in the dashboard."))
        assert "A second supervisor must look for themselves" in signed
        assert "Your evidence" not in signed
        assert act(exception, "settle_as_not_paid", evidence="Me again.").status_code == 409
        assert world.payment(exception.order).reserved_minor == 6000
        assert "Not in the dashboard." in read(exception, world.finance)
        assert "needs a second signature" in text_of(client_for(world.supervisor2).get("/exceptions/"))

        done = act(exception, "settle_as_not_paid", by=world.supervisor2, evidence="Support confirms it.")
    assert done.context["exception"].kind == Kind.STILL_OWED
    assert world.payment(exception.order).reserved_minor == 0
    assert "Not in the dashboard." in read(exception)
    assert "Support confirms it." in read(exception)


def test_the_signature_of_someone_who_is_no_longer_a_supervisor_is_not_shown_as_standing(world, act, read):
    exception = bring_about(world, Kind.UNKNOWN_OUTCOME)
    with later(hours=25):
        act(exception, "settle_as_not_paid", evidence="Not in the dashboard.")
        history.change(world.supervisor, actor=SET_UP, reason="Set up", roles=["staff"])
        text = read(exception, world.supervisor2)
    assert "Nobody has signed yet" in text
    assert "lacks a second supervisor" in text


def test_in_solo_mode_a_fresh_sign_in_stands_for_the_second_person(world, client_for):
    exception = bring_about(world, Kind.UNKNOWN_OUTCOME)
    for member in Member.objects.exclude(pk=world.supervisor.pk):
        history.change(member, actor=SET_UP, reason="Set up", roles=[])
    world.set_policy(solo_mode=True)
    signing = {"action": "settle_as_not_paid", "evidence": "Not in the dashboard."}
    with later(hours=25):
        client = client_for(world.supervisor)
        assert "Confirm your password to sign" in text_of(client.get(url(exception)))
        stale = client.post(url(exception), signing)
        assert stale.status_code == 403
        assert "Not in the dashboard." in text_of(stale)

        client.post("/accounts/reauthenticate/", {"password": PASSWORD})
        client.post(url(exception), signing)
        assert "in solo mode" in text_of(client.get(url(exception)))
    assert world.payment(exception.order).reserved_minor == 0


def test_a_replacement_is_drafted_once_and_sends_nothing(world, act):
    exception = bring_about(world, Kind.STILL_OWED)
    assert "Open the replacement" in text_of(act(exception, "draft_replacement"))
    assert act(exception, "draft_replacement").status_code == 409
    assert exception.order.proposals.filter(status=Status.AWAITING_APPROVAL).count() == 1
    assert len(world.sent(exception.order)) == 1


def test_a_trace_leaves_it_open_and_a_remedy_closes_it(world, act):
    lost = bring_about(world, Kind.NOT_ARRIVED)
    assert "Trace <T-1>" in text_of(act(lost, "record_trace", reference="<T-1>"))
    assert world.exceptions() == [lost]

    owed = bring_about(world, Kind.STILL_OWED)
    remedy = {"remedy": "paid_otherwise", "note": "Bank transfer."}
    assert "reference" in act(owed, "record_remedy", **remedy).context["posted"].errors
    assert "has since been paid" in text_of(act(owed, "record_remedy", reference="TR-9", **remedy))
    assert world.payment(owed.order).refundable_minor == 7500


def test_words_typed_while_a_colleague_closed_it_are_kept_on_the_page(world, act):
    exception = bring_about(world, Kind.MADE_ELSEWHERE)
    act(exception, "acknowledge", by=world.supervisor2)
    late = act(exception, "acknowledge", note="<script>Ana made it</script>")
    assert late.status_code == 409
    assert "This exception is closed" in text_of(late)
    assert "&lt;script&gt;Ana made it" in late.content.decode()


def test_another_supervisor_corrects_a_mistyped_confirmation(world, act, read):
    exception = bring_about(world, Kind.MISMATCH)
    assert "If the confirmation was only mistyped" in read(exception)
    text = text_of(act(exception, "record_remedy", remedy="mistyped", note="The gateway shows 18.40."))
    assert "$18.40 was refunded" in text
    assert "Really left" not in text
    assert "more than was approved" not in text
    assert world.payment(exception.order).paid_back_minor == 1840


def test_a_manual_refund_that_came_back_is_settled_by_two_people(world, act, read):
    paid = mishaps.confirmed(world, 1840)
    exception = exception_desk.report_refund(operation_id=paid.id, member=world.staff, kind=Kind.NOT_ARRIVED)
    assert "If it came back to the shop, two supervisors" in read(exception)
    with later(hours=25):
        for member in (world.supervisor, world.supervisor2):
            done = act(exception, "settle_as_not_paid", by=member, evidence="It is back on our statement.")
    assert "$18.40 came back to the shop" in text_of(done)
    assert done.context["exception"].kind == Kind.STILL_OWED
