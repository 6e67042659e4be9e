"""Every form is safe to send twice, and the second sending is told what the first one did."""

import re
from functools import partial

from django.contrib.messages import ERROR, get_messages
from django.core import mail
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.urls import resolve
from django.utils import timezone

from approvals.admin import membership
from approvals.models import Approval, User
from approvals.policy.authority import FRESH_SIGN_IN
from ledger.db import sql
from refunds.access.callers import keys, managing
from refunds.console.base import sending_twice
from refunds.console.settings import members
from refunds.notices import endpoints
from refunds.operating.tasks import clear_sessions
from tests.refunds.access.devices import code_of, give_app, type_password
from tests.refunds.access.test_who_may_do_what import WRITE, addresses, fill
from tests.refunds.access.walk_scene import set_scene
from tests.refunds.console.every_form import BEFORE_SIGNING_IN, DOWNLOADS, FORMS, ONLY_SHOW, REDRAWING, SENT_TO
from tests.refunds.console.filling import OpenPage, open_page, shown_once
from tests.refunds.console.review_scenes import Form
from tests.support.api import Keyed
from tests.support.console import text_of
from tests.support.money_scenes import together
from tests.support.paths import CHECKOUT
from tests.support.world import PASSWORD, SET_UP, World

INVITE, KIM = "/settings/members/invite/", {"email": "kim@example.com", "roles": "staff"}


def token_of(client):
    return open_page(client, "/preferences/").values_for("/preferences/")["csrfmiddlewaretoken"]


def twin_of(client):
    """The same browser, before any answer has reached it."""
    twin = Client(raise_request_exception=False, **client.defaults)
    twin.cookies.load({name: each.value for name, each in client.cookies.items()})
    return twin


def post(client, path, data):
    """What the person is told, and what was written."""
    files = {name: SimpleUploadedFile(f"a.{'jsonl' if value[:1] == b'{' else 'csv'}", value)
             for name, value in data.items() if isinstance(value, bytes)}  # fmt: skip
    with CaptureQueriesContext(connection) as queries:
        response = client.post(path, data | files)
    notes = [(each.level, str(each)) for each in get_messages(response.wsgi_request)]
    told = (response.status_code, response.get("Location"), notes, response.content)
    return told, [query["sql"][:60] for query in queries if WRITE.match(query["sql"])], response


def fault_of(world, scene, browsers, row, form):
    address, _, choice = row.partition(" ")
    name, _, value = choice.partition("=")
    typed = form.typed | ({name: value} if value else {})
    client, token = browsers[form.who]
    if form.is_second_step:  # Adding the factor ended their sign-in.
        (client := Client(SERVER_NAME="localhost")).force_login(User.objects.get(pk=getattr(world, form.who).user_id))
        token = token_of(client)
    client.defaults["HTTP_X_SHOP"] = str((form.shop or world.shop).id)
    ids = {name: value for name, value in scene.ids.items() if name.rpartition("/")[2] not in form.ids} | form.ids
    path = fill(address, ids)[0] + form.query
    page = twin_of(client).get(form.page or path)
    if form.is_second_step:
        page = twin_of(client).post(path, OpenPage(client, page).values_for(path))
    drawn = OpenPage(client, page).values_for(path, typed.get("form", ""), button=(name, value))
    data = {**drawn, **typed, "csrfmiddlewaretoken": token}
    assert not name or name in data, f"The row {row} does not send {name}."
    first, writes, response = post(twin_of(client), path, data)
    status, onward, notes, _content = first
    has_gone_through = onward and not onward.startswith("/accounts/") if status == 302 else status == 200 and writes
    if not has_gone_through or any(level == ERROR for level, _text in notes):
        problem = re.findall("There is a problem.{0,200}", text_of(response))
        return f"did not go through: {status} {onward} {notes} {problem} {response.exc_info}"
    mails = len(mail.outbox)
    second, writes, _response = post(twin_of(client), path, data)
    if writes or len(mail.outbox) != mails:
        return f"acted again: {writes}"
    return "" if second == first else f"answered {first[:3]}, then {second[:3]}"


def freshly_signed_in(world):
    browsers = {}
    for who in ("staff", "supervisor", "finance", "admin"):
        type_password(client := Client(SERVER_NAME="localhost"), getattr(world, who))
        client.get("/")
        browsers[who] = client, token_of(client)
    return browsers


def test_every_form_acts_once_and_answers_the_same(world):
    scene, faults, fresh_until = set_scene(world), [], timezone.now()
    made = {row: make(world) for row, make in FORMS.items() if hasattr(make, "is_made_beforehand")}
    for row, form in (FORMS | made).items():
        if timezone.now() >= fresh_until:  # A busy machine takes longer over the rows than a sign-in stays fresh.
            browsers, fresh_until = freshly_signed_in(world), timezone.now() + FRESH_SIGN_IN / 2
        outer = transaction.atomic()
        outer._from_testcase = True  # As in Django's TestCase, which lets the guard open its durable transaction.
        with outer:
            # Views read files outside any transaction of their own, but inside this one.
            sql.run("SET LOCAL idle_in_transaction_session_timeout = 0")
            try:
                fault = fault_of(world, scene, browsers, row, form(world) if callable(form) else form)
            except Exception as error:  # One run then names every row that needs mending.
                fault = f"could not be tried: {error!r}"
            if fault:
                faults.append(f"{row} {fault}")
            transaction.set_rollback(True)
    assert not faults, "\n".join(faults)


