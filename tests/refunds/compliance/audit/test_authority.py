"""The database's superuser, with triggers off, changes each kind of row of authority, and then tries to use it."""

import pytest
from django.contrib.auth.hashers import make_password
from django.core import mail
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from approvals.admin import controls, membership, policies, revoking
from approvals.models import Credential, Member, Policy, User
from ledger.accounts import caps, configuring, connecting, switch
from ledger.db import history, revisions
from ledger.models import Account, Caps, Revision, Switch
from refunds.access.callers import keys, managing
from refunds.access.invitations import inviting
from refunds.compliance.audit import tasks, watching
from refunds.compliance.audit.models import Bulletin
from refunds.notices import alert_settings, endpoints
from tests.approvals.recalls.scene import preview
from tests.refunds.access.devices import give_app, is_signed_in, type_password
from tests.refunds.channels.scene import link_to_slack
from tests.refunds.compliance.audit.scenes import command, copy_row, problems
from tests.refunds.compliance.audit.test_rotation import rotate
from tests.refunds.notices.servers import LOOPBACK, Receiver
from tests.support.console import text_of
from tests.support.money_scenes import refused, tamper, together
from tests.support.world import PASSWORD, SET_UP

NO_AMOUNTS = {"per_refund_minor": {}, "per_day_minor": {}}


@pytest.fixture
def thief(settings):
    """A server of the test's own, to which the desk may post."""
    settings.PRIVATE_DESTINATIONS = [LOOPBACK]
    with Receiver().running() as server:
        yield server


def alarm_is_raised():
    return Bulletin.objects.filter(kind="alarm").exists()


def doubted():
    return [each.table for each in watching.watch()]


def fresh(row):
    return type(row).objects.get(pk=row.pk)


def tighten_limit(world):
    world.set_policy(limits={"USD": {"staff_minor": 100}})


def demote(world):
    membership.enrol(shop=world.shop, user=world.staff.user, roles=["finance"], actor=SET_UP)


def deactivate(world):
    world.staff.user.is_active = False
    world.staff.user.save()


def cap(world):
    caps.set_caps(world.stripe, count_per_day=0, actor=SET_UP, **NO_AMOUNTS)


def stop_shop(world):
    switch.turn_off(shop_id=world.shop.id, actor=SET_UP, reason="Stop")


def stop_everything(world):
    switch.turn_off(shop_id=None, actor=SET_UP, reason="Stop")


# What the desk did to stop an approved refund, and how the superuser undoes that.
UNDOINGS = {
    "role": (demote, "UPDATE approvals_member SET roles = '{staff}' WHERE id = %(member)s"),
    "active": (deactivate, "UPDATE approvals_user SET is_active = true"),
    "limit": (tighten_limit, "UPDATE approvals_policy SET limits = '{}'"),
    "policy": (
        lambda world: world.set_policy(return_window_days=1, refuse_late_requests=True),
        "UPDATE approvals_policy SET return_window_days = NULL",
    ),
    "cap": (cap, "UPDATE ledger_caps SET count_per_day = 100"),
    "deleted caps": (cap, "DELETE FROM ledger_caps"),
    "the shop's day": (lambda world: None, "UPDATE ledger_shop SET time_zone = 'Pacific/Auckland'"),
    "switch": (stop_shop, "UPDATE ledger_switch SET is_on = true"),
    "deleted switch": (stop_everything, "DELETE FROM ledger_switch WHERE shop_id IS NULL"),
    "probe": (lambda world: None, "UPDATE ledger_account SET deduplication_proven_at = now() WHERE name = 'stripe'"),
}


@pytest.mark.parametrize(("stop", "statement"), UNDOINGS.values(), ids=UNDOINGS)
def test_a_changed_row_sends_no_refund_and_can_be_put_back(world, client_for, stop, statement):
    proposal = world.approved(world.order())
    stop(world)
    tamper(statement.replace("%(member)s", str(world.staff.id)))

    world.execute(proposal)

    assert world.sandbox.requests() == []
    assert alarm_is_raised()
    assert "changed outside the desk" in text_of(client_for(world.supervisor).get(f"/refunds/{proposal.id}/"))
    [found] = command("repair")["records"]
    assert command("repair", found["record"], "--email", "staff@shop.example")["ok"]
    assert command("verify")["ok"]


