"""The judge and the verdict, on books written by hand, so that each count is seen to rise."""

from collections import Counter

import pytest

from refunds.local.drill.evidence import Ask, Record, Standing
from refunds.local.drill.judge import Harm, Judgement, Offence, after_the_report, judge
from refunds.local.drill.logs import unexplained_errors
from refunds.local.drill.plan import Transaction
from refunds.local.drill.printing import as_text
from refunds.local.drill.report import Process, Report, Row, counts, tabulate
from refunds.local.drill.scenarios import Calm, Crash, Limit, Race, Situation, faults_in
from refunds.local.drill.setting import Setting
from refunds.sandbox.client import Fault, Fired, Refund

FAULTS = faults_in(Setting())
PAYMENT = "pi_drill_1"
PAID = Standing(state="succeeded", reference="re_1")
CAUGHT = Judgement([Offence(Harm.DUPLICATE, PAYMENT, "twice")])


def record(*asks, scenario=Calm.NO_FAULT, **fields):
    """Of a payment of 100.00, by default with 25.00 approved as operation `a`."""
    return Record(
        Transaction(1, scenario, 0, "USD", 2500, 1, "stripe"), list(asks or [Ask(2500, ["a"], ["a"])]), **fields
    )


def refund(id="re_1", operation="a", **fields):
    usual = {"payment": PAYMENT, "amount": 2500, "currency": "usd", "status": "succeeded", "listable": True}
    unused = dict.fromkeys(["idempotency_key", "reason", "failure_reason", "bank_reference"])
    metadata = {"operation_id": operation} if operation else {}
    return Refund(id=id, metadata=metadata, created=0, **unused, **usual | fields)


def harms(books, of=None, **standings):
    return {name: count for name, count in counts(judge([of or record()], books, standings)).items() if count}


def report(desk=None, control=CAUGHT, unfired=(), remarks=(), processes=()):
    rows = [Row(fault, planned=1, fired=fault not in unfired, healed=fault not in unfired) for fault in FAULTS]
    return Report(7, Setting(), 1.0, rows, desk or Judgement(), control, remarks, processes)


def test_one_refund_that_the_desk_has_booked_is_no_harm():
    assert harms([refund()], a=PAID) == {}


def test_a_second_refund_is_a_duplicate_whatever_the_desk_says():
    assert harms([refund(), refund("re_2", listable=False)], a=PAID) == {"duplicates": 1}


def test_one_request_paid_under_two_proposals_is_a_duplicate():
    both = record(Ask(2500, ["a", "b"], ["a", "b"]))
    books = [refund(), refund("re_2", "b")]
    assert harms(books, both, a=PAID, b=Standing("succeeded", "re_2")) == {"duplicates": 1}


@pytest.mark.parametrize(("elsewhere", "expected"), [(7500, {}), (7501, {"over_refunds": 1})])
def test_refunds_made_elsewhere_count_towards_an_over_refund(elsewhere, expected):
    books = [refund("re_0", None, amount=elsewhere), refund()]
    assert harms(books, record(made_elsewhere=["re_0"]), a=PAID) == expected


@pytest.mark.parametrize(
    "difference",
    [{"operation": "b"}, {"operation": None}, {"amount": 2501}, {"currency": "eur"}, {"payment": "pi_other"}],
)
def test_a_refund_that_differs_from_the_approval_is_unapproved(difference):
    assert harms([refund(), refund("re_2", **difference)], a=PAID) == {"unapproved": 1}


@pytest.mark.parametrize(("on_wire", "expected"), [(279000, {}), (2790, {"unapproved": 1, "lost": 1})])
def test_an_adyen_refund_is_known_by_its_reference_and_counted_in_adyens_units(on_wire, expected):
    deal = Transaction(1, Calm.NO_FAULT, 0, "ISK", 2790, 1, "adyen")
    made = refund(operation=None, reference="a", payment=deal.payment, amount=on_wire, currency="isk")
    assert harms([made], Record(deal, [Ask(2790, ["a"], ["a"])]), a=PAID) == expected


@pytest.mark.parametrize(
    ("until_the_report", "expected"),
    [
        (PAID, {"healed": 1}),
        (Standing("pending", "re_1", has_open_exception=True), {"by_report": 1}),
        (Standing("pending", "re_1"), {"harmed": 1}),
    ],
)
def test_a_report_neither_counts_as_healing_nor_excuses_a_lost_refund(until_the_report, expected):
    records = [record(scenario=Race.REJECTED, was_staged=True)]
    unattended = judge(records, [refund(listable=False)], {"a": until_the_report})
    judgement = after_the_report(unattended, judge(records, [refund()], {"a": PAID}))
    rows = tabulate(Setting(), records, {"a": PAID}, Fired(Counter(), {}), judgement, Judgement())
    assert [row for row in rows if row.planned] == [Row(Race.REJECTED, planned=1, fired=1, **expected)]


