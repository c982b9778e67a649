"""Servers that others wrote. LLAMA_SERVER is the program, and CHAT_MODEL the file that small_chat_model.py writes."""

import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from sdk_types import check_request
from servers import Recording, recorded, running

SHOP = str(Path(__file__).with_name("mcp_shop.py"))


@pytest.fixture(scope="session")
def llama_port() -> Iterator[int]:
    program, model = os.environ.get("LLAMA_SERVER", "llama-server"), os.environ["CHAT_MODEL"]
    command = [program, "-m", model, "--host", "127.0.0.1", "--jinja", "-c", "4096", "--temp", "0", "--threads", "1"]
    with running(lambda port: [*command, "--port", str(port)], "/health") as port:
        yield port


@pytest.fixture
def llama(llama_port: int) -> Iterator[Recording]:
    """Every request that a test sends here must also fit the official SDKs' types."""
    with recorded(llama_port) as recording:
        yield recording
    for path, body in recording.requests:
        # The one field that is meant for llama.cpp alone.
        if path == "/v1/responses" and isinstance(body, dict):
            body.pop("response_format", None)
        check_request(path, body)


@pytest.fixture(params=["stdio", "http"])
def mcp_shop(request: pytest.FixtureRequest) -> Iterator[str]:
    """The lines of an `[mcp.NAME]` table."""
    if request.param == "stdio":
        yield f"command = {json.dumps(sys.executable)}\nargs = {json.dumps([SHOP])}"
    else:
        with running(lambda port: [sys.executable, SHOP, str(port)], "/") as port:
            yield f'url = "http://127.0.0.1:{port}/mcp"'
