#!/usr/bin/env python3
"""Measure Baton on PostgreSQL: at a distance, with more replicas, and with idle streams.

    python replicas.py path/to/baton postgres://USER@127.0.0.1:PORT/postgres [MEASURE ...]

The measures are distance, replicas, round_trips and idle. It needs Python, Node.js and psql, and makes and drops
databases on that server. Prints a JSON line for each measure.
"""

import json
import os
import resource
import secrets
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any
from urllib.parse import urlsplit

from bench import HERE, Process, cpu_ms, free_port, http, load, running, server_command

ROUNDS = 3
SECONDS = 8
IDLE_STREAMS = 1000


@dataclass
class Fleet:
    processes: list[Process]
    ports: list[int]
    link_control: int
    server: str

    def set_latency(self, milliseconds: int) -> None:
        http(self.link_control, "/control", {"latency": milliseconds})

    def requests(self) -> int:
        """To the database, since the latency was set."""
        return int(json.loads(http(self.link_control, "/state"))["requests"])

    def per_second(self, replicas: int, in_flight: int) -> float:
        with ThreadPoolExecutor(replicas) as pool:
            runs = list(pool.map(lambda port: load(port, in_flight, SECONDS), self.ports[:replicas]))
        assert not any(run["errors"] for run in runs), runs
        return float(sum(run["per_s"] for run in runs))


def psql(url: str, statement: str) -> str:
    return subprocess.check_output(["psql", "-XAtq", "-c", statement, url], text=True)


@contextmanager
def fleet(baton: str, server: str, replicas: int, through_link: bool = True) -> Iterator[Fleet]:
    """Warm replicas on a new database."""
    url, name = urlsplit(server), f"baton_bench_{secrets.token_hex(4)}"
    assert url.hostname == "127.0.0.1", "the server must be on 127.0.0.1"
    mock_port, control, link_port = free_port(), free_port(), free_port()
    database = url._replace(path=name).geturl()
    reached_at = database.replace(f":{url.port}/", f":{link_port}/") if through_link else database
    env = {**os.environ, "MOCK_URL": f"http://127.0.0.1:{mock_port}", "RUST_LOG": "warn"}
    psql(server, f"CREATE DATABASE {name}")
    with ExitStack() as stack:
        stack.callback(psql, server, f"DROP DATABASE {name} WITH (FORCE)")
        stack.enter_context(running(["node", HERE / "mock.js", str(mock_port)], mock_port, "/state"))
        link = ["node", str(HERE / "link.js"), *map(str, (control, link_port, url.port))]
        stack.enter_context(running(link, control, "/state"))
        started = Fleet([], [free_port() for _ in range(replicas)], control, database)
        for port in started.ports:
            command = server_command(baton, port, reached_at)
            started.processes.append(stack.enter_context(running(command, port, "/readyz", env=env)))
            load(port, 16, 2)
        yield started


def postgres_cpu_ms(started: Fleet) -> float:
    """Of the server's processes that serve this database."""
    pids = psql(started.server, "SELECT pid FROM pg_stat_activity WHERE datname = current_database()").split()
    stats = [Path(f"/proc/{pid}/stat") for pid in pids]
    ticks = sum(sum(map(int, stat.read_text().split()[13:15])) for stat in stats if stat.exists())
    return ticks * 1000 / os.sysconf("SC_CLK_TCK")


def distance(baton: str, server: str) -> dict[str, Any]:
    runs: dict[str, list[float]] = {"beside_per_s": [], "at_2_ms_per_s": [], "baton_cpu_ms": [], "postgres_cpu_ms": []}
    # In alternation, because a machine's speed drifts.
    for _round in range(ROUNDS):
        with fleet(baton, server, 1, through_link=False) as near:
            before = cpu_ms(near.processes[0]), postgres_cpu_ms(near)
            run = load(near.ports[0], 64, SECONDS)
            assert not run["errors"], run
            runs["beside_per_s"].append(run["per_s"])
            runs["baton_cpu_ms"].append((cpu_ms(near.processes[0]) - before[0]) / run["ok"])
            runs["postgres_cpu_ms"].append((postgres_cpu_ms(near) - before[1]) / run["ok"])
        with fleet(baton, server, 1) as far:
            far.set_latency(2)
            runs["at_2_ms_per_s"].append(far.per_second(1, 64))
    medians = {name: round(median(values), 2) for name, values in runs.items()}
    return {**medians, "ratio": round(medians["at_2_ms_per_s"] / medians["beside_per_s"], 2)}


def machine_ticks() -> tuple[int, int]:
    """Those in which a core was idle, and all."""
    ticks = list(map(int, Path("/proc/stat").read_text().split()[1:9]))
    return ticks[3] + ticks[4], sum(ticks)


def scaling(baton: str, server: str, latency: int, most: int) -> dict[str, Any]:
    runs: dict[int, list[float]] = {1: [], most: []}
    busy = []
    with fleet(baton, server, most) as started:
        started.set_latency(latency)
        for _round in range(ROUNDS):
            runs[1].append(started.per_second(1, 16))
            before = machine_ticks()
            runs[most].append(started.per_second(most, 16))
            idle, whole = (after - start for start, after in zip(before, machine_ticks(), strict=True))
            busy.append(1 - idle / whole)
    one, many = median(runs[1]), median(runs[most])
    rates = {"one_per_s": one, "all_per_s": round(many, 1), "ratio": round(many / one, 2)}
    return {"latency": latency, "replicas": most, **rates, "cores_busy": round(median(busy), 2)}


def replicas(baton: str, server: str) -> dict[str, Any]:
    """Further away, a replica needs less of this machine's CPU, so that more of them fit on it."""
    return {"runs": [scaling(baton, server, *setting) for setting in ((10, 2), (25, 2), (100, 10))]}


def round_trips(baton: str, server: str) -> dict[str, Any]:
    """How much longer a lone conversation takes for each millisecond of distance."""
    with fleet(baton, server, 1) as started:
        times = {}
        for latency in (10, 60):
            started.set_latency(latency)
            times[latency] = load(started.ports[0], 1, SECONDS)["p50"]
    return {"alone_ms": times, "round_trips": round((times[60] - times[10]) / 50, 1)}


def idle(baton: str, server: str) -> dict[str, Any]:
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with fleet(baton, server, 1) as started, ExitStack() as streams:
        port = started.ports[0]

        def requests_per_second() -> float:
            time.sleep(2)
            started.set_latency(0)
            time.sleep(2 * SECONDS)
            return round(started.requests() / (2 * SECONDS), 1)

        without = requests_per_second()
        for number in range(IDLE_STREAMS):
            http(port, f"/v1/conversations/c{number}/messages", {"role": "note", "text": "Seen."})
            stream = streams.enter_context(socket.create_connection(("127.0.0.1", port)))
            path = "/v1/events/stream" if number % 10 == 0 else f"/v1/conversations/c{number}/events/stream"
            stream.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            assert stream.recv(12) == b"HTTP/1.1 200"
        return {"requests_per_s": without, "with_idle_streams": requests_per_second()}


if __name__ == "__main__":
    measures = {"distance": distance, "replicas": replicas, "round_trips": round_trips, "idle": idle}
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= set(measures):
        sys.exit(__doc__)
    for measure in sys.argv[3:] or measures:
        print(json.dumps(measures[measure](sys.argv[1], sys.argv[2])), flush=True)