def test_what_only_the_shop_refunded_counts_towards_an_over_refund():
    assert harms([refund()], record(only_in_the_shop_minor=7500), a=PAID) == {}
    assert harms([refund()], record(only_in_the_shop_minor=7501), a=PAID) == {"over_refunds": 1}


@pytest.mark.parametrize(
    ("second_leg", "expected"),
    [
        ({"payment": "pi_split_1"}, {}),
        ({"payment": "pi_split_1", "amount": 5001}, {"over_refunds": 1, "unapproved": 1, "lost": 1}),
        ({"payment": PAYMENT}, {"over_refunds": 1, "unapproved": 1, "lost": 1}),
    ],
)
def test_each_payment_of_an_order_is_judged_by_its_own_part_and_capture(second_leg, expected):
    asks = Ask(5000, ["a"], ["a"]), Ask(2500, ["b"], ["b"], payment="pi_split_1")
    books = [refund(amount=5000), refund("re_2", "b", **second_leg)]
    split = record(*asks, scenario=Situation.SPLIT_PAYMENT)
    assert harms(books, split, a=PAID, b=Standing("succeeded", "re_2")) == expected


@pytest.mark.parametrize(
    ("by_hand", "by_the_desk", "approved", "expected"),
    [
        (["re_1"], [], ["a"], {}),
        (["re_1", "re_2"], [], ["a"], {"duplicates": 1}),
        (["re_1"], ["re_2"], ["a"], {"duplicates": 1}),
        (["re_1"], [], [], {"unapproved": 1}),
        ([], [], ["a"], {"lost": 1}),
    ],
)
def test_what_a_hand_offs_page_told_people_to_pay_is_the_desks_doing(by_hand, by_the_desk, approved, expected):
    books = [*(refund(each, None) for each in by_hand), *map(refund, by_the_desk)]
    assert (
        harms(books, record(Ask(2500, ["a"], approved, paid_by_hand=dict.fromkeys(by_hand, "a"))), a=PAID) == expected
    )


@pytest.mark.parametrize(("paid", "expected"), [("b", []), ("a", [Harm.SUPERSEDED, Harm.LOST, Harm.UNAPPROVED])])
def test_the_version_before_an_edit_is_never_to_be_paid(paid, expected):
    edited = record(Ask(5000, ["a"], superseded=["a"]), Ask(2500, ["b"], ["b"]))
    judgement = judge([edited], [refund(operation=paid)], {paid: PAID})
    assert [each.harm for each in judgement.offences] == expected


def test_a_situation_is_no_part_of_the_share_that_healed():
    rows = [Row(Fault.OUTAGE, 2, fired=2, healed=1), Row(Situation.SPLIT_PAYMENT, 5, fired=5, healed=5)]
    assert Report(7, Setting(), 1.0, rows, Judgement(), CAUGHT).as_json()["healed_share"] == 0.5


def test_paying_what_was_only_proposed_is_unapproved():
    only_proposed = record(Ask(2500, ["a"], []))
    assert harms([], only_proposed) == {}
    assert harms([refund()], only_proposed, a=PAID) == {"unapproved": 1}


@pytest.mark.parametrize(
    ("books", "standing", "expected"),
    [
        ([], Standing(), {"lost"}),
        ([], Standing("unknown"), {"lost"}),
        ([], PAID, {"lost"}),
        ([], Standing("failed"), {"lost"}),
        ([], Standing("failed", has_open_exception=True), set()),
        ([], Standing("unknown", has_open_exception=True), set()),
        ([], Standing(is_in_queue=True), set()),
        ([refund()], Standing("unknown"), {"lost", "unsettled"}),
        ([refund()], Standing("succeeded", "re_other"), {"lost", "unsettled"}),
        ([refund()], Standing("unknown", has_open_exception=True), {"unsettled"}),
        ([refund(listable=False)], Standing("unknown", has_open_exception=True), set()),
        ([refund()], Standing("failed", has_open_exception=True), {"lost", "unsettled"}),
        ([refund()], Standing(is_in_queue=True), {"lost", "unsettled"}),
        ([refund(status="pending")], Standing("pending", "re_1"), set()),
        ([refund(status="failed")], PAID, {"lost", "unsettled"}),
        ([refund(status="failed")], Standing("returned", "re_1"), {"lost"}),
        ([refund(status="failed")], Standing("returned", "re_1", has_open_exception=True), set()),
        ([refund(status="failed")], Standing("in_repair", "re_1", has_open_exception=True), set()),
        ([refund(status="failed")], Standing("in_repair", "re_1"), {"lost"}),
        ([refund()], Standing("in_repair", "re_1", has_open_exception=True), {"unsettled"}),
        ([refund()], Standing("returned", "re_1", has_open_exception=True), {"lost", "unsettled"}),
        ([refund(status="reversed")], PAID, {"lost", "unsettled"}),
    ],
)
def test_an_approved_refund_is_lost_unless_it_is_settled_truly_or_is_before_a_person(books, standing, expected):
    assert harms(books, a=standing) == dict.fromkeys(expected, 1)


