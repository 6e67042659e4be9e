from datetime import UTC, datetime

import pytest
import time_machine
from django.apps import apps
from django.db import connection
from django.test.utils import CaptureQueriesContext

from approvals.admin import controls, membership, policies
from ledger.accounts import configuring, switch
from refunds.compliance.privacy.erasing import erase_customer
from refunds.console.history import finding
from refunds.console.history.page import KINDS
from tests.refunds.console.every_record import make_every_record
from tests.refunds.console.filling import HOSTILE
from tests.support.console import text_of
from tests.support.costs import stuck_behind
from tests.support.world import SET_UP, World

NO_AMOUNTS = {"per_refund_minor": {}, "per_day_minor": {}}

ALWAYS_UNSHOWN = ("id", "shop", "order", "created_at")
# Beyond ALWAYS_UNSHOWN, columns that tell a reader nothing: digests, positions and ids that the name stands for.
UNSHOWN = {
    "member": ("user",),
    "credential": ("user", "fingerprint"),
    "invitation": ("invited_by",),
    "switch": ("changed_at", "changed_by_kind", "changed_by_id"),
    "account": ("webhook_id",),
    "caps": ("account",),
    "feed": ("account",),
    "key": ("caller", "hint"),
    "connection": ("name",),
    "link": ("connection", "member", "sign_in_epoch"),
    "proposal": (
        *("group", "leg", "supersedes", "operation", "total_minor", "currency", "fingerprint", "terms_digest"),
        *("author_kind", "author_id", "writers", "requested_at", "decided_at", "terms_version", "shop_terms_json"),
    ),
    "recall": ("title", "author", "list_digest", "largest_minor", "approved_at"),
    "approval": ("proposal", "terms_digest", "digest", "signature", "seen_entry_id", "assertion"),
    "refund": (
        "request_signature",
        *("group", "payment", "currency", "terms_digest", "state_at", "succeeded_at", "admitted_at"),
        *("first_attempt_at", "last_attempt_at", "lease_ends_at", "unknown_since"),
    ),
    "exception": ("operation_id", "subject", "currency", "facts", "resolved_at"),
    "receipt": ("operation", "queued_at", "sent_at"),
    "order": ("number", "customer"),
    "line": ("position",),
    "payment": ("reference_is_unique", "carved_from"),
    "claim": ("group", "first"),
    "outside_refund": ("payment", "operation_id", "currency"),
    "dispute": ("payment",),
    "case": ("customer", "reply_groups"),
    "handling": ("case", "group"),
    "internal_note": ("case", "group"),
    "run": ("case", "agent_id", "message"),
}


@pytest.fixture
def look(world, client_for):
    """The changes on one page of the history, as finance sees it."""
    client = client_for(world.finance)
    return lambda **filters: client.get("/history/", filters).context["changes"]


def differences(change):
    return [(each.label, each.before, each.after) for each in change.differences]


def all_pages(client, **filters):
    changes = []
    while True:
        context = client.get("/history/", filters).context
        changes += context["changes"]
        if not context["older"]:
            return changes
        filters["after"] = context["older"]


def test_every_model_with_history_is_on_the_page():
    with_history = {model for model in apps.get_models() if hasattr(model._meta, "simple_history_manager_attribute")}
    assert len(with_history) > 20
    assert with_history == {kind.model for kind in KINDS}, "Add the model to refunds/console/history/kinds_*.py."
    assert len({kind.key for kind in KINDS}) == len(KINDS)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.key)
def test_every_column_is_labelled_or_deliberately_left_out(kind):
    kept = {field.name for field in kind.history.model.tracked_fields} - set(ALWAYS_UNSHOWN)
    assert kept == {*kind.columns, *UNSHOWN.get(kind.key, ())}
    secret = [name for name in kind.columns if name.startswith("encrypted") or name.endswith(("hash", "digest"))]
    assert not secret


def test_paging_shows_each_change_of_this_shop_once_and_none_of_anothers(world, client_for):
    # At one frozen instant, only the tie-break orders the rows.
    with time_machine.travel(datetime.now(UTC), tick=False):
        make_every_record(world)
    ours = {kind.key: kind.history.count() for kind in KINDS}
    make_every_record(World(world.sandbox, "other"))

    changes = all_pages(client_for(world.finance))
    assert len(changes) > finding.PAGE_SIZE
    assert {key: sum(change.kind.key == key for change in changes) for key in ours} == ours
    assert [change.at for change in changes] == sorted((change.at for change in changes), reverse=True)


def test_every_kind_of_change_can_be_searched_and_leads_to_its_record(world, client_for, look):
    client = client_for(world.finance)
    for key in make_every_record(world):
        newest = look(kind=key)[0]
        assert newest in look(kind=key, q=newest.reason)
        assert not newest.url or client.get(newest.url, follow=True).status_code == 200, key


