"""A refund with an approval, and then a takeover, through the client that openapi-python-client generates.

python drive.py URL KEY, against the sample desk.
"""

import sys
from typing import TypeVar

from baton_client import AuthenticatedClient, models
from baton_client.api.approvals import approve, list_approvals
from baton_client.api.conversations import close_conversation, get_owner
from baton_client.api.events import list_events
from baton_client.api.handoffs import list_handoffs, list_return_packets
from baton_client.api.messages import post_message

T = TypeVar("T")
TICKET = "ticket-7"
client = AuthenticatedClient(sys.argv[1], token=sys.argv[2], raise_on_unexpected_status=True)


def ok(answer: T | models.Problem | None) -> T:
    assert answer is not None and not isinstance(answer, models.Problem), answer
    return answer


def say(text: str) -> models.MessageResult:
    message = models.NewMessage(text=text, customer=models.CustomerIdentity(id="cus_1"))
    return ok(post_message.sync(TICKET, client=client, body=message))


def refund_with_an_approval() -> None:
    assert "480.00" in say("I was charged twice on INV-1003 and I want a refund").replies[0].text
    assert say("yes").conversation.status is models.Status.WAITING_FOR_APPROVAL
    [held] = ok(list_approvals.sync(client=client, conversation_id=TICKET)).items
    assert held.tool == "process_refund" and held.expires_at > held.created_at

    decided = ok(approve.sync(held.id, client=client, body=models.Remark(comment="It is on the statement twice.")))
    assert decided.state is models.ApprovalState.APPROVED
    # Turns keep their order, so the refund is over once this one has ended.
    say("Thanks")
    packets = ok(list_return_packets.sync(TICKET, client=client)).items
    [refund] = {
        action.id: action for packet in packets for action in packet.actions if action.tool == held.tool
    }.values()
    assert refund.state is models.ActionState.SUCCEEDED and refund.effect is models.Effect.WRITE


def take_over() -> None:
    reply = models.NewMessage(text="I'll see to the rest myself.", role=models.Role.AGENT)
    ok(post_message.sync(TICKET, client=client, body=reply))
    owner = ok(get_owner.sync(TICKET, client=client)).owner
    assert owner is not None and owner.kind is models.OwnerKind.HUMAN
    assert not say("I was charged twice on INV-1001 too").replies
    closed = ok(close_conversation.sync(TICKET, client=client, body=models.Remark()))
    assert closed.status is models.Status.CLOSED


def read_the_trail() -> None:
    first = ok(list_handoffs.sync(TICKET, client=client)).items[0]
    assert (first.from_, first.to, first.packet.priority) == ("triage", "billing", models.Priority.HIGH)
    events = ok(list_events.sync(TICKET, client=client, limit=200)).items
    decisions = [event.data for event in events if isinstance(event, models.TriageDecidedEvent)]
    assert decisions[0].candidates[0].category == "billing"
    reasons = [event.data.reason for event in events if isinstance(event, models.ConversationEscalatedEvent)]
    assert reasons == [models.Escalation.TAKEOVER]


def meet_a_problem() -> None:
    problem = post_message.sync(TICKET, client=client, body=models.NewMessage(text=" "))
    assert isinstance(problem, models.Problem) and (problem.code, problem.field) == ("invalid_field", "text")


refund_with_an_approval()
take_over()
read_the_trail()
meet_a_problem()
