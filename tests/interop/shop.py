"""The desk in shop.toml, over either MCP transport."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from baton import Baton, serve
from servers import running

SERVER = str(Path(__file__).with_name("mcp_shop.py"))
TRANSPORTS = ["stdio", "http"]


@contextmanager
def serve_shop(transport: str, more: str = "") -> Iterator[Baton]:
    desk = f"{Path(__file__).with_name('shop.toml').read_text()}\n{more}\n[mcp.shop]\n"
    if transport == "stdio":
        with serve(f"{desk}command = {json.dumps(sys.executable)}\nargs = {json.dumps([SERVER])}") as baton:
            yield baton
    else:
        with (
            running(lambda port: [sys.executable, SERVER, str(port)], "/") as port,
            serve(f'{desk}url = "http://127.0.0.1:{port}/mcp"') as baton,
        ):
            yield baton