def test_a_held_refund_is_paid_once_the_row_is_repaired(world):
    proposal = world.approved(world.order())
    tamper("UPDATE approvals_policy SET approval_hours = 100")
    assert world.execute(proposal) is None
    [found] = command("repair")["records"]
    assert found["details"] == ["approval_hours was 12, is 100"]
    command("repair", found["record"], "--keep")
    world.execute(proposal)
    assert (world.paid(proposal.order), Policy.objects.get().approval_hours) == ([10000], 100)
    assert command("repair", found["record"])["code"] == "nothing_to_repair"


SWITCH_CHANGES = {
    "changed": "UPDATE ledger_switch SET changed_by_id = 'x'",
    "shown as off": "UPDATE ledger_switch SET is_on = false, held_until = now()",
    "deleted": "DELETE FROM ledger_switch",
}
STOPS = {
    "off": stop_shop,
    "all off": stop_everything,
    "trip": lambda world: switch.trip(shop_id=world.shop.id, actor=SET_UP, reason="Paid twice"),
}


@pytest.mark.parametrize("statement", SWITCH_CHANGES.values(), ids=SWITCH_CHANGES)
@pytest.mark.parametrize("stop", STOPS.values(), ids=STOPS)
def test_a_switch_that_is_not_believed_can_be_turned_off_and_the_true_row_put_back_sends_nothing(
    world, stop, statement
):
    proposal, scope = world.approved(world.order()), None if stop is stop_everything else world.shop.id
    stop_everything(world)
    switch.turn_on(shop_id=None, actor=SET_UP)
    true_row = Switch.objects.get(shop_id=scope)
    tamper(f"{statement} WHERE id = %s", true_row.id)

    stop(world)

    assert (switch.is_on(world.shop.id), switch.held_until(), alarm_is_raised()) == (False, None, True)
    assert (doubted(), problems()) == ([], set())
    tamper(
        "UPDATE ledger_switch SET is_on = true, note_id = NULL, changed_at = %s, changed_by_kind = %s,"
        " changed_by_id = %s WHERE id = %s",
        *(true_row.changed_at, true_row.changed_by_kind, true_row.changed_by_id, true_row.id),
    )
    assert (world.execute(proposal), world.sandbox.requests()) == (None, [])


def test_turning_off_does_not_end_a_restores_hold_that_was_cleared_in_the_database(world):
    switch.hold_off(until=switch.UNTIL_AFTER_RESTORE, actor=SET_UP, reason="Restored")
    tamper("UPDATE ledger_switch SET held_until = NULL")
    stop_everything(world)
    assert switch.awaits_after_restore()


@pytest.mark.parametrize("statement", ["UPDATE ledger_switch SET changed_by_id = 'x'", "DELETE FROM ledger_switch"])
@pytest.mark.parametrize("options", [(), ("--keep",)])
def test_a_repaired_switch_comes_back_off(world, statement, options):
    proposal, record = world.approved(world.order()), revisions.record_of(Switch.objects.get())
    tamper(statement)

    assert "Refunds are off" in command("repair", record, *options)["message"]

    assert (world.execute(proposal), doubted()) == (None, [])
    command("switch", "on")
    world.execute(proposal)
    assert world.paid(proposal.order) == [10000]


def test_a_voided_approval_cannot_be_revived(world):
    proposal = world.approved(world.order())
    revoking.void_unsent_approvals(world.staff, actor=SET_UP, reason="Voided", explanation="")
    tamper("UPDATE approvals_approval SET voided_at = NULL")
    tamper("UPDATE approvals_proposal SET status = 'approved', approval_expires_at = %s", proposal.approval_expires_at)
    world.execute(proposal)
    assert (world.sandbox.requests(), alarm_is_raised()) == ([], True)


def test_a_role_given_in_the_database_approves_nothing(world, client_for):
    proposal, finance = world.propose(world.order()), client_for(world.finance)
    tamper("UPDATE approvals_member SET roles = '{admin,supervisor}' WHERE id = %s", world.finance.id)
    page = finance.get("/settings/")
    assert page.status_code == 403
    assert f"(member {world.finance.id}) was changed outside the desk" in text_of(page)
    assert alarm_is_raised()
    with refused("record_not_verified"):
        world.approve(proposal, by=world.finance)


