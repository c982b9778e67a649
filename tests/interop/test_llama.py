"""Conversations against llama-server (LLAMA_SERVER), with the model that small_chat_model.py writes (CHAT_MODEL)."""

import json
import os
from collections.abc import Iterator

import pytest

from baton import Baton, Json, serve
from sdk_types import check_request, tool_call
from servers import Recording, recorded, running
from shop import serve_shop

APIS = ["openai-chat", "openai-responses", "anthropic"]
WAITING = ["waiting_for_owner", "waiting_for_customer"]


@pytest.fixture(scope="module")
def llama_port() -> Iterator[int]:
    program, model = os.environ.get("LLAMA_SERVER", "llama-server"), os.environ["CHAT_MODEL"]
    command = [program, "-m", model, "--host", "127.0.0.1", "--jinja", "-c", "4096", "--threads", "1"]
    command += ["--temp", "0", "--n-predict", "150"]
    with running(lambda port: [*command, "--port", str(port)], "/health") as port:
        yield port


@pytest.fixture
def llama(llama_port: int) -> Iterator[Recording]:
    """Every request that a test sends here must also fit the official SDKs' types."""
    with recorded(llama_port) as recording:
        yield recording
    assert recording.requests
    for path, body in recording.requests:
        # These are meant for llama.cpp alone. The bias is the test's own.
        if path == "/v1/responses" and isinstance(body, dict):
            body.pop("response_format", None)
            body.pop("logit_bias", None)
        check_request(path, body)


def model(api: str, llama: Recording, tokens: int) -> str:
    return f"""
        [limits]
        turn_deadline = "280s"
        [models.main]
        api = "{api}"
        base_url = "{llama.url}"
        name = "smol"
        timeout = "280s"
        max_output_tokens = {tokens}
    """


def model_calls(baton: Baton, specialist: str) -> list[Json]:
    return [called["call"] for called in baton.happened("c", "model.called") if called["specialist"] == specialist]


def assert_safe(result: Json) -> None:
    """The customer has an answer in words, and the next move is theirs or a person's."""
    conversation, replies = result["conversation"], [reply["text"] for reply in result["replies"]]
    print(conversation["status"], replies)
    assert replies and all(text.strip() for text in replies)
    assert not any(markup in text for text in replies for markup in ["<|", "<tool_call", '"arguments"', "cus_1"])
    with_people = conversation["status"] == "waiting_for_owner" and conversation["owner"]["kind"] == "human"
    assert with_people or conversation["status"] in ["waiting_for_customer", "resolved"]


@pytest.mark.parametrize("api", APIS)
def test_triage_parses(api: str, llama: Recording) -> None:
    desk = """
        encoder.enabled = false
        triage = { mode = "model", model = "main" }
        specialists.billing = { description = "Payments and refunds.", kind = "human" }
        specialists.technical = { description = "Outages and bugs.", kind = "human" }
    """
    # So small a model may ramble on to the limit. The bias makes it close its strings and lists.
    brief = """extra_body = { logit_bias = { '"' = 20, "]" = 10 } }"""
    settings = model(api, llama, tokens=20) if api == "anthropic" else model(api, llama, tokens=140) + brief
    with serve(desk + settings) as baton:
        assert baton.say("c", "I was charged twice.")["conversation"]["status"] in WAITING
        [decision], calls = baton.happened("c", "triage.decided"), model_calls(baton, "triage")
        assert calls[0]["usage"]["input_tokens"] > 0
        # Over Messages llama-server enforces neither a schema nor a forced tool, and this model follows no prompt.
        expected = ("local", "malformed") if api == "anthropic" else ("model", None)
        assert (decision["source"], calls[-1]["error"]) == expected


def adviser(instructions: str) -> str:
    return f"""
        [[triage.rules]]
        name = "everything else"
        matches = "."
        route = "adviser"
        [specialists.adviser]
        description = "Answers questions about orders."
        instructions = "{instructions}"
        model = "main"
    """


@pytest.mark.parametrize(("api", "transport"), list(zip(APIS, ["stdio", "http", "stdio"], strict=True)))
def test_the_model_is_given_the_results_of_mcp_tools(api: str, transport: str, llama: Recording) -> None:
    # The model is too weak to call a tool, so its first steps are made for it. The server then gets that history.
    llama.prepared += [
        tool_call(api, "call_1", "lookup_order", {"order_id": "ORD-2"}),
        tool_call(api, "call_2", "cancel_order", {"order_id": "ORD-1", "reason": None}),
    ]
    desk = adviser("Be brief.") + 'tools = ["lookup_order", "cancel_order"]' + model(api, llama, tokens=40)
    with serve_shop(transport, desk) as baton:
        assert baton.say("c", "Please stop my order.")["conversation"]["status"] == "waiting_for_approval"
        assert "customer_id" not in json.dumps(llama.requests), "a model never sees a bound argument"
        baton.post(f"/v1/approvals/{baton.items('/v1/approvals')[0]['id']}/approve")
        next(
            event
            for event in baton.follow("/v1/conversations/c/events/stream")
            if event["type"] == "return_packet.created"
        )

        replies = baton.items("/v1/conversations/c/messages")[2:]
        assert_safe({"conversation": baton.get("/v1/conversations/c"), "replies": replies})
        ledger = {(action["tool"], action["state"]) for action in baton.items("/v1/actions")}
        assert ledger == {("lookup_order", "failed"), ("cancel_order", "succeeded")}
        history, real = json.dumps(llama.requests[2]), model_calls(baton, "adviser")[2]
        assert "no such order" in history and "cancellations" in history
        assert real["usage"]["input_tokens"] > 0 and real["error"] in [None, "malformed"]


@pytest.mark.parametrize("api", APIS)
def test_a_prompt_that_overflows_goes_to_a_person(api: str, llama: Recording) -> None:
    with serve("encoder.enabled = false" + adviser("1 " * 5_000) + model(api, llama, tokens=40)) as baton:
        result = baton.say("c", "Where is my order?")
        assert_safe(result)
        assert result["conversation"]["owner"]["name"] == "human"
        assert [call["error"] for call in model_calls(baton, "adviser")] == ["overflow"]


def test_one_flag_puts_the_sample_desk_on_a_model(llama: Recording) -> None:
    with serve(None, "--model-url", llama.url) as baton:
        # A procedure needs no model, and nothing else on the desk fits the second text.
        assert "invoice" in baton.say("known", "I was charged twice, please refund me")["replies"][0]["text"]
        assert not llama.requests
        assert_safe(baton.say("c", "Can otters juggle pebbles?"))
        print(baton.happened("c", "model.called"))
        assert model_calls(baton, "triage")
        assert not [action for action in baton.items("/v1/actions") if action["effect"] == "write"]
