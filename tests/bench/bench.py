#!/usr/bin/env python3
"""Run whole conversations through Baton and its peers, one after the other, on loopback.

    pip install -r requirements.txt
    python bench.py --load 64:0:5 agents swarm plain path/to/baton

A load is IN_FLIGHT:MODEL_LATENCY_MS:SECONDS. A conversation is three model calls to a mock and one
tool call, stored durably in SQLite. The peers are tuned, and call their tool in-process; Baton's goes
over HTTP. Only right answers count. Prints a JSON line for each server.
"""

import argparse
import json
import os
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
PEERS = ("agents", "swarm", "plain")
MOST_CONVERSATIONS = 200_000
Process = subprocess.Popen[bytes]
opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def http(port: int, path: str, body: Any = None) -> bytes:
    data = None if body is None else json.dumps(body).encode()
    return bytes(opener.open(f"http://127.0.0.1:{port}{path}", data, timeout=10).read())


def free_port() -> int:
    with socket.socket() as s:
        s.bind(("127.0.0.1", 0))
        return int(s.getsockname()[1])


@contextmanager
def running(command: Sequence[str | Path], port: int, ready_path: str, **options: Any) -> Iterator[Process]:
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, **options)
    try:
        deadline = time.time() + 60
        while True:
            try:
                http(port, ready_path)
                break
            except OSError:
                if process.poll() is not None or time.time() > deadline:
                    sys.exit(f"{command[0]} did not start")
                time.sleep(0.05)
        yield process
    finally:
        process.kill()
        process.wait()


def server_command(server: str, port: int, database_url: str) -> list[str | Path]:
    if server in PEERS:
        return [
            sys.executable,
            "-m",
            "uvicorn",
            f"{server}_peer:app",
            "--app-dir",
            HERE,
            "--host",
            "127.0.0.1",
            "--port",
            str(port),
            "--loop",
            "uvloop",
            "--http",
            "httptools",
            "--no-access-log",
            "--log-level",
            "warning",
            "--timeout-keep-alive",
            "120",
        ]
    return [
        Path(server).resolve(),
        "serve",
        "--config",
        HERE / "baton.toml",
        "--listen",
        f"127.0.0.1:{port}",
        "--database",
        database_url,
    ]


def cpu_ms(process: Process, thread: str = "") -> float:
    ticks = Path(f"/proc/{process.pid}", thread, "stat").read_text().split()[13:15]
    return sum(map(int, ticks)) * 1000 / os.sysconf("SC_CLK_TCK")


def peak_mb(process: Process) -> int:
    return int(Path(f"/proc/{process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024


def stored_bytes(file: Path) -> int:
    with closing(sqlite3.connect(f"file:{file}?mode=ro", uri=True)) as database:
        (size,) = database.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    return int(size)


def load(port: int, in_flight: int, seconds: int, most: int = MOST_CONVERSATIONS) -> Any:
    arguments = map(str, (port, in_flight, seconds, most))
    return json.loads(subprocess.check_output(["node", HERE / "load.js", *arguments]))


@contextmanager
def serving(server: str) -> Iterator[tuple[Process, int, int]]:
    """A warm server on an empty database, its port, and its mock's."""
    mock_port, port = free_port(), free_port()
    with (
        tempfile.TemporaryDirectory() as folder,
        running(["node", HERE / "mock.js", str(mock_port)], mock_port, "/state"),
    ):
        database = f"{folder}/state.db"
        env = {**os.environ, "MOCK_URL": f"http://127.0.0.1:{mock_port}", "DB": database, "RUST_LOG": "warn"}
        with running(
            server_command(server, port, f"sqlite://{database}"), port, "/readyz", env=env, cwd=folder
        ) as process:
            load(port, 4, 1)  # warm up
            yield process, port, mock_port


def measure(server: str, in_flight: int, latency: int, seconds: int) -> dict[str, Any]:
    with serving(server) as (process, port, mock_port):
        http(mock_port, "/control", {"latency": latency})
        database = Path(f"/proc/{process.pid}/cwd/state.db").resolve()
        before, bytes_before = cpu_ms(process), stored_bytes(database)
        result = load(port, in_flight, seconds)
        done = max(result["ok"], 1)
        return {
            "server": Path(server).name,
            **result,
            "cpu_ms": round((cpu_ms(process) - before) / done, 3),
            "model_calls": round(json.loads(http(mock_port, "/state"))["calls"] / done, 2),
            "peak_mb": peak_mb(process),
            "stored_bytes": (stored_bytes(database) - bytes_before) // done,
        }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--load", default="64:0:5")
    parser.add_argument("servers", nargs="+", help=f"{', '.join(PEERS)}, or the path of a baton binary")
    args = parser.parse_args()
    for name in args.servers:
        print(json.dumps(measure(name, *map(int, args.load.split(":")))), flush=True)
