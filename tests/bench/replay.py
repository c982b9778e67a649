#!/usr/bin/env python3
"""Time `baton replay`, and hold what it finds to what an edited desk really does.

    python replay.py path/to/baton [CONVERSATIONS [CONVERSATIONS_FOR_EDITS]]

It serves the sample desk with a back office of its own, plays seeded customers and staff, and replays them through the
same desk. Then, for each of ten edits, it serves the edited desk to the same customers. The conversations that go
otherwise there must be exactly those that the replay names. Prints JSON.
"""

import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from bench import HERE, free_port, running

CUSTOMERS_AT_ONCE = 8
EXAMPLE_FILES = sorted((HERE / "../../src/sample/desk/examples").glob("*.txt"))
EXAMPLES = [line for file in EXAMPLE_FILES for line in file.read_text().splitlines() if line]
BILLING, ACCOUNT = "procedures/billing.toml", "procedures/account.toml"
RULE = "[[triage.rules]]\nname = 'cards'\nmatches = ['card']\nroute = 'human'\n[[triage.rules]]"
EDITS = {
    "a closing sentence": (BILLING, "Sorry for the trouble.", "Sorry."),
    "a question": (BILLING, "Which invoice is it?", "Which bill?"),
    "a lower limit for approval": ("tools.toml", "args.amount > 100", "args.amount > 60"),
    "a higher limit for approval": ("tools.toml", "args.amount > 100", "args.amount > 150"),
    "a stricter rule": ("tools.toml", "and results.lookup_invoice.duplicate", "and args.amount < 170"),
    "a write's argument": (BILLING, 'amount = "{{ invoice.amount }}" }', 'amount = "{{ invoice.amount / 2 }}" }'),
    "an article": ("articles/billing/refund-times.md", "working days", "business days"),
    "a routing rule": ("triage.toml", "[[triage.rules]]", RULE),
    "draft mode": (ACCOUNT, "[procedures.change_email]", "[procedures.change_email]\nmode = 'draft'"),
    "a phase of a chain": ("specialists.toml", '{ specialist = "investigator" },', ""),
}


