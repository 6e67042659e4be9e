"""The production commands and settings, under the database role that cannot alter history."""

import gzip
import json
import re
import signal
from io import StringIO
from urllib.parse import urlsplit
from uuid import uuid4

import psutil
import psycopg
import pytest
from django.core.management import CommandError, call_command
from django.db import IntegrityError, ProgrammingError, connection
from django.test import Client
from django.utils import timezone
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from prometheus_client.parser import text_string_to_metric_families

from approvals.models import Member, Proposal
from ledger.models import Operation
from refunds.compliance.audit.verifying import verify
from refunds.operating import first_start, roles, safety
from refunds.operating.models import Heartbeat
from refunds.sandbox.client import Fault, SandboxClient
from tests.refunds.access.devices import give_app
from tests.refunds.operating.production import METRICS_TOKEN, PROGRAMS, ROLES_SQL
from tests.support.api import Api
from tests.support.waiting import wait_for
from tests.support.world import SET_UP, WEBHOOK_SECRET, World

pytestmark = pytest.mark.lengthy

CSRF = "c" * 32


@pytest.fixture(scope="module")
def world(production, sandbox_server):
    sandbox = SandboxClient(*sandbox_server)
    sandbox.reset()
    world = World(sandbox)
    # Its manual account moves real money, so production asks for a second factor.
    give_app(world.staff)
    give_app(world.admin)
    return world


@pytest.fixture(scope="module")
def api(world):
    return Api(world)


@pytest.fixture(scope="module")
def refund(production, world, api):
    """Proposed, approved and paid, all by the desk's own processes."""
    assert production.ask("PUT", "/api/v1/orders/1", json=world.order_data("1"), headers=api.shop.headers).ok
    message = {"customer_email": "tara@example.com", "message": "My lamp came broken. Call 555 0134."}
    case = production.ask("POST", "/api/v1/cases", json=message, headers=api.shop.headers).json()["id"]
    request = {"order": "1", "reason": "damaged", "lines": [{"id": "a", "quantity": 1}], "justification": "Cracked."}
    answer = production.ask("POST", f"/api/v1/cases/{case}/proposals", json=request, headers=api.agent.headers)
    proposal = world.shop.proposals.get(pk=answer.json()["id"])
    cookies = signed_in(world.staff)
    page = production.ask("GET", f"/proposals/{proposal.id}/", cookies=cookies).text
    form = re.search(r'<form[^>]*id="approve".*?</form>', page, re.DOTALL)[0]
    fields = dict(re.findall(r'name="(\w+)" value="([^"]*)"', form))
    approval = production.ask("POST", re.search(r'action="([^"]*)"', form)[1], data=fields, cookies=cookies)
    assert approval.status_code in (302, 303), approval.text
    wait_for(lambda: production.mail.to("tara@example.com"))
    proposal.case_id = case
    return proposal


def signed_in(member):
    client = Client()
    client.force_login(member.user)
    return {"sessionid": client.cookies["sessionid"].value, "csrftoken": CSRF}


def leave_to_the_sweep(proposal):
    """What this process queues, it queues for the tests' own desk."""
    Proposal.objects.filter(pk=proposal.pk).update(due_at=timezone.now())


def entries(production, name):
    return [json.loads(line) for line in production.log(name).splitlines()]


def body_of(request):
    return gzip.decompress(request.body) if request.headers.get("Content-Encoding") == "gzip" else request.body


def spans(production):
    batches = [ExportTraceServiceRequest.FromString(body_of(each)) for each in production.otlp.requests]
    scopes = [scope for batch in batches for resource in batch.resource_spans for scope in resource.scope_spans]
    return [span for scope in scopes for span in scope.spans]


def test_init_makes_private_secrets_and_an_admin_whose_link_sets_a_password_once(production):
    assert len(production.opened["secrets_made"]) == 3
    assert (production.folder / "desk.env").stat().st_mode & 0o777 == 0o600
    assert production.owner_url not in production.saved.values()
    admin = Member.objects.get(shop__slug="lamps")
    assert (admin.user.email, admin.runs_installation, "admin" in admin.roles) == ("ada@lamps.example", True, True)

    link = urlsplit(production.opened["password_url"]).path
    opened = production.ask("GET", link)
    chosen = {"csrfmiddlewaretoken": CSRF, "password1": "a long lamp cord", "password2": "a long lamp cord"}
    cookies = {**opened.cookies.get_dict(), "csrftoken": CSRF}
    assert production.ask("POST", opened.headers["Location"], data=chosen, cookies=cookies).status_code == 302
    assert production.ask("GET", link).status_code == 200  # The page that says it is used up.

    second = first_start.open_shop(name="Rugs", admin_email="ADA@lamps.example", actor=SET_UP)
    assert second.password_url is None
    assert not second.shop.members.get().runs_installation


