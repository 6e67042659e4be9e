"""Refunding many orders at once. docs/recalls.md has the rules.

`drafting.draft` records the choice, and the worker previews it into a list of exact terms. That proposes and claims
nothing. `approving.approve` takes two people's yes to the list's digest. Only then does `releasing` make each refund
an ordinary, approved proposal, and only if its terms are still those on the list. `controls` pauses, resumes and
withdraws, `progress` and `forecast` say how it stands, and `working.work_on` is the worker's one way in.
"""