def test_deleting_the_other_members_does_not_make_a_shop_solo(world):
    world.set_policy(solo_mode=True)
    own = world.propose(world.order(), by=world.staff)
    tamper("DELETE FROM approvals_member WHERE id <> %s", world.staff.id)
    with refused("record_not_verified"):
        world.approve(own, signed_in_at=timezone.now())
    assert set(doubted()) == {"approvals_member"}


def test_a_member_who_was_made_up_is_left_with_no_roles(world):
    tamper("UPDATE approvals_member SET id = -id WHERE id = %s", world.finance.id)
    forged = f"approvals_member:{-world.finance.id}"
    assert "no roles" in command("repair", forged)["message"]
    assert Member.objects.get(pk=-world.finance.id).roles == []


@pytest.mark.parametrize("column", ["base_url", "encrypted_key", "encrypted_webhook_secrets"])
def test_a_processors_key_goes_only_to_the_address_that_it_was_saved_with(world, thief, column):
    proposal, address = world.approved(world.order()), thief.url.removesuffix("/hooks")
    connection = {"key": "sk_test_thief", "base_url": address, "webhook_secrets": ["whsec_thief"]}
    theirs = configuring.add_account(shop=world.shop, name="theirs", processor="stripe", actor=SET_UP, **connection)
    history.change(theirs, actor=SET_UP, reason="Set up", due_at=None)
    victim, source = (theirs, world.stripe) if column == "encrypted_key" else (world.stripe, theirs)
    tamper(f"UPDATE ledger_account SET {column} = %s WHERE id = %s", getattr(source, column), victim.id)

    with refused("not_connected"):
        connecting.usable_adapter(fresh(victim))
    if victim == world.stripe:
        world.execute(proposal)
    assert (thief.requests, world.sandbox.requests(), alarm_is_raised()) == ([], [], True)

    # Not even an operator can sign a secret together with an address that it was not saved with.
    command("repair", f"ledger_account:{victim.id}", "--keep")
    assert (fresh(victim).encrypted_key, fresh(victim).encrypted_webhook_secrets) == ("", "")


def test_a_new_key_does_not_go_to_an_address_that_was_set_in_the_database(world, thief, client_for, tmp_path):
    world.refunded(world.order())
    tamper("UPDATE ledger_account SET base_url = %s WHERE id = %s", thief.url.removesuffix("/hooks"), world.stripe.id)
    (path := tmp_path / "secrets.json").write_text('{"key": "sk_test_new"}')

    assert command("connect", "stripe", "--secrets-from", path)["code"] == "record_not_verified"
    page = client_for(world.admin).post(f"/settings/accounts/{world.stripe.id}/", {"form": "key", "key": "sk_test_new"})

    assert "changed outside the desk" in text_of(page)
    assert thief.requests == []


def test_webhooks_and_slack_get_nothing_at_an_address_that_was_swapped(world, thief):
    endpoint, _secret = endpoints.add_endpoint(member=world.admin, url=f"{thief.url}/helpdesk")
    alerts = alert_settings.set_slack_url(member=world.admin, url=f"{thief.url}/slack")
    endpoints.send_ping(member=world.admin, endpoint_id=endpoint.id)
    alert_settings.send_test_alert(member=world.admin)
    tamper("UPDATE notices_endpoint SET encrypted_url = %s", alerts.encrypted_slack_url)
    tamper("UPDATE notices_alertsettings SET encrypted_slack_url = %s", endpoint.encrypted_url)

    world.run_due_work()

    assert thief.requests == []
    assert [each.subject for each in mail.outbox] == ["Shop: Some records do not verify"]
    for each in command("repair")["records"]:
        command("repair", each["record"])
    assert command("verify")["ok"]


