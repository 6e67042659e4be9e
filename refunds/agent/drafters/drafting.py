"""Drafts a case's latest message once. Whatever goes wrong, the message ends with an outcome or stays due."""

import logging
import threading
import time
from collections.abc import Callable
from datetime import timedelta
from uuid import UUID

from django.conf import settings
from django.utils import timezone
from django.utils.translation import gettext as _

from approvals.language.speaking import speaking_to
from ledger.core.actors import WORKER
from ledger.core.timings import pace
from ledger.db import locks
from refunds.access.callers.managing import built_in_agent
from refunds.agent import runs
from refunds.agent.drafters.by_rules import draft_by_rules
from refunds.agent.drafters.draft import Draft, GaveUp
from refunds.agent.drafters.model_settings import PREFIX, ModelNotReady, read_model_settings
from refunds.agent.tools import TOOLS
from refunds.cases import outcomes
from refunds.cases.lookup import latest_message
from refunds.cases.models import Case, Message, Run

log = logging.getLogger(__name__)

RULE_DRAFTER = "Rule drafter"
MODEL_DRAFTER = "Model drafter"
# A worker's threads also send refunds, so a slow model may hold only a few of them.
MODEL_DRAFTS_AT_ONCE = 4

_model_slots = threading.BoundedSemaphore(MODEL_DRAFTS_AT_ONCE)


def draft_case(case_id: UUID, *, rules_only: bool = False) -> None:
    """Does nothing unless a draft was asked for and nobody is making it. Call it with no transaction open."""
    if rules_only or not settings.MODEL_VARIABLES.get(PREFIX):
        _draft_if_due(case_id, RULE_DRAFTER, draft_by_rules)
    elif _model_slots.acquire(blocking=False):
        try:
            _draft_if_due(case_id, MODEL_DRAFTER, _draft_by_model)
        finally:
            _model_slots.release()
    else:
        soon = timezone.now() + timedelta(seconds=pace().sweep_seconds)
        Case.objects.filter(pk=case_id, due_at__isnull=False).update(due_at=soon)


def _draft_if_due(case_id: UUID, name: str, drafter: Callable[[Draft], None]) -> None:
    with locks.semaphore(f"draft:{case_id}") as is_ours:
        case = Case.objects.select_related("shop", "customer").filter(pk=case_id, due_at__isnull=False).first()
        if not is_ours or case is None:
            return
        message = latest_message(case)
        if _was_cut_off(case, message):
            why = _("The drafter was interrupted. Check that everything the customer asked for has been dealt with.")
            outcomes.hand_over(case=case, why=why, actor=WORKER)
        elif not case.outcome:
            with speaking_to(case.customer, case.shop):
                _run(drafter, Draft(case, message, built_in_agent(case.shop, name)))
        # The task for a newer message may come while we hold the lock. The sweep then finds that message.
        outcomes.finish_drafting(case=case, message=message)


def _was_cut_off(case: Case, message: Message) -> bool:
    """Whether an earlier try got too far to start again: half a draft, read afresh, could come to other units."""
    built_in = {str(agent.pk): agent.name for agent in case.shop.callers.filter(is_built_in=True)}
    earlier = Run.objects.filter(message=message, agent_id__in=built_in, duration_ms=None).first()
    if earlier is None:
        return False
    # A model's try was paid for. The rules may try again, until the harness takes that for a loop.
    looks = [name for name, tool in TOOLS.items() if tool.is_read_only]
    return built_in[earlier.agent_id] == MODEL_DRAFTER or earlier.calls.exclude(tool__in=looks).exists()


def _run(drafter: Callable[[Draft], None], draft: Draft) -> None:
    began = time.monotonic()
    try:
        drafter(draft)
        draft.conclude()
    except GaveUp as reason:
        draft.hand_over(str(reason))
    except Exception:
        log.exception("The drafter failed on message %s.", draft.message.id)
        draft.hand_over(_("The drafter failed on this message. The worker’s log says why."))
    runs.record_usage(
        case=draft.case,
        message=draft.message,
        agent=draft.agent.actor,
        duration=timedelta(seconds=time.monotonic() - began),
        model=draft.model,
        input_tokens=draft.input_tokens,
        output_tokens=draft.output_tokens,
    )


def _draft_by_model(draft: Draft) -> None:
    try:
        model_settings = read_model_settings(settings.MODEL_VARIABLES)
    except ModelNotReady as problem:
        raise GaveUp(str(problem)) from None
    from refunds.agent.drafters.by_model import draft_by_model  # Its libraries are an optional extra.

    draft_by_model(draft, model_settings)