def test_init_makes_no_new_keys_for_a_database_that_has_a_desk(production, monkeypatch):
    monkeypatch.delenv("REFUND_DESK_SIGNING_KEYS")
    with pytest.raises(Exception, match="Restore its REFUND_DESK_SIGNING_KEYS"):
        first_start.make_secrets()


def test_a_whole_refund_is_paid_once_under_the_restricted_role(world, refund):
    assert world.paid(refund.order) == [10000]
    assert verify().ok


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE ledger_entry SET refunded_minor = 0",
        "DELETE FROM approvals_historicalapproval",
        "DELETE FROM ledger_operation",
        "TRUNCATE ledger_webhook",
        "ALTER TABLE ledger_entry DISABLE TRIGGER USER",
        "SET session_replication_role = replica",
        "CREATE TEMPORARY TABLE approvals_approval (id int)",
    ],
)
def test_the_desks_role_cannot_alter_history(refund, statement):
    with pytest.raises(ProgrammingError) as refusal, connection.cursor() as cursor:
        cursor.execute(statement)
    assert isinstance(refusal.value.__cause__, psycopg.errors.InsufficientPrivilege)


def test_the_desks_role_cannot_ask_for_triggers_to_be_skipped(refund):
    with connection.cursor() as cursor:
        cursor.execute("SELECT set_config('pgtrigger.ignore', array_agg(DISTINCT tgname)::text, false) FROM pg_trigger")
    try:
        with pytest.raises(IntegrityError, match="fixed_columns"):
            Operation.objects.update(amount_minor=1)
    finally:
        connection.close()


def test_a_grant_too_many_is_found_and_upgrade_takes_it_back(production, monkeypatch):
    with psycopg.connect(production.owner_url) as owner:
        owner.execute(f"GRANT UPDATE ON ledger_entry TO {production.name}")
    assert "has UPDATE on ledger_entry" in str(*safety.unsafe_database())

    monkeypatch.setenv(roles.OWNER_VARIABLE, production.owner_url)
    call_command("upgrade", "--json", stdout=StringIO())

    assert list(safety.unsafe_database()) == []


def test_it_refuses_to_start_as_the_owner(production):
    done = production.run("serve", "worker", DATABASE_URL=production.owner_url)
    assert (done.returncode, "can alter history" in done.stderr) == (1, True), done.stderr


def test_it_refuses_to_start_with_a_restored_database(production, settings, monkeypatch):
    monkeypatch.setattr(safety, "unsafe_settings", list)
    monkeypatch.setattr(safety, "was_restored", lambda: True)
    settings.PRODUCTION = True
    with pytest.raises(CommandError, match="after_restore"):
        call_command("serve", "worker")


def test_it_passes_djangos_deployment_checks(production):
    done = production.run("check", "--deploy", "--fail-level", "WARNING")
    assert done.returncode == 0, done.stderr


def test_it_has_no_demo_route_and_serves_pages_only_over_https(production, world):
    cookies = signed_in(world.admin)
    page = production.ask("GET", "/", cookies=cookies)
    assert (page.status_code, "/demo/" in page.text) == (200, False)
    assert "max-age=31536000" in page.headers["Strict-Transport-Security"]
    for path in ("/demo/", "/demo/customer/", "/demo/dashboard/"):
        assert production.ask("GET", path, cookies=cookies).status_code == 404
    assert production.ask_directly("GET", "/accounts/login/").status_code == 301
    assert production.ask_directly("GET", "/health/live", headers={"Host": "10.1.2.3"}).json() == {"live": True}


def test_limits_count_each_visitor_behind_the_proxy_and_cannot_be_dodged(production):
    def reset(visitor):
        form = {"csrfmiddlewaretoken": CSRF, "email": f"{uuid4().hex}@example.com"}
        options = {"visitor": visitor, "data": form, "cookies": {"csrftoken": CSRF}}
        return production.ask("POST", "/accounts/password/reset/", **options).status_code

    # A visitor can write what they like before the address that the proxy adds.
    statuses = (reset(f"192.0.2.{n}, 198.51.100.1") for n in range(40))
    assert 429 in statuses
    assert reset("198.51.100.2") == 302


def test_doctor_passes_what_works_and_names_what_is_missing(production, refund):
    wait_for(lambda: Heartbeat.objects.count() == 2)
    done = production.run("doctor", "--json")

    checks = {each["name"]: each for each in json.loads(done.stdout)["checks"]}
    assert {name for name, each in checks.items() if each["level"] == "fail"} == {"address"}
    assert (done.returncode, "Start the proxy" in checks["address"]["mend"]) == (1, True)
    passed = {name for name, each in checks.items() if each["level"] == "ok"}
    assert passed >= {"settings", "database", "capacity", "redis", "workers", "scheduler", "mail", "keys"}


def test_the_log_follows_a_refund_by_its_operation_id(production, refund):
    def steps(name):
        return [each for each in entries(production, name) if each.get("operation_id") == str(refund.operation_id)]

    assert [each["message"] for each in steps("web")] == ["tool propose_refund", "approve"]
    (send,) = [each for each in steps("worker") if each.get("admitted")]
    assert (send["verdict"], send["http_status"], send["trace_id"]) == ("accepted", 200, refund.group.hex)


