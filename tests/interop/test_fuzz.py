"""Schemathesis sends what the committed spec allows and what it forbids, and holds each answer to the spec."""

import itertools
import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any

import jsonschema_rs
import pytest
import schemathesis
from hypothesis import HealthCheck, seed, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from baton import SPEC, Baton, Json
from servers import respond, serving
from shop import serve_shop

CHECKS: list[Any] = [not_a_server_error, status_code_conformance, content_type_conformance, response_schema_conformance]
DOCUMENT: Json = json.loads(SPEC.read_text())
STREAMS = [path for path in DOCUMENT["paths"] if path.endswith("/stream")]
schema = schemathesis.openapi.from_path(SPEC).exclude(path=STREAMS)

MORE = """
[[triage.rules]]
name = "hold"
matches = '^hold'
route = "holds"

[specialists.holds]
description = "Asks for an approval every time."
tools = ["hold"]
procedures = ["hold"]

[tools.hold]
mcp = "shop"
mcp_name = "lookup_order"
bind = { customer_id = "customer.id" }
approve_when = "true"

[procedures.hold]
description = "Hold an order."
default = true
steps = [{ call = "hold", with = { order_id = "ORD-1" } }, { finish = "complete", reply = "It is held." }]

[[triage.rules]]
name = "draft"
matches = '^draft'
route = "drafter"

[specialists.drafter]
description = "Only drafts."
mode = "draft"
procedures = ["draft"]

[procedures.draft]
description = "Say a word."
default = true
steps = [{ finish = "complete", reply = "A word." }]

[specialists.partner]
description = "Someone else's bot."
kind = "external"

[webhooks.broken]
url = "URL"
secret = "whsec_AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
events = ["triage.corrected"]
retry = []
"""


class Broken(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        respond(self, 500)


@pytest.fixture(scope="module")
def baton() -> Iterator[Baton]:
    with serving(Broken) as url, serve_shop("stdio", MORE.replace("URL", url)) as baton:
        yield baton


NAMES = (f"real-{number}" for number in itertools.count())


def converse(baton: Baton, text: str) -> Json:
    return baton.say(next(NAMES), text)


def real_ids(baton: Baton, collection: str) -> list[str]:
    """Makes records for the path's `{id}` to name, in the states in which a call can change them."""

    def started(text: str) -> str:
        return str(converse(baton, text)["conversation"]["id"])

    def listed(text: str) -> list[str]:
        return [record["id"] for record in baton.items(f"/v1/{collection}?conversation_id={started(text)}")]

    def corrected() -> str:
        return str(baton.post(f"/v1/conversations/{started('Cancel it')}/corrections", category="partner")["id"])

    match collection:
        case "conversations":
            taken = started("Cancel it")
            baton.post(f"/v1/conversations/{taken}/messages", role="agent", text="I have it.")
            return [taken, started("I want a person"), started("Hold"), started("Cancel ORD-2"), started("Cancel")]
        case "handoffs":
            path = f"/v1/conversations/{started('Cancel it')}/handoffs"
            return [baton.post(path, to="partner", message="Yours.")["id"]]
        case "approvals":
            return listed("Hold")
        case "drafts":
            return listed("Draft")
        case "actions":
            return listed("Crash")
        case "artifacts":
            return [converse(baton, "Cancel it. " + "It is a long story. " * 10_000)["message"]["original"]["id"]]
        case "corrections":
            return [corrected()]
        case "reviews":
            events = baton.items(f"/v1/conversations/{started('Cancel it')}/events")
            decision = next(event["id"] for event in events if event["type"] == "triage.decided")
            return [baton.post("/v1/reviews", decision_id=decision, category="partner", random=False)["id"]]
        case "failed-deliveries":
            corrected()
            # No event tells of a failed delivery.
            pages = (baton.items("/v1/failed-deliveries") for _ in range(5_000))
            return [delivery["id"] for delivery in next(page for page in pages if page)]
    raise AssertionError(f"say here how to make real {collection}")


@dataclass
class Targets:
    ids: Iterator[str] | None = None
    succeeded: bool = False


@pytest.fixture
def targets() -> Iterator[Targets]:
    """Shared by the cases of one operation, which has to accept at least one."""
    shared = Targets()
    yield shared
    assert shared.succeeded or shared.ids is None, "no case got past the refusals"


@schema.parametrize()
@seed(1)
@settings(max_examples=20, deadline=None, database=None, suppress_health_check=list(HealthCheck))
def test_an_operation(case: schemathesis.Case[Any], baton: Baton, targets: Targets) -> None:
    def call(case: schemathesis.Case[Any]) -> None:
        response = case.call(base_url=baton.url, headers={"Authorization": f"Bearer {baton.key}"}, timeout=120)
        # The spec cannot list a method that a path does not have.
        if case.method.upper() == case.operation.method.upper():
            case.validate_response(response, checks=CHECKS)
            targets.succeeded |= response.status_code < 300
        else:
            assert response.status_code < 500

    call(case)
    if collection := re.match(r"/v1/([^/]+)/\{id\}", case.operation.path):
        targets.ids = targets.ids or itertools.cycle(real_ids(baton, collection[1]))
        case.path_parameters = {"id": next(targets.ids)}
        if isinstance(case.body, dict):
            case.body = case.body | {name: "partner" for name in ["to", "category"] if name in case.body}
        call(case)


@pytest.mark.parametrize("path", STREAMS)
def test_a_stream(path: str, baton: Baton) -> None:
    """Streams never end, so Schemathesis cannot read them."""
    conversation = converse(baton, "Cancel ORD-2")["conversation"]["id"]
    event_schema = jsonschema_rs.validator_for({"$ref": "#/components/schemas/Event", **DOCUMENT})
    for event in baton.follow(path.format(id=conversation) + ("" if "{id}" in path else "?after=0")):
        event_schema.validate(event)
        if (event["conversation_id"], event["type"]) == (conversation, "turn.ended"):
            break
    else:
        pytest.fail("the stream ended")

    odd = ["", " ", "0", "-1", "9" * 19, "9" * 40, "evt_", "evt_f_-1", "evt_ffffffffffffffff_1", "é\0"]
    for name, after in itertools.product([conversation, "nobody", "x" * 300], odd):
        with baton.http.stream("GET", path.format(id=name), params={"after": after}) as response:
            declared = DOCUMENT["paths"][path]["get"]["responses"]
            assert response.status_code < 500 and str(response.status_code) in declared
            kind = "text/event-stream" if response.is_success else "application/problem+json"
            assert response.headers["content-type"] == kind
