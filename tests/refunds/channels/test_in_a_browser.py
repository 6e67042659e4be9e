"""With the web server, a worker and the stand-ins calling one another."""

import re

import pytest
from playwright.sync_api import expect

from refunds.cases.models import Case
from refunds.channels import connecting
from refunds.notices import endpoints
from refunds.sandbox.channel_clients import SlackClient, ZendeskClient
from refunds.sandbox.server.slack import CHANNEL
from tests.refunds.channels.scene import BROKEN, SIGNING_SECRET, buttons_of, picture
from tests.refunds.connectors.shopify.store import Store, card
from tests.support.api import Api
from tests.support.console import allow_typed_password, check_page
from tests.support.waiting import wait_for
from tests.support.world import PASSWORD

SLOW = 60_000


@pytest.fixture
def sweeping(worker, services):
    services.start("scheduler")
    yield
    services.stop("scheduler", crash=True)


def connect(page, name, typed):
    page.set_default_timeout(SLOW)
    page.get_by_role("link", name=f"Connect {name}").click()
    check_page(page, f"connect-{name.lower()}")
    for label, value in typed.items():
        page.get_by_label(label, exact=True).fill(value)


def test_a_german_ticket_gets_one_approval_one_shopify_refund_and_one_german_reply(
    database, sandbox, page_for, sweeping
):
    store, zendesk = Store(sandbox), ZendeskClient(sandbox.url, sandbox.api_key)
    store.sell(customer_name="Maren Vogel", email="maren@example.de", locale="de")
    zendesk.reset()
    admin = page_for(store.admin, "/settings/channels/")
    typed = {"Subdomain": "shop", "Client identifier": "refund_desk", "Client secret": sandbox.api_key}
    connect(admin, "Zendesk", typed | {"Webhook’s signing secret": SIGNING_SECRET})
    admin.get_by_label("Replies to customers").select_option("automatic")
    admin.get_by_label("Who drafts").select_option("own")
    zendesk.set_webhook(
        SIGNING_SECRET, admin.get_by_role("group", name="Webhook address").locator(".copy-value").inner_text()
    )
    admin.get_by_role("button", name="Connect").click()
    admin.get_by_role("button", name="Send a test").click()
    admin.get_by_text("now has an internal note from the desk").wait_for()
    check_page(admin, "channel-zendesk")

    zendesk.arm("reply_lost")
    maren = {"email": "maren@example.de", "name": "Maren Vogel"}
    zendesk.open_ticket(
        maren, "Bestellung #1001", "Eine Tasse kam zerbrochen an. Bitte erstatten Sie sie.", tags=["refund"]
    )
    case, agent = wait_for(Case.objects.first), Api(store).agent
    (order,) = agent.get(f"/cases/{case.id}/orders").json()["orders"]
    asked = {"order": order["number"], "reason": "damaged", "lines": [{"id": order["lines"][0]["id"], "quantity": 1}]}
    assert agent.post(f"/cases/{case.id}/proposals", asked | {"justification": "One mug broke."}).status_code == 201

    def ours(is_public):
        return [each for each in zendesk.tickets()[-1]["comments"][1:] if each["public"] == is_public]

    (link,) = re.findall('href="(.*?)"', wait_for(lambda: ours(False))[0]["html_body"])
    page = page_for(store.staff, link)
    page.get_by_role("button", name="Approve $20.00 refund").click()
    wait_for(lambda: ours(True) and not case.ticket.connection.tickets.exclude(due_at=None))
    (refund,), (reply,) = store.sandbox.refunds(card()), ours(True)
    assert (refund.amount, reply["emailed_to"]) == (2000, ["maren@example.de"])
    assert reply["plain_body"].startswith("Guten Tag,\n\nWir haben 20,00\xa0$ zur Bestellung #1001 auf Ihre Karte")
    assert sum("Waiting for approval" in each["plain_body"] for each in ours(False)) == 1
    page.goto(f"/cases/{case.id}/")
    expect(page.locator("main")).to_contain_text("Automatic reply")
    check_page(page, "case-answered")


def test_slack_is_set_up_from_the_screens_and_a_member_links_and_approves(world, page_for, sweeping):
    slack = SlackClient(world.sandbox.url, world.sandbox.api_key)
    slack.reset()
    slack.set_webhook(SIGNING_SECRET, connecting.webhook_url(world.shop, "slack"))
    admin = page_for(world.admin, "/settings/channels/")
    typed = {"Channel ID": CHANNEL, "Members may decide in Slack, up to": "USD 100", "Signing secret": SIGNING_SECRET}
    connect(admin, "Slack", typed | {"Bot token": slack.secrets["bot_token"]})
    admin.get_by_role("button", name="Connect").click()
    admin.get_by_role("button", name="Send a test").click()
    admin.get_by_text("A test is in #refunds").wait_for()

    allow_typed_password(world.staff)
    page = page_for(world.staff, "/preferences/")
    page.get_by_role("button", name="Link my account").click()
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Link my account").click()
    slack.type_command("USTAFF", page.locator(".copy-value").inner_text())
    check_page(page, "link-slack")
    wait_for(world.staff.chat_links.exists)
    world.propose(order := world.order())
    slack.click("USTAFF", "approve", wait_for(lambda: buttons_of(slack.channel()["messages"][-1]))[0]["value"])
    assert wait_for(lambda: world.paid(order)) == [10000]
    admin.reload()
    check_page(admin, "channel-slack")
    for path in ("channels", "channels/email", "wording"):
        admin.goto(f"/settings/{path}/")
        check_page(admin, f"settings-{path.replace('/', '-')}")


def test_staff_attach_a_strangers_case_see_its_photo_and_reply(world, api, page_for, receiver):
    order, content = world.order(), picture((900, 600))
    receiver.answer = lambda request: [f"HTTP/1.1 200 OK\r\nContent-Length: {len(content)}\r\n\r\n".encode(), content]
    endpoints.add_endpoint(member=world.admin, url=receiver.url, topics=["case"])
    photo = {"url": receiver.url, "name": "lamp.jpg", "is_photo": True}
    case_id = api.open_case(BROKEN, None, customer_email="tara@work.example", keep_unmatched=True, attachments=[photo])
    world.run_due_work()
    page = page_for(world.staff, f"/cases/{case_id}/")
    page.get_by_label("Order, name or address").fill("1001")
    page.get_by_role("button", name="Find").click()
    check_page(page, "case-unmatched")
    page.get_by_role("button", name="Attach to Tara Singh").click()
    page.get_by_label("The customer’s language").select_option("fr")
    page.get_by_role("button", name="Change").click()
    page.get_by_text("now writes to this customer").wait_for()
    proposal = api.row(api.propose(case_id, order))
    page.reload()
    expect(page.get_by_label("Your reply")).to_have_value(re.compile(r"^Bonjour,\s+Shop$"))
    expect(page.locator("#reply")).to_contain_text("Leave the details of orders out")
    page.get_by_label("Your reply").fill("Bonjour,\n\nNous examinons votre demande.")
    page.get_by_role("button", name="Send the reply").click()
    page.get_by_text("Your reply is on its way").wait_for()
    check_page(page, "case-replied")
    page.goto(f"/proposals/{proposal.id}/")
    expect(page.get_by_role("img", name="photo lamp.jpg")).to_have_js_property("naturalWidth", 900)
    check_page(page, "review-with-photo")
    page.get_by_role("link", name="Reject").click()
    check_page(page, "reject-with-two-reasons")
