"""Pages and mails say what is so, in English and without the desk's own codes."""

from django.core import mail
from django.core.files.uploadedfile import SimpleUploadedFile

from approvals.admin import controls
from approvals.models import User
from ledger.models import ExceptionKind, Order
from refunds.access.callers import keys, managing
from tests.refunds.console import mishaps
from tests.refunds.console.filling import submit
from tests.support.console import text_of
from tests.support.money_scenes import line
from tests.support.world import PASSWORD


def test_a_german_locale_changes_amounts_and_dates_and_no_word(world, client_for):
    world.propose(world.order(123456, "EUR"))
    admin, staff = client_for(world.admin), client_for(world.staff)
    assert "€1,234.56" in text_of(staff.get("/"))
    User.objects.filter(pk__in=[world.admin.user_id, world.staff.user_id]).update(locale="de_DE")
    assert "1.234,56 €" in text_of(staff.get("/"))
    history = text_of(admin.get("/history/"))
    assert world.shop.created_at.strftime("%d.%m.%Y") in history and " Yes" in history and " Ja " not in history
    assert "This field is required" in text_of(submit(admin, "/preferences/", name=""))


def test_mails_about_a_password_are_the_desks_own(world, client, client_for):
    client.post("/accounts/password/reset/", {"email": world.staff.user.email}, SERVER_NAME="localhost")
    new = dict.fromkeys(("password1", "password2"), "a quite different phrase")
    client_for(world.admin).post("/accounts/password/change/", {"oldpassword": PASSWORD, **new})
    reset, changed = mail.outbox
    assert (reset.subject, changed.subject) == ("Refund Desk: Reset your password", "Refund Desk: Password changed")
    assert "staff@shop.example on Refund Desk" in reset.body and "tell your shop’s admin" in changed.body
    assert "Thank you for using" not in reset.body + changed.body


def test_history_shows_words_for_codes_and_finds_what_it_shows(world, client_for):
    world.refunded(world.order())
    world.set_policy(limits={"USD": {"staff_minor": 5000}})
    agent = managing.add_caller(shop=world.shop, kind="agent", name="Bot", actor=world.admin.actor)
    keys.issue_key(caller=agent, actor=world.admin.actor, scopes=["cases:read"])
    admin = client_for(world.admin)
    text = text_of(admin.get("/history/"))
    assert "Booked: reserved" in text and "Read cases, and get quotes" in text and "Processor Stripe" in text
    assert "Entry: " not in text and "cases:read" not in text
    assert "Booked: reserved" in text_of(admin.get("/history/", {"q": "booked reserved"}))
    assert "Staff approve up to" in text_of(admin.get("/history/", {"q": "staff limit"}))


def test_a_hand_off_shows_its_items_tax_gateway_and_order(world, client_for):
    payment = {"account": "manual", "reference": "GW-1", "captured_minor": 6600, "label": "Klarna"}
    about = {"lines": [line("a", 5500, 2, tax_minor=500)], "shipping_minor": 1100, "shipping_tax_minor": 100}
    order = world.order(6600, payments=[payment], **about)
    staff, path = client_for(world.staff), f"/hand-offs/{world.refunded(order, shipping=True).operation_id}/"
    for page in (staff.get(path), staff.post(path, {"action": "claim"}, follow=True)):
        assert "1 × Item a $27.50 Shipping $11.00 Total $38.50 The amounts include $3.50 of tax" in text_of(page)
        assert "through “Klarna”" in text_of(page) and "“manual”" not in text_of(page)
    Order.objects.filter(pk=order.pk).update(source_facts={"url": "https://shop.invalid/admin/orders/1"})
    assert b'href="https://shop.invalid/admin/orders/1"' in staff.get(path).content


def test_a_hand_off_is_no_longer_outside_the_caps_once_they_rise(world, client_for):
    caps = {"member": world.admin, "account": world.stripe, "count_per_day": None, "per_day_minor": {}}
    controls.set_caps(per_refund_minor={"USD": 1000}, **caps)
    staff, path = client_for(world.staff), f"/hand-offs/{world.refunded(world.order()).operation_id}/"
    assert "outside the caps" in text_of(staff.get(path))
    controls.set_caps(per_refund_minor={"USD": 50000}, **caps)
    text = text_of(staff.get(path))
    assert "have changed since this became a hand-off" in text and "outside the caps" not in text


def test_what_a_person_recorded_is_not_put_down_to_a_look_up(world, client_for):
    path = f"/exceptions/{mishaps.bring_about(world, ExceptionKind.STILL_OWED).id}/"
    supervisor = client_for(world.supervisor)
    assert "From a look-up" in text_of(supervisor.get(path))
    remedy = {"action": "record_remedy", "remedy": "paid_otherwise", "reference": "T-1", "note": "Bank transfer."}
    text = text_of(supervisor.post(path, remedy, follow=True))
    assert "From a person’s record" in text and "From a look-up" not in text


def test_duplicates_keeps_to_the_log_that_was_chosen(world, client_for):
    finance, path = client_for(world.finance), "/books/duplicates/"
    for name in ("march", "april"):
        call = f'{{"time": "2026-03-02T10:00:00Z", "run_id": "{name}", "tool": "issue_refund", "order": "1"}}'
        finance.post(f"{path}logs/", {"file": SimpleUploadedFile(f"{name}.jsonl", call.encode())})
    march, april = world.shop.calllogs.order_by("id")
    assert finance.get(path).context["log"] == april
    for asked, log in [(march.id, march), ("none", None)]:
        finance.get(path, {"log": asked})
        assert finance.get(path).context["log"] == log


def test_an_exception_names_the_gateway_and_not_the_account_that_takes_them_all(world, client_for):
    page = client_for(world.supervisor).get(f"/exceptions/{mishaps.abandoned(world).exceptions.get().id}/")
    assert "in the console of “Gift card”" in text_of(page) and "“manual”" not in text_of(page)


def test_history_shows_no_problem_for_a_receipt_that_went_at_once(world, client_for):
    world.refunded(world.order())
    world.run_due_work()
    text = text_of(client_for(world.admin).get("/history/"))
    assert "Times sent Before: 0" in text and "did not say whether" not in text


def test_limits_for_another_currency_are_not_offered_for_one_that_has_them(world, client_for):
    world.set_policy(limits={"USD": {"staff_minor": 20000}})
    text = text_of(client_for(world.admin).get("/settings/limits/"))
    assert "EUR · Euro" in text and "USD · US Dollar" not in text


def test_a_bulk_preview_counts_no_second_charge_as_a_flag(world, client_for):
    doubted, clean = (world.propose(world.order(), reason=each) for each in ("duplicate_charge", "damaged"))
    text = text_of(client_for(world.staff).get("/queue/approve/", {"proposal": [doubted.id, clean.id]}))
    assert "1 of these has a flag" in text