def takes_a_form(client, path):
    """A page that only shows refuses a POST, or is drawn as usual, writes nothing and has no form that leads to it."""
    (status, *_rest), writes, response = post(client, path, {})
    return status != 405 and bool(status != 200 or writes or OpenPage(client, response).values_for(path))


def test_every_address_that_takes_a_post_has_a_row(world, client_for):
    scene, owner = set_scene(world), world.add_member("owner", "staff", "supervisor", "finance", "admin")
    client, taking = client_for(owner), set()
    listed = {row.partition(" ")[0] for row in FORMS}
    assert listed <= set(addresses()) and takes_a_form(client, INVITE)
    for address in set(addresses()) - listed - DOWNLOADS - ONLY_SHOW - BEFORE_SIGNING_IN:
        path = fill(address, scene.ids)[0]
        if resolve(path).namespace == "console" and takes_a_form(client, path):
            taking.add(address)
    assert not taking, "Give each a row in tests/refunds/console/every_form.py, or mark its view require_safe."


def choices_in(source):
    """What tells one form or button from another at the same address. A value that is computed is left out."""
    tags = re.findall(r'<button\b[^>]*>|<input type="hidden" name="(?:action|form)" value="\w+">', source)
    named = [(re.search(r' name="([^"]+)"', tag), re.search(r' value="(\w+)"', tag)) for tag in tags]
    found = {name[1] + (f"={value[1]}" if value else "") for name, value in named if name}
    found |= {f"action={each}" for each in re.findall(r'\baction == "(\w+)"', source)}
    return found | {f"form={each}" for each in re.findall(r'\(request\b[^()]*, name="(\w+)"', source)}


def test_every_button_and_named_form_has_a_row():
    templates, views = CHECKOUT / "templates", CHECKOUT / "refunds/console/settings"
    sources = {str(each.relative_to(templates)): each for each in templates.rglob("*.html")}
    sources |= {each.name: each for each in views.glob("*.py")}
    choices = {name: choices_in(file.read_text()) - REDRAWING for name, file in sources.items()}
    assert {name for name in choices if choices[name]} == set(SENT_TO), "Change SENT_TO in every_form.py."
    wanted = {f"{address} {each}" for name in SENT_TO for address in SENT_TO[name] for each in choices[name]}
    assert not wanted - set(FORMS), "Give each a row in tests/refunds/console/every_form.py."


def race(client, path, data):
    """The pages that three sendings at one instant end on."""
    twins = [twin_of(client) for _ in range(3)]
    answers = list(zip(twins, together(*(partial(twin.post, path, data) for twin in twins)), strict=True))
    assert len({(response.status_code, response.get("Location")) for _twin, response in answers}) == 1
    return answers


def page_after(client, path, data):
    twin, response = race(client, path, {**open_page(client, path).values_for(path), **data})[-1]
    return twin.get(response.url)


def test_racing_bulk_approvals_all_report_what_was_approved(world, client_for):
    staff, proposals = client_for(world.staff), [world.propose(world.order(), 2500) for _ in range(3)]
    form = Form(staff.get("/queue/approve/", {"proposal": [each.id for each in proposals]}), "approve-several")
    for _twin, response in race(staff, form.action, form.fields):
        assert "Approved 3 of 3 refunds" in text_of(response)
    assert "Approved 3 of 3 refunds" in text_of(form.send(staff))
    for proposal in proposals:
        world.execute(proposal)
    assert ([world.paid(each.order) for each in proposals], Approval.objects.count()) == ([[2500]] * 3, 3)


def test_a_key_that_is_replaced_in_a_race_is_the_one_that_is_shown(world, client_for):
    agent = Keyed(world.shop, "agent", "Returns bot")
    page = page_after(client_for(world.admin), f"/settings/keys/{agent.key.id}/replace/", {})
    (_old, new) = agent.caller.keys.order_by("id")
    assert keys.find_key(shown_once(page)).id == new.id
    assert text_of(page).count("The new key works now") == 1


def test_racing_invitations_are_one(world, client_for, mailoutbox):
    page = page_after(client_for(world.admin), INVITE, KIM)
    (message,) = mailoutbox
    assert shown_once(page) in message.body and world.shop.invitations.count() == 1
    assert "emailed to kim@example.com" in text_of(page)


def test_an_agent_that_is_added_in_a_race_is_one_with_one_key(world, client_for):
    page = page_after(client_for(world.admin), "/settings/agents/new/", {"name": "Returns bot"})
    assert keys.find_key(shown_once(page)).id == world.shop.callers.get().keys.get().id