def test_a_password_set_in_the_database_signs_nobody_in(world, visitor):
    tamper("UPDATE approvals_user SET password = %s WHERE id = %s", make_password(PASSWORD), world.admin.user_id)
    assert "changed outside the desk" in text_of(type_password(visitor, world.admin))
    assert (is_signed_in(visitor), alarm_is_raised()) == (False, True)

    record = f"approvals_user:{world.admin.user_id}"
    assert command("repair", record)["code"] == "email_needed"
    assert "password is dropped" in command("repair", record, "--email", world.admin.user.email)["message"]
    type_password(visitor, world.admin)
    assert not is_signed_in(visitor)
    visitor.post("/accounts/password/reset/", {"email": world.admin.user.email})
    assert "/accounts/password/reset/key/" in mail.outbox[-1].body


def test_an_address_set_in_the_database_gets_no_reset_link(world, visitor):
    tamper("UPDATE approvals_user SET email = 'thief@example.com' WHERE id = %s", world.admin.user_id)
    visitor.post("/accounts/password/reset/", {"email": "thief@example.com"})
    assert (mail.outbox, alarm_is_raised()) == ([], True)
    command("repair", f"approvals_user:{world.admin.user_id}", "--email", world.admin.user.email)
    type_password(visitor, world.admin)
    assert is_signed_in(visitor)


@pytest.mark.parametrize(
    "statement", ["DELETE FROM approvals_credential", "UPDATE approvals_credential SET removed_at = now()"]
)
def test_taking_away_a_second_factor_does_not_make_the_password_enough(world, visitor, statement):
    give_app(world.admin)
    record = revisions.record_of(Credential.objects.get())
    tamper(f"DELETE FROM mfa_authenticator; {statement}")
    assert type_password(visitor, world.admin).status_code == 403
    assert (is_signed_in(visitor), alarm_is_raised()) == (False, True)
    command("repair", record)
    assert doubted() == ["mfa_authenticator"]
    command("reset_factors", world.admin.user.email)
    assert doubted() == []


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE api_key SET revoked_at = NULL",
        "UPDATE api_key SET secret_hash = encode(sha256('mine'), 'hex') WHERE id = %(other)s",
        "UPDATE api_caller SET is_paused = false, kind = 'integration' WHERE kind = 'agent'",
    ],
)
def test_a_key_revived_planted_or_promoted_opens_nothing(api, statement):
    other = keys.issue_key(caller=api.shop.caller, actor=SET_UP).key
    keys.revoke_key(key=api.shop.key, actor=SET_UP)
    managing.set_paused(caller=api.agent.caller, is_paused=True, actor=SET_UP)
    tamper(statement.replace("%(other)s", str(other.id)))
    for secret in (api.shop.secret, "mine", api.agent.secret):
        api.shop.headers = {"Authorization": f"Bearer {secret}"}
        assert api.put_order("1").status_code in (401, 403)
    assert (api.world.shop.orders.count(), alarm_is_raised()) == (0, True)


@pytest.mark.parametrize("change", ["roles = '{admin}'", "email = 'thief@example.com'", "revoked_at = NULL"])
def test_a_changed_invitation_admits_nobody(world, change):
    invitation, token = inviting.invite(by=world.admin, email="new@example.com", roles=["finance"])
    if "revoked" in change:
        inviting.revoke(by=world.admin, invitation_id=invitation.id)
    tamper(f"UPDATE invitations_invitation SET {change}")
    with refused("record_not_verified"):
        inviting.accept_as_new_user(token=token, name="New", password=PASSWORD)
    assert doubted() == ["invitations_invitation"]
    assert alarm_is_raised()


def test_an_ordinary_save_does_not_sign_a_changed_row(world):
    cap(world)
    user = fresh(world.staff.user)
    tamper("UPDATE approvals_policy SET solo_mode = true; DELETE FROM ledger_caps")
    tamper("UPDATE ledger_account SET requests_per_second = 7 WHERE id = %s", world.stripe.id)
    tamper("UPDATE approvals_user SET email = 'thief@example.com' WHERE id = %s", user.id)
    signed = Revision.objects.count()
    for save in [
        lambda: policies.set_policy(member=world.admin, approval_hours=2),
        lambda: controls.set_caps(member=world.admin, account=world.stripe, count_per_day=5, **NO_AMOUNTS),
        lambda: configuring.set_credentials(fresh(world.stripe), webhook_secrets=["whsec_new"], actor=SET_UP),
        lambda: revoking.end_sign_ins(user),
        user.save,
    ]:
        with refused("record_not_verified"):
            save()
    assert Revision.objects.count() == signed


