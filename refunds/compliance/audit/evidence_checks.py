"""Checking an evidence file, with no database, settings or secret."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import IO, Any

from approvals import passkeys
from ledger.core import merkle, signing
from refunds.compliance.audit import hashing

MAX_LINE_BYTES = 50_000_000
# An approval and an attempt may be dated by the clocks of two machines.
CLOCK_SLACK = timedelta(minutes=5)

Values = dict[str, Any]


class BadEvidence(Exception):
    pass


@dataclass
class Evidence:
    desk: str
    shop: str
    subject: str
    exported_at: str
    # The keys that signed the file. Anyone can make a key, so one must be known to be the desk's.
    keys: list[str] = field(default_factory=list)
    refunds: list[Values] = field(default_factory=list)


def check_file(file: IO[bytes]) -> Evidence:
    whole, evidence, shop_id, number = hashlib.sha256(), None, 0, 0
    try:
        for number, line in enumerate(_lines(file), start=1):  # noqa: B007
            value = json.loads(line)
            if evidence is None:
                _require(value["evidence"] == hashing.FORMAT, "this version of Refund Desk does not know its format")
                evidence = Evidence(value["desk"], value["shop"]["name"], value["subject"], value["exported_at"])
                shop_id = value["shop"]["id"]
            elif evidence.keys:
                raise BadEvidence("it comes after the signature")
            elif list(value) == ["signatures"]:
                evidence.keys = hashing.signers(value["signatures"], "evidence", whole.hexdigest())
                _require(evidence.keys, "the file has been changed since it was signed")
            else:
                evidence.refunds += check_refund(value, shop_id=shop_id)
            whole.update(line)
    except BadEvidence as error:
        raise BadEvidence(f"Line {number}: {error}.") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise BadEvidence(f"Line {number} is not part of an evidence file.") from None
    if evidence is None or not evidence.keys:
        raise BadEvidence("The file ends before its signature.")
    return evidence


def check_refund(refund: Values, *, shop_id: int) -> list[Values]:
    """Returns a summary of each proposal, drawn only from what was proved."""
    try:
        rows = _sealed_rows(refund)
        proposals = _latest(rows["approvals_historicalproposal"])
        _require(proposals.keys() == refund["terms"].keys(), "the terms are not those of its proposals")
        return [_check_proposal(each, refund["terms"][each["id"]], rows, shop_id) for each in proposals.values()]
    except (ValueError, LookupError, TypeError, AttributeError):
        raise BadEvidence("a refund lacks a record that it needs") from None


def _lines(file: IO[bytes]) -> Iterator[bytes]:
    """Line endings may have been converted on the way, and a mark or a blank line added by an editor."""
    while line := file.readline(MAX_LINE_BYTES):
        if text := line.removeprefix(b"\xef\xbb\xbf").rstrip(b"\r\n"):
            yield text + b"\n"


def _sealed_rows(refund: Values) -> dict[str, list[Values]]:
    """Each table's rows, oldest first, with the row's own id as `row_id`."""
    roots = {}
    for block in refund["blocks"].values():
        header = hashing.Header(**block["header"])
        is_signed = hashing.is_signed(header.key, "block", header.hash, block["signature"])
        _require(is_signed, f"block {header.number:d} does not match its signature")
        roots[header.number] = header.root
    rows = defaultdict(list)
    records = [record for section in refund["records"].values() for record in section]
    for record in sorted(records, key=lambda each: each["id"]):
        table, row_id = record["table"], record["id"]
        digest = hashing.row_digest(signing.canonical(table, record["values"]), record["signature"])
        root = merkle.root_from(hashing.leaf_hash(table, row_id, digest), record["path"])
        _require(root == roots[record["block"]], f"{table} {row_id} is not as it was sealed")
        rows[table].append({**record["values"], "row_id": row_id})
    return rows


def _check_proposal(proposal: Values, terms: Values, rows: dict[str, list[Values]], shop_id: int) -> Values:
    name = f"proposal {proposal['id']}"
    _require(signing.digest(terms) == proposal["terms_digest"], f"the terms of {name} do not match their digest")
    _require(terms["shop_id"] == shop_id, f"{name} is another shop’s")
    _require(rows["approvals_historicalpolicy"], f"{name} has no policy")
    members = _latest(rows["approvals_historicalmember"])
    credentials = _latest(rows["approvals_historicalcredential"])
    every_approval = _latest(rows["approvals_historicalapproval"]).values()
    approvals = [each for each in every_approval if each["proposal_id"] == proposal["id"]]
    for approval in approvals:
        _check_approval(approval, terms, members[approval["member_id"]]["user_id"], credentials)
    attempts = [each for each in rows["ledger_attempt"] if each["operation_id"] == terms["operation_id"]]
    for attempt in attempts:
        is_covered = any(_was_live(each, _moment(attempt["created_at"])) for each in approvals)
        _require(is_covered, f"attempt {attempt['number']} of {name} had no live approval")
    operation = _latest(rows["ledger_historicaloperation"]).get(terms["operation_id"], {})
    numbers = sorted(each["number"] for each in attempts)
    _require(numbers == list(range(1, operation.get("attempt_count", 0) + 1)), f"an attempt of {name} is missing")
    if operation:
        _check_operation(operation, terms, rows["ledger_entry"])
    counted = [each for each in approvals if not _was_voided_unused(each, attempts)]
    return {
        "proposal": proposal["id"],
        "order": terms["order_number"],
        "amount_minor": terms["amount_minor"],
        "currency": terms["currency"],
        "status": proposal["status"],
        "approvers": sorted({members[each["member_id"]]["user_id"] for each in counted}),
        "signed_with_passkeys": sum("assertion" in each for each in counted),
        "attempts": len(attempts),
        "state": operation.get("state"),
        "reference": operation.get("reference"),
    }


def _check_approval(approval: Values, terms: Values, approver: int, credentials: dict[Any, Values]) -> None:
    digest = signing.digest({"terms": terms, "approver": approver, "expires_at": approval["expires_at"]})
    _require(digest == approval["digest"], f"approval {approval['id']} is not for these terms")
    if assertion := approval.get("assertion"):
        credential = credentials[approval["credential_id"]]
        is_theirs = (credential["user_id"], credential["fingerprint"]) == (approver, passkeys.fingerprint(assertion))
        is_signed = is_theirs and passkeys.verifies(assertion, digest)
        _require(is_signed, f"approval {approval['id']} was not signed by the approver’s passkey")


def _check_operation(operation: Values, terms: Values, entries: list[Values]) -> None:
    name = f"refund {operation['id']}"
    _require(operation["terms_digest"] == signing.digest(terms), f"{name} was sent on other terms")
    booked = sum(each["refunded_minor"] for each in entries if each["operation_id"] == operation["id"])
    paid = min(terms["amount_minor"], operation["paid_minor"]) if operation["state"] == "succeeded" else 0
    _require(booked == paid, f"the entries of {name} do not add up to what was paid")


def _was_live(approval: Values, at: datetime) -> bool:
    ends_at = min(_moment(approval[column]) for column in ("expires_at", "voided_at") if column in approval)
    return _moment(approval["created_at"]) - CLOCK_SLACK <= at <= ends_at + CLOCK_SLACK


def _was_voided_unused(approval: Values, attempts: list[Values]) -> bool:
    """Counted beside the one that replaced it, it would pass for a second person's."""
    return "voided_at" in approval and all(
        _moment(approval["voided_at"]) < _moment(each["created_at"]) for each in attempts
    )


def _latest(history: list[Values]) -> dict[Any, Values]:
    return {row["id"]: row for row in history}


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text)


def _require(condition: object, otherwise: str) -> None:
    if not condition:
        raise BadEvidence(otherwise)
