"""Mail in and out, through Dovecot and Exim."""

import smtplib
from io import StringIO

import pytest
from django.core.management import call_command
from imapclient import IMAPClient

from ledger.errors import Refusal
from refunds.cases.models import Case
from refunds.channels import connecting
from refunds.channels.models import Post
from refunds.connectors.mailbox import reading
from tests.refunds.channels import mail_servers
from tests.refunds.channels.scene import BROKEN, mail, pay, picture
from tests.support.console import text_of
from tests.support.world import SET_UP


@pytest.fixture
def order(world):
    return world.order()


@pytest.fixture
def desk(channels, order, connect_mailbox, post_office):
    connect_mailbox()

    def receive(*mails, **options):
        for each in mails:
            post_office.deliver(each, **options)
        channels.later(minutes=1)

    channels.receive = receive
    return channels


def test_a_mail_is_drafted_and_answered_in_its_thread_and_the_mailbox_is_left_as_it_was(
    channels, world, order, connect_mailbox, post_office, client_for
):
    post_office.deliver(mail("From before the desk came."))
    connect_mailbox()
    (first := mail(Reply_To="other@example.org")).add_attachment(picture(), "image", "jpeg", filename="lamp.jpg")
    post_office.deliver(first)
    channels.later(minutes=1)
    review = client_for(world.staff).get(f"/proposals/{order.proposals.get().id}/")
    assert ("Sender confirmed" in text_of(review), b"photo lamp.jpg" in review.content) == (True, True)
    pay(channels, order)
    channels.later(minutes=1)
    (reply,) = post_office.to_customers()
    assert (reply["Envelope-To"], reply["In-Reply-To"]) == ("tara@example.com", first["Message-ID"])
    assert (reply["Subject"], reply["Auto-Submitted"]) == ("Re: My lamp", "auto-replied")
    assert "We have refunded $100.00" in reply.get_content()
    with post_office.imap() as client:
        client.select("INBOX", readonly=True)
        assert (len(client.search(None, "UNSEEN")[1][0].split()), Case.objects.count()) == (2, 1)


def test_an_answer_joins_its_case_without_our_own_words_but_only_from_the_same_sender(desk, order, post_office):
    desk.receive(mail("The desk lamp is broken.", subject="Order 1001"))
    (question,) = post_office.to_customers()
    quoted = "\n".join(f"> {line}" for line in question.get_content().splitlines())
    text = f"Yes please\n\nOn Monday, Shop <refunds@shop.example>\nwrote:\n{quoted}"
    desk.receive(mail(text, "max@example.org", In_Reply_To=question["Message-ID"]))
    assert (order.proposals.count(), Case.objects.filter(is_unmatched=True).count()) == (0, 1)
    desk.receive(mail(text, In_Reply_To=question["Message-ID"]))
    assert [each.text for each in order.proposals.get().cases.get().messages.all()][1:] == ["Yes please"]


def test_a_forged_sender_is_unconfirmed_and_is_told_nothing(desk, world, order, post_office, client_for):
    forged = f"{mail_servers.AUTHSERV_ID}; dmarc=pass header.from=example.com"
    desk.receive(mail(Authentication_Results=forged, Reply_To="max@example.org"), is_genuine=False)
    proposal = order.proposals.get()
    assert (proposal.status, proposal.payment) == ("awaiting_approval", world.payment(order))
    assert "did not confirm the sender" in text_of(client_for(world.staff).get(f"/proposals/{proposal.id}/"))
    pay(desk, order)
    assert (post_office.to_customers(), bool(Case.objects.get().waiting_since)) == ([], True)


def test_a_stranger_with_a_real_number_waits_for_staff_and_the_details_go_to_the_orders_address(
    desk, world, order, post_office, api, client_for
):
    desk.receive(mail(sender="Tara Singh <tara@work.example>"))
    case, client = Case.objects.get(), client_for(world.staff)
    assert (api.agent.get(f"/cases/{case.id}/orders").json()["orders"], api.propose(case.id, order).status_code) == (
        [],
        404,
    )
    assert "Attach" in text_of(client.get(f"/cases/{case.id}/?find=1001"))
    client.post(f"/cases/{case.id}/attach/", {"customer": order.customer_id})
    desk.later(minutes=2)
    review = text_of(client.get(f"/proposals/{order.proposals.get().id}/"))
    assert "This came from tara@work.example , which is not the order’s address." in review
    pay(desk, order)
    assert [each["Envelope-To"] for each in post_office.to_customers()] == ["tara@example.com"]