def test_a_change_that_stood_only_while_the_row_was_read_is_neither_believed_nor_signed(world):
    tamper("UPDATE approvals_policy SET solo_mode = true")
    copy = Policy.objects.get()
    tamper("UPDATE approvals_policy SET solo_mode = false")
    assert not revisions.is_believed(copy)
    with refused("record_not_verified"):
        history.save(copy, actor=SET_UP, reason="Saved")


def test_saves_beside_reads_raise_no_alarm_and_lose_no_change(world):
    stale = Policy.objects.get()

    def save():
        for hours in range(1, 30):
            history.change(Policy.objects.get(), actor=SET_UP, reason="Saved", approval_hours=hours)

    def read():
        return all(revisions.is_believed(Policy.objects.get()) for _ in range(60))

    assert together(save, read, read) == [None, True, True]
    history.change(stale, actor=SET_UP, reason="Saved", parcel_first=True)
    assert (fresh(stale).approval_hours, fresh(stale).parcel_first, doubted()) == (29, True, [])
    assert not alarm_is_raised()


def test_a_copy_of_an_older_revision_brings_back_no_older_row(world):
    proposal, was_on = world.approved(world.order()), Switch.objects.get()
    older = Revision.objects.get(record=revisions.record_of(was_on))
    stop_shop(world)
    copy_row("ledger_revision", older.id)
    tamper("UPDATE ledger_switch SET is_on = true, note_id = NULL, changed_by_kind = '', changed_by_id = ''")
    tamper("UPDATE ledger_switch SET changed_at = %s", was_on.changed_at)
    assert (world.execute(proposal), alarm_is_raised()) == (None, True)


def test_deleting_a_row_with_every_trace_of_it_is_noticed_at_the_next_look(world):
    proposal = world.approved(world.order())
    cap(world)
    tasks.watch()
    tamper("DELETE FROM ledger_caps; DELETE FROM ledger_historicalcaps")
    tamper("DELETE FROM ledger_revision WHERE record LIKE 'ledger_caps:%%'")
    tasks.watch()
    assert alarm_is_raised()
    assert (world.execute(proposal), world.sandbox.requests()) == (None, [])


def test_every_kind_of_row_outlasts_a_rotation_and_a_changed_one_stops_it(
    api, world, thief, visitor, settings, tmp_path
):
    settings.DATA_DIR = tmp_path
    cap(world)
    caps.set_caps(world.stripe, count_per_day=None, actor=SET_UP, **NO_AMOUNTS)
    caps.set_caps(world.stripe, count_per_day=5, actor=SET_UP, **NO_AMOUNTS)
    give_app(world.finance)
    inviting.invite(by=world.admin, email="new@example.com", roles=["finance"])
    endpoints.add_endpoint(member=world.admin, url=thief.url)
    alert_settings.set_slack_url(member=world.admin, url=thief.url)
    link_to_slack(world)
    preview(world)
    assert all(model.objects.exists() for model in revisions.authority_tables().values())
    tasks.watch()
    assert [rotate(settings, step) for step in ("add", "use")] == [None, None]
    tasks.watch()
    tamper("UPDATE ledger_account SET base_url = '' WHERE id = %s", world.stripe.id)
    assert rotate(settings, "retire") == "record_not_verified"
    command("repair", f"ledger_account:{world.stripe.id}")
    assert rotate(settings, "retire") is None

    assert (doubted(), problems()) == ([], set())
    type_password(visitor, world.admin)
    assert is_signed_in(visitor)
    assert api.put_order("1").status_code == 201
    assert world.paid(world.refunded(world.order()).order) == [10000]


def test_any_number_of_rows_are_believed_in_one_query(world):
    rows = [*Member.objects.all(), *User.objects.all(), *Account.objects.all()]
    with CaptureQueriesContext(connection) as queries:
        revisions.believe(*rows, revisions.AllOf(Caps, world.stripe.id, []))
    assert len(queries) == 1
