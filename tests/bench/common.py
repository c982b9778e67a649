"""What the peers share. Settings: MOCK_URL, DB."""

import gc
import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any

os.environ.update(
    OPENAI_AGENTS_DISABLE_TRACING="1", LANGSMITH_TRACING="false", LANGCHAIN_TRACING_V2="false", OTEL_SDK_DISABLED="true"
)

import openai
from fastapi import FastAPI
from pydantic import BaseModel

Answer = dict[str, str]
MOCK_URL, DB = os.environ["MOCK_URL"], os.environ["DB"]
TRIAGE, BILLING = "Route the customer to the right specialist.", "You are the billing specialist."


def http_client() -> Any:
    """The transport that the OpenAI client's README advises for concurrency."""
    return openai.DefaultAioHttpClient()


async def lookup_invoice(invoice_id: str) -> str:
    """Look up one invoice."""
    return json.dumps({"invoice_id": invoice_id, "amount": 49, "status": "paid"})


class Message(BaseModel):
    text: str


def make_app(
    run: Callable[[str, str], Awaitable[Answer]], resources: Callable[[], AbstractAsyncContextManager[None]]
) -> FastAPI:
    """`run(conversation_id, text)` answers one message; `resources()` is an async context manager."""

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with resources():
            gc.freeze()
            gc.set_threshold(50_000, 20, 100)
            yield

    app = FastAPI(lifespan=lifespan)

    @app.get("/readyz")
    async def ready() -> Answer:
        return {}

    @app.post("/v1/conversations/{cid}/messages")
    async def post(cid: str, message: Message) -> Answer:
        return await run(cid, message.text)

    return app
