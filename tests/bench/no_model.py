#!/usr/bin/env python3
"""Measure the sample desk with no model: a refund in three turns, an article's answer, and triage alone.

    python no_model.py path/to/baton

It needs only Python, and the encoder. Only right answers count. Prints a JSON line for each, with the CPU of the
whole process and of its encoder alone.
"""

import json
import os
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import parse_qs, urlsplit

from bench import Process, cpu_ms, free_port, http, running, stored_bytes

COUNT = 600
IN_FLIGHT = 16
# The names of the encoder's threads.
ENCODER = ("encoder", "rten")


class Office(BaseHTTPRequestHandler):
    """Every invoice was charged twice. The sample's own back office has only a few to refund."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    refunded: ClassVar[set[str]] = set()

    def do_GET(self) -> None:
        invoice = parse_qs(urlsplit(self.path).query)["invoice_id"][0]
        refunded = invoice in self.refunded
        self.answer({"id": invoice, "item": "Team plan", "amount": 49, "duplicate": not refunded, "refunded": refunded})

    def do_POST(self) -> None:
        self.refunded.add(json.loads(self.rfile.read(int(self.headers["content-length"])))["invoice_id"])
        self.answer({"status": "refunded"})

    def answer(self, value: dict[str, Any]) -> None:
        body = json.dumps(value).encode()
        self.send_response_only(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def say(port: int, conversation: str, text: str) -> bytes:
    return http(port, f"/v1/conversations/{conversation}/messages", {"text": text, "customer": {"id": "cus_1"}})


def signed(text: str, number: int) -> str:
    """Each text differs, so that the encoder remembers none."""
    return f"{text} {'.'.join(chr(ord('A') + int(digit)) for digit in f'{number:03}')}."


def refund(port: int, number: int) -> bool:
    texts = [signed("I was charged twice for my subscription and I want a refund.", number), f"INV-{5000 + number}"]
    return b"I've refunded" in [say(port, f"refund{number}", text) for text in (*texts, "yes")][-1]


def article(port: int, number: int) -> bool:
    return b"Create link" in say(
        port, f"article{number}", signed("How can I share one of my folders with a colleague?", number)
    )


def triage(port: int, number: int) -> bool:
    answer = http(port, "/v1/triage", {"text": signed("The app crashes whenever I open a folder.", number)})
    return bool(json.loads(answer)["category"] == "technical")


def encoder_cpu_ms(process: Process) -> float:
    threads = Path(f"/proc/{process.pid}/task").iterdir()
    encoders = [thread.name for thread in threads if (thread / "comm").read_text().startswith(ENCODER)]
    assert encoders, "the encoder is not running"
    return sum(cpu_ms(process, f"task/{thread}") for thread in encoders)


def measure(process: Process, port: int, database: Path, work: Callable[[int, int], bool]) -> dict[str, Any]:
    work(port, COUNT)  # warm up
    before = cpu_ms(process), encoder_cpu_ms(process), stored_bytes(database)
    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        right = sum(pool.map(lambda number: work(port, number), range(COUNT)))
    after = cpu_ms(process), encoder_cpu_ms(process), stored_bytes(database)
    whole, encoder, stored = (round((end - start) / max(right, 1), 2) for start, end in zip(before, after, strict=True))
    return {"work": work.__name__, "right": right, "of": COUNT, "cpu_ms": whole, "encoder_ms": encoder, "bytes": stored}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    ThreadingHTTPServer.request_queue_size = 4 * IN_FLIGHT
    office, baton_port = ThreadingHTTPServer(("127.0.0.1", 0), Office), free_port()
    threading.Thread(target=office.serve_forever, daemon=True).start()
    env = {**os.environ, "RUST_LOG": "warn", "SAMPLE_OFFICE_URL": f"http://127.0.0.1:{office.server_port}"}
    command = [str(Path(sys.argv[1]).resolve()), "--listen", f"127.0.0.1:{baton_port}"]
    with tempfile.TemporaryDirectory() as folder, running(command, baton_port, "/readyz", env=env, cwd=folder) as baton:
        for each in (refund, article, triage):
            print(json.dumps(measure(baton, baton_port, Path(folder, "baton.db"), each)), flush=True)