def test_a_secret_is_shown_again_if_its_page_was_dropped_and_is_never_stored_in_the_clear(world, client_for):
    page = open_page(client_for(world.admin), "/settings/agents/new/")
    first, second = (page.press("Add it and make its key", name="Returns bot") for _ in range(2))
    assert shown_once(first) == shown_once(second) is not None
    assert not shown_once(page.client.get(second.request["PATH_INFO"]))
    ((name,),) = sql.run("SELECT cache_key FROM console_cache WHERE cache_key LIKE %s", ["%form:%"])
    stored = sending_twice.cache.get(name[name.index("form:") :])
    assert stored.startswith("gAAAA") and shown_once(first) not in stored


def test_new_recovery_codes_are_made_once(world, client_for, mailoutbox):
    secret, staff, path = give_app(world.staff), client_for(world.staff), "/accounts/security/recovery-codes/new/"
    staff.post("/accounts/security/confirm/", {"code": code_of(secret)})
    data = open_page(staff, path).values_for(path)
    assert len({staff.post(path, data).url for _ in range(2)}) == len(mailoutbox) == 1


def test_a_refusal_is_not_replayed_once_it_is_mended(world, client_for):
    taken = managing.add_caller(shop=world.shop, kind="agent", name="Returns bot", actor=SET_UP)
    page = open_page(client_for(world.admin), "/settings/agents/new/")
    assert page.press("Add it and make its key", name="Returns bot").status_code == 409
    managing.update_caller(caller=taken, actor=SET_UP, name="Old bot", calls_per_minute=None)
    assert shown_once(page.press("Add it and make its key", name="Returns bot"))


def test_a_form_that_asked_for_the_password_goes_through_after_it(world, client_for):
    give_app(world.staff)
    admin, path = client_for(world.admin), f"/settings/members/{world.staff.id}/reset/"
    data = open_page(admin, path).values_for(path)
    assert admin.post(path, data).url.startswith("/accounts/reauthenticate/")
    admin.post("/accounts/reauthenticate/", {"password": PASSWORD})
    assert "is reset" in text_of(admin.post(path, data, follow=True))


def test_an_action_can_be_repeated_from_the_page_that_follows_or_after_htmx_had_its_answer(world, client_for):
    endpoint, _secret = endpoints.add_endpoint(member=world.admin, url="https://helpdesk.invalid/hook", name="Desk")
    admin, path = client_for(world.admin), f"/settings/webhooks/{endpoint.id}/"
    OpenPage(admin, open_page(admin, path).press("Send a test")).press("Send a test")
    assert endpoint.deliveries.count() == 2
    headers = {"HX-Request": "true", "X-By-Hand": "true", "X-CSRFToken": token_of(admin)}
    for seen in "001":
        assert admin.post(f"{path}test/", headers=headers | {"X-Answers-Seen": seen})["HX-Redirect"] == path
    assert endpoint.deliveries.count() == 4


def test_a_view_that_calls_out_is_in_no_transaction_and_a_twin_waits_only_so_long(world, client_for, monkeypatch):
    admin, seen = client_for(world.admin), []
    data = {**KIM, "csrfmiddlewaretoken": token_of(admin)}

    def send_invitation(*_args, **_kwargs):
        monkeypatch.setattr(sending_twice, "LONGEST_WAIT_SECONDS", 0.2)
        seen.extend([connection.in_atomic_block, *together(lambda: text_of(twin_of(admin).post(INVITE, data)))])
        return True

    monkeypatch.setattr(members, "send_invitation", send_invitation)
    admin.post(INVITE, data)
    assert seen[0] is False and "the first is still being worked on" in seen[1]
    assert world.shop.invitations.count() == 1


def test_an_answer_is_kept_from_other_sessions_and_from_someone_who_lost_the_role(world, client_for):
    admin = client_for(world.admin)
    data = {**KIM, "csrfmiddlewaretoken": token_of(admin)}
    link = shown_once(admin.post(INVITE, data, follow=True))
    assert shown_once(client_for(world.admin).post(INVITE, data, follow=True)) not in (link, None)
    world.add_member("owner", "admin")
    membership.enrol(shop=world.shop, user=world.admin.user, roles=["staff"], actor=SET_UP)
    assert admin.post(INVITE, data).status_code == 403


def test_a_change_of_shop_that_is_sent_twice_still_ends_the_old_shops_forms(world, client_for):
    membership.enrol(shop=World(world.sandbox, "other").shop, user=world.staff.user, roles=["staff"], actor=SET_UP)
    staff = client_for(world.staff)
    data = {"shop": "other", "csrfmiddlewaretoken": token_of(staff)}
    for twin, _response in race(staff, "/shop/", data):
        assert twin.cookies["csrftoken"].value != staff.cookies["csrftoken"].value


def test_expired_answers_are_cleared(database):
    sending_twice.cache.set("form:old", "answer", -1)
    sending_twice.cache.set("form:new", "answer", 60)
    clear_sessions()
    assert [name[-3:] for (name,) in sql.run("SELECT cache_key FROM console_cache")] == ["new"]
