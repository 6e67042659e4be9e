"""A refund's story in plain words, across its versions and payments, told only from the permanent record."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from uuid import UUID

from django.utils.translation import gettext as _

from approvals.models import Approval, Proposal, Status
from approvals.proposals import state_words
from ledger import models as books
from ledger.core.actors import Actor
from ledger.core.money import format_money
from ledger.db import history, sql
from ledger.processors.contract import Verdict
from refunds.notices.models import Receipt

_APPROVALS = """
    SELECT a.*, m.user_id, (
        SELECT history_change_reason FROM approvals_historicalapproval WHERE id = a.id AND history_type = '+' LIMIT 1
    ) AS how
    FROM approvals_approval a JOIN approvals_member m ON m.id = a.member_id WHERE a.proposal_id = ANY(%s) ORDER BY a.id
"""
# Most refunds have none of these, and one cheap question spares three dear ones.
_RARE_STEPS = """
    SELECT EXISTS (SELECT FROM ledger_confirmation WHERE operation_id = ANY(%(ids)s))
        OR EXISTS (SELECT FROM ledger_finding WHERE operation_id = ANY(%(ids)s)),
        EXISTS (SELECT FROM ledger_refundexception WHERE operation_id = ANY(%(ids)s))
"""


@dataclass(frozen=True)
class Step:
    at: datetime
    actor: Actor
    text: str
    # A code or reference, or the desk's explanation.
    detail: str = ""
    # Someone's own words.
    note_id: int | None = None
    operation_id: UUID | None = None
    tone: str = ""
    # Filled in once, for all steps together.
    words: str = ""
    part: str = ""


def timeline(versions: Sequence[Proposal]) -> list[Step]:
    """Oldest first, in a bounded number of queries. `versions` are all the proposals of one group."""
    proposals = {each.operation_id: each for each in versions if each.operation_id}
    ids = list(proposals)
    was_settled_by_hand, had_exceptions = sql.run(_RARE_STEPS, {"ids": ids})[0]
    attempts = list(books.Attempt.objects.filter(operation_id__in=ids).select_related("reply").order_by("pk"))
    steps = [
        *_without_echoes([*_proposal_steps(versions), *_approval_steps(versions)]),
        *_attempt_steps(attempts),
        *_reply_steps(attempts),
        *_state_steps(ids),
        *_entry_steps(proposals),
        *(_manual_settlement_steps(ids) if was_settled_by_hand else ()),
        *(_exception_steps(ids) if had_exceptions else ()),
        *_receipt_steps(ids),
    ]
    notes = books.Note.objects.in_bulk({step.note_id for step in steps if step.note_id})
    is_split = any(each.leg for each in versions)
    return [
        replace(
            step,
            words=notes[step.note_id].text if step.note_id in notes else "",
            part=_part(proposals[step.operation_id]) if is_split and step.operation_id else "",
        )
        for step in sorted(steps, key=lambda step: step.at)
    ]


def _part(proposal: Proposal) -> str:
    return format_money(proposal.amount_minor, proposal.currency) if proposal.is_store_credit else proposal.goes_to


def _without_echoes(decisions: list[tuple[int, Step]]) -> Iterator[Step]:
    """One decision about linked proposals is recorded on each leg, and is told once."""
    last_leg, last = 0, None
    for leg, step in sorted(decisions, key=lambda each: each[1].at):
        said = (step.actor, step.text, step.detail, step.note_id)
        if said != last or leg == last_leg:
            yield step
        last_leg, last = leg, said


def _proposal_steps(versions: Sequence[Proposal]) -> Iterator[tuple[int, Step]]:
    for row in _history_of(Proposal, [each.id for each in versions]):
        reason = row.history_change_reason
        # Approvals and newer versions tell these themselves.
        if reason.startswith("Approved") or row.status == Status.SUPERSEDED:
            continue
        sentences = {
            "Proposed": _("Proposed a refund of {total}."),
            "Edited": _("Edited the proposal. It is now for {total}."),
            "Reissued": _("Proposed {amount} again, as a new try that needs a new approval."),
            "Rejected": _("Rejected the proposal."),
            "Withdrawn": _("Withdrew the proposal."),
            "Voided": _("Voided the proposal."),
            "Asked a supervisor": _("Asked a supervisor to decide."),
            "Parcel received": _("Recorded that the parcel is back."),
            "Sent back to staff": _("Sent the proposal back to staff."),
            "Held": _("Held the refund."),
            "No longer held": _("Let the refund go on."),
        }
        kind = reason.partition(":")[0]
        amounts = {"total": row.total_minor, "amount": row.amount_minor}
        values = {name: format_money(minor, row.currency) for name, minor in amounts.items()}
        text = sentences[kind].format(**values) if kind in sentences else f"{reason}."
        detail = row.explanation if kind in ("Reissued", "Voided", "Sent back to staff", "Held") else ""
        detail = _where(reason) if kind == "Rejected" else detail
        note_id = row.note_id if kind in ("Rejected", "Withdrawn", "Asked a supervisor") else None
        note_id = row.justification_id if kind in ("Proposed", "Edited") else note_id
        yield row.leg, Step(row.history_date, row.actor, text, detail, note_id)


def _approval_steps(versions: Sequence[Proposal]) -> Iterator[tuple[int, Step]]:
    by_id = {each.id: each for each in versions}
    approvals: Iterable[Any] = Approval.objects.raw(_APPROVALS, [list(by_id)])
    for approval in approvals:
        proposal = by_id[approval.proposal_id]
        text = _("Approved {total}.").format(total=format_money(proposal.total_minor, proposal.currency))
        solo = _("In solo mode: a fresh sign-in stood in for the second person.") if approval.solo else ""
        factor = _("Signed with a passkey.") if approval.assertion else _("Confirmed with a code.")
        detail = f"{factor} {solo}".strip() if approval.credential_id else solo
        yield (
            proposal.leg,
            Step(approval.created_at, Actor.person(approval.user_id), text, detail or _where(approval.how)),
        )


def _where(reason: str | None) -> str:
    place = (reason or "").partition(": in ")[2]
    return place and _("In {place}.").format(place=place)


def _attempt_steps(attempts: list[books.Attempt]) -> Iterator[Step]:
    for attempt in attempts:
        if attempt.lease_ends_at is None:
            text = _("Claimed the refund, to pay it by hand.")
        elif attempt.number == 1:
            text = _("Sent the request to the processor.")
        else:
            text = _("Sent the same request again, under the same key (attempt {number}).")
        yield _step(attempt, text.format(number=attempt.number))


def _reply_steps(attempts: list[books.Attempt]) -> Iterator[Step]:
    sentences: dict[str, str] = {
        Verdict.ACCEPTED: _("The processor knew the key, and answered with the refund that it had already made."),
        Verdict.REJECTED: _("The processor refused the request."),
        Verdict.NOT_EXECUTED: _("The processor did not take the request, so this attempt paid nothing."),
        Verdict.UNKNOWN: _("No clear answer came from the processor."),
    }
    # A first acceptance is told by the change of state that it causes.
    for reply in (each.reply for each in attempts if hasattr(each, "reply")):
        if reply.verdict == Verdict.ACCEPTED and not reply.replayed:
            continue
        facts = (f"HTTP {reply.http_status}" if reply.http_status else "", reply.code, reply.request_id)
        detail = " · ".join(filter(None, facts))
        text = sentences[reply.verdict]
        yield Step(reply.created_at, reply.actor, text, detail, operation_id=reply.attempt.operation_id)


def _state_steps(ids: list[UUID]) -> Iterator[Step]:
    previous: dict[UUID, Any] = {}
    for row in _history_of(books.Operation, ids):
        before, previous[row.id] = previous.get(row.id), row
        has_moved = before is not None and row.state != before.state
        words = state_words.of_operation(row)
        if before and (text := words.step if has_moved else _changed(before, row)):
            yield Step(
                row.history_date,
                row.actor,
                text.format(
                    amount=format_money(row.paid_minor, row.currency), source=books.Source(row.state_source).label
                ),
                " · ".join(filter(None, (row.reference, row.bank_reference, row.failure_code))),
                operation_id=row.id,
                tone=words.tone if has_moved else "",
            )


def _changed(before: Any, row: Any) -> str:
    if row.bank_reference != before.bank_reference:
        return _("Received the bank’s reference.")
    if before.may_resend and not row.may_resend:
        return _("Stopped resending this refund. Only evidence can settle it now.")
    return _("The robot took the refund to pay it.") if row.robot_took_at != before.robot_took_at else ""


def _entry_steps(proposals: dict[UUID, Proposal]) -> Iterator[Step]:
    sentences: dict[str, str] = {
        books.EntryKind.RESERVE: _("Reserved {amount} of the payment."),
        books.EntryKind.REFUND: _("Booked {amount} as refunded."),
        books.EntryKind.RELEASE: _("Released the reserved {amount}."),
        books.EntryKind.REVERSAL: _("Booked a reversal of {amount}."),
        books.EntryKind.RECOVERY: _("Booked {amount} as recovered from the customer."),
    }
    for entry in _rows(books.Entry, "operation_id = ANY(%s)", list(proposals)):
        assert entry.operation_id is not None
        changes = (entry.reserved_minor, entry.refunded_minor + entry.excess_minor, entry.recovered_minor or 0)
        amount = format_money(max(map(abs, changes)), proposals[entry.operation_id].currency)
        yield _step(entry, sentences.get(entry.kind, _("Corrected the books by {amount}.")).format(amount=amount))


def _manual_settlement_steps(ids: list[UUID]) -> Iterator[Step]:
    for said in books.Confirmation.objects.filter(operation_id__in=ids).order_by("pk"):
        text = _("Recorded that {amount} was paid.").format(amount=format_money(said.amount_minor, said.currency))
        yield _step(said, text, detail=said.reference, note_id=said.note_id)
    for finding in books.Finding.objects.filter(operation_id__in=ids).order_by("pk"):
        solo = _("In solo mode: a fresh sign-in stood in for the second person.") if finding.solo else ""
        yield _step(finding, _("Signed that this was not paid."), detail=solo, note_id=finding.evidence_id)


def _exception_steps(ids: list[UUID]) -> Iterator[Step]:
    traces: dict[UUID, str] = {}
    for row in _history_of(books.RefundException, ids, column="operation_id"):
        detail, note_id = "", row.note_id
        if row.history_type == "+":
            text = _("Opened an exception: {kind}.")
        elif row.resolved_at:
            text, detail = _("Closed the exception: {kind}."), row.get_resolution_display()
        elif row.trace_reference != traces.get(row.id, ""):
            text, detail = _("Asked for a trace."), row.trace_reference
        elif row.history_change_reason == "Described":
            text = _("Described the problem.")
        else:
            continue
        traces[row.id] = row.trace_reference
        text = text.format(kind=row.get_kind_display().lower())
        yield Step(row.history_date, row.actor, text, detail, note_id, row.operation_id)


def _receipt_steps(ids: list[UUID]) -> Iterator[Step]:
    sentences = {
        "Sent": _("Emailed the receipt to the customer."),
        "Asked to send again": _("Asked for the receipt to be sent again."),
        "Asked to try now": _("Asked for the receipt to be tried now."),
        "Not accepted": _("Could not email the receipt, and will keep trying."),
        "Gave up": _("Stopped trying to email the receipt."),
        "No address on record": _("Sent no receipt: the customer has no email address on record."),
        "Held": _("Held the receipt, since its amount is in question."),
        "Withheld": _("Withheld the receipt, since the refund no longer stood as paid."),
    }
    for row in _history_of(Receipt, ids, column="operation_id"):
        kind = row.history_change_reason.partition(":")[0]
        # A mail server that is down for days would otherwise fill the page.
        if kind in sentences and not (kind == "Not accepted" and row.attempt_count > 1):
            detail = row.get_problem_display() if kind in ("Not accepted", "Gave up") else ""
            yield Step(row.history_date, row.actor, sentences[kind], detail, operation_id=row.operation_id)


def _step(row: books.Attempt | books.Entry | books.Confirmation | books.Finding, text: str, **more: Any) -> Step:
    return Step(row.created_at, row.actor, text, operation_id=row.operation_id, **more)


def _history_of(model: Any, ids: list[UUID], *, column: str = "id") -> Iterable[Any]:
    """Of the rows that have one of these ids in that column."""
    changes = history.model_of(model)
    which = f"id = ANY(ARRAY(SELECT id FROM {model._meta.db_table} WHERE {column} = ANY(%s)))"
    return _rows(changes, "id = ANY(%s)" if column == "id" else which, ids)


def _rows(model: Any, condition: str, ids: list[UUID]) -> Iterable[Any]:
    """Oldest first. These tables are wide, and naming all their columns would take a quarter of the page's time."""
    statement = f"SELECT * FROM {model._meta.db_table} WHERE {condition} ORDER BY {model._meta.pk.column}"
    return list(model.objects.raw(statement, [ids]))
