#!/usr/bin/env python3
"""Measure Baton against itself: a full database, and a long conversation.

    python growth.py path/to/baton [stored] [long]

It needs only Python and Node.js. Prints a JSON line for each measure.
"""

import json
import sys
import time
from statistics import median
from typing import Any

from bench import MOST_CONVERSATIONS, Process, cpu_ms, http, load, serving

LONG_CONVERSATIONS = 20
ROUNDS = 7
READS = (
    "/v1/conversations?limit=50",
    "/v1/conversations?owner=billing&status=resolved&priority=high&limit=50",
    "/v1/conversations?owner=human&limit=50",
    "/v1/conversations?waiting=true&limit=50",
    "/v1/actions?state=unknown",
    "/v1/stats",
)


def milliseconds(port: int, path: str, body: Any = None) -> float:
    start = time.perf_counter()
    answer = http(port, path, body)
    assert body is None or b"Resolved:" in answer, answer
    return (time.perf_counter() - start) * 1000


def turn_cost(process: Process, port: int) -> dict[str, float]:
    before = cpu_ms(process)
    busy = load(port, 64, 5)
    return {"cpu_ms": round((cpu_ms(process) - before) / busy["ok"], 3), "alone_ms": load(port, 1, 3)["p50"]}


def stored(baton: str) -> dict[str, Any]:
    with serving(baton) as (process, port, _):
        filled = load(port, 128, 1800, MOST_CONVERSATIONS)["ok"]
        # In alternation, because a machine's speed drifts over minutes.
        costs: dict[str, list[dict[str, float]]] = {"empty": [], "full": []}
        for _round in range(ROUNDS):
            costs["full"].append(turn_cost(process, port))
            with serving(baton) as (new_process, new_port, _):
                costs["empty"].append(turn_cost(new_process, new_port))
        medians = {name: {key: median(run[key] for run in runs) for key in runs[0]} for name, runs in costs.items()}
        reads = {path: round(median(milliseconds(port, path) for _ in range(9)), 1) for path in READS}
        return {"stored": filled, **medians, "read_ms": reads}


def long(baton: str) -> dict[str, Any]:
    with serving(baton) as (_, port, _):
        times = [
            [
                milliseconds(port, f"/v1/conversations/long{c}/messages", {"text": f"And invoice {n}?"})
                for n in range(1000)
            ]
            for c in range(LONG_CONVERSATIONS)
        ]
        # A run's history is cut back in blocks, so one message alone would show only one point of that cycle.
        late = median(ms for one in times for ms in one[980:])
        return {"message_10_ms": round(median(one[9] for one in times), 2), "messages_981_to_1000_ms": round(late, 2)}


if __name__ == "__main__":
    measures = {"stored": stored, "long": long}
    if len(sys.argv) < 2 or not set(sys.argv[2:]) <= set(measures):
        sys.exit(__doc__)
    for name in sys.argv[2:] or measures:
        print(json.dumps(measures[name](sys.argv[1])), flush=True)