class Office(BaseHTTPRequestHandler):
    """Every invoice exists. Its number says what it is for, and whether it was charged twice."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    done: dict[str, Any]

    def answer(self) -> None:
        url = urlsplit(self.path)
        given = dict(parse_qsl(url.query)) | json.loads(
            self.rfile.read(int(self.headers["content-length"] or 0)) or "{}"
        )
        _, area, *rest = url.path.split("/")
        key = f"{area} {given['customer_id']}".replace("refunds", "invoices")
        if self.command != "GET":
            self.done[key] = given
        body: dict[str, Any] = {"invoices": []}
        if "invoice_id" in given:
            number, is_refunded = int(given["invoice_id"][4:]), key in self.done
            body = {"id": given["invoice_id"], "item": "Team plan", "amount": 10 + number * 7 % 190}
            body |= {"refunded": is_refunded, "duplicate": number % 7 > 0 and not is_refunded}
        elif area == "services":
            is_healthy = rest[0] != "file_sync" or key in self.done
            service = {
                "name": rest[0],
                "label": rest[0],
                "healthy": is_healthy,
                "state": "up" if is_healthy else "down",
            }
            body = {"healthy": is_healthy, "worst": service, "services": [service]}
        elif area == "account":
            body = {"name": "A Customer", "email": "a@example.com", "phone": "555 0100", "plan": "Team"}
            body |= self.done.get(key, {})
        content = json.dumps(body).encode()
        self.send_response(500 if given.get("invoice_id", "").endswith("99") else 200)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PATCH = answer

    def log_message(self, *_: Any) -> None:
        pass


def script(number: int, with_races: bool) -> list[str]:
    """A customer's messages. Those in angle brackets are staff's moves, and `&` does not wait for its answer."""
    rng, invoice = random.Random(number), f"INV-{10_000 + number}"
    verdict, answer = (
        rng.choice(["<approve>", "<approve>", "<reject>"]),
        rng.choice(["yes", "yes please", "no", "why?"]),
    )

    def anything() -> str:
        return f"{rng.choice(EXAMPLES)}{rng.choice(['', f' (ticket {number})'])}"

    scripts = [
        ["I was charged twice and I want a refund", invoice, answer, verdict, "thanks"],
        [f"{invoice} was charged twice, please refund it", answer, "any news?", verdict],
        [anything()],
        [anything(), anything()],
        [anything(), "that did not help", "<reply>", "thank you", "<close>"],
        ["hello", anything(), "<reply>", anything(), "<reset>"],
        [rng.choice(["sync is stuck", "I can't log in", "how long does a refund take?"]), answer],
        ["run a full diagnostic", "file sync", answer],
        [f"change my email to new{number}@example.com", answer, verdict],
    ]
    if with_races and number % 250 == 0:
        return [anything(), "<correct>", anything()]
    races = [
        ["&hi", f"&{invoice} was charged twice", "please refund it", answer, verdict],
        [f"&{anything()}", "<reply>"],
    ]
    return rng.choice(scripts + races if with_races else scripts)


def converse(port: int, number: int, with_races: bool) -> list[Any]:
    """Gives all that Baton did, without ids and times."""
    connection, own = HTTPConnection("127.0.0.1", port), f"/v1/conversations/c{number}"

    def call(method: str, path: str, body: Any = None) -> Any:
        connection.request(method, path, None if body is None else json.dumps(body))
        response = connection.getresponse()
        answer = json.loads(response.read())
        assert response.status < 300 or path.endswith("/corrections"), answer
        return answer

    for move in script(number, with_races):
        if move in ("<approve>", "<reject>"):
            for approval in call("GET", f"/v1/approvals?conversation_id=c{number}")["items"]:
                call("POST", f"/v1/approvals/{approval['id']}/{move.strip('<>')}", {})
        elif move == "<reply>":
            call("POST", f"{own}/messages", {"role": "agent", "text": "I am looking into it."})
        elif move == "<close>":
            call("POST", f"{own}/close", {})
        elif move == "<correct>":
            call("POST", f"{own}/corrections", {"category": "general"})
        elif move == "<reset>":
            call("DELETE", f"{own}/owner")
        else:
            message = {"text": move.lstrip("&"), "customer": {"id": f"cus_{number}"}}
            call("POST", f"{own}/messages?wait={0 if move.startswith('&') else 60}", message)
        while move.startswith("<") and call("GET", own)["status"] == "working":
            time.sleep(0.005)
    told = {
        "message.created": ["text", "choices"],
        "draft.created": ["text"],
        "handoff.created": ["to"],
        "procedure.started": ["procedure"],
        "action.finished": ["tool", "arguments"],
        "approval.requested": ["tool", "arguments"],
        "conversation.escalated": ["reason"],
    }
    events = [event for event in call("GET", f"{own}/events?limit=200")["items"] if event["type"] in told]
    return [[event["type"], *map(event["data"].get, told[event["type"]])] for event in events]


class Desk:
    def __init__(self, binary: Path, folder: Path) -> None:
        self.binary, self.folder = binary, folder
        office = ThreadingHTTPServer(("127.0.0.1", 0), Office)
        threading.Thread(target=office.serve_forever, daemon=True).start()
        self.env = os.environ | {"SAMPLE_OFFICE_URL": f"http://127.0.0.1:{office.server_port}"}
        self.run("init", ".")

    def run(self, *arguments: str) -> bytes:
        return subprocess.check_output([self.binary, *arguments], cwd=self.folder, env=self.env)

    def serve(self, database: str, count: int, with_races: bool) -> list[list[Any]]:
        Office.done, port = {}, free_port()
        flags = ["--config", ".", "--listen", f"127.0.0.1:{port}", "--database", f"sqlite://{database}.db"]
        with (
            running([self.binary, *flags], port, "/readyz", cwd=self.folder, env=self.env, stderr=subprocess.DEVNULL),
            ThreadPoolExecutor(CUSTOMERS_AT_ONCE) as customers,
        ):
            return list(customers.map(lambda number: converse(port, number, with_races), range(count)))

    def replay(self, database: str) -> Any:
        return json.loads(self.run("replay", "--json", "--database", f"sqlite://{database}.db"))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def unchanged(desk: Desk, count: int) -> dict[str, Any]:
    events = [event for conversation in desk.serve("week", count, with_races=True) for event in conversation]
    texts = [move for number in range(count) for move in script(number, with_races=True) if not move.startswith("<")]
    began, cpu = time.perf_counter(), cpu_seconds()
    report = desk.replay("week")
    return {
        "seconds": round(time.perf_counter() - began, 1),
        "cpu_seconds": round(cpu_seconds() - cpu, 1),
        "customers_messages": len(texts),
        "different_texts": len(set(texts)),
        "events": {kind: sum(event[0] == kind for event in events) for kind in sorted({event[0] for event in events})},
    } | {name: report[name] for name in ["conversations", "changed", "incomplete"]}


def edited(desk: Desk, count: int) -> dict[str, Any]:
    before, results = desk.serve("before", count, with_races=False), {}
    for place, (name, (file, old, new)) in enumerate(EDITS.items()):
        original = (desk.folder / file).read_text()
        (desk.folder / file).write_text(original.replace(old, new, 1))
        after = desk.serve(f"after-{place}", count, with_races=False)
        affected = {f"c{number}" for number in range(count) if before[number] != after[number]}
        found = {changed["conversation_id"] for changed in desk.replay("before")["changed"]}
        results[name] = {
            "affected": len(affected),
            "missed": sorted(affected - found),
            "false": sorted(found - affected),
        }
        (desk.folder / file).write_text(original)
    return results


def main(binary: str, count: str = "5000", count_for_edits: str = "500") -> None:
    with tempfile.TemporaryDirectory() as folder:
        desk = Desk(Path(binary).resolve(), Path(folder))
        print(json.dumps({"unchanged": unchanged(desk, int(count))}), flush=True)
        print(json.dumps({"edits": edited(desk, int(count_for_edits))}, indent=1))


if __name__ == "__main__":
    main(*sys.argv[1:])
