"""Whether the desk sends a refund, or a person pays it."""

from approvals.models import Proposal
from ledger.accounts.caps import needs_hand_off
from ledger.models import Caps
from ledger.processors.registry import guarantees_of


def is_hand_off(proposal: Proposal, caps: Caps | None) -> bool:
    account = proposal.payment.account
    if proposal.payment.is_transferred or (proposal.is_store_credit and not guarantees_of(account).gives_store_credit):
        return True
    return needs_hand_off(account, caps, amount_minor=proposal.amount_minor, currency=proposal.currency)