def test_one_complaint_by_mail_by_chat_and_in_two_tickets_is_one_draft_that_all_hear_of(desk, order, post_office, api):
    desk.connect("zendesk")
    desk.receive(complaint := mail(), complaint)
    chat = api.open_case(BROKEN, draft=True)
    first = desk.ticket()
    desk.zendesk.change_ticket(first, status="closed")
    follow_up = desk.zendesk.open_ticket(
        {"email": "tara@example.com"}, "", BROKEN, tags=["refund"], via_followup_source_id=first
    )
    for call in desk.zendesk.take_calls() * 2:
        desk.post("zendesk", call)
    desk.later(minutes=2)
    group = order.proposals.get().group
    assert [each.reply_groups for each in Case.objects.all()] == [[group]] * 4
    pay(desk, order)
    told = [api.case(chat)["reply"], desk.replies(follow_up)[-1], post_office.to_customers()[-1].get_content()]
    assert (["We have refunded" in each for each in told], desk.world.paid(order)) == ([True] * 3, [10000])


def test_robots_get_no_case_and_one_that_hides_gets_only_so_many_replies(desk, post_office, monkeypatch):
    robots = [
        mail(Auto_Submitted="auto-replied"),
        mail(List_Id="<news.example.com>"),
        mail(sender="refunds@shop.example"),
    ]
    desk.receive(*robots)
    desk.receive(mail(), envelope="")
    assert (Case.objects.count(), desk.log("email").count("passed over")) == (0, 4)
    monkeypatch.setattr("refunds.channels.tickets.REPLIES_AT_ONCE", 2)
    for _again in range(3):
        desk.receive(mail("The desk lamp is broken."))
    assert (len(post_office.to_customers()), Case.objects.exclude(waiting_since=None).count()) == (2, 1)


def test_a_mailbox_that_is_numbered_afresh_repeats_nothing_and_a_borrowed_id_hides_nothing(desk, post_office):
    desk.receive(first := mail("Hello?"))
    post_office.renumber()
    desk.receive(mail("Hello again?", Message_ID=first["Message-ID"]))
    desk.receive(mail("And again?"))
    assert [each.messages.count() for each in Case.objects.all()] == [1, 1, 1]


def test_mail_that_arrives_while_a_renumbered_folder_is_searched_is_read(desk, post_office, monkeypatch):
    post_office.renumber()
    search = IMAPClient.search

    def search_and_then_get_mail(*asked):
        found = search(*asked)
        monkeypatch.setattr(IMAPClient, "search", search)
        post_office.deliver(mail("Hello?"))
        return found

    monkeypatch.setattr(IMAPClient, "search", search_and_then_get_mail)
    desk.later(minutes=1)
    desk.later(minutes=1)
    assert Case.objects.count() == 1


def leave_out(monkeypatch, name):
    select = IMAPClient.select_folder

    def select_without(*asked, **options):
        return {key: each for key, each in select(*asked, **options).items() if key != name}

    monkeypatch.setattr(IMAPClient, "select_folder", select_without)


@pytest.mark.parametrize("earlier_count", [0, 1])
def test_a_server_that_gives_no_next_number_is_read_from_now_on(
    channels, connect_mailbox, post_office, monkeypatch, earlier_count
):
    leave_out(monkeypatch, b"UIDNEXT")
    for _each in range(earlier_count):
        post_office.deliver(mail("From before the desk came."))
    connect_mailbox()
    post_office.deliver(mail("Hello?"))
    channels.later(minutes=1)
    assert Case.objects.get().messages.get().text.endswith("Hello?")


def test_a_server_whose_numbers_may_not_last_is_refused(world, connect_mailbox, monkeypatch):
    leave_out(monkeypatch, b"UIDVALIDITY")
    with pytest.raises(Refusal, match="cannot tell which mail is new"):
        connect_mailbox()


def test_a_huge_or_malformed_mail_goes_to_staff_with_its_cause_and_holds_up_no_other(
    desk, order, post_office, monkeypatch
):
    monkeypatch.setattr(reading, "MAX_BYTES", 2 * 1024**2)
    post_office.append(mail("x" * 70 + "\n" * 1 + ("y" * 70 + "\n") * 40_000).as_bytes())
    post_office.append(b"From: tara@example.com\r\nContent-Type: text/plain; charset=martian\r\n\r\nHi")
    post_office.append(b"From: tara@example.com\r\nFrom: max@example.org\r\n\r\n" + BROKEN.encode())
    desk.receive(mail())
    causes = [each.hand_over_note.text for each in Case.objects.exclude(hand_over_note=None).order_by("created_at")]
    assert [each[:22] for each in causes] == [
        "This mail is over 2 MB",
        "The desk cannot read t",
        "This mail does not hav",
    ]
    assert order.proposals.count() == 1


