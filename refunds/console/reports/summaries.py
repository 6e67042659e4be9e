"""Keeps the summaries that the reports read. Each report brings them up to date first, so none is ever behind."""

from django.db import transaction

from approvals.models import Proposal
from ledger.db import history, locks, sql
from ledger.db.watermarks import News
from refunds.cases.models import ToolCall, ToolResult

# Rows to a statement, so that even the first turn on a long history stays within a page's time limit for each.
_BATCH = 20_000

# Decisions on one request are made under its order's lock, so their ids rise in the order they commit.
# PostgreSQL's GREATEST passes over a null.
_DECISIONS = """
    INSERT INTO console_decision ("group", shop_id, made_at, is_approval, wait, review)
    SELECT DISTINCT ON (h."group") h."group", h.shop_id, h.history_date, h.status = 'approved',
        h.decided_at - GREATEST(h.requested_at, h.parcel_received_at),
        h.decided_at - (
            SELECT min(o.first_opened_at) FROM approvals_proposal p JOIN console_opening o ON o.proposal_id = p.id
            WHERE p."group" = h."group" AND o.first_opened_at <= h.decided_at
        )
    FROM approvals_historicalproposal h
    WHERE h.history_id BETWEEN %s AND %s AND h.status IN ('approved', 'rejected') AND h.leg = 0
    ORDER BY h."group", h.history_id
    ON CONFLICT DO NOTHING
"""
# A quarter of an hour that has news is counted afresh.
_CALLS = """
    INSERT INTO console_calltally (shop_id, starts_at, agent_id, call_count, repeated_count, refused_count)
    SELECT tally.shop_id, starts_at, tally.actor_id, tally.calls, tally.repeated, tally.refused
    FROM (SELECT DISTINCT to_timestamp(floor(extract(epoch FROM created_at) / 900) * 900) AS starts_at FROM {}) news,
    LATERAL (
        SELECT (
                SELECT shop_id FROM cases_run run JOIN cases_case c ON c.id = run.case_id WHERE run.id = made.run_id
            ) AS shop_id,
            made.actor_id, count(*) AS calls,
            count(*) FILTER (WHERE r.is_repeat OR made.tool = 'propose_refund' AND r.http_status = 200) AS repeated,
            count(*) FILTER (WHERE r.code <> '') AS refused
        FROM cases_toolcall made
        LEFT JOIN LATERAL (SELECT * FROM cases_toolresult WHERE call_id = made.id LIMIT 1) r ON true
        WHERE made.created_at >= starts_at AND made.created_at < starts_at + interval '15 minutes'
        GROUP BY 1, 2
    ) tally
    ON CONFLICT (shop_id, starts_at, agent_id) DO UPDATE SET (call_count, repeated_count, refused_count)
        = (EXCLUDED.call_count, EXCLUDED.repeated_count, EXCLUDED.refused_count)
"""
_STATEMENTS = {
    history.model_of(Proposal): _DECISIONS,
    ToolCall: _CALLS.format("cases_toolcall WHERE id BETWEEN %s AND %s"),
    ToolResult: _CALLS.format(
        "(SELECT (SELECT created_at FROM cases_toolcall WHERE id = call_id) FROM cases_toolresult"
        " WHERE id BETWEEN %s AND %s) answered"
    ),
}


@transaction.atomic
def bring_up_to_date() -> None:
    locks.lock_name("summaries of the reports")
    news = News("reports", _STATEMENTS)
    for table, statement in _STATEMENTS.items():
        for first_id in (ids := news.ids(table))[::_BATCH]:
            sql.run(statement, [first_id, min(first_id + _BATCH, ids.stop) - 1])
    news.finish()
