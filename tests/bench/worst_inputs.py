#!/usr/bin/env python3
"""Measure the costliest inputs that we know of, each at one and at ten times its size.

    python worst_inputs.py path/to/baton [CASE...]

Each measure has a new server. Prints a JSON line with what the input cost it: CPU, peak memory beyond that of the
idle server, and the growth of the database. It needs Linux and GNU time.
"""

import base64
import json
import os
import random
import subprocess
import sys
import tempfile
import threading
import time
import urllib.error
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from typing import Any

from bench import HERE, Process, cpu_ms, free_port, opener, peak_mb, running, stored_bytes

REFUND = "I was charged twice and I want a refund. " + "The second charge is a duplicate. " * 58
WITHOUT_ENCODER = '[encoder]\nenabled = false\n[specialists.support]\ndescription = "Everything."\n'


@dataclass
class Server:
    process: Process
    port: int
    statuses: Counter[int] = field(default_factory=Counter)

    def post(self, path: str, body: Any) -> Any:
        try:
            answer = opener.open(f"http://127.0.0.1:{self.port}/v1/{path}", json.dumps(body).encode(), timeout=120)
        except urllib.error.HTTPError as refusal:
            answer = refusal
        self.statuses[answer.status] += 1
        return json.load(answer)

    def say(self, text: str, form: str = "text", conversation: str = "c") -> None:
        self.post(f"conversations/{conversation}/messages", {"text": text, "format": form, "customer": {"id": "cus_1"}})

    def wait_until_idle(self) -> None:
        """Work that goes on after the caller has left counts too."""
        before = -100.0
        while (now := cpu_ms(self.process)) - before > 20:
            before = now
            time.sleep(0.5)


@contextmanager
def serving(baton: Path, folder: Path) -> Iterator[Server]:
    """The desk in the folder, or else the sample desk."""
    port, desk = free_port(), ["--config", "baton.toml"] if (folder / "baton.toml").exists() else []
    command = [str(baton), "--listen", f"127.0.0.1:{port}", *desk]
    with running(command, port, "/readyz", env={**os.environ, "RUST_LOG": "error"}, cwd=folder) as process:
        yield Server(process, port)


def cost(baton: Path, folder: Path, work: Callable[[Server], object]) -> dict[str, Any]:
    with serving(baton, folder) as server:
        server.say("hello", conversation="warm-up")
        server.wait_until_idle()
        server.statuses.clear()
        Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # Resets the peak.
        cpu, memory, stored = cpu_ms(server.process), peak_mb(server.process), stored_bytes(folder / "baton.db")
        work(server)
        server.wait_until_idle()
        return {
            "cpu_ms": round(cpu_ms(server.process) - cpu),
            "memory_mb": peak_mb(server.process) - memory,
            "stored_mb": round((stored_bytes(folder / "baton.db") - stored) / 1e6, 1),
            "statuses": server.statuses,
        }


Case = Callable[[Path, Path, int], dict[str, Any]]


def on_the_sample_desk(work: Callable[[Server, int], object]) -> Case:
    return lambda baton, folder, times: cost(baton, folder, lambda server: work(server, times))


def message(form: str, text: Callable[[int], str]) -> Case:
    return on_the_sample_desk(lambda server, times: server.say(text(times), form))


def mail(rest: Callable[[int], str]) -> Case:
    return message("email", lambda times: f"From: a@example.com\n{rest(times)}")


def nested_mail(times: int) -> str:
    inner = base64.encodebytes(b"Content-Type: message/rfc822\n\n" * 3000 * times).decode()
    return f"Content-Type: message/rfc822\nContent-Transfer-Encoding: base64\n\n{inner}"


def many_parts(times: int) -> str:
    part = "--b\nContent-Type: text/plain\n\n" + "My invoice is wrong.\n" * 1400
    return f"Content-Type: multipart/mixed; boundary=b\n\n{part * 29 * times}--b--\n"


def approvals(server: Server, times: int) -> None:
    for number in range(15 * times):
        server.say(f"change my email to a{number}@example.org")
        server.say("yes")


def set_aside(server: Server, times: int) -> None:
    for _ in range(84 * times):
        server.say(REFUND)
        server.say("what are your opening hours")


def imported(server: Server, times: int) -> None:
    messages = [{"text": f"I want a person, take {number}. {REFUND}"} for number in range(25 * times)]
    server.post("conversations", {"id": "c", "messages": messages})


def large_messages(server: Server, times: int) -> None:
    for _ in range(20 * times):
        server.say("I want a person. " + "and more " * 100_000)