def test_one_trace_runs_from_the_tool_call_to_the_processor(production, refund):
    def trace():
        return {span.name: span for span in spans(production) if span.trace_id == refund.group.bytes}

    wait_for(lambda: {"send", "approve"} <= trace().keys())
    by_id = {span.span_id: span for span in spans(production)}
    path = [trace()["send"]]
    while path[-1].parent_span_id:
        path.append(by_id[path[-1].parent_span_id])

    assert [span.name for span in path] == ["send", "execute", "tool propose_refund"]
    assert by_id[trace()["approve"].parent_span_id] == path[-1]


def test_metrics_need_their_token_and_have_all_that_the_alert_rules_use(production, world, refund):
    order = world.order()
    world.propose(order, 100)
    world.arm(order, Fault.RESET_BEFORE_COMMIT)
    unknown = world.approved(order, 200)
    leave_to_the_sweep(unknown)
    wait_for(Operation.objects.filter(pk=unknown.operation_id, state="unknown").exists)

    assert production.ask_directly("GET", "/metrics", headers={"Authorization": "Bearer é"}).status_code == 401
    text = production.ask_directly("GET", "/metrics", headers={"Authorization": f"Bearer {METRICS_TOKEN}"}).text

    families = list(text_string_to_metric_families(text))
    samples = [each for family in families for each in family.samples if each.labels == {"shop": "shop"}]
    shop = {each.name.removeprefix("refund_desk_"): each.value for each in samples}
    assert (shop["waiting"], shop["switch_on"], shop["recent_sends"]) == (1, 1, 2)
    assert shop["oldest_waiting_seconds"] > shop["oldest_unknown_seconds"] > 0
    rules = (ROLES_SQL.parent / "prometheus" / "alerts.yaml").read_text()
    assert set(re.findall(r"refund_desk_\w+", rules)) <= {family.name for family in families}


def test_errors_reach_sentry_and_nothing_private_leaves(production, world, api, refund):
    cookies, token = signed_in(world.staff), "invitation-token"
    production.ask("GET", f"/invitations/{token}/")
    production.ask("POST", f"/invitations/{token}/")  # Fails the CSRF check, which Django logs with the path.
    production.ask("GET", "/search/?q=Tara+Singh", cookies=cookies)
    order = world.order()
    with psycopg.connect(production.owner_url, autocommit=True) as owner:
        # PostgreSQL's refusals quote the whole row.
        owner.execute("ALTER TABLE ledger_note ADD CONSTRAINT broken CHECK (false) NOT VALID")
        request = api.request(order, justification="Tara Singh asked.")
        path = f"/api/v1/cases/{refund.case_id}/proposals"
        assert production.ask("POST", path, json=request, headers=api.agent.headers).status_code == 500
        owner.execute("ALTER TABLE ledger_note DROP CONSTRAINT broken")
        proposal = world.propose(order)
        owner.execute("ALTER TABLE ledger_attempt ADD CONSTRAINT broken CHECK (false) NOT VALID")
        world.approve(proposal)
        leave_to_the_sweep(proposal)
        wait_for(
            lambda: any(str(proposal.operation_id).encode() in body_of(each) for each in production.sentry.requests)
        )
        owner.execute("ALTER TABLE ledger_attempt DROP CONSTRAINT broken")

    reports = b"".join(body_of(each) for each in production.sentry.requests).decode()
    assert "IntegrityError" in reports
    assert "23514 broken" in reports
    assert "/invitations/<str:token>/" in {each.get("route") for each in entries(production, "web")}
    everything = reports + str(spans(production)) + "".join(production.log(name) for name in PROGRAMS)
    private = ["tara@example.com", "Tara", "555 0134", "Cracked", "ada@lamps", "lamp cord", token, refund.case_id]
    private += [api.shop.secret, api.agent.secret, world.sandbox.api_key, WEBHOOK_SECRET, cookies["sessionid"]]
    private += [production.opened["password_url"].split("-")[-1].strip("/"), urlsplit(production.database_url).password]
    private += [value for name, value in production.saved.items() if re.search("KEY|TOKEN", name)]
    assert [each for each in private if each in everything] == []


def test_the_programs_fit_in_their_memory_and_stop_cleanly(production, refund):
    parents = [psutil.Process(each.pid) for each in production.processes.values()]
    assert sum(each.memory_info().rss for each in parents) < 600 * 2**20
    assert max(each.memory_info().rss for parent in parents for each in (parent, *parent.children())) < 250 * 2**20
    for process in production.processes.values():
        process.send_signal(signal.SIGTERM)
    assert [process.wait(60) for process in production.processes.values()] == [0, 0, 0]
    assert all(entries(production, name) for name in PROGRAMS)  # Every line is JSON, to the last.