def test_a_mail_that_the_server_withholds_is_not_passed_over(desk, order, monkeypatch):
    fetch = IMAPClient.fetch
    with monkeypatch.context() as patch:
        patch.setattr(IMAPClient, "fetch", lambda *asked: {} if "BODY" in asked[2][0] else fetch(*asked))
        desk.receive(mail())
    assert "did not hand over mail" in desk.connection("email").sweep_problem
    desk.later(minutes=1)
    assert order.proposals.count() == 1


def test_a_folder_is_not_read_twice_whatever_sends_its_replies(desk, world):
    options = desk.connection("email").options | {"smtp": "", "folder": "inbox"}
    with pytest.raises(Refusal, match="connected already, as email"):
        connecting.connect(shop=world.shop, kind="email", name="again", options=options, secrets={}, actor=SET_UP)


def test_a_reply_that_the_server_may_have_taken_is_left_to_a_person(desk, order, post_office, monkeypatch):
    desk.receive(mail())
    send = smtplib.SMTP.send_message

    def send_and_drop(*arguments, **options):
        send(*arguments, **options)
        raise smtplib.SMTPServerDisconnected

    monkeypatch.setattr(smtplib.SMTP, "send_message", send_and_drop)
    pay(desk, order)
    desk.later(hours=2)
    assert (len(post_office.to_customers()), Post.objects.get().state) == (1, "unknown")
    assert Case.objects.get().waiting_since


def test_a_reply_that_bounces_is_not_shown_as_sent_and_its_case_comes_to_the_inbox(
    channels, world, connect_mailbox, post_office, client_for
):
    order = world.order(customer={"id": "gone", "email": "gone@example.com"})
    connect_mailbox()
    post_office.deliver(mail(sender="gone@example.com"))
    channels.later(minutes=1)
    pay(channels, order)
    post_office.wait_until_the_shop_has(2)
    channels.later(hours=2)
    case = Case.objects.get()
    assert (Post.objects.get().state, bool(case.waiting_since)) == ("failed", True)
    assert "Not sent It bounced." in text_of(client_for(world.staff).get(f"/cases/{case.id}/"))


def test_a_server_that_is_down_delays_a_reply_and_nothing_else(desk, order, post_office, dns):
    desk.receive(mail())
    addresses = dns.pop(mail_servers.HOST)
    pay(desk, order)
    desk.later(minutes=5)
    assert (desk.world.paid(order), desk.connection("email").problems) == (
        [10000],
        ["The host name mail.test was not found."],
    )
    dns[mail_servers.HOST] = addresses
    desk.later(minutes=10)
    assert (len(post_office.to_customers()), desk.connection("email").problems) == (1, [])


@pytest.mark.parametrize(
    ("given", "why"),
    [
        ({"password": "wrong"}, "does not accept the user name and password"),
        ({"folder": "Refunds"}, "has no folder named “Refunds”"),
        ({"imap": "alias.test:{imap}"}, "does not trust the certificate of alias.test"),
        ({"imap": "mail.test:{smtp}"}, "does not speak TLS"),
        ({"imap": "intranet.test"}, "is on a private network"),
        ({"smtp": "intranet.test"}, "is on a private network"),
    ],
)
def test_what_is_wrong_with_a_mailbox_is_said_and_nothing_is_saved(
    world, connect_mailbox, post_office, dns, settings, given, why
):
    dns |= {"alias.test": dns["mail.test"], "intranet.test": dns["mail.test"]}
    settings.PRIVATE_DESTINATIONS = ["mail.test", "alias.test"]
    ports = {"imap": post_office.imap_port, "smtp": post_office.smtp_port}
    with pytest.raises(Refusal, match=why):
        connect_mailbox(**{name: value.format(**ports) for name, value in given.items()})
    assert not world.shop.connections.exists()


def test_it_is_set_up_from_the_screens_with_a_test_message(world, post_office, client_for):
    client, host = client_for(world.admin), mail_servers.HOST
    typed = {
        "name": "email",
        "address": "refunds@shop.example",
        "username": "refunds",
        "password": mail_servers.PASSWORD,
    }
    typed |= {"imap": f"{host}:{post_office.imap_port}", "smtp": f"{host}:{post_office.smtp_port}"}
    page = client.post("/settings/channels/email/", typed).url
    assert "took a test for admin@shop.example" in text_of(client.post(f"{page}test/", follow=True))
    assert [each["Subject"] for each in post_office.to_customers()] == ["Test from Refund Desk"]
    call_command("connect", "email", "--option=replies=automatic", "--send-test=ops@shop.example", stdout=StringIO())
    assert (world.shop.connections.get().options["replies"], len(post_office.to_customers())) == ("automatic", 2)
