"""Who has a proposal open. It is a courtesy between colleagues: the order's lock is what keeps two decisions apart."""

from datetime import timedelta
from uuid import UUID

from django.contrib.postgres.fields import ArrayField
from django.db.models import TextField
from django.db.models.expressions import RawSQL
from django.utils import timezone

from approvals.models import APPROVERS, Member
from ledger.db import sql
from refunds.common import sql_pieces

# An open review reports every 5 seconds. This allows for two reports that go missing.
STILL_OPEN = timedelta(seconds=16)

_NOTE = """
    INSERT INTO console_opening (proposal_id, user_id, first_opened_at, last_seen_at)
    VALUES (%(proposal)s, %(user)s, %(now)s, %(now)s)
    ON CONFLICT (proposal_id, user_id) DO UPDATE SET last_seen_at = %(now)s
"""


def note_open(proposal_id: UUID, member: Member) -> None:
    """Someone who can only read is not reviewing, and must not start the review's clock."""
    if member.has_role(*APPROVERS):
        sql.run(_NOTE, {"proposal": proposal_id, "user": member.user_id, "now": timezone.now()})


def others_looking(user_id: int) -> RawSQL:
    """An annotation for proposals: the names of this person's colleagues who have each one open."""
    names = f"""ARRAY(
        SELECT COALESCE(NULLIF(u.name, ''), u.email) FROM console_opening o JOIN approvals_user u ON u.id = o.user_id
        WHERE o.proposal_id = approvals_proposal.id AND o.user_id <> {user_id:d}
        AND o.last_seen_at >= %s - interval '{STILL_OPEN.seconds} seconds' ORDER BY o.first_opened_at
    )"""
    return sql_pieces.expression(names, ArrayField(TextField()))
