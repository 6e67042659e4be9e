from approvals.models.members import APPROVERS, Limit, Member, Policy, Role, User
from approvals.models.proposals import WAITING, Approval, ApprovedOperation, Flag, Proposal, Status

__all__ = [
    "APPROVERS",
    "WAITING",
    "Approval",
    "ApprovedOperation",
    "Flag",
    "Limit",
    "Member",
    "Policy",
    "Proposal",
    "Role",
    "Status",
    "User",
]
