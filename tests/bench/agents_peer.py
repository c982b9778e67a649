"""OpenAI Agents SDK: handoffs + SQLiteSession."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

import common as c  # first: switches tracing off

# isort: split
from agents import Agent, OpenAIChatCompletionsModel, Runner, SQLiteSession, function_tool, set_tracing_disabled
from openai import AsyncOpenAI

set_tracing_disabled(True)
agents: dict[str, Agent] = {}


@asynccontextmanager
async def resources() -> AsyncIterator[None]:
    async with AsyncOpenAI(base_url=f"{c.MOCK_URL}/v1", api_key="mock", http_client=c.http_client()) as client:
        model = OpenAIChatCompletionsModel("mock", client)
        tools = [function_tool(c.lookup_invoice)]
        agents["billing"] = Agent(name="billing", instructions=c.BILLING, model=model, tools=tools)
        agents["triage"] = Agent(name="triage", instructions=c.TRIAGE, model=model, handoffs=[agents["billing"]])
        # Sessions open their own connections. Keep one open, or each last close checkpoints the WAL.
        SQLiteSession("init", c.DB).close()
        with closing(sqlite3.connect(c.DB)) as keep:
            keep.execute("SELECT count(*) FROM sqlite_master").fetchall()
            yield


async def run(cid: str, text: str) -> c.Answer:
    session = await asyncio.to_thread(SQLiteSession, cid, c.DB)  # the constructor does blocking I/O
    try:
        result = await Runner.run(agents["triage"], text, session=session)
    finally:
        await asyncio.to_thread(session.close)
    return {"agent": result.last_agent.name, "reply": result.final_output}


app = c.make_app(run, resources)
