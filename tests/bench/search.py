#!/usr/bin/env python3
"""Time the search of conversations in a full database.

    python search.py path/to/baton sqlite://FILE|postgres://HOST/NAME [CONVERSATIONS]

It fills the database through the API, unless that has been done. Each conversation has a customer, two of the sample
desk's examples, an invoice's number and a reply from staff. One in a hundred waits for a person. Prints JSON.
"""

import json
import os
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import median

from bench import HERE, MOST_CONVERSATIONS, free_port, http, running

DESK = "encoder.enabled = false\nspecialists.support.description = 'Everything.'"
WRITERS = 32
ROUNDS = 9
QUERIES = (
    "customer=cus_77",
    "customer=customer77@example.com",
    "q=customer77@example.com",
    "q=INV-77",
    "q=xylophone",
    "q=refund",
    "q=password",
    "q=slow",
    "q=thanks",
    "q=thanks+for+writing",
    "q=password+refund+crash",
    "q=thanks&waiting=true",
    "q=thanks&status=closed",
    "q=INV-77&status=waiting_for_customer",
    "q=refund&priority=medium",
    "q=thanks&assignee=nobody",
    "assignee=nobody",
    "assigned=false&waiting=true",
)


def fill(port: int, numbers: range) -> None:
    files = sorted((HERE / "../../src/sample/desk/examples").glob("*.txt"))
    examples = [line for file in files for line in file.read_text().splitlines() if line]
    connection, rng = HTTPConnection("127.0.0.1", port), random.Random(numbers.start)
    for number in numbers:
        messages = [
            {"text": rng.choice(examples)},
            {"text": f"{rng.choice(examples)} (INV-{number})"},
            {"role": "agent", "text": "Thanks for writing. We are looking into it."},
            *([{"text": "I want a person"}] if number % 100 == 0 else []),
        ]
        customer = {"id": f"cus_{number // 2}", "email": f"customer{number // 2}@example.com"}
        body = {"id": f"c{number}", "customer": customer, "messages": messages}
        connection.request("POST", "/v1/conversations", json.dumps(body))
        response = connection.getresponse()
        answer = response.read()
        assert response.status == 201, answer


def timed(port: int, query: str) -> dict[str, float]:
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        answer = http(port, f"/v1/conversations?{query}")
        times.append((time.perf_counter() - start) * 1000)
    return {
        "found": len(json.loads(answer)["items"]),
        "median_ms": round(median(times), 1),
        "worst_ms": round(max(times), 1),
    }


def main(baton: str, database: str, conversations: int) -> None:
    port, env = free_port(), {**os.environ, "RUST_LOG": "warn"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "baton.toml").write_text(DESK)
        command = [baton, "serve", "--config", folder, "--listen", f"127.0.0.1:{port}", "--database", database]
        with running(command, port, "/readyz", env=env):
            if not json.loads(http(port, "/v1/conversations?limit=1"))["items"]:
                with ThreadPoolExecutor(WRITERS) as pool:
                    list(pool.map(lambda first: fill(port, range(first, conversations, WRITERS)), range(WRITERS)))
            # The oldest is indexed last.
            while not json.loads(http(port, "/v1/conversations?q=c0"))["items"]:
                time.sleep(1)
            print(json.dumps({query: timed(port, query) for query in QUERIES}, indent=1))


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]) if len(sys.argv) == 4 else MOST_CONVERSATIONS)
