"""No agent framework: triage and a tool loop written on the openai client, 4 commits."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import aiosqlite
from openai import AsyncOpenAI
from pydantic import BaseModel

import common as c

TOOLS = {f.__name__: f for f in (c.lookup_invoice,)}
SPECS = [
    {
        "type": "function",
        "function": {
            "name": n,
            "description": f.__doc__,
            "parameters": {
                "type": "object",
                "properties": {"invoice_id": {"type": "string"}},
                "required": ["invoice_id"],
            },
        },
    }
    for n, f in TOOLS.items()
]
client: Any = None
db: Any = None


class Triage(BaseModel):
    category: str
    priority: str
    reasoning: str


@asynccontextmanager
async def resources() -> AsyncIterator[None]:
    global client, db
    async with (
        AsyncOpenAI(base_url=f"{c.MOCK_URL}/v1", api_key="mock", http_client=c.http_client()) as client,
        aiosqlite.connect(c.DB, isolation_level=None) as db,
    ):
        await db.executescript("PRAGMA journal_mode=WAL; CREATE TABLE IF NOT EXISTS kv(k TEXT PRIMARY KEY, v TEXT)")
        yield


async def load(cid: str) -> Any:
    rows = await db.execute_fetchall("SELECT v FROM kv WHERE k=?", (cid,))
    return json.loads(rows[0][0]) if rows else None


async def save(cid: str, state: Any) -> None:
    await db.execute_fetchall("INSERT OR REPLACE INTO kv VALUES(?,?)", (cid, json.dumps(state)))


async def run(cid: str, text: str) -> c.Answer:
    state: dict[str, Any] = await load(cid) or {"owner": None, "messages": []}
    messages = state["messages"]
    messages.append({"role": "user", "content": text})
    await save(cid, state)
    if not state["owner"]:
        r = await client.chat.completions.parse(
            model="mock", response_format=Triage, messages=[{"role": "system", "content": c.TRIAGE}, *messages]
        )
        state["owner"] = r.choices[0].message.parsed.category
        await save(cid, state)
    for _ in range(8):
        r = await client.chat.completions.create(
            model="mock", tools=SPECS, messages=[{"role": "system", "content": c.BILLING}, *messages]
        )
        m = r.choices[0].message
        messages.append(m.model_dump(exclude_none=True))
        for call in m.tool_calls or []:
            result = await TOOLS[call.function.name](**json.loads(call.function.arguments))
            messages.append({"role": "tool", "tool_call_id": call.id, "content": result})
        await save(cid, state)
        if not m.tool_calls:
            return {"agent": state["owner"], "reply": m.content}
    raise RuntimeError("too many tool calls")


app = c.make_app(run, resources)
