"""Procedures whose tools are on a server made with the official MCP SDK."""

from collections.abc import Iterator

import pytest

from baton import Baton
from shop import TRANSPORTS, serve_shop


@pytest.mark.parametrize("transport", TRANSPORTS)
class TestShop:
    @pytest.fixture
    def baton(self, transport: str) -> Iterator[Baton]:
        with serve_shop(transport) as baton:
            yield baton

    def test_a_write_is_bound_approved_recorded_and_made_once(self, baton: Baton) -> None:
        assert baton.say("foreign", "Cancel ORD-2")["replies"][0]["text"] == "I can't find that order."
        assert "no such order" in baton.items("/v1/actions?conversation_id=foreign")[0]["error"]

        assert baton.say("c", "Cancel ORD-1")["conversation"]["status"] == "waiting_for_approval"
        [approval] = baton.items("/v1/approvals")
        assert approval["arguments"] == {"order_id": "ORD-1", "customer_id": "cus_1"}
        assert [action["tool"] for action in baton.items("/v1/actions?conversation_id=c")] == ["lookup_order"]
        baton.post(f"/v1/approvals/{approval['id']}/approve")
        baton.wait_for_status("c", "resolved")

        done = "It is cancelled. Cancellations: 1."
        assert baton.items("/v1/conversations/c/messages")[-1]["text"] == done
        [write] = [action for action in baton.items("/v1/actions") if action["effect"] == "write"]
        assert (write["state"], write["bound"], write["approval_id"]) == ("succeeded", ["customer_id"], approval["id"])
        assert baton.say("again", "Cancel ORD-1")["replies"][-1]["text"] == done

    def test_a_server_that_dies_in_a_write_leaves_it_to_a_person(self, baton: Baton, transport: str) -> None:
        assert baton.say("c", "Crash now")["conversation"]["owner"]["name"] == "human"
        assert [action["state"] for action in baton.items("/v1/actions")] == ["unknown"]

        # Baton starts a program of its own again. Another's server stays down.
        baton.say("next", "Cancel ORD-1")
        lookup = baton.items("/v1/actions?conversation_id=next")[0]
        assert lookup["state"] == ("succeeded" if transport == "stdio" else "failed")