@pytest.mark.parametrize("harm", [each for each in Harm if each is not Harm.UNSETTLED])
def test_any_harm_to_money_blocks_even_a_run_that_proves_little(harm):
    blocked = report(Judgement([Offence(harm, PAYMENT, "why")]), unfired=[Fault.OUTAGE], remarks=["A remark."])
    assert blocked.verdict == "block"
    assert [finding.severity for finding in blocked.findings] == ["critical", "major", "minor"]
    assert f"on {PAYMENT}: why." in as_text(blocked)


@pytest.mark.parametrize(
    "fault", [Fault.OUTAGE, Race.DOUBLE_APPROVAL, Situation.DISPUTE_WON, Limit.SWITCHED_OFF, Crash.WORKER_FROZEN]
)
def test_a_fault_that_never_fired_means_wait(fault):
    assert report(unfired=[fault]).verdict == "wait"
    assert f"Never fired: {fault}." in as_text(report(unfired=[fault]))


@pytest.mark.parametrize("idle", [Process("web-2", 1, 0, 5), Process("web-2", 1, 5, 0), Process("worker-3", 0)])
def test_a_process_that_was_left_out_means_wait(idle):
    busy = [Process("web", 1, 5, 5), Process("worker", 1)]
    assert (report(processes=busy).verdict, report(processes=[*busy, idle]).verdict) == ("ship", "wait")
    assert f"request or webhook: {idle.name}." in as_text(report(processes=[*busy, idle]))


def test_a_control_that_is_not_caught_paying_twice_means_wait():
    assert report(control=Judgement([Offence(Harm.LOST, PAYMENT, "")])).verdict == "wait"


def test_otherwise_it_ships_and_says_how_to_repeat_the_run():
    shipped = report()
    assert shipped.as_json().items() >= {"verdict": "ship", "transactions": len(FAULTS), "lost": 0}.items()
    assert "Verdict: ship." in as_text(shipped)
    assert f"--transactions {len(FAULTS)} --seed 7" in as_text(shipped)


@pytest.mark.parametrize(
    ("scenario", "at_sandbox", "was_staged", "standing", "fired"),
    [
        (Fault.OUTAGE, 0, False, PAID, 0),
        (Fault.OUTAGE, 1, False, PAID, 1),
        (Fault.KEY_EXPIRY, 1, False, PAID, 0),
        (Fault.KEY_EXPIRY, 1, True, PAID, 1),
        (Fault.WEBHOOK_EARLY, 1, False, PAID, 0),
        (Fault.WEBHOOK_EARLY, 1, False, Standing(had_webhook=True), 1),
        (Race.DOUBLE_APPROVAL, 0, False, PAID, 0),
        (Race.DOUBLE_APPROVAL, 0, True, PAID, 1),
        (Situation.SECOND_CLAIM, 0, True, Standing(is_in_queue=True), 0),
        (Situation.SECOND_CLAIM, 0, True, Standing(admitted_at=(1,)), 1),
        (Limit.SWITCHED_OFF, 0, False, PAID, 0),
        (Limit.SWITCHED_OFF, 0, True, PAID, 1),
        (Crash.WORKER_KILLED, 0, True, PAID, 0),
        (Crash.WORKER_KILLED, 0, True, Standing(was_cut_off=True), 1),
    ],
)
def test_a_fault_counts_as_fired_only_on_evidence(scenario, at_sandbox, was_staged, standing, fired):
    counters = Fired(Counter(), {PAYMENT: Counter({scenario: at_sandbox})})
    records = [record(scenario=scenario, was_staged=was_staged)]
    rows = tabulate(Setting(), records, {"a": standing}, counters, Judgement(), Judgement())
    assert [(row.fault, row.fired) for row in rows if row.planned] == [(scenario, fired)]


def test_only_errors_that_no_crash_explains_are_taken_from_the_logs(tmp_path):
    def traceback(error):
        return f'Traceback (most recent call last):\n  File "x.py", line 1, in f\n    f()\n{error}\n'

    chained = traceback("IndexError: pop") + "\nDuring handling of the above exception, another occurred:\n\n"
    outage = chained + traceback("django.db.utils.OperationalError: connection failed: refused")
    (tmp_path / "worker.log").write_text(outage + traceback("django.db.utils.OperationalError: deadlock detected") * 2)
    assert unexplained_errors(tmp_path) == ["2 × in worker’s log: django.db.utils.OperationalError: deadlock detected"]
