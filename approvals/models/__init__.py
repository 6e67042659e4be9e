from approvals.models.credentials import SECOND_FACTORS, Credential, CredentialKind
from approvals.models.members import APPROVERS, Limit, Member, Policy, Risk, Role, SecondFactor, User
from approvals.models.proposals import WAITING, Approval, ApprovedOperation, Flag, Proposal, Status
