"""langgraph-swarm + AsyncSqliteSaver. Saves only when a run ends, its fastest setting."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import common as c  # first: switches tracing off

# isort: split
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph_swarm import create_handoff_tool, create_swarm

graph: Any = None


@asynccontextmanager
async def resources() -> AsyncIterator[None]:
    global graph
    model = ChatOpenAI(model="mock", base_url=f"{c.MOCK_URL}/v1", api_key="mock", http_async_client=c.http_client())
    triage = create_agent(model, [create_handoff_tool(agent_name="billing")], system_prompt=c.TRIAGE, name="triage")
    billing = create_agent(model, [c.lookup_invoice], system_prompt=c.BILLING, name="billing")
    async with AsyncSqliteSaver.from_conn_string(c.DB) as saver:
        await saver.setup()
        graph = create_swarm([triage, billing], default_active_agent="triage").compile(checkpointer=saver)
        yield


async def run(cid: str, text: str) -> c.Answer:
    config = {"configurable": {"thread_id": cid}}
    update = {"messages": [{"role": "user", "content": text}]}
    out = await graph.ainvoke(update, config, durability="exit")
    return {"agent": out.get("active_agent"), "reply": out["messages"][-1].content}


app = c.make_app(run, resources)
