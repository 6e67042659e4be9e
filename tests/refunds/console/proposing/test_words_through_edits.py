import pytest

from approvals.decisions import deciding
from approvals.manual import exception_desk
from approvals.models import Proposal
from tests.refunds.console.proposing.test_refund_form import as_shown, edit
from tests.support.console import text_of

AGENTS = "The agent’s own words, not verified"


@pytest.fixture
def proposal(api, world):
    order = world.order()
    return api.row(api.propose(api.open_case(), order, deduction={"amount": "5.00", "reason": "Used"}))


def saved(client, proposal, **changes):
    return text_of(client.post(edit(proposal), as_shown(client.get(edit(proposal)), **changes), follow=True))


def test_a_replacement_shows_the_agents_words_as_the_agents(world, proposal, client_for):
    world.arm(proposal.order, "declined")
    world.approve(proposal)
    world.execute(proposal)
    replacement = exception_desk.draft_replacement(exception_id=world.exceptions()[0].id, member=world.supervisor)
    page = text_of(client_for(world.staff).get(f"/proposals/{replacement.id}/"))
    assert f"Helper {AGENTS} The photo shows a crack." in page and "A colleague’s note" not in page


def test_an_edit_keeps_the_question_and_the_agents_words(world, proposal, client_for):
    deciding.ask_a_supervisor(proposal_id=proposal.id, member=world.staff, question="Is this a fraud?")
    page = saved(client_for(world.staff), proposal, deduction="6.00")
    assert "Is this a fraud?" in page
    assert f"{AGENTS} The photo shows a crack." in page and f"{AGENTS} On the deduction: Used" in page


@pytest.mark.parametrize("field", ["note", "deduction_reason"])
def test_an_edit_of_words_alone_is_kept_once_and_its_author_may_approve(world, proposal, client_for, field):
    client = client_for(world.staff)
    typed = as_shown(client.get(edit(proposal)), **{field: "Box was opened"})
    client.post(edit(proposal), typed)
    page = text_of(client.post(edit(proposal), typed, follow=True))
    assert "Box was opened" in page.partition("A colleague’s note")[2]
    assert "Proposed by Helper" in page and "This version by Staff" in page
    assert "are the same as in the earlier version" in page and "which was for" not in page
    [edited] = Proposal.objects.exclude(pk=proposal.pk)
    world.approve(edited, by=world.staff)
    world.execute(edited)
    assert world.paid(proposal.order) == [9500]


def test_an_edit_that_keeps_the_amount_but_not_the_reason_is_not_called_the_same(world, proposal, client_for):
    page = saved(client_for(world.staff), proposal, reason="goodwill")
    assert "an earlier version for the same amount. Check its items, reason and destination." in page
