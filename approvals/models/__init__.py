from approvals.models.credentials import SECOND_FACTORS, Credential, CredentialKind
from approvals.models.members import APPROVERS, Limit, Member, Policy, Risk, Role, SecondFactor, User
from approvals.models.proposals import WAITING, Approval, ApprovedOperation, Flag, Proposal, Status
from approvals.models.recalls import (
    OPEN_RECALL,
    STOPPED_RECALL,
    Cause,
    Recall,
    RecallApproval,
    RecallOrder,
    RecallState,
)