def test_a_change_says_who_why_before_and_after(world, client_for, look):
    policies.set_policy(member=world.admin, limits={"USD": {"staff_minor": 5000}, "JPY": {"staff_minor": 5000}})
    policies.set_policy(
        member=world.admin, parcel_first=True, limits={"USD": {"staff_minor": 7550}, "JPY": {"staff_minor": 5000}}
    )
    newest = look()[0]
    assert (newest.actor, newest.email, newest.reason) == (world.admin.actor, "admin@shop.example", "Policy set")
    assert differences(newest) == [
        ("Limits · USD · Staff approve up to", "$50.00", "$75.50"),
        ("Parcel must be back first", "No", "Yes"),
    ]
    assert "¥5,000" in text_of(client_for(world.supervisor).get("/history/"))


def test_removals_show_what_was_there(world, look):
    for count in (0, None):
        controls.set_caps(member=world.admin, account=world.stripe, count_per_day=count, **NO_AMOUNTS)
    membership.set_roles(by=world.admin, member_id=world.staff.id, roles=[])
    member, caps, _ = look()[:3]
    assert (member.name, differences(member)) == ("Staff", [("Roles", "Staff", "")])
    assert (caps.reason, differences(caps)) == ("Caps removed", [("Refunds a day", "0", "")])


def test_words_find_orders_people_settings_and_notes(world, look):
    world.refunded(world.order(number="A-77"))
    world.refunded(world.order(number="B-88"))
    configuring.update_shop(world.shop, actor=world.admin.actor, time_zone="Asia/Tokyo")
    configuring.update_shop(world.shop, actor=world.admin.actor, name="Renamed")
    controls.turn_off(member=world.supervisor, reason="Suspected 100% fraud")

    assert {change.name for change in look(q="a-77")} == {"A-77", "order A-77"}
    assert {change.kind.key for change in look(q="a-77 approval")} == {"approval", "proposal"}
    assert [change.name for change in look(q="staff2@shop")] == ["Staff2"]
    assert differences(look(q="time zone")[0]) == [("Time zone", "UTC", "Asia/Tokyo")]
    assert [change.reason for change in look(q="%")] == ["Turned off"]
    assert look(q="zebra") == []


def test_filters_by_person_kind_and_the_shops_own_days(world, look):
    configuring.update_shop(world.shop, actor=world.admin.actor, time_zone="Asia/Tokyo")
    for hour, days in ((14, 10), (15, 20)):  # Either side of midnight in Tokyo.
        with time_machine.travel(datetime(2025, 3, 1, hour, 30, tzinfo=UTC)):
            policies.set_policy(member=world.admin, return_window_days=days)
    world.approved(world.order())

    assert [each.differences[0].after for each in look(first_day="2025-03-02", last_day="2025-03-02")] == ["20"]
    assert [each.differences[0].after for each in look(last_day="2025-03-01")] == ["10"]
    assert {each.actor for each in look(who=f"person:{world.staff.user_id}")} == {world.staff.actor}
    assert {each.kind.key for each in look(kind="settings")} == {"shop", "policy", "member", "account", "switch"}


@pytest.mark.parametrize(
    "filters",
    [
        {"q": "\x00"},
        {"q": "a " * 9},
        {"kind": "nothing"},
        {"who": "person:0"},
        {"last_day": "9999-12-31"},
        {"first_day": "2026-02-02", "last_day": "2026-02-01"},
    ],
)
def test_a_wrong_filter_is_explained(world, client_for, filters):
    response = client_for(world.admin).get("/history/", filters)
    assert (response.status_code, "There is a problem" in text_of(response)) == (400, True)


def test_a_search_that_takes_too_long_says_how_to_narrow_it(world, client_for):
    client = client_for(world.admin)
    with stuck_behind("ledger_historicalline", limit="500ms"):
        assert "Choose a kind of record" in text_of(client.get("/history/", {"q": "lamp"}))


def test_more_rows_take_no_more_queries(world, client_for):
    def count():
        with CaptureQueriesContext(connection) as queries:
            rows = client.get("/history/", {"kind": "refund"}).context["changes"]
        return len(rows), len(queries)

    client = client_for(world.admin)
    world.refunded(world.order())
    few, queries = count()
    for _ in range(4):
        world.refunded(world.order())
    assert count() == (5 * few, queries)


def test_staff_cannot_read_it(world, client_for):
    assert client_for(world.staff).get("/history/").status_code == 403


def test_the_installations_switch_shows_in_every_shop_without_naming_outsiders(world, client_for):
    outsider = World(world.sandbox, "other").add_member("olga", "admin")
    switch.turn_off(shop_id=None, actor=outsider.actor, reason=HOSTILE)
    response = client_for(world.admin).get("/history/", {"kind": "switch"})
    words = text_of(response)
    assert ("the whole installation" in words, HOSTILE in words, "olga" in words.lower()) == (True, True, False)
    assert b"<img src=x" not in response.content


def test_an_erased_customer_is_gone_from_it(world, look):
    customer = world.order().customer
    assert [change.name for change in look(q="tara")] == ["Tara Singh"]
    erase_customer(customer, actor=SET_UP)
    assert (look(q="tara"), len(look(kind="customer"))) == ([], 2)