def tool_results(baton: Path, folder: Path, times: int) -> dict[str, Any]:
    """Twelve results, each a list of small objects: the costliest JSON to hold in memory."""
    result = json.dumps([{"a": 1}] * 9000 * times).encode()

    class Tool(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(result)

    with HTTPServer(("127.0.0.1", 0), Tool) as tool:
        threading.Thread(target=tool.serve_forever, daemon=True).start()
        calls = "".join(f'{{ call = "rows", as = "rows{number}" }}, ' for number in range(12))
        (folder / "baton.toml").write_text(
            f'{WITHOUT_ENCODER}tools = ["rows"]\nprocedures = ["read"]\n'
            f'[tools.rows]\ndescription = "Rows."\nmethod = "GET"\nurl = "http://127.0.0.1:{tool.server_port}/"\n'
            '[[triage.rules]]\nname = "all"\nmatches = "read"\nroute = "support"\n'
            '[procedures.read]\ndescription = "Read."\ndefault = true\n'
            f'steps = [{calls}{{ finish = "complete", reply = "{{{{ rows11 | length }}}} rows." }}]\n'
        )

        def work(server: Server) -> None:
            answer = server.post("conversations/c/messages", {"text": "read them"})
            assert f"{9000 * times} rows." in json.dumps(answer), answer

        measured = cost(baton, folder, work)
        tool.shutdown()
        return measured


def corrections(baton: Path, folder: Path, times: int) -> dict[str, Any]:
    """The time to start with so many corrections of 60 words, and the cost of one more."""
    words, seeded = (HERE / "../../src/sample/desk/examples/billing.txt").read_text().split(), random.Random(1)

    def correct(server: Server, conversation: str) -> None:
        server.say(" ".join(seeded.choices(words, k=60)), conversation=conversation)
        server.post(f"conversations/{conversation}/corrections", {"category": "technical"})

    with serving(baton, folder) as server:
        for number in range(200 * times):
            correct(server, f"c{number}")
    started = time.perf_counter()
    with serving(baton, folder) as server:
        ready = time.perf_counter() - started
        server.wait_until_idle()
        start = {"ready_s": round(ready, 2), "learning_cpu_ms": round(cpu_ms(server.process))}
    return start | cost(baton, folder, lambda server: correct(server, "one-more"))


def command(name: str, text: Callable[[int], str], *arguments: str) -> Case:
    """A command that reads a file."""

    def measure(baton: Path, folder: Path, times: int) -> dict[str, Any]:
        (folder / name).write_text(text(times))
        timed = ["time", "--format", "%U %S %M", str(baton), *arguments]
        ended = subprocess.run(timed, cwd=folder, capture_output=True, text=True, check=False)
        user, system, peak_kb = map(float, ended.stderr.splitlines()[-1].split())
        return {"cpu_ms": round((user + system) * 1000), "memory_mb": round(peak_kb / 1024), "exit": ended.returncode}

    return measure


def tool_with(url: str = "", condition: str = "true") -> str:
    return (
        f'{WITHOUT_ENCODER}tools = ["t"]\n[tools.t]\ndescription = "T."\nurl = "http://127.0.0.1/{url}"\n'
        f'allow_when = "{condition}"\n'
        'parameters = { type = "object", properties = { a = { type = "number" } }, required = ["a"] }\n'
    )


CASES: dict[str, Case] = {
    "nested_mail": mail(nested_mail),
    "mail_parameters": mail(
        lambda n: "Content-Disposition: attachment" + "".join(f";a{i}*1=b" for i in range(30_000 * n)) + "\n\nHello"
    ),
    "mail_headers": mail(lambda n: "X:\n" * 225_000 * n + "\nHello"),
    "mail_parts": mail(many_parts),
    "html_nesting": message("html", lambda n: "<div><b>" * 110_000 * n + "My invoice is wrong."),
    "html_attributes": message("html", lambda n: "<p " + " ".join(f"a{i}" for i in range(100_000 * n)) + ">Hello"),
    "quotes": message("text", lambda n: "On Monday, Sam wrote:\n> a\nThanks,\n-- \n" * 21_000 * n),
    "card_numbers": message("text", lambda n: "4111 1111 " * 90_000 * n),
    "tickets": command(
        "a.csv", lambda n: "text,label\n" + '"a ""b"", c",x\n' * 60_000 * n + "a,b,c\n", "eval", "a.csv"
    ),
    "expression": command("baton.toml", lambda n: tool_with(condition=f"1 in [{'args.a, ' * 800 * n}]"), "check"),
    "url": command("baton.toml", lambda n: tool_with(url="{a}/" * 2000 * n), "check"),
    "approvals": on_the_sample_desk(approvals),
    "set_aside": on_the_sample_desk(set_aside),
    "import": on_the_sample_desk(imported),
    "large_messages": on_the_sample_desk(large_messages),
    "tool_results": tool_results,
    "corrections": corrections,
}

if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        for size in (1, 10):
            with tempfile.TemporaryDirectory() as scratch:
                figures = CASES[case](Path(sys.argv[1]).resolve(), Path(scratch), size)
            print(json.dumps({"case": case, "times": size, **figures}), flush=True)
