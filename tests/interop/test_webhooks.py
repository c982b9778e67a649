"""The `standardwebhooks` package verifies Baton's deliveries."""

import base64
import secrets
from http.server import BaseHTTPRequestHandler
from queue import Queue

import pytest
from standardwebhooks.webhooks import Webhook, WebhookVerificationError

from baton import PATIENCE_SECONDS, serve
from servers import respond, serving

DESK = """
encoder.enabled = false
specialists.billing.description = "Payments and refunds."
"""


def new_secret() -> str:
    return f"whsec_{base64.b64encode(secrets.token_bytes(32)).decode()}"


def test_every_event_is_signed_in_order_and_a_retry_too() -> None:
    deliveries: Queue[tuple[bytes, dict[str, str]]] = Queue()
    statuses, secret = [500], new_secret()

    class Receiver(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            deliveries.put((self.rfile.read(int(self.headers["content-length"])), dict(self.headers)))
            respond(self, statuses.pop() if statuses else 204)

    with (
        serving(Receiver) as url,
        serve(f'{DESK}[webhooks.crm]\nurl = "{url}"\nsecret = "{secret}"\nretry = ["1s"]') as baton,
    ):
        baton.say("c", "I want a person, s’il vous plaît 🙏")
        events = baton.items("/v1/conversations/c/events")
        expected = [events[0], *events]
        received = [deliveries.get(timeout=PATIENCE_SECONDS) for _ in expected]

    for event, (body, headers) in zip(expected, received, strict=True):
        assert Webhook(secret).verify(body, headers) == event and headers["webhook-id"] == event["id"]
        with pytest.raises(WebhookVerificationError):
            Webhook(new_secret()).verify(body, headers)
        with pytest.raises(WebhookVerificationError):
            Webhook(secret).verify(body + b" ", headers)
